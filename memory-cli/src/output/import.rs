//! The text output of `import` and `setup`.

use std::fmt::{self, Write as _};

use serde::Serialize;
use trilith::{FeedStats, ImportReport};

use super::TextOutput;

/// The paths of the files that `setup` visited.
#[derive(Default, Serialize)]
pub struct SetupReport {
    pub changed: Vec<String>,
    pub unchanged: Vec<String>,
}

impl TextOutput for SetupReport {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        for path in &self.changed {
            writeln!(out, "changed    {path}")?;
        }
        for path in &self.unchanged {
            writeln!(out, "unchanged  {path}")?;
        }
        Ok(())
    }
}

impl TextOutput for trilith_import::Report {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        writeln!(out, "  added  changed  unchanged  removed  skipped")?;
        for source in &self.sources {
            let FeedStats { added, changed, unchanged, removed, masked } = source.counts;
            let skipped = source.count_skipped();
            write!(out, "{added:7} {changed:8} {unchanged:10} {removed:8} {skipped:8}")?;
            writeln!(out, "  {}: {}", source.what, source.path.display())?;
            for (reason, skips) in &source.skipped {
                let count = format!("({})", skips.count);
                writeln!(out, "{count:>45}    {reason} (first: {})", skips.first)?;
            }
            if masked > 0 {
                writeln!(out, "{:49}secrets masked: {masked}", "")?;
            }
        }
        write_dry_run_notice(out, self.dry_run)
    }
}

impl TextOutput for ImportReport {
    fn write_text(&self, out: &mut String) -> fmt::Result {
        let Self { added, changed, removed, unchanged, skipped, rejected, masked, .. } = self;
        write!(
            out,
            "{added} added, {changed} changed, {removed} removed, {unchanged} unchanged, "
        )?;
        writeln!(out, "{skipped} skipped, {rejected} rejected, {masked} secrets masked")?;
        write_dry_run_notice(out, self.dry_run)
    }
}

fn write_dry_run_notice(out: &mut String, dry_run: bool) -> fmt::Result {
    if dry_run {
        writeln!(out, "This was a dry run. Nothing was stored.")?;
    }
    Ok(())
}
