//! Parses, validates and masks the lines of an export, outside the write lock.

use std::io::Read;
use std::sync::mpsc::SyncSender;

use trilith_core::store::FORMAT;
use trilith_core::{Change, Error, Op, Pseudonym, Result, Salt, limits};

use super::plan::{ChangeSummary, hash_op};
use crate::files::{self, FileStore, FileText};
use crate::io::json_lines;
use crate::maintenance::export::{ExportLine, decode_hex};
use crate::write::PreparedChange;

const EXPECTED_SHAPE: &str = "as `trilith export` wrote it";
const TRUNCATED: &str = "the export is cut short here";
const MAX_BATCH_LINES: usize = 512;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// Consecutive items, with their line numbers.
pub(super) type Batch = Vec<(u64, InputItem)>;

pub(super) enum InputItem {
    Header { fingerprint: Pseudonym, salt: Option<Salt> },
    Change(ChangeSummary, PreparedChange),
    File(Change, FileText),
    Invalid(String),
}

/// Sends the items of `input` until it ends, or until the receiver stops.
pub(super) fn send_batches(
    file_store: &FileStore,
    input: impl Read,
    sender: &SyncSender<Batch>,
) -> Result<()> {
    let mut lines = json_lines::read_with_exemption::<ExportLine>(
        input,
        limits::FILE,
        EXPECTED_SHAPE,
        is_file_line,
    )
    .peekable();
    if !matches!(lines.peek(), Some(Ok((_, Ok(ExportLine::Store { .. }))) | Err(_))) {
        return Err(Error::invalid("export", "line 1", format!("it must be {EXPECTED_SHAPE}")));
    }
    let (mut batch, mut batch_bytes) = (Batch::new(), 0);
    let mut last_line_before_end = None;
    for line in lines {
        let (line_number, line) = line?;
        if matches!(line, Ok(ExportLine::Store { .. })) && last_line_before_end.is_some() {
            batch.push((line_number, InputItem::Invalid(TRUNCATED.into())));
        }
        last_line_before_end =
            Some(line_number).filter(|_| !matches!(line, Ok(ExportLine::End {})));
        batch_bytes += line.as_ref().map_or(0, measure_line);
        let item = match line.map(|line| prepare_line(file_store, line)) {
            Ok(Ok(item)) => item,
            Ok(Err(error @ (Error::Invalid { .. } | Error::TooLarge { .. }))) => {
                Some(InputItem::Invalid(error.to_string()))
            }
            Ok(Err(error)) => return Err(error),
            Err(reason) => Some(InputItem::Invalid(reason)),
        };
        batch.extend(item.map(|item| (line_number, item)));
        if batch.len() >= MAX_BATCH_LINES || batch_bytes >= MAX_BATCH_BYTES {
            batch_bytes = 0;
            if sender.send(std::mem::take(&mut batch)).is_err() {
                return Ok(());
            }
        }
    }
    batch.extend(
        last_line_before_end.map(|number| (number + 1, InputItem::Invalid(TRUNCATED.into()))),
    );
    // If the receiver has stopped, its own result has the cause.
    let _ = sender.send(batch);
    Ok(())
}

/// A file's line repeats its path and headings in every chunk, so the file limit does not bound it.
fn is_file_line(line_start: &[u8]) -> bool {
    const MARKER: &[u8] = br#""detail":"file"},"chunks":["#;
    let before_chunks = &line_start[..line_start.len().min(8 * limits::LABEL.bytes)];
    before_chunks.windows(MARKER.len()).any(|window| window == MARKER)
}

/// The approximate size of the text in `line`.
fn measure_line(line: &ExportLine) -> usize {
    match line {
        ExportLine::File { text, .. } => text.len(),
        ExportLine::Change(Change { op: Op::Put { content, chunks, .. }, .. }) => {
            chunks.iter().chain([content]).map(|content| content.text.len()).sum()
        }
        ExportLine::Change(_) | ExportLine::Store { .. } | ExportLine::End {} => 0,
    }
}

fn prepare_line(file_store: &FileStore, line: ExportLine) -> Result<Option<InputItem>> {
    Ok(Some(match line {
        ExportLine::End {} => return Ok(None),
        ExportLine::Store { format, .. } if format > FORMAT => {
            return Err(Error::NewerFormat { found: format, known: FORMAT });
        }
        ExportLine::Store { fingerprint, salt, .. } => InputItem::Header { fingerprint, salt },
        ExportLine::File { change, text, bytes } if files::is_on_disk(file_store, &change) => {
            change.check_version()?;
            let text = match bytes {
                Some(hex) => FileText::from_malformed_bytes(decode_hex(&hex)?),
                None => FileText::new(text),
            };
            InputItem::File(change, text)
        }
        ExportLine::File { change, .. } | ExportLine::Change(change) => {
            prepare_change(file_store, change)?
        }
    }))
}

fn prepare_change(file_store: &FileStore, change: Change) -> Result<InputItem> {
    let (stamp, kind, unmasked_hash) = (change.stamp, change.op.kind(), hash_op(&change.op));
    let id = change.op.id();
    let sanitized = file_store.writer.sanitize_replicated(change)?;
    let masked_hash = (sanitized.masked_count > 0).then(|| hash_op(sanitized.op())).flatten();
    let content_hashes = unmasked_hash.map(|hash| [hash, masked_hash.unwrap_or(hash)]);
    let sources = match sanitized.op() {
        Op::Put { content, .. } => content.sources.clone(),
        Op::Erase { .. } => Vec::new(),
    };
    let prepared = sanitized.into_prepared()?;
    let summary = ChangeSummary { id, stamp, kind, content_hashes, sources };
    Ok(InputItem::Change(summary, prepared))
}
