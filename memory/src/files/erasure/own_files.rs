//! Erases text from own files and from their conflict copies.
//!
//! These functions change only the database, and schedule the change to each file.

use std::ops::Range;

use foldhash::HashSet;
use trilith_core::store::Tx;
use trilith_core::{Result, Space};

use super::copies::{self, get_original_path};
use super::pending::{self, FileErasure, compute_text_hash};
use crate::files::FileStore;
use crate::files::index::records::compute_file_id;
use crate::files::index::reindex::{self, FileVersion};
use crate::files::index::{renames, revision};
use crate::files::roots::root::Root;
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope, FingerprintSet};
use crate::files::text::lines::LineIndex;
use crate::files::text::ranges::remove_ranges;
use crate::files::text::source_text::{SourceText, collect_retained_lines};
use crate::files::text::tokens::has_content;
use crate::files::text::word_search::find_word_ranges;
use crate::files::tombstones::erased_text::{DISTINCTIVE_TOKEN_COUNT, ErasedText};
use crate::files::tombstones::storage::{self, TombstoneCache, TombstoneScope};

/// The erasure of text from the files of one own directory, within one transaction.
pub(crate) struct OwnFileEraser<'a> {
    file_store: &'a FileStore,
    root: &'a Root,
    /// The paths whose erasure has been scheduled, each with its id.
    pub(crate) scheduled: Vec<(i64, String)>,
}

/// The text that was erased from a file, in the forms that find it in other versions.
#[derive(Default)]
pub(crate) struct RemovedText<'a> {
    lines: HashSet<&'a str>,
    fingerprints: HashSet<Fingerprint>,
    /// The words that were named, which select other lines of a conflict copy too.
    words: Option<&'a str>,
}

impl<'a> OwnFileEraser<'a> {
    pub(crate) fn new(file_store: &'a FileStore, root: &'a Root) -> Self {
        Self { file_store, root, scheduled: Vec::new() }
    }

    pub(crate) fn schedule_path(
        &mut self,
        tx: &Tx<'_>,
        path: &str,
        operation: &FileErasure,
    ) -> Result<()> {
        let id = pending::schedule_erasure(tx, &self.root.space, path, operation)?;
        self.scheduled.push((id, path.into()));
        Ok(())
    }

    /// Erases `ranges` from `text`, which is on disk at `path`, and the same text from the file's
    /// conflict copies and from its original, since recall finds any of them. The copies of `path`
    /// also lose their other lines that contain `words`.
    pub(crate) fn erase_ranges(
        &mut self,
        tx: &mut Tx<'_>,
        path: &str,
        text: &str,
        ranges: Vec<Range<usize>>,
        words: Option<&str>,
    ) -> Result<()> {
        let mut removed_text = RemovedText::default();
        if !ranges.is_empty() {
            removed_text = self.erase_in_one_file(tx, path, text, ranges)?;
        }
        let original_path = get_original_path(path);
        removed_text.words = words.filter(|_| original_path == path);
        self.write_space_tombstones(tx, &removed_text)?;
        self.erase_in_copies(tx, &original_path, path, &removed_text)
    }

    /// Keeps `removed_text` out of the conflict copies that an import makes of any file of the space.
    pub(crate) fn write_space_tombstones(
        &self,
        tx: &mut Tx<'_>,
        removed_text: &RemovedText<'_>,
    ) -> Result<()> {
        let scope = TombstoneScope::from_own_files(&self.root.space);
        scope.write_fingerprints(self.file_store, tx, &removed_text.fingerprints)
    }

    /// Erases `removed_text` from `original_path` and its conflict copies, except from `source_path`.
    pub(crate) fn erase_in_copies(
        &mut self,
        tx: &mut Tx<'_>,
        original_path: &str,
        source_path: &str,
        removed_text: &RemovedText<'_>,
    ) -> Result<()> {
        let mut paths = copies::list_version_paths(self.root, original_path);
        paths.retain(|path| path != source_path);
        if paths.is_empty() {
            return Ok(());
        }
        let fingerprints: FingerprintSet = removed_text.fingerprints.iter().copied().collect();
        for path in paths {
            pending::finish_erasures_of_file(self.file_store, tx, &self.root.space, &path)?;
            let Some(text) = self.root.read_text(&path)? else {
                continue;
            };
            let source = SourceText::new(&self.file_store.masker, &text);
            let lines = &source.lines;
            let mut ranges = source.find_matches(&fingerprints);
            let removed_lines =
                lines.iter().filter(|(_, line)| removed_text.lines.contains(line.trim()));
            ranges.extend(removed_lines.map(|(range, _)| range));
            if let Some(words) = removed_text.words {
                let word_ranges = find_word_ranges(lines, &(0..text.len()), words);
                let word_ranges = source.expand_ranges(word_ranges);
                if !word_ranges.is_empty() {
                    // The version that the copy was made from has the original's path.
                    self.write_tombstones(tx, original_path, &text, &word_ranges)?;
                }
                ranges.extend(word_ranges);
            }
            if !ranges.is_empty() {
                self.erase_in_one_file(tx, &path, &text, source.expand_ranges(ranges))?;
            }
        }
        Ok(())
    }

