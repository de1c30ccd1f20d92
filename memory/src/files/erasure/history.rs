//! Erases forgotten text from the revisions of shared files, which quote lines that a file no
//! longer has.

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Snapshot, StoredRecord, Tx};
use trilith_core::{Access, Kind, Record, RecordId, Result, Space};

use super::own_files::OwnFileEraser;
use crate::files::FileStore;
use crate::files::index::file_state::FileState;
use crate::files::index::records::{self, compute_file_id, get_path};
use crate::files::index::revision;
use crate::files::roots::root::{Root, is_external};
use crate::files::text::lines::LineIndex;
use crate::files::text::ranges::merge_ranges;
use crate::files::text::source_text::RetainedLines;
use crate::files::text::tokens::{TokenizedText, has_content};
use crate::files::text::word_search::{contains_words, find_word_ranges};
use crate::files::tombstones::erased_text::SHORT_TOKEN_COUNT;
use crate::files::tombstones::line_tombstones;

/// The revisions of `file` that contain `words`.
pub(crate) fn find_revisions_with_words(
    snapshot: &Snapshot<'_>,
    file: RecordId,
    words: &str,
) -> Result<Vec<Record>> {
    let mut revisions = revision::load_revisions(snapshot, file)?;
    revisions.retain(|revision| {
        contains_words(revision::get_heading(revision), words)
            || !select_quoted_text(revision, words).is_empty()
    });
    Ok(revisions)
}

/// The lines that `revision` quotes and that contain `words`.
fn select_quoted_text(revision: &Record, words: &str) -> String {
    let text: String =
        revision::list_quoted_lines(revision).flat_map(|line| [line, "\n"]).collect();
    let ranges = find_word_ranges(&LineIndex::new(&text), &(0..text.len()), words);
    merge_ranges(ranges).into_iter().flat_map(|range| [text[range].trim_end(), "\n"]).collect()
}

/// Writes tombstones for the lines in the history of `file` that contain `words`, and returns them.
pub(crate) fn forget_words_in_history(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    file: RecordId,
    words: &str,
) -> Result<String> {
    let mut erased_text = String::new();
    for revision in revision::load_revisions(tx, file)? {
        erased_text.push_str(&select_quoted_text(&revision, words));
    }
    write_history_tombstones(file_store, tx, file, &erased_text)?;
    Ok(erased_text)
}

/// Keeps `text` out of the older versions of `file` that sync or an import brings.
fn write_history_tombstones(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    file: RecordId,
    text: &str,
) -> Result<()> {
    let Some(StoredRecord { record, .. }) = tx.find_record(file)? else { return Ok(()) };
    let path = get_path(&record);
    if text.is_empty() || is_external(path) {
        return Ok(());
    }
    let root = Root::new(&file_store.directory, Space::Shared);
    let range = 0..text.len();
    OwnFileEraser::new(file_store, &root).write_tombstones(tx, path, text, &[range])?;
    // Another host applies the tombstones when a version that follows them meets its own.
    let chunks = tx.list_chunks(file, u32::MAX)?.into_iter().map(|chunk| chunk.record.content);
    let version = records::build_put(&record.space, path, chunks.collect(), record.content.at);
    file_store.writer.apply_change(tx, version).map(drop)
}

/// A hash that ignores formatting. `None` for a line without tokens.
fn compute_line_hash(line: &str) -> Option<u64> {
    let tokenized = TokenizedText::new(line, Vec::new());
    (!tokenized.tokens.is_empty()).then(|| tokenized.compute_line_hash(Some(0)))
}

/// A line of `erased_text` may have been moved from another file. Erases the revisions that quote
/// such a line, and writes its tombstones for each file that no longer has it.
pub(crate) fn erase_history_of_moved_lines(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    erased_text: &str,
) -> Result<()> {
    let Some(history_space) = tx.find_space_id(&Access::get_history_space())? else {
        return Ok(());
    };
    let (masked_text, _) = file_store.masker.mask_text(erased_text);
    let lines = masked_text
        .lines()
        .map(str::trim)
        .filter(|line| has_content(line) && !line.starts_with('#'));
    let erased_lines: HashSet<_> = lines.filter_map(compute_line_hash).collect();
    let is_erased =
        |line: &str| compute_line_hash(line).is_some_and(|hash| erased_lines.contains(&hash));
    let mut revisions_by_file = HashMap::<RecordId, Vec<Record>>::default();
    tx.for_each_page(history_space, Some(Kind::Revision), |page| {
        for StoredRecord { record, .. } in page {
            if revision::list_quoted_lines(&record).any(is_erased)
                && let Some(file) = record.content.sources.first().copied()
            {
                revisions_by_file.entry(file).or_default().push(record);
            }
        }
        Ok(())
    })?;
    for (file, candidates) in revisions_by_file {
        let current_text = records::load_joined_text(tx, file)?;
        let current_lines: HashSet<_> = current_text.lines().map(compute_line_hash).collect();
        let is_deleted =
            current_text.is_empty() && FileState::load_row(tx, &Space::Shared, file)?.is_none();
        // A short line recurs by chance, so it does not erase the history of an existing file.
        let is_moved = |line: &&str| {
            is_erased(line)
                && !current_lines.contains(&compute_line_hash(line))
                && (is_deleted
                    || TokenizedText::new(line, Vec::new()).tokens.len() >= SHORT_TOKEN_COUNT)
        };
        let mut moved_text = String::new();
        let mut revisions = Vec::new();
        for candidate in candidates {
            let previous_length = moved_text.len();
            let moved_lines = revision::list_quoted_lines(&candidate).filter(is_moved);
            moved_text.extend(moved_lines.flat_map(|line| [line, "\n"]));
            if moved_text.len() > previous_length {
                revisions.push(candidate);
            }
        }
        write_history_tombstones(file_store, tx, file, &moved_text)?;
        revision::erase_revisions(file_store, tx, &revisions)?;
    }
    Ok(())
}

/// Erases the revisions of the shared file `path` that quote forgotten text.
pub(crate) fn erase_quoting_revisions(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    path: &str,
) -> Result<()> {
    for revision in revision::load_revisions(tx, compute_file_id(&Space::Shared, path))? {
        erase_revision_if_quoting(file_store, tx, revision.id, path)?;
    }
    Ok(())
}

/// Erases the revision `id` of the shared file `path`, if it quotes forgotten text.
pub(crate) fn erase_revision_if_quoting(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    id: RecordId,
    path: &str,
) -> Result<()> {
    let Some(StoredRecord { record, .. }) = tx.find_record(id)? else { return Ok(()) };
    let quoted_text = revision::list_quoted_lines(&record).collect::<Vec<_>>().join("\n");
    let no_lines = RetainedLines::default();
    let ranges = line_tombstones::find_forgotten_ranges(
        file_store,
        tx,
        &Space::Shared,
        path,
        &quoted_text,
        &no_lines,
    )?;
    if ranges.is_empty() {
        return Ok(());
    }
    revision::erase_revisions(file_store, tx, &[record])
}
