//! Lists the events to publish, and the stale events to delete from the stream.

use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Change, Error, Op, RecordId, Result, Space};

use super::encode;
use super::event::{self, Event, PartLabel, QuarantineReason};
use super::replica::Replica;
use crate::files::{self, FileStore};

/// A batch ends with the event that takes it past this size.
const MAX_BATCH_BYTES: usize = 8 << 20;

/// An event to publish.
#[derive(Clone, Debug)]
pub struct OutgoingEvent {
    /// Its index in the queue, which is the cursor of [`Replica::list_outgoing_events`].
    pub queue_index: i64,
    /// The space of its record.
    pub space: Space,
    /// The encoded event.
    pub bytes: Vec<u8>,
    part_label: PartLabel,
}

impl OutgoingEvent {
    /// The label to attach to each part, if the event is split. It is one line, with no stored text.
    ///
    /// A transport passes the label to [`Replica::receive_events`] for each part that it reads, and
    /// then the whole event. Every part is thus deleted when its text is, even if the sender
    /// crashed before the last one.
    pub fn build_part_label(&self) -> String {
        serde_json::json!(self.part_label).to_string()
    }
}

/// An event whose text has been replaced or erased, and which must be deleted from the stream.
#[derive(Clone, Copy, Debug)]
pub struct StaleEvent {
    /// Its sequence number in the stream.
    pub sequence: u64,
    id: RecordId,
}

struct QueuedEvent {
    queue_index: i64,
    event: Event,
}

impl QueuedEvent {
    fn to_outgoing(&self) -> Result<OutgoingEvent> {
        let Change { op, stamp, .. } = &self.event.change;
        Ok(OutgoingEvent {
            queue_index: self.queue_index,
            space: op.space().clone(),
            bytes: event::encode_json(&self.event)?,
            part_label: PartLabel { part_of: op.id(), stamp: *stamp },
        })
    }
}

impl Replica {
    /// Up to `limit` queued events whose `queue_index` is above `after`. Empty at the queue's end.
    pub fn list_outgoing_events(&self, mut after: i64, limit: u32) -> Result<Vec<OutgoingEvent>> {
        let file_store = &*self.file_store;
        loop {
            let (mut batch, file_event) =
                file_store.store.read(|snapshot| read_queue(file_store, snapshot, after, limit))?;
            let Some(file_event) = file_event else { return Ok(batch) };
            after = file_event.queue_index;
            batch.extend(
                file_store.writer.commit_changes(|tx| attach_text(file_store, tx, file_event))?,
            );
            if !batch.is_empty() {
                return Ok(batch);
            }
        }
    }

    /// Up to `limit` events to delete. The version or tombstone that replaced each is in the stream.
    pub fn list_stale_events(&self, limit: u32) -> Result<Vec<StaleEvent>> {
        self.file_store.store.read(|snapshot| {
            let mut select = snapshot.connection().prepare_cached(
                "SELECT sequence, id FROM sync_copies AS copy INDEXED BY sync_stale WHERE stale
                 AND NOT EXISTS (SELECT 1 FROM sync_unsent WHERE id = copy.id) LIMIT ?",
            )?;
            let events = select.query_and_then([limit], |row| {
                let (sequence, id): (i64, _) = row.try_into()?;
                Ok(StaleEvent { sequence: sequence as u64, id: RecordId::from_bytes(id) })
            })?;
            events.collect()
        })
    }

    /// Records that `events` have been deleted from the stream.
    pub fn record_deleted_events(&self, events: &[StaleEvent]) -> Result<()> {
        self.file_store.store.write(|tx| {
            let mut delete = tx.connection().prepare_cached(
                "DELETE FROM sync_copies WHERE id = ? AND erasure = 0 AND sequence = ?",
            )?;
            for event in events {
                delete.execute((event.id.to_bytes(), event.sequence as i64))?;
            }
            Ok(())
        })
    }
}

/// Encodes queued events up to the first that needs a file's text, which is returned separately.
fn read_queue(
    file_store: &FileStore,
    snapshot: &Snapshot<'_>,
    after: i64,
    limit: u32,
) -> Result<(Vec<OutgoingEvent>, Option<QueuedEvent>)> {
    let mut select = snapshot.connection().prepare_cached(
        "SELECT queue_index, id, erasure FROM sync_unsent
         WHERE queue_index > ? AND quarantine_reason ISNULL ORDER BY queue_index LIMIT ?",
    )?;
    let mut batch = Vec::new();
    let mut byte_count = 0;
    for row in select.query_map((after, limit), |row| row.try_into())? {
        let (queue_index, id, is_erasure): (i64, _, bool) = row?;
        let Some(event) = encode::load_event(snapshot, RecordId::from_bytes(id), is_erasure)?
        else {
            continue;
        };
        let queued = QueuedEvent { queue_index, event };
        if files::is_on_disk(file_store, &queued.event.change) {
            return Ok((batch, Some(queued)));
        }
        let outgoing = queued.to_outgoing()?;
        byte_count += outgoing.bytes.len();
        batch.push(outgoing);
        if byte_count > MAX_BATCH_BYTES {
            break;
        }
    }
    Ok((batch, None))
}

/// Adds the file's masked text to `queued`. Returns `None` if the change is quarantined, or if the
/// file has been edited since, in which case the edit replaces it in the queue.
fn attach_text(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    mut queued: QueuedEvent,
) -> Result<Option<OutgoingEvent>> {
    let (text, is_current) = match read_and_verify_text(file_store, tx, &queued.event.change) {
        Ok(result) => result,
        Err(error @ Error::Storage(_)) => return Err(error),
        Err(_) => {
            quarantine_change(tx, queued.queue_index, event::FILE_UNREADABLE)?;
            return Ok(None);
        }
    };
    if !is_current {
        return Ok(None);
    }
    if queued.event.has_chunks() && text.as_ref().is_none_or(String::is_empty) {
        quarantine_change(tx, queued.queue_index, event::FILE_MISSING)?;
        return Ok(None);
    }
    queued.event.text = text.map(|text| file_store.masker.mask_text(&text).0.into_owned());
    queued.to_outgoing().map(Some)
}

/// The text on disk of the file that `change` stores, and whether `change` is its current version.
fn read_and_verify_text(
    file_store: &FileStore,
    tx: &mut Tx<'_>,
    change: &Change,
) -> Result<(Option<String>, bool)> {
    finish_pending_erasure(file_store, tx, change)?;
    // The read precedes the check, so that an edit between the two fails the check.
    let text = files::read_stored_text(file_store, change)?;
    Ok((text, files::is_current(file_store, tx, change)?))
}

/// Removes from the file that `change` stores any text that is so far erased only from its records.
fn finish_pending_erasure(file_store: &FileStore, tx: &mut Tx<'_>, change: &Change) -> Result<()> {
    if let Op::Put { space, content, .. } = &change.op
        && files::has_pending_erasure(tx, space, content.key.as_deref().unwrap_or_default())?
    {
        files::is_current(file_store, tx, change)?;
    }
    Ok(())
}

fn quarantine_change(tx: &Tx<'_>, queue_index: i64, reason: QuarantineReason) -> Result<()> {
    let update = "UPDATE sync_unsent SET quarantine_reason = ? WHERE queue_index = ?";
    tx.connection().execute(update, (reason, queue_index))?;
    Ok(())
}
