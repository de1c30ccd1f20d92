//! [`Replica`]: the sync lock, and joining, restarting and leaving a stream.

use std::fs::{File, TryLockError};
use std::sync::Arc;

use trilith_core::store::{Snapshot, Tx, build_private_file_options};
use trilith_core::{Change, Error, Result, Salt, SpaceKind, SpacePattern};

use super::event::{self, Position};
use super::{queue, retraction};
use crate::files::FileStore;

/// A store's interface to a sync transport. It holds the store's sync lock until its last clone is
/// dropped, so only one caller syncs a store at a time.
#[derive(Clone)]
pub struct Replica {
    pub(super) file_store: Arc<FileStore>,
    /// Keeps the store's background work running.
    _owner: Arc<dyn Send + Sync>,
    spaces: Arc<[SpacePattern]>,
    _lock: Arc<File>,
}

impl Replica {
    /// Validates `spaces`, and takes the store's sync lock.
    pub(crate) fn acquire_lock(
        file_store: Arc<FileStore>,
        owner: Arc<dyn Send + Sync>,
        spaces: &[SpacePattern],
    ) -> Result<Self> {
        for pattern in spaces {
            validate_pattern(pattern)?;
        }
        let mut spaces = spaces.to_vec();
        spaces.sort_by_key(ToString::to_string);
        spaces.dedup();

        let lock_path = file_store.directory.join("sync.lock");
        let lock = build_private_file_options().open(&lock_path).map_err(Error::io(&lock_path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                let advice = "another caller is already syncing it";
                Error::invalid("store", file_store.directory.display(), advice)
            }
            TryLockError::Error(cause) => Error::io(&lock_path)(cause),
        })?;
        Ok(Self { file_store, _owner: owner, spaces: spaces.into(), _lock: lock.into() })
    }

    /// The patterns of the synced spaces, sorted.
    pub fn spaces(&self) -> &[SpacePattern] {
        &self.spaces
    }

    /// Returns the position at which to resume reading each of [`Replica::spaces`].
    ///
    /// `stream` is the stream's identity: its name and then, after a space, any text that
    /// distinguishes it from an earlier stream of that name. If the identity, the spaces or the
    /// version of the events has changed, this calls [`Replica::restart_stream`].
    ///
    /// Events and changes that were quarantined for a local reason are retried.
    pub fn join_stream(&self, stream: &str) -> Result<Vec<Position>> {
        let store = &self.file_store.store;
        store.write(|tx| retry_quarantined(tx))?;
        let (stored_patterns, positions) =
            store.read(|snapshot| load_positions(snapshot, stream))?;
        if self.spaces.iter().map(ToString::to_string).eq(stored_patterns) {
            return Ok(positions);
        }
        self.restart_stream(stream)?;
        Ok(vec![Position::default(); self.spaces.len()])
    }

    /// Resets the positions to the start of `stream`, and queues every record and tombstone of the
    /// synced spaces. Reading the stream then dequeues those that it already holds.
    pub fn restart_stream(&self, stream: &str) -> Result<()> {
        self.file_store.store.write(|tx| {
            clear_sync_state(tx, &self.spaces)?;
            for pattern in self.spaces.iter() {
                tx.connection().execute(
                    "INSERT INTO sync_spaces (pattern, stream) VALUES (?, ?)",
                    (pattern.to_string(), format_stream_key(stream)),
                )?;
            }
            queue::enqueue_spaces(tx, &self.spaces)?;
            retraction::restore_spaces(tx, stream, &self.spaces)
        })
    }

    /// Turns sync off. The records stay, and changes are no longer queued.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] while a tombstone is unsent or a stale event is still in the stream.
    pub fn leave_stream(self) -> Result<()> {
        self.file_store.store.write(|tx| clear_sync_state(tx, &[]))
    }

    /// The salt with which this store hashes participants and rooms, if any such space is synced.
    pub fn export_salt(&self) -> Result<Option<Vec<u8>>> {
        let is_salted = |pattern: &SpacePattern| {
            matches!(pattern.kind(), SpaceKind::Participant | SpaceKind::Room)
        };
        if !self.spaces.iter().any(is_salted) {
            return Ok(None);
        }
        let salt = self.file_store.store.read(|snapshot| snapshot.load_salt())?;
        event::encode_json(&salt).map(Some)
    }

    /// Replaces this store's salt with `salt`, the [`Replica::export_salt`] of the first host.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if this store has already hashed an identity with another salt.
    pub fn adopt_salt(&self, salt: &[u8]) -> Result<()> {
        let salt: Salt = serde_json::from_slice(salt)
            .map_err(|_| Error::invalid("salt", "…", "the salt in the stream is malformed"))?;
        self.file_store.store.write(|tx| tx.adopt_salt(&salt))
    }
}

