//! The rules that turn changes into records.
//!
//! - Of two versions with one id, the later is kept if the kind is replaceable, or else the earlier.
//! - An erasure writes a tombstone, which rejects all versions up to its timestamp. For a kind that
//!   is not replaceable, that timestamp is [`HlcTimestamp::MAX`].
//! - A record is erased, with its own tombstone, once the tombstones of all its sources are at least
//!   as new as the record. This also applies if the record arrives after them.
//! - A file's chunks are those of its kept version. An unchanged chunk keeps its slot, and therefore
//!   its postings and its vector. A chunk with its own tombstone is omitted from every version.
//!
//! For example, `put(file, tick 1)`, `erase(file, tick 2)` and `put(file, tick 3)` leave the version
//! with tick 3, in all six orders.
//!
//! Invariant: each rule compares only ids and timestamps, so the order of arrival has no effect.

use foldhash::{HashMap, HashSet};
use rusqlite::OptionalExtension;

use super::Tx;
use super::encoded_change::{EncodedChange, EncodedChunks, EncodedOp, EncodedRecord};
use crate::model::{Content, HlcTimestamp, Kind, Record, RecordId, Result, Space, SpaceId};
use crate::sqlite::StoredRecord;

/// The result of applying one change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ApplyResult {
    /// The record's id, which differs from [`EncodedChange::id`] if the record was rekeyed.
    pub id: RecordId,
    /// The effect on that record.
    pub outcome: ApplyOutcome,
}

/// The effect of a change on its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApplyOutcome {
    /// The record was stored, replaced or erased.
    Changed,
    /// The store already had this change, or one that takes precedence.
    Unchanged,
    /// A record with different text has the same id, and was kept.
    Conflict,
    /// The record has a tombstone, or all of its sources do.
    Forgotten,
}

