//! `export`, `import` and `backup`.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A command on the store `store` within `directory`.
fn build_command(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trilith"));
    command.current_dir(directory).args(["--store", "store"]).args(arguments);
    command
}

/// Returns the standard error of `command`, which must succeed.
#[track_caller]
fn run_command(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let stderr = String::from_utf8(output.stderr)?;
    assert!(output.status.success(), "{stderr}");
    Ok(stderr)
}

fn create_store() -> Result<tempfile::TempDir> {
    let directory = tempfile::tempdir()?;
    run_command(&mut build_command(directory.path(), &["init", "--no-model"]))?;
    run_command(&mut build_command(directory.path(), &["note", "The ferry leaves at noon"]))?;
    Ok(directory)
}

#[test]
fn export_warns_about_unmasked_secret() -> Result {
    let directory = create_store()?;
    fs::write(directory.path().join("store/agents/main/router.md"), "password: hunter22x")?;
    let stderr = run_command(&mut build_command(directory.path(), &["export", "all.jsonl"]))?;
    assert!(stderr.contains("router.md") && stderr.contains("clear text"), "{stderr}");
    Ok(())
}

#[cfg(unix)]
#[test]
fn export_makes_redirected_output_private() -> Result {
    use std::os::unix::fs::PermissionsExt;
    let directory = create_store()?;
    let output = File::create(directory.path().join("all.jsonl"))?;
    output.set_permissions(fs::Permissions::from_mode(0o644))?;
    run_command(build_command(directory.path(), &["export"]).stdout(output.try_clone()?))?;
    assert_eq!(output.metadata()?.permissions().mode() & 0o777, 0o600);
    Ok(())
}

#[test]
fn dry_run_of_export_on_standard_input_creates_no_store() -> Result {
    let (source, destination) = (create_store()?, tempfile::tempdir()?);
    run_command(&mut build_command(source.path(), &["export", "all.jsonl"]))?;
    let input = File::open(source.path().join("all.jsonl"))?;
    run_command(build_command(destination.path(), &["import", "-", "--dry-run"]).stdin(input))?;
    assert!(!destination.path().join("store").exists());
    Ok(())
}

#[test]
fn backup_copies_store_that_cannot_be_opened_for_writing() -> Result {
    let directory = create_store()?;
    let lock_path = directory.path().join("store/gate.lock");
    fs::remove_file(&lock_path)?;
    fs::create_dir(&lock_path)?;
    run_command(&mut build_command(directory.path(), &["backup", "copy"]))?;
    assert!(directory.path().join("copy/agents/main/memory").exists());
    Ok(())
}
