//! `setup`, which adds a section about memory to agents' instruction files.

use std::path::Path;

use anyhow::Result;
use trilith::Space;
use trilith_import::setup;

use super::context::CommandContext;
use crate::default_paths;
use crate::output::{self, SetupReport};

impl CommandContext {
    pub(super) fn run_setup(&self, path: &Path, remove: bool, add_starters: bool) -> Result<()> {
        let store_directory = std::path::absolute(&self.store_directory)?;
        let mut report = SetupReport::default();
        for instructions in setup::find_instructions(path, self.get_agent_name())? {
            let is_changed = if remove {
                instructions.remove_section()?
            } else if is_default_store(&store_directory, &instructions.file) {
                // The file may be under version control, so it gets no machine-specific path.
                instructions.write_section(None)?
            } else {
                instructions.write_section(Some(&store_directory))?
            };
            let paths = if is_changed { &mut report.changed } else { &mut report.unchanged };
            paths.push(instructions.file.display().to_string());
        }
        if add_starters {
            for path in setup::add_starter_files(&self.open_store()?)? {
                report
                    .changed
                    .push(store_directory.join("shared").join(path).display().to_string());
            }
        } else if !remove && !self.has_shared_files()? {
            output::print_warning(
                "There are no shared files yet. --starters creates three templates.",
            );
        }
        self.printer.print_response(&report)
    }

    /// Whether the store has a `shared` directory or a shared mount. It does not create the store.
    fn has_shared_files(&self) -> Result<bool> {
        if self.store_directory.join("shared").exists() {
            return Ok(true);
        }
        if !self.has_database() {
            return Ok(false);
        }
        let memory = self.open_store()?;
        let has_mount = memory.mounts()?.iter().any(|mount| mount.space == Space::Shared);
        Ok(has_mount || !self.open_agent(&memory)?.shared().list()?.is_empty())
    }
}

/// Whether a command that runs in the directory of `file` uses `store_directory` by default.
fn is_default_store(store_directory: &Path, file: &Path) -> bool {
    let Some(directory) = file.parent() else { return false };
    default_paths::find_project_store(directory).is_ok_and(|default| default == store_directory)
}
