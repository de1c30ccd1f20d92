//! Finds forgotten text in a version of an own file that was made concurrently with the forget.
//!
//! A line matches by its fingerprint or by its tombstone of format 1.

use std::ops::Range;

use foldhash::HashSet;
use trilith_core::store::Snapshot;
use trilith_core::{RecordId, Result, Space};

use super::storage::{self, TombstoneScope};
use crate::files::FileStore;
use crate::files::text::ranges::overlaps_any;
use crate::files::text::source_text::{RetainedLines, SourceText};

/// The ranges of `text`, a version of the own file `path`, that have been forgotten from that file.
pub(crate) fn find_forgotten_ranges(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
    text: &str,
    retained_lines: &RetainedLines<'_>,
) -> Result<Vec<Range<usize>>> {
    let scope = TombstoneScope::new(space, path);
    let fingerprints = storage::load_fingerprint_set(snapshot, scope.to_fingerprint_scope())?;
    if fingerprints.is_empty() && !snapshot.is_forgotten(scope.compute_flag_id())? {
        return Ok(Vec::new());
    }
    let source = SourceText::new(&file_store.masker, text);
    let mut ranges = source.find_matches(&fingerprints);
    let mut retained_ranges = Vec::new();
    for (range, line) in source.lines.iter() {
        if retained_lines.contains(line.trim())
            || retained_lines.contains(file_store.masker.mask_text(line).0.trim())
        {
            retained_ranges.push(range);
        } else if scope.has_line_tombstone(file_store, snapshot, line)? {
            ranges.push(range);
        }
    }
    ranges.retain(|range| !overlaps_any(&retained_ranges, range));
    Ok(source.expand_ranges(ranges))
}

/// The lines of `text` that match `tombstones`. If `text` is from the store that has those
/// tombstones, the lines were written again after the forget.
pub(crate) fn find_rewritten_lines<'a>(
    file_store: &FileStore,
    space: &Space,
    path: &str,
    text: &'a str,
    tombstones: &HashSet<RecordId>,
) -> RetainedLines<'a> {
    let scope = TombstoneScope::new(space, path);
    if !tombstones.contains(&scope.compute_flag_id()) {
        return RetainedLines::default();
    }
    let fingerprints = storage::select_fingerprints(tombstones, scope.to_fingerprint_scope());
    let mut lines = SourceText::new(&file_store.masker, text).find_matching_lines(&fingerprints);
    for line in text.split_inclusive('\n') {
        if scope.list_line_ids(file_store, line).any(|id| tombstones.contains(&id)) {
            lines.insert(line.trim());
        }
    }
    lines
}

/// The lines of `text`, a version of the own file `path`, that match a fingerprint of that file.
pub(crate) fn find_fingerprinted_lines<'a>(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
    text: &'a str,
) -> Result<RetainedLines<'a>> {
    let scope = TombstoneScope::new(space, path).to_fingerprint_scope();
    let fingerprints = storage::load_fingerprint_set(snapshot, scope)?;
    if fingerprints.is_empty() {
        return Ok(RetainedLines::default());
    }
    Ok(SourceText::new(&file_store.masker, text).find_matching_lines(&fingerprints))
}

/// Whether the file at `path`, or any of its lines, has ever been forgotten.
pub(crate) fn has_forgotten_lines(
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
) -> Result<bool> {
    let scope = TombstoneScope::new(space, path);
    Ok(snapshot.is_forgotten(scope.compute_flag_id())?
        || !storage::load_fingerprint_set(snapshot, scope.to_fingerprint_scope())?.is_empty())
}
