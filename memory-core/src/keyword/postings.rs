//! Posting blocks: for each space and term, the records that contain the term.
//!
//! A posting is the varint `gap << 1 | is_repeated`, followed by a term frequency byte if
//! `is_repeated`. The gap is the distance from the previous ordinal, or from the block's key. In a
//! block with key 5, ordinal 5 once and ordinal 8 four times are the bytes `0, 7, 4`.

use rusqlite::OptionalExtension;

use super::Entry;
use crate::model::{Result, SpaceId};
use crate::sqlite::{Snapshot, TableWriter, get_blob};
use crate::text::Term;

/// Keeps a row within its b-tree page, where a key can take about 1,000 bytes.
const MAX_BLOCK_BYTES: usize = 900;

/// One record that contains a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Posting {
    /// The record's ordinal.
    pub(super) ordinal: u32,
    /// The number of occurrences of the term in the record.
    pub(super) term_frequency: u8,
}

/// Appends the postings of `term` to `output`, in ordinal order.
pub(super) fn read_postings(
    snapshot: &Snapshot<'_>,
    space: SpaceId,
    term: Term,
    output: &mut Vec<Posting>,
) -> Result<()> {
    let mut blocks = snapshot.connection().prepare_cached(
        "SELECT first, data FROM postings WHERE space = ? AND term = ? ORDER BY first",
    )?;
    let mut rows = blocks.query((space.0, term.0))?;
    while let Some(row) = rows.next()? {
        let data = get_blob(row, 1)?;
        output.reserve(data.len());
        output.extend(decode_postings(row.get(0)?, data));
    }
    Ok(())
}

/// Visits every entry of a space.
pub(super) fn scan_postings(
    snapshot: &Snapshot<'_>,
    space: SpaceId,
    mut visit: impl FnMut(Entry),
) -> Result<()> {
    let mut blocks = snapshot
        .connection()
        .prepare_cached("SELECT term, first, data FROM postings WHERE space = ?")?;
    let mut rows = blocks.query([space.0])?;
    while let Some(row) = rows.next()? {
        let term = Term(row.get(0)?);
        for posting in decode_postings(row.get(1)?, get_blob(row, 2)?) {
            visit(Entry { term, posting });
        }
    }
    Ok(())
}

/// Appends `entries`, whose ordinals must be above all stored ordinals.
pub(super) fn append_postings(
    tables: &TableWriter<'_>,
    space: SpaceId,
    mut entries: Vec<Entry>,
) -> Result<()> {
    entries.sort_unstable();
    for entries in entries.chunk_by(|left, right| left.term == right.term) {
        let term = entries[0].term;
        let last = Block::load_containing(tables, space, term, u32::MAX)?;
        let last = last.filter(|block| !block.is_full());
        let mut block = last.unwrap_or_else(|| Block::new(entries[0].posting.ordinal));
        for Entry { posting, .. } in entries {
            if block.is_full() {
                block.write_row(tables, space, term)?;
                block = Block::new(posting.ordinal);
            }
            block.push_posting(*posting);
        }
        block.write_row(tables, space, term)?;
    }
    Ok(())
}

/// Removes `entries` from their blocks, and deletes the blocks that become empty.
pub(super) fn remove_postings(
    tables: &TableWriter<'_>,
    space: SpaceId,
    mut entries: Vec<Entry>,
) -> Result<()> {
    entries.sort_unstable();
    let get_ordinal = |entry: &Entry| entry.posting.ordinal;
    for mut pending_deletes in entries.chunk_by(|left, right| left.term == right.term) {
        // Start with the last entry, since a block is found by an upper bound on its key.
        while let Some(&Entry { term, posting }) = pending_deletes.last() {
            let Some(old_block) = Block::load_containing(tables, space, term, posting.ordinal)?
            else {
                break;
            };
            let split_index =
                pending_deletes.partition_point(|entry| get_ordinal(entry) < old_block.first);
            let (earlier_deletes, block_deletes) = pending_deletes.split_at(split_index);

            let mut new_block = Block::new(old_block.first);
            for posting in decode_postings(old_block.first, &old_block.data) {
                if block_deletes.binary_search_by_key(&posting.ordinal, get_ordinal).is_err() {
                    new_block.push_posting(posting);
                }
            }
            new_block.write_row(tables, space, term)?;
            pending_deletes = earlier_deletes;
        }
    }
    Ok(())
}

/// One row of the `postings` table.
struct Block {
    /// The key, which is at most the first ordinal.
    first: u32,
    /// The last ordinal, or `first` if the block is empty.
    last: u32,
    data: Vec<u8>,
}

impl Block {
    fn new(first: u32) -> Self {
        Self { first, last: first, data: Vec::new() }
    }

    /// Loads the block whose range includes `ordinal`.
    fn load_containing(
        tables: &TableWriter<'_>,
        space: SpaceId,
        term: Term,
        ordinal: u32,
    ) -> Result<Option<Self>> {
        let row: Option<(u32, Vec<u8>)> = tables
            .connection()
            .prepare_cached(
                "SELECT first, data FROM postings WHERE space = ? AND term = ? AND first <= ?
                 ORDER BY first DESC LIMIT 1",
            )?
            .query_row((space.0, term.0, ordinal), |row| row.try_into())
            .optional()?;
        Ok(row.map(|(first, data)| {
            let last =
                decode_postings(first, &data).last().map_or(first, |posting| posting.ordinal);
            Self { first, last, data }
        }))
    }

    fn is_full(&self) -> bool {
        self.data.len() >= MAX_BLOCK_BYTES
    }

    fn push_posting(&mut self, Posting { ordinal, term_frequency }: Posting) {
        let mut value =
            u64::from(ordinal.wrapping_sub(self.last)) << 1 | u64::from(term_frequency > 1);
        while value >= 0x80 {
            self.data.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.data.push(value as u8);
        if term_frequency > 1 {
            self.data.push(term_frequency);
        }
        self.last = ordinal;
    }

    fn write_row(&self, tables: &TableWriter<'_>, space: SpaceId, term: Term) -> Result<()> {
        if self.data.is_empty() {
            tables
                .connection()
                .prepare_cached("DELETE FROM postings WHERE (space, term, first) = (?, ?, ?)")?
                .execute((space.0, term.0, self.first))?;
        } else {
            tables
                .connection()
                .prepare_cached("INSERT OR REPLACE INTO postings VALUES (?, ?, ?, ?)")?
                .execute((space.0, term.0, self.first, &self.data))?;
        }
        Ok(())
    }
}

/// Accepts any bytes: a damaged block gives wrong postings, never a panic.
fn decode_postings(first: u32, data: &[u8]) -> impl Iterator<Item = Posting> {
    let mut bytes = data.iter().copied();
    let mut ordinal = first;
    std::iter::from_fn(move || {
        let mut byte = bytes.next()?;
        let mut value = u64::from(byte & 0x7f);
        let mut shift = 0u32;
        while byte >= 0x80 {
            byte = bytes.next()?;
            shift = shift.wrapping_add(7);
            value |= u64::from(byte & 0x7f).wrapping_shl(shift);
        }
        ordinal = ordinal.wrapping_add((value >> 1) as u32);
        let term_frequency = if value & 1 == 1 { bytes.next()? } else { 1 };
        Some(Posting { ordinal, term_frequency })
    })
}
