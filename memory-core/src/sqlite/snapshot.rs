//! [`Snapshot`], which reads spaces and records.
//!
//! Only the methods that take a [`Scope`] check access. Callers of the others must do so
//! themselves.

use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, Params, Row};

use super::row::{get_kind, get_text};
use crate::access::Scope;
use crate::model::{
    Change, Clock, Error, HlcTimestamp, Kind, Op, Pseudonym, Record, RecordId, Result, Salt, Slot,
    Space, SpaceId, SpaceKind,
};

/// A record and its slot.
#[derive(Clone, Debug)]
pub struct StoredRecord {
    /// The record's slot.
    pub slot: Slot,
    /// The record.
    pub record: Record,
}

/// A consistent, read-only view of the store.
pub struct Snapshot<'a> {
    connection: &'a Connection,
    clock: &'a Clock,
}

macro_rules! select_records {
    ($rest:literal) => {
        concat!(
            "SELECT records.slot, records.id, tick, origin, json, spaces.name FROM records
             JOIN bodies ON bodies.id = body JOIN spaces ON spaces.id = records.slot >> 32 ",
            $rest
        )
    };
}

impl<'a> Snapshot<'a> {
    pub(crate) fn new(connection: &'a Connection, clock: &'a Clock) -> Self {
        Self { connection, clock }
    }