fn validate_pattern(pattern: &SpacePattern) -> Result<()> {
    if pattern.kind() == SpaceKind::Private {
        return Err(Error::invalid("spaces", pattern, "private files never leave their host"));
    }
    if pattern.has_wildcard_agent() {
        let advice = "name the agent whose conversations are synced";
        return Err(Error::invalid("spaces", pattern, advice));
    }
    Ok(())
}

/// The patterns that are synced with `stream`, sorted, and the position of each.
fn load_positions(snapshot: &Snapshot<'_>, stream: &str) -> Result<(Vec<String>, Vec<Position>)> {
    let mut select = snapshot.connection().prepare(
        "SELECT pattern, sequence, fingerprint FROM sync_spaces WHERE stream = ? ORDER BY pattern",
    )?;
    let rows = select.query_and_then([format_stream_key(stream)], |row| {
        let (pattern, sequence, fingerprint): (String, i64, i64) = row.try_into()?;
        Ok((pattern, Position { sequence: sequence as u64, fingerprint }))
    })?;
    rows.collect()
}

/// Requeues the changes that could not be sent, and refetches the files that could not be written.
fn retry_quarantined(tx: &Tx<'_>) -> Result<()> {
    let connection = tx.connection();
    connection.execute(
        "UPDATE sync_unsent SET quarantine_reason = NULL WHERE quarantine_reason NOTNULL",
        [],
    )?;
    if connection.execute("DELETE FROM sync_quarantined WHERE reason = ?", [event::BLOCKED])? > 0 {
        request_shared_refetch(tx)?;
    }
    Ok(())
}

/// Resets the position of the shared files. Returns `false` if they are not synced.
pub(super) fn request_shared_refetch(tx: &Tx<'_>) -> Result<bool> {
    let update = "UPDATE sync_spaces SET sequence = 0, fingerprint = 0 WHERE pattern = 'shared'";
    Ok(tx.connection().execute(update, [])? > 0)
}

/// The value of `sync_spaces.stream`. It includes [`Change::VERSION`], so that after an upgrade the
/// stream is read again, with the events that were too new.
fn format_stream_key(stream: &str) -> String {
    format!("{} {stream}", Change::VERSION)
}

/// Deletes the queue and the positions. Only `retained_patterns` will be synced again.
fn clear_sync_state(tx: &Tx<'_>, retained_patterns: &[SpacePattern]) -> Result<()> {
    let select_pending_erasures = "SELECT 1 FROM sync_unsent WHERE erasure
                                   UNION ALL SELECT 1 FROM sync_copies WHERE stale";
    let synced_patterns = queue::load_synced_patterns(tx)?;
    if let Some(dropped) =
        synced_patterns.iter().find(|pattern| !retained_patterns.contains(pattern))
        && tx.connection().prepare(select_pending_erasures)?.exists([])?
    {
        let advice = "forgotten records are still in the stream; sync once more before you drop \
                      these spaces";
        return Err(Error::invalid("spaces", dropped, advice));
    }
    retraction::retire_copies(tx)?;
    tx.connection().execute_batch(
        "DELETE FROM sync_spaces; DELETE FROM sync_unsent;
         DELETE FROM sync_copies; DELETE FROM sync_quarantined",
    )?;
    Ok(())
}
