//! Converts between the text of a file and its records.
//!
//! A file's record has the path as its key, and no text. Each passage is a chunk with the key
//! `HASH-N`: the hash of its headings and text, and the number of equal passages before it.
//!
//! Invariant: a passage's id does not depend on its line numbers, so an edit elsewhere keeps it.

use foldhash::HashMap;
use jiff::civil::Date;
use trilith_core::store::{Snapshot, StoredRecord};
use trilith_core::{
    Clock, Content, Detail, Digest, Kind, Moment, Op, Record, RecordId, Result, Space, limits,
};

use crate::files::FileStore;
use crate::files::text::chunk::{self, Chunk};
use crate::io::disk;

pub(crate) fn compute_file_id(space: &Space, path: &str) -> RecordId {
    RecordId::from_key(space, Kind::File, path)
}

/// The date of a file's new passages: the day in its name if it has one, or else `saved_at`.
///
/// A file that is saved on its own day keeps the exact time. Any other day is dated at noon, which
/// is the same date in most time zones.
pub(crate) fn compute_date(path: &str, saved_at: Moment, clock: &Clock) -> Moment {
    match parse_day(path).filter(|day| *day != saved_at.local().date()) {
        Some(day) => trilith_core::When::from(day.at(12, 0, 0, 0)).start(clock.zone()),
        None => saved_at,
    }
}

/// The day in a name such as `2027-01-04.md` or `2027-01-04-standup.md`.
fn parse_day(path: &str) -> Option<Date> {
    Date::strptime("%Y-%m-%d", path.rsplit('/').next()?.get(..10)?).ok()
}

/// The change that stores an imported file, which is not on disk.
pub(crate) fn build_imported_put(
    file_store: &FileStore,
    space: &Space,
    path: &str,
    text: &str,
    at: Moment,
) -> Op {
    let at = compute_date(path, at, file_store.store.clock());
    build_version_put(space, path, &disk::normalize_line_endings(text), &[], at)
}

/// The change that stores `text` as a version of `path`. A passage of `old_chunks` keeps its date.
pub(crate) fn build_version_put(
    space: &Space,
    path: &str,
    text: &str,
    old_chunks: &[StoredRecord],
    at: Moment,
) -> Op {
    let chunks = build_chunks(space, path, chunk::split_into_chunks(text), old_chunks, at);
    build_put(space, path, chunks, at)
}

pub(crate) fn build_put(space: &Space, path: &str, chunks: Vec<Content>, at: Moment) -> Op {
    let mut content = Content::new(Detail::File, "", at);
    content.key = Some(path.into());
    Op::Put { space: space.clone(), content, chunks }
}

pub(crate) fn build_chunks(
    space: &Space,
    path: &str,
    passages: Vec<Chunk<'_>>,
    old_chunks: &[StoredRecord],
    at: Moment,
) -> Vec<Content> {
    let old_contents = old_chunks.iter().map(|chunk| &chunk.record.content);
    let dates: HashMap<_, _> = old_contents.map(|content| (&content.key, content.at)).collect();
    let mut repeat_counts = HashMap::<i64, usize>::default();
    let mut chunks = Vec::new();
    for passage in passages {
        let hash = compute_passage_hash(&passage.headings, passage.text);
        let repeat_count = repeat_counts.entry(hash).or_default();
        let key = format_passage_key(hash, *repeat_count);
        *repeat_count += 1;
        let mut chunk = build_chunk(space, path, passage, key, at);
        chunk.at = dates.get(&&chunk.key).copied().unwrap_or(at);
        chunks.push(chunk);
    }
    chunks
}

pub(crate) fn build_chunk(
    space: &Space,
    path: &str,
    Chunk { text, lines, headings, .. }: Chunk<'_>,
    key: String,
    at: Moment,
) -> Content {
    let mut chunk = Content::new(Detail::Chunk { path: path.into(), lines, headings }, text, at);
    chunk.key = Some(key);
    if let Space::Private(agent) = space {
        chunk.author = Some(agent.to_string());
    }
    chunk
}

pub(crate) fn compute_passage_hash(headings: &[String], text: &str) -> i64 {
    Digest::from_parts(headings.iter().map(String::as_str).chain([text])).to_i64()
}

/// `repeat_count` is the number of earlier passages in the file that have the same hash.
pub(crate) fn format_passage_key(hash: i64, repeat_count: usize) -> String {
    format!("{hash:016x}-{repeat_count}")
}

/// Rebuilds a file's text from its chunks, with each line at its number. Whitespace may differ.
pub(crate) fn join_chunks(chunks: &[StoredRecord]) -> String {
    let mut passages = Vec::new();
    for content in chunks.iter().map(|chunk| &chunk.record.content) {
        if let Detail::Chunk { lines, .. } = content.detail {
            passages.push((lines.first, lines.last, &content.text));
        }
    }
    passages.sort_by_key(|(first, last, _)| (*first, *last));
    let mut lines = Vec::<String>::new();
    for (first, _, text) in passages {
        // A file has at most one line for each byte. That bound limits the allocation for a line
        // number that came from another host.
        for (number, piece) in (first..limits::FILE.bytes).zip(text.lines()) {
            lines.resize(lines.len().max(number).max(1), String::new());
            let line = &mut lines[number.saturating_sub(1)];
            line.extend([if line.is_empty() { "" } else { " " }, piece]);
        }
    }
    lines.join("\n")
}

/// The id of the file of `record`, which is a file or a passage.
pub(crate) fn get_file_id(record: &Record) -> RecordId {
    compute_file_id(&record.space, get_path(record))
}

/// The path of the file of `record`, which is a file or a passage.
pub(crate) fn get_path(record: &Record) -> &str {
    match &record.content.detail {
        Detail::Chunk { path, .. } => path,
        _ => record.content.key.as_deref().unwrap_or_default(),
    }
}

/// [`join_chunks`] for the stored chunks of `file`.
pub(crate) fn load_joined_text(snapshot: &Snapshot<'_>, file: RecordId) -> Result<String> {
    Ok(join_chunks(&snapshot.list_chunks(file, u32::MAX)?))
}

pub(crate) fn has_passages(snapshot: &Snapshot<'_>, file: RecordId) -> Result<bool> {
    Ok(!snapshot.list_chunks(file, 1)?.is_empty())
}

pub(crate) fn find_path(snapshot: &Snapshot<'_>, file: RecordId) -> Result<Option<String>> {
    Ok(snapshot.find_record(file)?.and_then(|stored| stored.record.content.key))
}

/// The file records of `space` with a path that `is_selected` accepts.
pub(crate) fn list_files(
    snapshot: &Snapshot<'_>,
    space: &Space,
    is_selected: impl Fn(&str) -> bool,
) -> Result<Vec<StoredRecord>> {
    let mut files = Vec::new();
    let Some(space_id) = snapshot.find_space_id(space)? else { return Ok(files) };
    snapshot.for_each_page(space_id, Some(Kind::File), |page| {
        files.extend(page.into_iter().filter(|file| is_selected(get_path(&file.record))));
        Ok(())
    })?;
    Ok(files)
}
