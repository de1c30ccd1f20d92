//! Runs the `trilith` executable that `cargo build --release -p trilith-cli` builds.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// A benchmark is in `target/release/deps`, and the executable is in `target/release`.
fn get_executable_path() -> PathBuf {
    let benchmark_path = std::env::current_exe().unwrap_or_default();
    let profile_directory = benchmark_path.ancestors().nth(2).unwrap_or(&benchmark_path);
    profile_directory.join(format!("trilith{}", std::env::consts::EXE_SUFFIX))
}

/// Returns whether the executable exists. If not, prints that `benchmark` is skipped.
pub fn check_executable(benchmark: &str) -> bool {
    let exists = get_executable_path().is_file();
    if !exists {
        println!(
            "Skipped {benchmark}: it needs the executable. Run `cargo build --release -p trilith-cli` first."
        );
    }
    exists
}

/// Builds a `trilith` command for the store in the directory `store`.
pub fn build_command(store: &Path) -> Command {
    let mut command = Command::new(get_executable_path());
    command.env("TRILITH_STORE", store);
    command
}

/// Runs `command` and returns its standard output. Fails if the exit status is not zero.
pub fn run_command(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// A process with piped input and output. Dropping it kills the process.
pub struct ChildProcess {
    child: Child,
    output_lines: Lines<BufReader<ChildStdout>>,
}

impl ChildProcess {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot start {command:?}"))?;
        let output = child.stdout.take().context("stdout is not piped")?;
        Ok(Self { child, output_lines: BufReader::new(output).lines() })
    }

    /// Writes `line` and a line break to the standard input of the process.
    pub fn write_line(&mut self, line: &str) -> Result<()> {
        let input = self.child.stdin.as_mut().context("stdin is not piped")?;
        Ok(input.write_all(format!("{line}\n").as_bytes())?)
    }

    /// Blocks until the process prints a line.
    pub fn read_line(&mut self) -> Result<String> {
        Ok(self.output_lines.next().context("the child process closed its stdout")??)
    }
}

impl Drop for ChildProcess {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
