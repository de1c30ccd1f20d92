//! Indexes an append at a cost that does not depend on the size of the file.
//!
//! Only the last passage can change, so it alone is split again, with the appended text. The result
//! equals that of indexing the whole file, which is the fallback whenever that is not certain.

use serde::{Deserialize, Serialize};
use trilith_core::store::{Snapshot, StoredRecord, Tx};
use trilith_core::{Content, Detail, Lines, Name, RecordId, Result, Space};

use super::transactional::{self, AppendedText};
use crate::files::FileStore;
use crate::files::index::file_state::{self, Availability, FileState, UNKNOWN_TEXT_HASH};
use crate::files::index::revision::Revision;
use crate::files::index::{records, reindex};
use crate::files::roots::root::{ResolvedPath, Root};
use crate::files::text::chunk::ResumePoint;
use crate::files::text::headings;
use crate::redact::MASK;

/// The end of a file's indexed version, from which an append resumes splitting.
#[derive(Serialize, Deserialize)]
pub(crate) struct AppendState {
    resume_point: ResumePoint,
    last_passage_key: String,
    passage_count: usize,
}

impl AppendState {
    /// The stored form of the state of a file that ends with `last_chunks`.
    pub(crate) fn encode_state(
        resume_point: Option<ResumePoint>,
        last_chunks: &[Content],
        passage_count: usize,
    ) -> Option<String> {
        let last_passage_key = last_chunks.last()?.key.clone()?;
        let append_state = Self { resume_point: resume_point?, last_passage_key, passage_count };
        serde_json::to_string(&append_state).ok()
    }
}

/// One append of masked lines to `file`.
pub(crate) struct Append<'a> {
    pub(crate) file_store: &'a FileStore,
    pub(crate) root: &'a Root,
    pub(crate) file: &'a ResolvedPath,
    pub(crate) writer: &'a Name,
}

impl Append<'_> {
    /// Appends and indexes `lines`. A new file begins with `title`.
    pub(crate) fn append_lines(&self, tx: &mut Tx<'_>, title: &str, lines: &str) -> Result<()> {
        let Self { file_store, root, file, writer } = *self;
        let id = records::compute_file_id(&root.space, &file.relative);
        let stat_hash = file_state::read_stat_hash(&file.absolute);
        let current_state = FileState::load_row(tx, &root.space, id)?.filter(|state| {
            state.availability == Availability::Available && state.observed_stat == stat_hash
        });
        let appended = transactional::append_lines(tx, &file.absolute, title, lines)?;
        if let Some((state, appended)) = current_state.zip(appended)
            && self.index_tail(tx, id, &state, &appended)?
        {
            return Ok(());
        }
        reindex::reindex_path(file_store, tx, root, &file.relative, Some(writer))?.into_result()
    }

    /// Returns `false`, with nothing changed, if the whole file must be indexed instead.
    fn index_tail(
        &self,
        tx: &mut Tx<'_>,
        id: RecordId,
        state: &FileState,
        appended: &AppendedText,
    ) -> Result<bool> {
        let file_store = self.file_store;
        let (space, path) = (&self.root.space, &*self.file.relative);
        let json = state.append_state.as_ref();
        let append_state = json.and_then(|json| serde_json::from_str::<AppendState>(json).ok());
        let metadata = self.file.absolute.metadata().ok();
        let metadata = metadata.filter(|metadata| metadata.len() == appended.expected_size);
        let Some((append_state, metadata)) = append_state.zip(metadata) else { return Ok(false) };
        let Some(last_chunk) = find_chunk(tx, space, id, &append_state.last_passage_key)? else {
            return Ok(false);
        };
        let last_content = &last_chunk.record.content;
        let Detail::Chunk { headings: last_headings, .. } = &last_content.detail else {
            return Ok(false);
        };
        let last_hash = records::compute_passage_hash(last_headings, &last_content.text);
        let old_tail = append_state.resume_point.restore_tail(&last_content.text);
        let tail = [old_tail.as_str(), &appended.text].concat();
        // The stored passage differs from its key's hash if masking it alone found more secrets.
        if !append_state.last_passage_key.starts_with(&format!("{last_hash:016x}"))
            || !headings::is_context_free(&appended.text)
            || may_extend_secret(file_store, &old_tail, &appended.text, &tail)
        {
            return Ok(false);
        }

        let now = file_store.store.clock().now();
        let at = records::compute_date(path, now, file_store.store.clock());
        let split = append_state.resume_point.split_tail(&tail, old_tail.len(), last_headings);
        let mut repeat_counts = foldhash::HashMap::default();
        let mut chunks = Vec::new();
        for passage in split.chunks {
            let hash = records::compute_passage_hash(&passage.headings, passage.text);
            let repeat_count = match repeat_counts.get(&hash) {
                Some(count) => *count,
                None => count_passages(tx, space, id, hash, append_state.passage_count)?
                    .saturating_sub(usize::from(hash == last_hash)),
            };
            repeat_counts.insert(hash, repeat_count + 1);
            let key = records::format_passage_key(hash, repeat_count);
            let date = if key == append_state.last_passage_key { last_content.at } else { at };
            chunks.push(records::build_chunk(space, path, passage, key, date));
        }

        let stat_hash = file_state::compute_stat_hash(&metadata);
        let passage_count = append_state.passage_count.saturating_sub(1) + chunks.len();
        let state = FileState {
            // Trusted though fresh, or a watcher would read the whole file after each append.
            trusted_stat: file_state::has_subsecond_time(&metadata).then_some(stat_hash),
            observed_stat: Some(stat_hash),
            text_hash: UNKNOWN_TEXT_HASH,
            append_state: AppendState::encode_state(split.resume_point, &chunks, passage_count),
            ..*state
        };
        state.save_row(tx, space, id)?;
        let old_chunks = std::slice::from_ref(&last_chunk);
        let revision = (*space == Space::Shared)
            .then(|| Revision::from_chunk_diff(path, old_chunks, &chunks, now, Some(self.writer)));
        let change =
            file_store.writer.prepare_change(records::build_put(space, path, chunks, at))?;
        change.replacing_only(last_chunk.record.id).apply_to(tx)?;
        if let Some(revision) = revision.flatten() {
            revision.store_and_prune(file_store, tx)?;
        }
        Ok(true)
    }
}

