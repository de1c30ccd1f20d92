//! The newest postings of a space, in insertion order.
//!
//! Rewriting one block for each term would make every capture write dozens of pages, so a capture
//! appends to one page here instead. Searches scan the tail. When it exceeds `MAX_TAIL_ENTRIES`, it
//! is merged into the blocks in one pass.
//!
//! Invariant: every ordinal in the tail is above every ordinal in the blocks.

use rusqlite::OptionalExtension;

use super::{Entry, Posting, postings};
use crate::model::{Result, Slot, SpaceId};
use crate::sqlite::{Snapshot, TableWriter, get_blob};
use crate::text::Term;

/// A term (8 bytes), an ordinal (4) and a term frequency (1).
const ENTRY_BYTES: usize = 13;
const PAGE_ENTRIES: usize = 300;
const MAX_TAIL_ENTRIES: usize = 16 * PAGE_ENTRIES;

/// Visits the tail's entries in ordinal order.
pub(super) fn scan_entries(
    snapshot: &Snapshot<'_>,
    space: SpaceId,
    mut visit: impl FnMut(Entry),
) -> Result<()> {
    let mut pages = snapshot
        .connection()
        .prepare_cached("SELECT data FROM posting_tail WHERE page BETWEEN ? AND ? ORDER BY page")?;
    let mut rows = pages.query(space.key_bounds())?;
    while let Some(row) = rows.next()? {
        decode_entries(get_blob(row, 0)?).for_each(&mut visit);
    }
    Ok(())
}

/// Appends the `entries` of new records, which must be in ordinal order.
pub(super) fn append_entries(
    tables: &TableWriter<'_>,
    space: SpaceId,
    entries: Vec<Entry>,
) -> Result<()> {
    let last_page: Option<(Slot, Vec<u8>)> = tables
        .connection()
        .prepare_cached(
            "SELECT page, data FROM posting_tail WHERE page BETWEEN ? AND ? ORDER BY page DESC",
        )?
        .query_row(space.key_bounds(), |row| Ok((Slot::from_key(row.get(0)?), row.get(1)?)))
        .optional()?;
    let (page, data) = last_page.unwrap_or((space.slot(0), Vec::new()));
    let tail_length = page.ordinal as usize * PAGE_ENTRIES + data.len() / ENTRY_BYTES;
    if tail_length + entries.len() <= MAX_TAIL_ENTRIES {
        let page_entries: Vec<_> = decode_entries(&data).chain(entries).collect();
        return write_pages(tables, page, &page_entries);
    }
    let mut merged_entries = entries;
    scan_entries(tables, space, |entry| merged_entries.push(entry))?;
    delete_pages(tables, space)?;
    postings::append_postings(tables, space, merged_entries)
}

/// Removes all `entries` of some records from the tail and the blocks. They must be in ordinal order.
pub(super) fn remove_entries(
    tables: &TableWriter<'_>,
    space: SpaceId,
    mut entries: Vec<Entry>,
) -> Result<()> {
    let get_ordinal = |entry: &Entry| entry.posting.ordinal;
    let mut tail = Vec::new();
    scan_entries(tables, space, |entry| tail.push(entry))?;
    let tail_start = tail.first().map_or(u32::MAX, get_ordinal);
    let split_index = entries.partition_point(|entry| get_ordinal(entry) < tail_start);
    let tail_deletes = entries.split_off(split_index);
    if !tail_deletes.is_empty() {
        tail.retain(|entry| {
            tail_deletes.binary_search_by_key(&get_ordinal(entry), get_ordinal).is_err()
        });
        delete_pages(tables, space)?;
        write_pages(tables, space.slot(0), &tail)?;
    }
    postings::remove_postings(tables, space, entries)
}

fn delete_pages(tables: &TableWriter<'_>, space: SpaceId) -> Result<()> {
    tables
        .connection()
        .prepare_cached("DELETE FROM posting_tail WHERE page BETWEEN ? AND ?")?
        .execute(space.key_bounds())?;
    Ok(())
}

/// Overwrites the pages from `first` on with `entries`.
fn write_pages(tables: &TableWriter<'_>, first: Slot, entries: &[Entry]) -> Result<()> {
    for (page, entries) in (first.ordinal..).zip(entries.chunks(PAGE_ENTRIES)) {
        let mut data = Vec::with_capacity(entries.len() * ENTRY_BYTES);
        for Entry { term, posting } in entries {
            data.extend(term.0.to_le_bytes());
            data.extend(posting.ordinal.to_le_bytes());
            data.push(posting.term_frequency);
        }
        tables
            .connection()
            .prepare_cached("INSERT OR REPLACE INTO posting_tail VALUES (?, ?)")?
            .execute((first.space.slot(page).key(), data))?;
    }
    Ok(())
}

fn decode_entries(data: &[u8]) -> impl Iterator<Item = Entry> {
    let (encoded_entries, _) = data.as_chunks::<ENTRY_BYTES>();
    encoded_entries.iter().map(|&[term @ .., byte0, byte1, byte2, byte3, term_frequency]| {
        let ordinal = u32::from_le_bytes([byte0, byte1, byte2, byte3]);
        Entry { term: Term(i64::from_le_bytes(term)), posting: Posting { ordinal, term_frequency } }
    })
}
