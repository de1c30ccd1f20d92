//! Hides the forgotten text of a mounted or imported file, which is never edited, on each read.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Result, Space};

use super::erased_text::{ErasedText, SHORT_TOKEN_COUNT};
use super::storage::{TombstoneCache, TombstoneScope};
use crate::files::FileStore;
use crate::files::index::records::compute_file_id;
use crate::files::index::{reindex, revision};
use crate::files::roots::root::{self, Root, is_external};
use crate::files::text::lines::LineIndex;
use crate::files::text::ranges::merge_ranges;
use crate::files::text::tokens::TokenizedText;
use crate::io::disk;

/// The scopes that apply when the file `path` is read, its own first. Empty for an own file.
pub(crate) fn list_read_scopes(
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
    location: Option<&Path>,
) -> Result<Vec<TombstoneScope>> {
    if !is_external(path) {
        return Ok(Vec::new());
    }
    let mut scopes = vec![TombstoneScope::new(space, path)];
    if let Some(location) = location {
        let mount_directory = location.ancestors().nth(path.matches('/').count());
        scopes.extend(
            mount_directory.map(|directory| TombstoneScope::from_mount_directory(space, directory)),
        );
        // A directory can be mounted for an agent and later for the team, or the reverse.
        let private_spaces = match space {
            Space::Shared => root::list_private_spaces(snapshot)?,
            private_space => vec![private_space.clone()],
        };
        for space in private_spaces.iter().chain([&Space::Shared]) {
            scopes.push(TombstoneScope::new(space, location.display().to_string()));
        }
    }
    Ok(scopes)
}

/// Returns `text` with its secrets masked, and the number of secrets. The forgotten text of an
/// external file is blanked. Line numbers do not change.
///
/// `location` is the file's absolute path, if it is on disk.
pub(crate) fn compute_visible_text<'a>(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    space: &Space,
    path: &str,
    location: Option<&Path>,
    text: &'a str,
) -> Result<(Cow<'a, str>, usize)> {
    let (masked_text, masked_count) = file_store.masker.mask_text(text);
    let scopes = list_read_scopes(snapshot, space, path, location)?;
    let cache = &mut TombstoneCache::default();
    let visible_text =
        hide_forgotten_text(file_store, snapshot, &scopes, text, masked_text, cache)?;
    Ok((visible_text, masked_count))
}

/// Empties each forgotten line of `masked_text`, and overwrites each forgotten phrase with spaces.
/// The remaining text keeps its line and its column.
pub(crate) fn hide_forgotten_text<'a>(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    scopes: &[TombstoneScope],
    source_text: &str,
    masked_text: Cow<'a, str>,
    cache: &mut TombstoneCache,
) -> Result<Cow<'a, str>> {
    let ranges =
        find_hidden_ranges(file_store, snapshot, scopes, source_text, &masked_text, cache)?;
    if ranges.is_empty() {
        return Ok(masked_text);
    }
    let mut text = String::new();
    let mut copied_offset = 0;
    for range in ranges {
        text.push_str(&masked_text[copied_offset..range.start]);
        copied_offset = range.end;
        if masked_text[range.clone()].ends_with('\n') {
            text.push('\n');
        } else {
            text.push_str(&" ".repeat(range.len()));
        }
    }
    Ok((text + &masked_text[copied_offset..]).into())
}

/// The forgotten ranges of `masked_text`. Each is a whole line, or lies within one.
fn find_hidden_ranges(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    scopes: &[TombstoneScope],
    source_text: &str,
    masked_text: &str,
    cache: &mut TombstoneCache,
) -> Result<Vec<Range<usize>>> {
    let mut ranges = Vec::new();
    let tokenized = std::cell::LazyCell::new(|| TokenizedText::new(masked_text, Vec::new()));
    for scope in scopes {
        if snapshot.is_forgotten(scope.compute_flag_id())? {
            let source_lines = source_text.split_inclusive('\n');
            for ((range, line), source_line) in LineIndex::new(masked_text).iter().zip(source_lines)
            {
                let is_forgotten = |line| scope.has_line_tombstone(file_store, snapshot, line);
                if is_forgotten(line)? || (line != source_line && is_forgotten(source_line)?) {
                    ranges.push(range);
                }
            }
        }
        let fingerprints = cache.get_or_load(snapshot, scope.to_fingerprint_scope())?;
        if !fingerprints.is_empty() {
            ranges.extend(fingerprints.find_ranges(&tokenized));
        }
    }
    // The first scope is the file's own.
    let Some(own_scope) = scopes.first() else { return Ok(Vec::new()) };
    let signatures = cache.load_signatures(snapshot, &own_scope.space)?;
    if !signatures.is_empty() {
        for scope in signatures.find_scopes(&tokenized) {
            ranges.extend(cache.get_or_load(snapshot, scope)?.find_ranges(&tokenized));
        }
    }
    Ok(merge_ranges(ranges))
}

/// Hides in the mounted file `new_path` the text that was forgotten under `old_path`.
pub(crate) fn inherit_tombstones(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    old_path: &str,
    root: &Root,
    new_path: &str,
) -> Result<()> {
    let location = root.to_absolute_path(new_path);
    let Ok(Some(text)) = disk::read_text(&location) else { return Ok(()) };
    let (masked_text, _) = file_store.masker.mask_text(&text);
    let old_scope = [TombstoneScope::new(&root.space, old_path)];
    let cache = &mut TombstoneCache::default();
    let ranges = find_hidden_ranges(file_store, tx, &old_scope, &text, &masked_text, cache)?;
    if ranges.is_empty() {
        return Ok(());
    }
    let fingerprints =
        ErasedText::new(&masked_text, Vec::new(), &ranges).select_for_file(SHORT_TOKEN_COUNT, true);
    for name in [new_path.to_owned(), location.display().to_string()] {
        TombstoneScope::new(&root.space, name).write_fingerprints(file_store, tx, &fingerprints)?;
    }
    tx.request_scrub();
    reindex::reindex_path(file_store, tx, root, new_path, None)?;
    // Reindexing stores a revision, which quotes the hidden text.
    revision::erase_file_revisions(file_store, tx, compute_file_id(&root.space, new_path))
}
