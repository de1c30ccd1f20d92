//! Sending copies of new records to external services, as outbox jobs.
//!
//! `routes` enqueues a job in the transaction that stores a record, and `sender` builds the
//! [`Delivery`] when the job runs. A fact can also change without a new record of its own, so
//! `fact_tracker` compares the graph with the delivered states in `fact_states`.
//!
//! Invariant: a delivery holds text only from a space that is routed to its sink.

mod fact_states;
mod fact_tracker;
mod routes;
mod sender;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use trilith_core::store::Tx;
use trilith_core::{Content, Detail, Fault, Kind, Op, Record, RecordId, Result, Scope};

use crate::write::RecordWriter;

pub(crate) use fact_states::SCHEMA;
pub(crate) use routes::SinkRoutes;
pub(crate) use sender::SinkHandler;

/// An external service that receives a copy of the new records of some spaces.
///
/// Each space's records arrive in order and at least once, so [`Sink::deliver`] must be idempotent.
/// A transient fault is retried indefinitely, and delays no other sink. A record that keeps failing
/// while later ones are accepted is retried separately, and so arrives after them. `forget` cannot
/// erase delivered copies, and lists the sink as unreachable.
///
/// ```
/// # use std::sync::{Arc, Mutex};
/// # use trilith::parts::{Delivery, Fault, Item, Sink};
/// # use trilith::Memory;
/// #[derive(Default)]
/// struct Journal(Mutex<Vec<String>>);
///
/// impl Sink for Journal {
///     fn deliver(&self, delivery: &Delivery) -> Result<(), Fault> {
///         if let Item::Text(record) = &delivery.item {
///             self.0.lock()?.push(record.content.text.clone());
///         }
///         Ok(())
///     }
/// }
///
/// # let directory = tempfile::tempdir()?;
/// let journal = Arc::new(Journal::default());
/// let memory = Memory::builder(&directory).sink("journal", ["group/*".parse()?], journal.clone()).open()?;
/// memory.agent("piper")?.graph().log("Acme paid")?;
/// memory.agent("piper")?.note("Only for me")?;
/// memory.drain()?;
/// assert_eq!(*journal.0.lock().unwrap(), ["Acme paid"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Sink: Send + Sync {
    /// Sends one item.
    fn deliver(&self, delivery: &Delivery) -> Result<(), Fault>;

    /// The service's identifier for the person or room of `scope`, if it needs one.
    ///
    /// The store has only a salted hash of their identity, so this is called at capture, and the
    /// result is stored in their space.
    fn address(&self, _scope: &Scope) -> Option<String> {
        None
    }
}

/// The argument of [`Sink::deliver`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Delivery {
    /// The stored record or records.
    pub item: Item,
    /// The ordinal of the item's first record in its space. Ordinals are never reused.
    pub position: u32,
    /// The [`Sink::address`] of that space, if a session has provided one.
    pub address: Option<String>,
    /// For a fact, how often `holds` has changed: 0 while it first holds, 1 once it has ended, 2 if
    /// it holds again. A service that cannot update a copy needs this in its idempotency key, or it
    /// discards a fact that holds again as a duplicate.
    pub change_count: u32,
    /// The item's assertions as they were stored.
    first_wordings: Vec<Record>,
}

impl Delivery {
    /// One of the item's records, without any later rewording. An id that a service derives from a
    /// fact's text must be derived from this, or the earlier wording is never ended.
    pub fn get_first_wording<'a>(&'a self, record: &'a Record) -> &'a Record {
        self.first_wordings.iter().find(|stored| stored.id == record.id).unwrap_or(record)
    }
}

/// The content of a [`Delivery`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Item {
    /// A user's message, and the answer that was stored with it.
    Turn(Record, Box<Record>),
    /// A single message, a passage, an episode, a broadcast or an entity. An entity's text is only
    /// its description; `content.profile()` has its name, tags and attributes.
    Text(Record),
    /// A fact, when it is asserted and again whenever `holds` or `until` changes, for any reason.
    Fact {
        /// The fact's first assertion.
        record: Record,
        /// Whether the fact holds at the time of delivery.
        holds: bool,
        /// When the fact ended or will end, if known.
        until: Option<Timestamp>,
        /// The fact that this one superseded.
        replaces: Option<Box<Record>>,
    },
}

impl Item {
    /// The item's first record.
    pub fn record(&self) -> &Record {
        let (Self::Turn(record, _) | Self::Text(record) | Self::Fact { record, .. }) = self;
        record
    }
}

/// The sinks that this process has, and the spaces that each receives.
pub(crate) struct SinkSet {
    pub(crate) routes: SinkRoutes,
    pub(crate) sinks: BTreeMap<String, Arc<dyn Sink>>,
}

impl SinkSet {
    pub(crate) fn is_empty(&self) -> bool {
        self.sinks.is_empty()
    }

    /// Stores each routed sink's [`Sink::address`] for the conversation space of `scope`.
    pub(crate) fn store_addresses(
        &self,
        writer: &RecordWriter,
        tx: &mut Tx<'_>,
        scope: &Scope,
    ) -> Result<()> {
        let Ok(space) = scope.conversation() else { return Ok(()) };
        for name in self.routes.iter_sink_names(space) {
            let Some(address) = self.sinks.get(name).and_then(|sink| sink.address(scope)) else {
                continue;
            };
            let stored = tx.find_record(RecordId::from_key(space, Kind::Address, name))?;
            if stored.is_none_or(|stored| stored.record.content.text != address) {
                let mut content = Content::new(Detail::Address, address, tx.clock().now());
                content.key = Some(name.into());
                writer.apply_change(tx, Op::put(space.clone(), content))?;
            }
        }
        Ok(())
    }
}
