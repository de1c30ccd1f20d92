//! Reads the broadcasts that a session has not seen, for a recall, an inbox or a subscriber.

use trilith_core::store::{Slot, Snapshot, Tx};
use trilith_core::{Detail, Pseudonym, Result, Scope, Space};

use super::cursors::{advance_cursor, load_cursor};
use super::{Broadcast, Broadcaster, DELIVERY_WINDOW_MICROS};

/// The size limit of the broadcasts in one recall. The rest wait for the next recall.
const MAX_OFFERED_BYTES: usize = 2_000;
/// What rendering adds to the text of each broadcast.
const RENDERING_OVERHEAD_BYTES: usize = 120;

struct StoredBroadcast {
    ordinal: u32,
    sender: Option<Pseudonym>,
    broadcast: Broadcast,
}

/// The pseudonym of the session of `scope`, if it may read broadcasts.
pub(super) fn get_listener(scope: &Scope) -> Option<Pseudonym> {
    scope.listener().filter(|_| scope.can_read(&Space::Broadcasts))
}

impl Broadcaster {
    /// Returns the broadcasts that the session of `scope` has not seen, and marks them as seen.
    pub(crate) fn take_inbox(&self, scope: &Scope) -> Result<Vec<Broadcast>> {
        let mut inboxes = self.claim_broadcasts(get_listener(scope).as_slice())?;
        Ok(inboxes.pop().unwrap_or_default())
    }

    /// The unseen broadcasts that go into a recall. The stored cursor does not move.
    pub(crate) fn offer_broadcasts(
        &self,
        snapshot: &Snapshot<'_>,
        scope: &Scope,
    ) -> Result<Vec<Broadcast>> {
        let Some(listener) = get_listener(scope) else { return Ok(Vec::new()) };
        let mut offered = Vec::new();
        let mut offered_bytes = 0;
        let mut next_ordinal = None;
        for slot in self.list_recent_slots(snapshot, load_cursor(snapshot, listener)?)? {
            let Some(stored) = load_broadcast(snapshot, slot)? else { continue };
            if stored.sender != Some(listener) {
                offered_bytes += stored.broadcast.text.len() + RENDERING_OVERHEAD_BYTES;
                if offered_bytes > MAX_OFFERED_BYTES && !offered.is_empty() {
                    break;
                }
                offered.push(stored.broadcast);
            }
            next_ordinal = Some(stored.ordinal + 1);
        }
        if let Some(next_ordinal) = next_ordinal {
            self.offered_cursors.insert_cursor(listener, next_ordinal);
        }
        Ok(offered)
    }

    /// A write that marks the broadcasts of the last recall as seen. `None` if it offered none.
    pub(crate) fn prepare_acknowledgement(
        &self,
        scope: &Scope,
    ) -> Option<impl FnOnce(&Tx<'_>) -> Result<()> + use<>> {
        let listener = get_listener(scope)?;
        let next_ordinal = self.offered_cursors.take_cursor(listener)?;
        Some(move |tx: &Tx<'_>| advance_cursor(tx, listener, next_ordinal))
    }

    /// The unseen broadcasts of each of `listeners`, or no lists if none of them has any.
    ///
    /// The cursors move under the write lock, so no other thread or process gets the same ones.
    pub(super) fn claim_broadcasts(&self, listeners: &[Pseudonym]) -> Result<Vec<Vec<Broadcast>>> {
        let recent =
            self.store.read(|snapshot| self.load_recent_broadcasts(snapshot, listeners))?;
        let Some(latest) = recent.last() else { return Ok(Vec::new()) };
        self.store.write(|tx| {
            let mut inboxes = Vec::new();
            for &listener in listeners {
                let cursor = load_cursor(tx, listener)?;
                advance_cursor(tx, listener, latest.ordinal + 1)?;
                let unseen = &recent[recent.partition_point(|stored| stored.ordinal < cursor)..];
                let from_others = unseen.iter().filter(|stored| stored.sender != Some(listener));
                inboxes.push(from_others.map(|stored| stored.broadcast.clone()).collect());
            }
            Ok(inboxes)
        })
    }

    /// The broadcasts in the delivery window that at least one of `listeners` has not seen.
    fn load_recent_broadcasts(
        &self,
        snapshot: &Snapshot<'_>,
        listeners: &[Pseudonym],
    ) -> Result<Vec<StoredBroadcast>> {
        let mut first_ordinal = u32::MAX;
        for &listener in listeners {
            first_ordinal = first_ordinal.min(load_cursor(snapshot, listener)?);
        }
        let mut broadcasts = Vec::new();
        for slot in self.list_recent_slots(snapshot, first_ordinal)? {
            broadcasts.extend(load_broadcast(snapshot, slot)?);
        }
        Ok(broadcasts)
    }

    /// The slots of the broadcasts in the delivery window, from `first_ordinal` on.
    fn list_recent_slots(&self, snapshot: &Snapshot<'_>, first_ordinal: u32) -> Result<Vec<Slot>> {
        let Some(space) = snapshot.find_space_id(&Space::Broadcasts)? else {
            return Ok(Vec::new());
        };
        let cutoff_micros =
            self.store.clock().timestamp().as_microsecond() - DELIVERY_WINDOW_MICROS;
        let index = self.keywords.load_doc_values_index(snapshot, space)?;
        let is_recent = |ordinal: &u32| {
            index.get_doc_values(*ordinal).is_some_and(|doc_values| doc_values.at >= cutoff_micros)
        };
        let ordinals = first_ordinal..index.end_ordinal() as u32;
        Ok(ordinals.filter(is_recent).map(|ordinal| space.slot(ordinal)).collect())
    }
}

fn load_broadcast(snapshot: &Snapshot<'_>, slot: Slot) -> Result<Option<StoredBroadcast>> {
    let Some(record) = snapshot.load_record(slot)? else { return Ok(None) };
    let Detail::Broadcast { sender, .. } = record.content.detail else { return Ok(None) };
    let broadcast = Broadcast::from_record(record);
    Ok(broadcast.map(|broadcast| StoredBroadcast { ordinal: slot.ordinal, sender, broadcast }))
}
