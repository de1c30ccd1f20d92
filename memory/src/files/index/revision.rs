//! The history of the shared files: one record for each change, which quotes the changed lines.
//!
//! ```text
//! Changed plan.md, under Travel:
//! - by rail
//! + by sea
//! ```

use foldhash::HashMap;
use trilith_core::store::{Slot, Snapshot, StoredRecord, Tx};
use trilith_core::{
    Access, Content, Detail, Kind, Moment, Name, Op, Record, RecordId, Result, Space,
};

use super::records::compute_file_id;
use crate::files::FileStore;

/// Bounds the history of a file that a program rewrites repeatedly.
const MAX_REVISIONS_PER_FILE: usize = 100;
const MAX_BYTES_PER_SIDE: usize = 1_500;

/// One change to a shared file.
pub(crate) struct Revision {
    file: RecordId,
    content: Content,
}

impl Revision {
    /// The lines that differ between two versions of some passages, if any do.
    pub(crate) fn from_chunk_diff(
        path: &str,
        old_chunks: &[StoredRecord],
        new_chunks: &[Content],
        at: Moment,
        author: Option<&Name>,
    ) -> Option<Self> {
        let old_lines = list_lines(old_chunks.iter().map(|chunk| &chunk.record.content));
        let new_lines = list_lines(new_chunks.iter());
        let removed = subtract_lines(&old_lines, &new_lines);
        let added = subtract_lines(&new_lines, &old_lines);
        let (heading, _) = added.first().or(removed.first())?;

        let section = if heading.is_empty() { String::new() } else { format!(", under {heading}") };
        let (removed, added) = (format_lines("-", &removed), format_lines("+", &added));
        let text = format!("Changed {path}{section}:{removed}{added}");
        let file = compute_file_id(&Space::Shared, path);
        let mut content = Content::new(Detail::Revision { path: path.into() }, text, at);
        content.sources = vec![file];
        content.author = author.map(Name::to_string);
        Some(Self { file, content })
    }

    /// Stores the revision, and erases the oldest ones of its file that are over the limit.
    pub(crate) fn store_and_prune(self, file_store: &FileStore, tx: &mut Tx<'_>) -> Result<()> {
        file_store.writer.apply_change(tx, Op::put(Access::get_history_space(), self.content))?;
        let revisions = load_revisions(tx, self.file)?;
        let excess_count = revisions.len().saturating_sub(MAX_REVISIONS_PER_FILE);
        erase_revisions(file_store, tx, &revisions[..excess_count])
    }
}

/// The revisions of `file`, oldest first. Its chunks are not read.
pub(crate) fn load_revisions(snapshot: &Snapshot<'_>, file: RecordId) -> Result<Vec<Record>> {
    let Some(space) = snapshot.find_space_id(&Access::get_history_space())? else {
        return Ok(Vec::new());
    };
    let [first_key, last_key] = space.key_bounds();
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT slot FROM sources WHERE source = ? AND slot BETWEEN ? AND ?")?;
    let mut revisions = Vec::new();
    for key in select.query_map((file.to_bytes(), first_key, last_key), |row| row.get(0))? {
        let record = snapshot.load_record(Slot::from_key(key?))?;
        revisions.extend(record.filter(|record| record.content.kind() == Kind::Revision));
    }
    revisions.sort_by_key(|record| record.stamp);
    Ok(revisions)
}

pub(crate) fn erase_file_revisions(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    file: RecordId,
) -> Result<()> {
    let revisions = load_revisions(tx, file)?;
    erase_revisions(file_store, tx, &revisions)
}

pub(crate) fn erase_revisions(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    revisions: &[Record],
) -> Result<()> {
    (file_store.remove_records)(file_store, tx, revisions)
}

/// Stores the revisions of `old_path` again as those of `new_path`.
pub(crate) fn copy_file_revisions(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    old_path: &str,
    new_path: &str,
) -> Result<()> {
    let revisions = load_revisions(tx, compute_file_id(&Space::Shared, old_path))?;
    for Record { space, mut content, .. } in revisions {
        content.detail = Detail::Revision { path: new_path.into() };
        content.sources = vec![compute_file_id(&Space::Shared, new_path)];
        content.fixed_id = None;
        file_store.writer.apply_change(tx, Op::put(space, content))?;
    }
    Ok(())
}

/// The lines of its file that a revision quotes.
pub(crate) fn list_quoted_lines(revision: &Record) -> impl Iterator<Item = &str> {
    revision.content.text.lines().filter_map(|line| line.strip_prefix(['+', '-'])).map(str::trim)
}

/// The heading that a revision names. Empty if it names none.
pub(crate) fn get_heading(revision: &Record) -> &str {
    let first_line = revision.content.text.lines().next().unwrap_or_default();
    first_line.split_once(", under ").map_or("", |(_, heading)| heading)
}

/// The innermost heading above a line, and the line.
type Line<'a> = (&'a str, &'a str);

/// The lines of `chunks`, in the order of their file.
fn list_lines<'a>(chunks: impl Iterator<Item = &'a Content>) -> Vec<Line<'a>> {
    let mut passages = Vec::new();
    for chunk in chunks {
        if let Detail::Chunk { lines, headings, .. } = &chunk.detail {
            passages.push((lines.first, headings.last().map_or("", String::as_str), &chunk.text));
        }
    }
    passages.sort_by_key(|(first_line, ..)| *first_line);
    let mut lines = Vec::new();
    for (_, heading, text) in passages {
        let texts = text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.extend(texts.map(|line| (heading, line)));
    }
    lines
}

/// The multiset difference, so a line that only moved within its section is no change.
fn subtract_lines<'a>(lines: &[Line<'a>], other_lines: &[Line<'_>]) -> Vec<Line<'a>> {
    let mut unmatched_counts = HashMap::<Line<'_>, usize>::default();
    for line in other_lines {
        *unmatched_counts.entry(*line).or_default() += 1;
    }
    let is_unmatched = |line: &Line<'a>| match unmatched_counts.get_mut(line) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    };
    lines.iter().copied().filter(is_unmatched).collect()
}

fn format_lines(sign: &str, lines: &[Line<'_>]) -> String {
    let mut text = String::new();
    for (index, (_, line)) in lines.iter().enumerate() {
        if text.len() >= MAX_BYTES_PER_SIDE {
            return format!("{text}\n{sign} … and {} more lines", lines.len() - index);
        }
        text.extend(["\n", sign, " ", line]);
    }
    text
}
