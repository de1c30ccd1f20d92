//! `init`, `status`, `index`, `outbox` and `check`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use trilith::{Config, LocalEmbedder, ops};

use super::context::CommandContext;
use crate::args::{InitArgs, OutboxAction};
use crate::default_paths::get_default_model_directory;
use crate::output::{self, progress, warn_about_paths};

impl CommandContext {
    pub(super) fn run_init(&self, args: InitArgs) -> Result<()> {
        self.open_store()?;
        if let Some(model_directory) = args.model {
            LocalEmbedder::load(&model_directory)?;
            Config::record_model(&self.store_directory, &std::path::absolute(model_directory)?)?;
        } else if !args.no_model && !self.has_custom_model()? {
            match download_default_model() {
                Ok(model_directory) => {
                    Config::record_model(&self.store_directory, &model_directory)?
                }
                Err(error) => output::print_warning(format_args!(
                    "{error:#}\nThe store works by keyword. Run `trilith init` again when online."
                )),
            }
        }
        self.run_status()
    }

    fn has_custom_model(&self) -> Result<bool> {
        let Some(model_directory) = Config::read(&self.store_directory)?.model else {
            return Ok(false);
        };
        Ok(get_default_model_directory().is_ok_and(|default| default != model_directory))
    }

    pub(super) fn run_status(&self) -> Result<()> {
        self.printer.print_response(&self.open_with_model()?.status()?)
    }

    pub(super) fn run_index(&self, prune: bool) -> Result<()> {
        let memory = self.open_with_model()?;
        let pruned_count = if prune { memory.prune_missing_files()?.removed } else { 0 };

        let bar = progress::create_step_progress();
        let mut report = ops::run_indexing(&memory, |stage, done_count, total_count| {
            bar.set_prefix(stage);
            bar.set_length(total_count);
            bar.set_position(done_count);
        })?;
        bar.finish_and_clear();
        report.files.removed += pruned_count;

        self.printer.print_response(&report)?;
        for skipped in &report.files.skipped {
            output::print_warning(format_args!("skipped {}: {}", skipped.path, skipped.reason));
        }
        if let Some(cause) = report.fault {
            bail!("some jobs are not done: {cause}");
        }
        Ok(())
    }

    pub(super) fn run_outbox(&self, action: Option<OutboxAction>) -> Result<()> {
        let memory = self.open_with_model()?;
        if let Some(action) = action {
            let (id, job_count) = match action {
                OutboxAction::Retry { id } => (id, memory.outbox().retry_dead_letters(id)?),
                OutboxAction::Drop { id } => (id, memory.outbox().drop_dead_letters(id)?),
            };
            if let (Some(id), 0) = (id, job_count) {
                bail!("no dead job has the id {id}");
            }
            if let Some(cause) = memory.drain()?.fault {
                output::print_warning(cause);
            }
        }
        self.printer.print_response(&ops::list_jobs(&memory)?)
    }

    pub(super) fn run_check(&self, dry_run: bool) -> Result<()> {
        let memory = self.open_store()?;
        let report = if dry_run { memory.check()? } else { memory.repair()? };
        self.printer.print_response(&report)?;
        warn_about_paths(&report.files);
        let is_repaired = report.faults.is_empty() || report.rebuilt;
        ensure!(
            report.files.is_empty() || (is_repaired && !dry_run),
            "restore or fix the paths above; `trilith index --prune` accepts their deletion"
        );
        ensure!(is_repaired, "run `trilith check` to rebuild");
        Ok(())
    }
}

fn download_default_model() -> Result<PathBuf> {
    let model_directory = get_default_model_directory()?;
    let bar = progress::create_byte_progress("downloading the model", Some(0));
    LocalEmbedder::download(&model_directory, |received_bytes, total_bytes| {
        bar.set_length(total_bytes);
        bar.set_position(received_bytes);
    })?;
    Ok(model_directory)
}
