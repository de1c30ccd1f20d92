//! `backup`, `export`, and `import` of an export on standard input.

use std::path::Path;

use anyhow::{Result, ensure};
use trilith::{Error, Memory};

use super::context::CommandContext;
use crate::output::{self, warn_about_paths};

impl CommandContext {
    pub(super) fn run_backup(&self, output_directory: &Path) -> Result<()> {
        ensure!(
            self.user.is_none(),
            "a backup covers every user, so omit --user; `export --user` writes one user's records"
        );
        let warnings = match self.open_store() {
            Ok(memory) => memory.backup_with_warnings(output_directory)?,
            // Opening writes, which fails on a full or read-only file system.
            Err(error)
                if matches!(error.downcast_ref(), Some(Error::Io { .. } | Error::Storage(_))) =>
            {
                Memory::backup_unopened(&self.store_directory, output_directory)?
            }
            Err(error) => return Err(error),
        };
        warn_about_paths(&warnings);
        let builder = Memory::builder(output_directory).config(Default::default());
        match builder.background(false).open().and_then(|copy| copy.status()) {
            Ok(status) => self.printer.print_response(&status),
            // The backup is complete and synced, so the command has not failed.
            Err(error) => {
                output::print_warning(format_args!(
                    "The backup is complete, but its status is unavailable: {error}"
                ));
                Ok(())
            }
        }
    }

    pub(super) fn run_export(&self, output_path: Option<&Path>) -> Result<()> {
        ensure!(self.agent.is_none(), "an export covers every agent, so omit --agent");
        let memory = self.open_store()?;
        let identity = self.user.as_deref();
        let report = match output_path.filter(|path| *path != "-") {
            Some(path) => memory.export_to_file(identity, path)?,
            None => {
                restrict_redirected_stdout();
                memory.export_with_report(identity, std::io::stdout().lock())?
            }
        };
        warn_about_paths(&report.warnings);
        for path in &report.files_with_secrets {
            output::print_warning(format_args!(
                "{path}: the export contains this file's secrets in clear text, so keep it private"
            ));
        }
        output::print_warning(format_args!("{} records exported", report.record_count));
        Ok(())
    }

    /// Imports an export from `input`, and fails if any of its lines is invalid.
    pub(super) fn import_export(&self, input: impl std::io::Read, dry_run: bool) -> Result<()> {
        let temporary_directory = self.create_dry_run_directory(dry_run)?;
        let memory = match &temporary_directory {
            Some(directory) => Memory::open(directory)?,
            None => self.open_store()?,
        };
        let report = if dry_run { memory.preview_import(input) } else { memory.import(input) }?;
        self.printer.print_response(&report)?;
        for line in report.skips.iter().chain(&report.rejections) {
            output::print_warning(format_args!("line {}: {}", line.line, line.reason));
        }
        ensure!(
            report.rejected == 0,
            "{} of the lines were not stored; fix them and run this again",
            report.rejected
        );
        Ok(())
    }
}

/// Gives mode 0600 to the file that standard output is redirected to, if there is one.
fn restrict_redirected_stdout() {
    #[cfg(unix)]
    if let Ok(descriptor) = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned() {
        let file = std::fs::File::from(descriptor);
        let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o600);
        if file.metadata().is_ok_and(|metadata| metadata.is_file())
            && let Err(error) = file.set_permissions(owner_only)
        {
            output::print_warning(format_args!("Could not make the output private: {error}"));
        }
    }
}