/// Whether masking the whole file could differ from masking its two parts, as within a private key.
fn may_extend_secret(
    file_store: &FileStore,
    old_tail: &str,
    appended_text: &str,
    tail: &str,
) -> bool {
    let is_base64 =
        |character: char| character.is_ascii_alphanumeric() || "+/=".contains(character);
    let starts_like_key_data = appended_text.trim_start().chars().take(16).all(is_base64);
    (old_tail.trim_end().ends_with(MASK) && starts_like_key_data)
        || appended_text.contains("-----END")
        || file_store.masker.mask_text(tail).1 > 0
}

fn find_chunk(
    snapshot: &Snapshot<'_>,
    space: &Space,
    file: RecordId,
    key: &str,
) -> Result<Option<StoredRecord>> {
    let Some(stored_file) = snapshot.find_record(file)? else { return Ok(None) };
    let mut content = stored_file.record.content;
    // A chunk's id depends only on its kind, key and source.
    let lines = Lines { first: 1, last: 1 };
    content.detail = Detail::Chunk { path: String::new(), lines, headings: Vec::new() };
    content.key = Some(key.into());
    content.sources = vec![file];
    content.fixed_id = None;
    snapshot.find_record(content.id(space))
}

/// How many stored passages of `file` have `hash`. Their keys are numbered from 0 without gaps.
fn count_passages(
    snapshot: &Snapshot<'_>,
    space: &Space,
    file: RecordId,
    hash: i64,
    passage_count: usize,
) -> Result<usize> {
    let (mut low, mut high) = (0, passage_count);
    while low < high {
        // Most passages are unique, so the search starts at 0.
        let middle = if low == 0 { 0 } else { low.midpoint(high) };
        match find_chunk(snapshot, space, file, &records::format_passage_key(hash, middle))? {
            Some(_) => low = middle + 1,
            None => high = middle,
        }
    }
    Ok(low)
}
