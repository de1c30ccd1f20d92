//! A store's side of replication, which a transport such as `trilith-nats` drives through [`Replica`].
//!
//! The transport is an ordered stream of events. Every host reads all of them, its own included:
//!
//! ```text
//! write    the record and its id in `sync_unsent` commit in one transaction
//! send     `list_outgoing_events` encodes the record; the transport publishes it
//! receive  `receive_events` reads it back, dequeues it and stores its position in `sync_copies`
//! delete   once the record is replaced or erased, `list_stale_events` returns that position
//! ```
//!
//! Invariant: a change leaves the queue only when it is read back or superseded. No step relies on
//! an acknowledgement, so a crash at any point can only repeat an event.
//!
//! A transport reads the whole stream before it sends, so that the records which other hosts have
//! forgotten in the meantime are removed from the queue first.

mod descriptions;
mod encode;
mod event;
mod file_events;
mod prepare;
mod queue;
mod receive;
mod replica;
mod retraction;
mod send;
mod status;
mod version_vector;

use trilith_core::store::{Migration, Schema};

use crate::files::SyncCallbacks;

pub use event::{IncomingEvent, Position};
pub(crate) use queue::{SyncQueue, load_synced_patterns};
pub use replica::Replica;
pub use retraction::Retraction;
pub use send::{OutgoingEvent, StaleEvent};
pub(crate) use status::load_sync_status;
pub use status::{QuarantinedEvent, SyncStatus};

pub(crate) const SCHEMA: Schema = Schema::new("sync_spaces", include_str!("schema.sql"))
    .with_migrations(&[Migration::new(2, include_str!("format2.sql"))]);

/// The functions that the file store calls within its transactions.
pub(crate) const FILE_CALLBACKS: SyncCallbacks = SyncCallbacks {
    is_space_synced: queue::is_space_synced,
    request_shared_refetch: replica::request_shared_refetch,
    record_forget: version_vector::record_forget,
    queue_retractions: retraction::queue_retractions,
};
