//! Decodes and validates incoming events before the write lock is taken.

use trilith_core::{Change, Content, Detail, Error, HlcTimestamp, Kind, Name, Op};

use super::event::{self, Event, IncomingEvent, PartLabel, QuarantineReason};
use super::queue::ChangeKey;
use crate::erase;
use crate::write::{PreparedChange, RecordWriter};

/// A decoded event, by the way in which it is applied.
pub(super) enum PreparedEvent {
    Record(PreparedChange),
    /// A version or a deletion of a file, which is compared with the local one under the lock.
    File(Box<Event>),
    /// An entity's description, which is merged with the local one under the lock.
    Description(Box<Change>),
    /// An entry in the history of the file at `path`.
    Revision {
        change: PreparedChange,
        path: String,
    },
    /// The tombstone of text that was forgotten from a shared file.
    Fingerprint {
        change: PreparedChange,
        forget_stamps: Vec<HlcTimestamp>,
        is_retraction: bool,
    },
    /// The change that announces that `agent` was forgotten.
    AgentMarker {
        change: PreparedChange,
        agent: Name,
    },
    /// One part of a large event. Only its position is stored.
    Part,
}

pub(super) fn prepare_event(
    writer: &RecordWriter,
    incoming: &IncomingEvent,
) -> Result<(ChangeKey, PreparedEvent), QuarantineReason> {
    match Event::from_bytes(&incoming.bytes, incoming.space.as_ref()) {
        Ok(event) => {
            let key = ChangeKey {
                id: event.change.op.id(),
                is_erasure: matches!(event.change.op, Op::Erase { .. }),
                stamp: event.change.stamp,
            };
            Ok((key, prepare_whole_event(writer, event)?))
        }
        Err(reason) => {
            let label: PartLabel = serde_json::from_slice(&incoming.bytes).map_err(|_| reason)?;
            let key = ChangeKey { id: label.part_of, is_erasure: false, stamp: label.stamp };
            Ok((key, PreparedEvent::Part))
        }
    }
}

fn prepare_whole_event(
    writer: &RecordWriter,
    event: Event,
) -> Result<PreparedEvent, QuarantineReason> {
    let prepare_change = |change| {
        writer.prepare_replicated(change).map_err(|error| match error {
            Error::TooLarge { .. } => event::OVERSIZED,
            _ => event::MALFORMED,
        })
    };
    let op = &event.change.op;
    if let Some(agent) = erase::find_forgotten_agent(op) {
        return Ok(PreparedEvent::AgentMarker { change: prepare_change(event.change)?, agent });
    }
    Ok(match op {
        _ if op.kind() == Kind::File => PreparedEvent::File(event.into()),
        Op::Put { .. } if op.kind() == Kind::Entity => {
            PreparedEvent::Description(event.change.into())
        }
        Op::Put { content: Content { detail: Detail::Revision { path }, .. }, .. } => {
            let path = path.clone();
            PreparedEvent::Revision { change: prepare_change(event.change)?, path }
        }
        _ if event::is_shared_fingerprint(op) => PreparedEvent::Fingerprint {
            change: prepare_change(event.change)?,
            forget_stamps: event.forget_stamps,
            is_retraction: event.is_retraction,
        },
        _ => PreparedEvent::Record(prepare_change(event.change)?),
    })
}
