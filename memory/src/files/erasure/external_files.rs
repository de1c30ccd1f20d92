//! Forgets text of a mounted or imported file. The file is never edited, so tombstones hide the text.

use foldhash::HashSet;
use trilith_core::store::{Snapshot, Tx};
use trilith_core::text::QueryTerms;
use trilith_core::{Kind, Op, Record, RecordId, Result, Space};

use crate::files::FileStore;
use crate::files::index::records::{self, get_file_id, get_path, join_chunks};
use crate::files::index::reindex;
use crate::files::roots::root::{IMPORTED_PREFIX, Root, is_external};
use crate::files::text::fingerprint::Fingerprint;
use crate::files::text::line_selection::LineSelection;
use crate::files::text::lines::LineIndex;
use crate::files::text::tokens::TokenizedText;
use crate::files::tombstones::erased_text::{ErasedText, SHORT_TOKEN_COUNT};
use crate::files::tombstones::related::RelatedTombstones;
use crate::files::tombstones::storage::TombstoneScope;
use crate::files::tombstones::visibility;
use crate::io::disk;

/// One forget in an external file.
pub(crate) struct ExternalErasure<'a> {
    pub(crate) file_store: &'a FileStore,
    /// `None` for an imported file, or one that another host has mounted.
    pub(crate) mount: Option<&'a Root>,
    pub(crate) words: Option<&'a str>,
    /// Whether the other files of the space are forgotten too.
    pub(crate) is_whole_space: bool,
}

impl ExternalErasure<'_> {
    /// Hides `record`, a file or a passage. Returns the hidden text, or `None` if the record no longer
    /// exists. Adds the tombstones for other files to `related_tombstones`, for the caller to write.
    pub(crate) fn hide_record(
        &self,
        tx: &mut Tx<'_>,
        record: &Record,
        related_tombstones: &mut RelatedTombstones,
    ) -> Result<Option<String>> {
        let (file_store, space, path) = (self.file_store, &record.space, get_path(record));
        let location =
            self.mount.and_then(|root| root.resolve_path(path).ok()).map(|file| file.absolute);
        let disk_text = location.as_ref().and_then(|location| disk::read_text(location).ok()?);
        let disk_text = disk_text.filter(|text| !text.is_empty());
        let readable_root = self.mount.filter(|_| disk_text.is_some());
        if let Some(root) = readable_root {
            reindex::reindex_path(file_store, tx, root, path, None)?;
        }
        let Some(stored) = tx.find_record(record.id)? else { return Ok(None) };
        let target = stored.record.content;
        let chunks = tx.list_chunks(get_file_id(record), u32::MAX)?;
        let source_text = disk_text.unwrap_or_else(|| join_chunks(&chunks));
        let (visible_text, _) = visibility::compute_visible_text(
            file_store,
            tx,
            space,
            path,
            location.as_deref(),
            &source_text,
        )?;
        let selection = LineSelection::select_text(file_store, &visible_text, &target, self.words)?;
        if self.words.is_some() && selection.ranges.is_empty() {
            return Ok(Some(String::new()));
        }

        // Fingerprints are matched before any text is hidden, so they are computed from that text too.
        let (masked_text, _) = file_store.masker.mask_text(&source_text);
        let visible_lines = LineIndex::new(&visible_text);
        let masked_lines = LineIndex::new(&masked_text);
        let map_offset = |offset| visible_lines.map_offset(offset, &masked_lines);
        let ranges: Vec<_> = selection
            .ranges
            .iter()
            .map(|range| map_offset(range.start)..map_offset(range.end))
            .collect();
        let erased_text = ErasedText::new(&masked_text, Vec::new(), &ranges);
        // A passage of whole lines that the file repeats is kept out by the tombstone of its id.
        let is_required = self.words.is_some() || selection.has_partial_lines();
        let fingerprints = erased_text.select_for_file(SHORT_TOKEN_COUNT, is_required);
        for name in self.list_names(path) {
            TombstoneScope::new(space, name).write_fingerprints(file_store, tx, &fingerprints)?;
        }
        let related_scope = match self.mount {
            Some(root) => TombstoneScope::from_mount_directory(space, &root.directory),
            None => TombstoneScope::new(space, format!("copies of {path}")),
        };
        related_tombstones.add_file(
            related_scope.to_fingerprint_scope(),
            &erased_text.tokenized,
            self.select_for_space(tx, record, &erased_text)?,
        );

        for chunk in chunks.iter().filter(|chunk| selection.overlaps_passage(&chunk.record.content))
        {
            file_store.writer.apply_change(tx, Op::erase(&chunk.record))?;
            (file_store.sync.queue_retractions)(tx, get_file_id(record), vec![chunk.record.id])?;
        }
        // The remaining text of the erased passages is indexed again.
        if let Some(root) = readable_root {
            reindex::reindex_path(file_store, tx, root, path, None)?;
        } else {
            let (text, _) =
                visibility::compute_visible_text(file_store, tx, space, path, None, &source_text)?;
            let version = records::build_version_put(space, path, &text, &chunks, target.at);
            file_store.writer.apply_change(tx, version)?;
        }
        Ok(Some(selection.erased_text))
    }

    /// The scope names under which the file can return: `path`, its absolute path, and its path as
    /// an imported file.
    fn list_names(&self, path: &str) -> Vec<String> {
        let mut names = vec![path.to_owned()];
        if let Some(root) = self.mount {
            names.push(root.to_absolute_path(path).display().to_string());
            names.push([IMPORTED_PREFIX, path.strip_prefix(&root.prefix).unwrap_or(path)].concat());
        }
        names
    }

    /// The fingerprints that hide the text in related files, except those that match another file now.
    fn select_for_space(
        &self,
        tx: &Tx<'_>,
        record: &Record,
        erased_text: &ErasedText<'_>,
    ) -> Result<HashSet<Fingerprint>> {
        let candidates = erased_text.list_space_candidates();
        let candidate_set = candidates.to_set();
        let mut ambiguous = erased_text.find_ambiguous(&candidate_set);
        if !self.is_whole_space {
            // A reader's snapshot, since the keyword index caches what it reads.
            let file_store = self.file_store;
            let files = file_store.store.read(|snapshot| {
                find_similar_files(file_store, snapshot, &record.space, erased_text)
            })?;
            for file in files.into_iter().filter(|file| *file != get_file_id(record)) {
                let text = records::load_joined_text(tx, file)?;
                let tokenized = TokenizedText::new(&text, Vec::new());
                candidate_set.visit_matches(&tokenized, |fingerprint, _| {
                    ambiguous.insert(fingerprint);
                });
            }
        }
        Ok(candidates.select_fingerprints(&ambiguous, false))
    }
}