    /// The store's clock.
    pub fn clock(&self) -> &'a Clock {
        self.clock
    }

    /// The connection, for a crate's own tables.
    pub fn connection(&self) -> &'a Connection {
        self.connection
    }

    /// The salt of this store's pseudonyms.
    pub fn load_salt(&self) -> Result<Salt> {
        Ok(self
            .connection
            .prepare_cached("SELECT salt FROM store")?
            .query_row([], |row| row.get(0).map(Salt))?)
    }

    /// Fails as [`Tx::adopt_salt`](crate::store::Tx::adopt_salt) would.
    pub fn check_salt_adoption(&self, salt: &Salt) -> Result<()> {
        let has_salted_spaces = self.list_spaces()?.iter().any(|(_, space)| space.is_salted());
        if self.load_salt()? != *salt && has_salted_spaces {
            let advice =
                "it identifies people by other hashes than this store does; use a new store";
            return Err(Error::invalid("source", "another store", advice));
        }
        Ok(())
    }

    /// The id of `space`, if anything was ever stored in it.
    pub fn find_space_id(&self, space: &Space) -> Result<Option<SpaceId>> {
        let mut statement =
            self.connection.prepare_cached("SELECT id FROM spaces WHERE name = ?")?;
        Ok(statement.query_row([space.to_string()], |row| row.get(0).map(SpaceId)).optional()?)
    }

    /// Lists every space.
    pub fn list_spaces(&self) -> Result<Vec<(SpaceId, Space)>> {
        self.list_spaces_with_prefix("")
    }

    /// Lists every space of one `kind`.
    pub fn list_spaces_of_kind(&self, kind: SpaceKind) -> Result<Vec<(SpaceId, Space)>> {
        self.list_spaces_with_prefix(kind.as_str())
    }

    /// The spaces of one `person`, with every agent and profile.
    pub fn list_participant_spaces(&self, person: Pseudonym) -> Result<Vec<(SpaceId, Space)>> {
        self.list_spaces_with_prefix(&format!("{}/{person}/", SpaceKind::Participant.as_str()))
    }

    fn list_spaces_with_prefix(&self, prefix: &str) -> Result<Vec<(SpaceId, Space)>> {
        self.connection
            .prepare_cached(
                "SELECT id, name FROM spaces WHERE name >= ?1 AND name < ?1 || char(0x10ffff)",
            )?
            .query_and_then([prefix], |row| Ok((SpaceId(row.get(0)?), get_text(row, 1)?.parse()?)))?
            .collect()
    }

    /// Lists the spaces that `scope` may read, sorted by id.
    pub fn list_readable_spaces(&self, scope: &Scope) -> Result<Vec<(SpaceId, Space)>> {
        let (named_spaces, reads_groups) = scope.get_readable_spaces();
        let mut spaces =
            if reads_groups { self.list_spaces_of_kind(SpaceKind::Group)? } else { Vec::new() };
        for space in named_spaces {
            spaces.extend(self.find_space_id(space)?.map(|id| (id, space.clone())));
        }
        spaces.sort();
        spaces.dedup();
        Ok(spaces)
    }

    /// The ordinal that the space's next record will get.
    pub fn load_next_ordinal(&self, space: SpaceId) -> Result<u32> {
        let mut statement =
            self.connection.prepare_cached("SELECT next_ordinal FROM spaces WHERE id = ?")?;
        Ok(statement.query_row([space.0], |row| row.get(0))?)
    }

    /// Finds the record `id` in any space.
    pub fn find_record(&self, id: RecordId) -> Result<Option<StoredRecord>> {
        Ok(self.query_records(select_records!("WHERE records.id = ?"), [id.0])?.pop())
    }

    /// Finds the record `id`, if `scope` may read it.
    pub fn find_readable_record(
        &self,
        scope: &Scope,
        id: RecordId,
    ) -> Result<Option<StoredRecord>> {
        Ok(self
            .find_record(id)?
            .filter(|stored_record| scope.can_read(&stored_record.record.space)))
    }

    /// Like [`Snapshot::find_readable_record`], but fails with an [`Error::NotFound`] that has
    /// `what`.
    pub fn require_record(
        &self,
        scope: &Scope,
        what: &'static str,
        id: RecordId,
    ) -> Result<StoredRecord> {
        self.find_readable_record(scope, id)?
            .ok_or_else(|| Error::NotFound { what, name: id.to_string() })
    }

    /// Loads the record in `slot`, unless it was erased.
    pub fn load_record(&self, slot: Slot) -> Result<Option<Record>> {
        let found =
            self.query_records(select_records!("WHERE records.slot = ?"), [slot.key()])?.pop();
        Ok(found.map(|stored_record| stored_record.record))
    }

    /// The first `limit` records among `ordinals`, only of `kind` if that is set.
    pub fn scan_records(
        &self,
        space: SpaceId,
        ordinals: Range<u32>,
        kind: Option<Kind>,
        limit: usize,
    ) -> Result<Vec<StoredRecord>> {
        let [start, end] = [ordinals.start, ordinals.end].map(|ordinal| space.slot(ordinal).key());
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.query_records(
            select_records!(
                "WHERE records.slot >= ? AND records.slot < ? AND kind = ifnull(?, kind)
                 ORDER BY records.slot LIMIT ?"
            ),
            (start, end, kind.map(|kind| kind as u8), limit),
        )
    }

    /// The first `limit` records of any space, from `first_slot` on.
    pub(crate) fn scan_all_spaces(
        &self,
        first_slot: Slot,
        limit: usize,
    ) -> Result<Vec<StoredRecord>> {
        let query = select_records!("WHERE records.slot >= ? ORDER BY records.slot LIMIT ?");
        self.query_records(query, (first_slot.key(), i64::try_from(limit).unwrap_or(i64::MAX)))
    }

    /// The slot that the first version of the record in `slot` had.
    pub fn find_first_slot(&self, slot: Slot) -> Result<Slot> {
        let query = "SELECT ifnull(first_slot, slot) FROM records WHERE slot = ?";
        let key =
            self.connection.prepare_cached(query)?.query_row([slot.key()], |row| row.get(0))?;
        Ok(Slot::from_key(key))
    }

    /// The latest version of the record whose first version had `first_slot`.
    pub fn find_by_first_slot(&self, first_slot: Slot) -> Result<Option<StoredRecord>> {
        let query = select_records!("WHERE records.slot = ?1 OR first_slot = ?1");
        Ok(self.query_records(query, [first_slot.key()])?.pop())
    }

    /// Up to `limit` records of `kind` in the space of `start`, by their first slot, from `start` on.
    ///
    /// Replacing a record does not change its position in this order.
    pub fn list_by_first_slot(
        &self,
        start: Slot,
        kind: Kind,
        limit: usize,
    ) -> Result<Vec<StoredRecord>> {
        let query = select_records!(
            "JOIN (SELECT slot AS listed_slot, slot AS position FROM records
                   WHERE slot BETWEEN ?1 AND ?2 AND first_slot IS NULL AND kind = ?3
                   UNION ALL SELECT slot, first_slot FROM records
                   WHERE first_slot BETWEEN ?1 AND ?2 AND kind = ?3
                   ORDER BY position LIMIT ?4) ON listed_slot = records.slot
             ORDER BY position"
        );
        let [_, last_key] = start.space.key_bounds();
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.query_records(query, (start.key(), last_key, kind as u8, limit))
    }

    /// Visits the records of `space` in ordinal order, in pages, only of `kind` if that is set.
    pub fn for_each_page(
        &self,
        space: SpaceId,
        kind: Option<Kind>,
        mut visit: impl FnMut(Vec<StoredRecord>) -> Result<()>,
    ) -> Result<()> {
        const PAGE_SIZE: usize = 4_096;
        let mut first = 0;
        loop {
            let page = self.scan_records(space, first..u32::MAX, kind, PAGE_SIZE)?;
            let Some(last) = page.last() else { return Ok(()) };
            first = last.slot.ordinal + 1;
            visit(page)?;
        }
    }

    /// Builds the change that stores `record` in another store.
    ///
    /// Returns `None` for a chunk, which is part of its file's change.
    pub fn build_put_change(&self, record: Record) -> Result<Option<Change>> {
        let Record { id, space, stamp, content } = record;
        let kind = content.kind();
        if kind == Kind::Chunk {
            return Ok(None);
        }
        let chunks = if kind.has_chunks() { self.list_chunks(id, u32::MAX)? } else { Vec::new() };
        let chunks = chunks.into_iter().map(|chunk| chunk.record.content).collect();
        Ok(Some(Change::new(stamp, Op::Put { space, content, chunks })))
    }

    /// The records that name `source` among their sources.
    pub fn find_derived_records(&self, source: RecordId) -> Result<Vec<StoredRecord>> {
        let query = select_records!("JOIN sources ON sources.slot = records.slot WHERE source = ?");
        self.query_records(query, [source.0])
    }

    /// The ids of the records that name `source` among their sources.
    pub fn find_derived_ids(&self, source: RecordId) -> Result<Vec<RecordId>> {
        self.connection
            .prepare_cached("SELECT id FROM sources JOIN records USING (slot) WHERE source = ?")?
            .query_and_then([source.0], |row| Ok(RecordId(row.get(0)?)))?
            .collect()
    }

    /// Up to `limit` chunks of `file`, in insertion order.
    pub fn list_chunks(&self, file: RecordId, limit: u32) -> Result<Vec<StoredRecord>> {
        let query = select_records!(
            "JOIN sources ON sources.slot = records.slot WHERE source = ? AND kind = ? LIMIT ?"
        );
        self.query_records(query, (file.0, Kind::Chunk as u8, limit))
    }

    /// Counts the records of each kind in `space`.
    pub fn count_records_by_kind(&self, space: SpaceId) -> Result<Vec<(Kind, u64)>> {
        self.connection
            .prepare_cached(
                "SELECT kind, count(*) FROM records WHERE slot BETWEEN ? AND ? GROUP BY kind",
            )?
            .query_and_then(space.key_bounds(), |row| {
                Ok((get_kind(row, 0)?, row.get::<_, u32>(1)?.into()))
            })?
            .collect()
    }

    fn query_records(&self, query: &str, params: impl Params) -> Result<Vec<StoredRecord>> {
        self.connection.prepare_cached(query)?.query_and_then(params, decode_record)?.collect()
    }
}

fn decode_record(row: &Row<'_>) -> Result<StoredRecord> {
    let id = RecordId(row.get(1)?);
    let content = serde_json::from_str(get_text(row, 4)?)
        .map_err(|error| Error::Damaged(format!("record {id} has invalid JSON ({error})")))?;
    let stamp = HlcTimestamp { tick: row.get(2)?, origin: row.get(3)? };
    let record = Record { id, space: get_text(row, 5)?.parse()?, stamp, content };
    Ok(StoredRecord { slot: Slot::from_key(row.get(0)?), record })
}
