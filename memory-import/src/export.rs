//! Imports a Trilith export. `Memory::import` does the work, and this module converts its report.

use std::path::Path;

use trilith::{Error, FeedStats, ImportReport, Result};

use crate::report::OTHER_REASONS;
use crate::run::ImportRun;

pub(crate) fn import_export(run: &mut ImportRun<'_>, path: &Path) -> Result<()> {
    let input = std::fs::File::open(path).map_err(Error::io(path))?;
    let report = if run.options.dry_run {
        run.memory.preview_import(input)?
    } else {
        run.memory.import(input)?
    };
    let source = run.get_source_report("Trilith records", path);
    let ImportReport { added, changed, unchanged, removed, masked, .. } = report;
    source.add_counts(FeedStats { added, changed, unchanged, removed, masked });
    source.failed = report.rejected > 0;

    // `report` counts every omitted line, but lists only the first ones.
    let listed_lines = [report.rejections, report.skips].concat();
    for line in &listed_lines {
        source.record_skip(format_args!("line {}", line.line), &line.reason);
    }
    for _ in listed_lines.len() as u64..report.rejected + report.skipped {
        source.record_skip("later lines", OTHER_REASONS);
    }
    Ok(())
}