/// The external files of `space` that may contain a line of `erased_text`.
fn find_similar_files(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    space: &Space,
    erased_text: &ErasedText<'_>,
) -> Result<HashSet<RecordId>> {
    /// For more lines than this, reading every file is cheaper than a search for each line.
    const MAX_SEARCH_COUNT: usize = 256;
    /// Few, since a long line of another file may be split among passages.
    const MAX_TERM_COUNT: usize = 6;
    let mut files = HashSet::default();
    let Some(space) = snapshot.find_space_id(space)? else { return Ok(files) };
    let mut add_record =
        |record: &Record| files.extend(is_external(get_path(record)).then(|| get_file_id(record)));
    let segments = erased_text.list_segment_texts();
    let queries: Vec<_> = segments
        .take(MAX_SEARCH_COUNT + 1)
        .map(|text| QueryTerms::from_query(text).terms)
        .collect();
    if queries.len() > MAX_SEARCH_COUNT || queries.iter().any(Vec::is_empty) {
        snapshot.for_each_page(space, Some(Kind::File), |page| {
            page.iter().for_each(|file| add_record(&file.record));
            Ok(())
        })?;
    } else {
        let mut ordinals = HashSet::default();
        for terms in &queries {
            let first_terms = &terms[..terms.len().min(MAX_TERM_COUNT)];
            let matches = file_store.keywords.find_matches(snapshot, [space], first_terms)?;
            for space_matches in &matches.spaces {
                ordinals.extend(space_matches.find_records_with_all_terms());
            }
        }
        for ordinal in ordinals {
            snapshot.load_record(space.slot(ordinal))?.iter().for_each(&mut add_record);
        }
    }
    Ok(files)
}