impl Tx<'_> {
    /// Applies one change. No other function writes or erases records.
    pub fn apply_change(&mut self, change: EncodedChange) -> Result<ApplyResult> {
        let is_local = change.stamp.is_none();
        let stamp = self.assign_stamp(change.stamp);
        let space = &change.space;
        let (mut record, chunks) = match change.op {
            EncodedOp::Put { record, chunks } => (record, chunks),
            EncodedOp::Erase { id, kind } => {
                return Ok(ApplyResult { id, outcome: self.apply_erase(space, kind, id, stamp)? });
            }
        };

        let mut is_rejected = self.is_tombstoned(record.id, stamp)?;
        if is_rejected
            && is_local
            && let Some(rekeyed_content) = record.content.with_content_key()
        {
            // The host has reused a forgotten key, so only the forgotten text is rejected.
            let fingerprint = record.content.compute_content_fingerprint(space);
            record = EncodedRecord::new(space, rekeyed_content)?;
            is_rejected = self.is_tombstoned(record.id, stamp)?
                || fingerprint.map_or(Ok(false), |id| self.is_tombstoned(id, stamp))?;
        }
        let id = record.id;
        if is_rejected {
            return Ok(ApplyResult { id, outcome: ApplyOutcome::Forgotten });
        }
        Ok(ApplyResult { id, outcome: self.apply_put(space, stamp, record, chunks)? })
    }

    fn apply_put(
        &mut self,
        space: &Space,
        stamp: HlcTimestamp,
        record: EncodedRecord,
        chunks: EncodedChunks,
    ) -> Result<ApplyOutcome> {
        let id = record.id;
        let kind = record.content.kind();
        let stored = self.find_record(id)?;
        // A `fixed_id` from another store must not replace a record of another space or kind.
        let is_unrelated =
            |old: &StoredRecord| old.record.space != *space || old.record.content.kind() != kind;
        if stored.as_ref().is_some_and(is_unrelated) {
            return Ok(ApplyOutcome::Conflict);
        }
        if self.is_orphan(&record.content, stamp)? {
            self.apply_erase(space, kind, id, stamp)?;
            return Ok(ApplyOutcome::Forgotten);
        }

        let mut first_slot = None;
        if let Some(old) = stored {
            if let Some(outcome) = compare_versions(&old.record, &record.content, stamp) {
                return Ok(outcome);
            }
            first_slot = Some(self.find_first_slot(old.slot)?);
            self.remove_record(old)?;
        }
        self.insert_record(space, stamp, record, first_slot)?;
        if kind.has_chunks() {
            self.replace_chunks(space, id, stamp, chunks)?;
        }
        Ok(ApplyOutcome::Changed)
    }

    fn replace_chunks(
        &mut self,
        space: &Space,
        file_id: RecordId,
        stamp: HlcTimestamp,
        chunks: EncodedChunks,
    ) -> Result<()> {
        let replaced_records = match chunks.replaced_id {
            Some(id) => Vec::from_iter(self.find_record(id)?),
            None => self.find_derived_records(file_id)?,
        };
        let mut stale_chunks: HashMap<RecordId, StoredRecord> = replaced_records
            .into_iter()
            .filter(|old| old.record.content.kind() == Kind::Chunk)
            .map(|old| (old.record.id, old))
            .collect();

        let mut seen_ids = HashSet::default();
        let mut new_chunks = Vec::new();
        for chunk in chunks.records.into_iter().filter(|chunk| seen_ids.insert(chunk.id)) {
            match stale_chunks.get(&chunk.id) {
                None if self.is_tombstoned(chunk.id, stamp)? => {}
                Some(old) if has_same_index_data(&old.record.content, &chunk.content) => {
                    let has_moved = old.record.content != chunk.content;
                    self.amend_record(old.slot, stamp, has_moved.then_some(&chunk.json))?;
                    stale_chunks.remove(&chunk.id);
                }
                _ => new_chunks.push(chunk),
            }
        }

        for chunk in stale_chunks.into_values() {
            self.remove_record(chunk)?;
        }
        for chunk in new_chunks {
            self.insert_record(space, stamp, chunk, None)?;
        }
        Ok(())
    }

    /// Erases `target_id`, and then each record whose sources are all erased.
    fn apply_erase(
        &mut self,
        space: &Space,
        kind: Kind,
        target_id: RecordId,
        stamp: HlcTimestamp,
    ) -> Result<ApplyOutcome> {
        let mut outcome = ApplyOutcome::Unchanged;
        let mut pending_deletes = vec![(self.ensure_erasure_space(space)?, kind, target_id)];
        while let Some((space, kind, id)) = pending_deletes.pop() {
            let stamp = if kind.is_replaceable() { stamp } else { HlcTimestamp::MAX };
            self.write_tombstone(space, kind, id, stamp)?;
            if kind == Kind::Fingerprint {
                continue;
            }
            if let Some(old) = self.find_record(id)?.filter(|old| old.record.stamp <= stamp) {
                self.remove_record(old)?;
                self.request_scrub();
                if id == target_id {
                    outcome = ApplyOutcome::Changed;
                }
            }
            for derived in self.find_derived_records(id)? {
                if !self.is_orphan(&derived.record.content, derived.record.stamp)? {
                    continue;
                }
                let derived_kind = derived.record.content.kind();
                if derived_kind != Kind::Chunk {
                    pending_deletes.push((derived.slot.space, derived_kind, derived.record.id));
                } else if self.find_record(id)?.is_none() {
                    // The file's tombstone covers its chunks. They stay if a later version of the
                    // file does, since after an append a chunk can be older than its file.
                    self.remove_record(derived)?;
                }
            }
        }
        Ok(outcome)
    }

    /// Inserts a tombstone for `id`, or raises the existing one to `stamp`.
    fn write_tombstone(
        &mut self,
        space: SpaceId,
        kind: Kind,
        id: RecordId,
        stamp: HlcTimestamp,
    ) -> Result<()> {
        let changed_row_count = self
            .connection()
            .prepare_cached(
                "INSERT INTO tombstones VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET tick = ?2, origin = ?3 WHERE (tick, origin) < (?2, ?3)",
            )?
            .execute((id.0, stamp.tick, stamp.origin, space.0, kind as u8))?;
        if changed_row_count > 0 {
            self.tombstoned_ids.push(id);
        }
        Ok(())
    }

    /// Whether a tombstone rejects the version of `id` that has `stamp`.
    fn is_tombstoned(&self, id: RecordId, stamp: HlcTimestamp) -> Result<bool> {
        let tombstone = self
            .connection()
            .prepare_cached("SELECT tick, origin FROM tombstones WHERE id = ?")?
            .query_row([id.0], |row| Ok(HlcTimestamp { tick: row.get(0)?, origin: row.get(1)? }))
            .optional()?;
        Ok(tombstone.is_some_and(|tombstone| stamp <= tombstone))
    }

    /// Whether `content` has sources, and all of them have a tombstone at or after `stamp`.
    fn is_orphan(&self, content: &Content, stamp: HlcTimestamp) -> Result<bool> {
        for source in &content.sources {
            if !self.is_tombstoned(*source, stamp)? {
                return Ok(false);
            }
        }
        Ok(!content.sources.is_empty())
    }
}

/// Returns the outcome if `stored` is kept, or `None` if the version with `stamp` replaces it.
fn compare_versions(
    stored: &Record,
    content: &Content,
    stamp: HlcTimestamp,
) -> Option<ApplyOutcome> {
    if content.kind().is_replaceable() {
        (stamp <= stored.stamp).then_some(ApplyOutcome::Unchanged)
    } else if stamp < stored.stamp {
        None
    } else if stamp == stored.stamp || content.text == stored.content.text {
        Some(ApplyOutcome::Unchanged)
    } else {
        Some(ApplyOutcome::Conflict)
    }
}

/// Whether two versions of a chunk have the same postings, doc values and vector.
fn has_same_index_data(old: &Content, new: &Content) -> bool {
    old.at == new.at && old.author == new.author && old.searchable_text() == new.searchable_text()
}
