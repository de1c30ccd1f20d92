//! [`Tx`], a write transaction: its clock, its size limits and its commit.
//!
//! Records are written immediately. Derived tables are updated before the commit in one sorted
//! pass, which makes a large transaction fast.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use rusqlite::Connection;

use super::hooks::Hooks;
use super::{Delta, Store};
use crate::keyword::{self, Analysis};
use crate::model::{HlcTimestamp, Record, RecordId, Result, Salt, Slot, Space, SpaceId};
use crate::sqlite::{Snapshot, StoredRecord, TableWriter, bodies, format};

/// An open write transaction. It dereferences to a [`Snapshot`].
pub struct Tx<'a> {
    tables: TableWriter<'a>,
    store: &'a Store,
    hooks: &'a Hooks,
    /// The next free slot of each space in which this transaction has stored a record.
    pub(super) next_slots: HashMap<Space, Slot>,
    /// The space of the last erasure, cached because a large erasure has one change for each
    /// tombstone.
    pub(super) erasure_space: Option<(Space, SpaceId)>,
    pub(super) added: BTreeMap<Slot, (Record, Option<Analysis>)>,
    pub(super) added_bytes: usize,
    pub(super) removed: Vec<StoredRecord>,
    pub(super) tombstoned_ids: Vec<RecordId>,
    pub(super) has_blank_bodies: bool,
    /// Whether the WAL may contain erased text.
    erasure_pending: bool,
    started_at: Instant,
    waiters_checked_at: Instant,
}

impl<'a> Tx<'a> {
    pub(super) fn begin_transaction(
        store: &'a Store,
        connection: &'a Connection,
        hooks: &'a Hooks,
    ) -> Result<Self> {
        // A later version may have migrated the store since it was opened.
        let format =
            connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
        format::check_format_supported(format)?;
        let (tick, origin, erasure_pending): (i64, u32, bool) = connection
            .prepare_cached("SELECT tick, origin, erasing FROM store")?
            .query_row([], |row| row.try_into())?;
        let tick = tick.saturating_add(1).max(store.clock.timestamp().as_microsecond());
        let last_stamp = HlcTimestamp { tick, origin: origin ^ store.file_instance_id };
        Ok(Self {
            tables: TableWriter::new(Snapshot::new(connection, &store.clock), last_stamp),
            store,
            hooks,
            next_slots: HashMap::default(),
            erasure_space: None,
            added: BTreeMap::new(),
            added_bytes: 0,
            removed: Vec::new(),
            tombstoned_ids: Vec::new(),
            has_blank_bodies: bodies::has_blank_rows(connection)?,
            erasure_pending,
            started_at: Instant::now(),
            waiters_checked_at: Instant::now(),
        })
    }

    /// Whether a long-running writer should commit now, and continue in a new transaction.
    ///
    /// Large transactions are several times faster, so this is true only at a size or time limit,
    /// or if another writer is waiting.
    pub fn should_commit(&mut self) -> bool {
        const MAX_RECORDS: usize = 50_000;
        const MAX_BYTES: usize = 24 << 20;
        const MAX_DURATION: Duration = Duration::from_secs(1);
        const WAITER_CHECK_INTERVAL: Duration = Duration::from_millis(10);
        if self.added.len() + self.removed.len() >= MAX_RECORDS || self.added_bytes >= MAX_BYTES {
            return true;
        }
        if self.waiters_checked_at.elapsed() < WAITER_CHECK_INTERVAL {
            return false;
        }
        self.waiters_checked_at = Instant::now();
        self.started_at.elapsed() >= MAX_DURATION || self.store.writer.has_waiters()
    }

    /// The records that this transaction has erased or replaced so far.
    pub fn removed_records(&self) -> &[StoredRecord] {
        &self.removed
    }

    /// Requests that the text removed by this transaction is also removed from the WAL, as for an
    /// erasure.
    pub fn request_scrub(&mut self) {
        self.erasure_pending = true;
    }

    /// Whether the WAL may still contain erased text.
    pub fn is_erasure_pending(&self) -> bool {
        self.erasure_pending
    }

    /// Whether this transaction has stored a record in `space`.
    pub fn has_written_to(&self, space: &Space) -> bool {
        self.next_slots.contains_key(space)
    }

    /// Runs `hook` once this transaction is on disk, while the write lock is still held.
    ///
    /// The write has succeeded by then, so `hook` cannot fail it.
    pub fn after_commit(&self, hook: impl FnOnce() + 'static) {
        self.hooks.add_after_commit(Box::new(hook));
    }

    /// Runs `hook` if this transaction fails, while the write lock is still held. The last hook runs first.
    pub fn on_rollback(&self, hook: impl FnOnce() + 'static) {
        self.hooks.add_on_rollback(Box::new(hook));
    }

    /// Returns a timestamp that is later than every change so far, even if the system clock was set
    /// back.
    pub fn next_stamp(&mut self) -> HlcTimestamp {
        self.assign_stamp(None)
    }

    /// Replaces the salt with another store's, so that both compute the same pseudonyms.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if this store already has a space whose name
    /// depends on its own salt.
    pub fn adopt_salt(&self, salt: &Salt) -> Result<()> {
        self.check_salt_adoption(salt)?;
        self.connection().execute("UPDATE store SET salt = ?", [salt.0])?;
        Ok(())
    }

    /// Returns a new timestamp for a local change, or advances the clock past `remote_stamp` and
    /// returns that.
    pub(super) fn assign_stamp(&mut self, remote_stamp: Option<HlcTimestamp>) -> HlcTimestamp {
        // The year 9000. If the clock adopted the maximum tick, its later timestamps would be
        // invalid.
        const MAX_ADOPTED_TICK: i64 = 221_845_392_000_000_000;
        let remote_tick = remote_stamp.map_or(i64::MIN, |stamp| stamp.tick.min(MAX_ADOPTED_TICK));
        self.tables.last_stamp.tick =
            self.tables.last_stamp.tick.max(remote_tick).saturating_add(1);
        remote_stamp.unwrap_or(self.tables.last_stamp)
    }

    /// Writes the clock and updates the derived tables. Returns whether the WAL may contain erased
    /// text.
    pub(super) fn finish_transaction(mut self) -> Result<bool> {
        for next in self.next_slots.values() {
            self.connection()
                .prepare_cached("UPDATE spaces SET next_ordinal = ? WHERE id = ?")?
                .execute((next.ordinal, next.space.0))?;
        }
        self.connection()
            .prepare_cached("UPDATE store SET tick = ?, erasing = ?")?
            .execute((self.tables.last_stamp.tick, self.erasure_pending))?;

        let mut delta = Delta {
            added: Vec::new(),
            removed: std::mem::take(&mut self.removed),
            tombstoned_ids: std::mem::take(&mut self.tombstoned_ids),
        };
        delta.removed.sort_by_key(|stored_record| stored_record.slot);
        let mut analyses = Vec::new();
        for (slot, (record, analysis)) in std::mem::take(&mut self.added) {
            delta.added.push(StoredRecord { slot, record });
            analyses.extend(analysis.map(|analysis| (slot, analysis)));
        }
        keyword::update_index(&self, &analyses, &delta.removed)?;
        for projection in &self.store.projections {
            projection.apply_delta(&self, &delta)?;
        }
        Ok(self.erasure_pending)
    }
}

impl<'a> Deref for Tx<'a> {
    type Target = TableWriter<'a>;

    fn deref(&self) -> &TableWriter<'a> {
        &self.tables
    }
}
