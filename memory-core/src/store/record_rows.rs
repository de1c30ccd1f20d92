//! Writes the rows of `records`, `sources`, `bodies` and `spaces`. `apply.rs` decides which.

use super::Tx;
use super::encoded_change::EncodedRecord;
use crate::model::{Error, HlcTimestamp, Record, Result, Slot, Space, SpaceId};
use crate::sqlite::{StoredRecord, bodies};

impl Tx<'_> {
    /// `first_slot` is the slot of the record's first version, if this version replaces another.
    pub(super) fn insert_record(
        &mut self,
        space: &Space,
        stamp: HlcTimestamp,
        encoded: EncodedRecord,
        first_slot: Option<Slot>,
    ) -> Result<()> {
        let EncodedRecord { id, content, json, analysis } = encoded;
        let slot = self.allocate_slot(space)?;
        let body = self.store_body(&json)?;
        let kind = content.kind() as u8;
        let first_key = first_slot.map(Slot::key);
        self.connection()
            .prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?)")?
            .execute((slot.key(), id.0, kind, stamp.tick, stamp.origin, body, first_key))?;

        let record = Record { id, space: space.clone(), stamp, content };
        self.insert_sources(slot, &record)?;
        self.added_bytes += json.len();
        self.added.insert(slot, (record, analysis));
        Ok(())
    }

    pub(super) fn insert_sources(&self, slot: Slot, record: &Record) -> Result<()> {
        for source in &record.content.sources {
            self.connection()
                .prepare_cached("INSERT OR IGNORE INTO sources VALUES (?, ?)")?
                .execute((source.0, slot.key()))?;
        }
        Ok(())
    }

    /// Sets a record's timestamp and, if `json` is set, its body, which must have the same index
    /// data.
    pub(super) fn amend_record(
        &mut self,
        slot: Slot,
        stamp: HlcTimestamp,
        json: Option<&str>,
    ) -> Result<()> {
        let body = match json {
            Some(json) => {
                self.erase_body(slot)?;
                Some(self.store_body(json)?)
            }
            None => None,
        };
        self.connection()
            .prepare_cached(
                "UPDATE records SET tick = ?, origin = ?, body = ifnull(?, body) WHERE slot = ?",
            )?
            .execute((stamp.tick, stamp.origin, body, slot.key()))?;
        Ok(())
    }

    pub(super) fn remove_record(&mut self, stored_record: StoredRecord) -> Result<()> {
        self.erase_body(stored_record.slot)?;
        self.connection()
            .prepare_cached("DELETE FROM records WHERE slot = ?")?
            .execute([stored_record.slot.key()])?;
        for source in &stored_record.record.content.sources {
            self.connection()
                .prepare_cached("DELETE FROM sources WHERE source = ? AND slot = ?")?
                .execute((source.0, stored_record.slot.key()))?;
        }
        // A record that this transaction added is not in the derived tables yet.
        if self.added.remove(&stored_record.slot).is_none() {
            self.removed.push(stored_record);
        }
        Ok(())
    }

    fn store_body(&self, json: &str) -> Result<i64> {
        if self.has_blank_bodies {
            return bodies::reuse_or_append(self.connection(), json);
        }
        bodies::append_body(self.connection(), json)
    }

    fn erase_body(&mut self, slot: Slot) -> Result<()> {
        let mut statement =
            self.connection().prepare_cached("SELECT body FROM records WHERE slot = ?")?;
        self.has_blank_bodies = true;
        bodies::erase_body(self.connection(), statement.query_row([slot.key()], |row| row.get(0))?)
    }

    fn allocate_slot(&mut self, space: &Space) -> Result<Slot> {
        let next = match self.next_slots.get_mut(space) {
            Some(next) => next,
            None => {
                let id = self.ensure_space(space)?;
                let first = id.slot(self.load_next_ordinal(id)?);
                self.next_slots.entry(space.clone()).or_insert(first)
            }
        };
        let slot = *next;
        let describe_overflow =
            || Error::Storage(format!("the space `{space}` has used all its ordinals"));
        next.ordinal = slot.ordinal.checked_add(1).ok_or_else(describe_overflow)?;
        Ok(slot)
    }

    /// [`Tx::ensure_space`], without a query if the last erasure was in `space` too.
    pub(super) fn ensure_erasure_space(&mut self, space: &Space) -> Result<SpaceId> {
        if let Some((_, id)) = self.erasure_space.as_ref().filter(|(last, _)| last == space) {
            return Ok(*id);
        }
        let id = self.ensure_space(space)?;
        self.erasure_space = Some((space.clone(), id));
        Ok(id)
    }

    /// Returns the id of `space`, and inserts the space if it is new.
    pub fn ensure_space(&self, space: &Space) -> Result<SpaceId> {
        if let Some(id) = self.find_space_id(space)? {
            return Ok(id);
        }
        Ok(self
            .connection()
            .prepare_cached("INSERT INTO spaces (name, next_ordinal) VALUES (?, 0) RETURNING id")?
            .query_row([space.to_string()], |row| row.get(0).map(SpaceId))?)
    }
}