    /// Erases `ranges` from a file and its conflict copies, and changes the files before the commit.
    /// That is safe for a sync event or an import, which is repeated if its transaction fails.
    pub(crate) fn erase_and_finish(
        mut self,
        tx: &mut Tx<'_>,
        path: &str,
        text: &str,
        ranges: Vec<Range<usize>>,
    ) -> Result<()> {
        let removed_text = self.erase_in_one_file(tx, path, text, ranges)?;
        self.erase_in_copies(tx, path, path, &removed_text)?;
        for (_, path) in &self.scheduled {
            reindex::reindex_path(self.file_store, tx, self.root, path, None)?.into_result()?;
        }
        Ok(())
    }

    fn erase_in_one_file<'t>(
        &mut self,
        tx: &mut Tx<'_>,
        path: &str,
        text: &'t str,
        ranges: Vec<Range<usize>>,
    ) -> Result<RemovedText<'t>> {
        let removed_text = self.write_tombstones(tx, path, text, &ranges)?;
        let retained_text = remove_ranges(text, &ranges);
        let version = FileVersion { text: &retained_text, ..FileVersion::default() };
        let cache = &mut TombstoneCache::default();
        reindex::index_version(self.file_store, tx, self.root, path, &version, cache)?;
        let file = compute_file_id(&self.root.space, path);
        revision::erase_file_revisions(self.file_store, tx, file)?;
        let (text_hash, result_hash) = (compute_text_hash(text), compute_text_hash(&retained_text));
        self.schedule_path(tx, path, &FileErasure::Ranges { text_hash, ranges, result_hash })?;
        Ok(removed_text)
    }

    /// Writes the tombstones for `ranges` of `text`, under `path` and under the file's earlier paths.
    pub(crate) fn write_tombstones<'t>(
        &self,
        tx: &mut Tx<'_>,
        path: &str,
        text: &'t str,
        ranges: &[Range<usize>],
    ) -> Result<RemovedText<'t>> {
        let (file_store, space) = (self.file_store, &self.root.space);
        tx.request_scrub();
        let retained_text = remove_ranges(text, ranges);
        let retained_lines = collect_retained_lines(&retained_text);
        let is_erased_whole = |line: &Range<usize>| {
            let next = ranges.get(ranges.partition_point(|range| range.end <= line.start));
            next.is_some_and(|range| range.start <= line.start && line.end <= range.end)
        };
        let lines: HashSet<_> = (LineIndex::new(text).iter())
            .filter(|(range, line)| {
                is_erased_whole(range) && has_content(line) && !retained_lines.contains(line.trim())
            })
            .map(|(_, line)| line.trim())
            .collect();
        let scope = TombstoneScope::new(space, path);
        scope.write_line_tombstones(file_store, tx, lines.iter().copied())?;

        // These fingerprints edit files, so only a distinctive phrase may match within a line.
        let erased_text = ErasedText::new(text, file_store.masker.find_secrets(text), ranges);
        let fingerprints = erased_text.select_for_file(DISTINCTIVE_TOKEN_COUNT, false);
        let id = compute_file_id(space, path);
        for file in renames::list_old_ids(tx, id)?.into_iter().chain([id]) {
            let scope = FingerprintScope::from_file_id(file);
            let ids = fingerprints.iter().map(|fingerprint| fingerprint.to_tombstone_id(scope));
            storage::write_tombstones(file_store, tx, space, ids.clone())?;
            (file_store.sync.queue_retractions)(tx, file, Vec::from_iter(ids))?;
            if *space == Space::Shared {
                (file_store.sync.record_forget)(tx, scope.to_key())?;
            }
        }
        Ok(RemovedText { lines, fingerprints, words: None })
    }
}
