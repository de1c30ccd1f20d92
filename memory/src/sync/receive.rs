//! Applies a batch of the stream's events in one transaction, together with its position.
//!
//! An event that cannot be applied is quarantined: its sequence number and a reason are stored, and
//! the batch continues. Any other error, such as a full disk, rolls the batch back.

use std::io::ErrorKind::{AlreadyExists, InvalidFilename, IsADirectory, NotADirectory};

use trilith_core::store::Tx;
use trilith_core::{Error, Result, SpacePattern};

use super::event::{self, IncomingEvent, Position, QuarantineReason};
use super::prepare::{self, PreparedEvent};
use super::queue::{self, ChangeKey};
use super::replica::Replica;
use super::{descriptions, file_events, version_vector};
use crate::files::{self, NewFingerprints};
use crate::write::Origin;
use crate::{erase, format1};

/// The step in which an event failed, which determines the meaning of [`Error::Invalid`].
#[derive(Clone, Copy)]
enum FailedStep {
    /// Validating or storing the change. It fails on every host.
    Change,
    /// Accessing the path of a valid change. It may succeed once the directory is repaired.
    FileAccess,
}

impl Replica {
    /// Applies `events`, which follow the sequence number `after` among the events of `pattern`.
    ///
    /// `pattern` is one of [`Replica::spaces`], and `pending_count` is the number of its events
    /// that remain to be read. An event that cannot be applied is quarantined.
    ///
    /// # Errors
    ///
    /// [`Error::Storage`] if the stored position of `pattern` is no longer `after`.
    pub fn receive_events(
        &self,
        pattern: &SpacePattern,
        after: u64,
        events: &[IncomingEvent],
        pending_count: u64,
    ) -> Result<()> {
        let writer = &self.file_store.writer;
        let prepared_events: Vec<_> =
            events.iter().map(|incoming| prepare::prepare_event(writer, incoming)).collect();
        let may_erase = prepared_events
            .iter()
            .flatten()
            .any(|(key, prepared)| key.is_erasure || matches!(prepared, PreparedEvent::File(_)));
        let last_position = events.last().map(|incoming| incoming.position);

        writer.commit_from(Origin::Replicated, |tx| {
            self.advance_position(tx, pattern, after, last_position, pending_count)?;
            format1::mark_possible_hashes(tx)?;
            if may_erase {
                tx.request_scrub();
            }
            let mut fingerprints = NewFingerprints::default();
            for (incoming, prepared) in events.iter().zip(prepared_events) {
                let quarantine_reason = match prepared {
                    Ok((key, prepared)) => {
                        self.apply_event(tx, incoming, key, prepared, &mut fingerprints)?
                    }
                    Err(reason) => Some(reason),
                };
                if let Some(reason) = quarantine_reason {
                    quarantine_event(tx, incoming.position.sequence, reason)?;
                }
            }
            fingerprints.erase_in_copies(&self.file_store, tx)
        })
    }

    /// Moves the position of `pattern` from `after` to `last_position`, and records the contact.
    fn advance_position(
        &self,
        tx: &Tx<'_>,
        pattern: &SpacePattern,
        after: u64,
        last_position: Option<Position>,
        pending_count: u64,
    ) -> Result<()> {
        let mut update = tx.connection().prepare_cached(
            "UPDATE sync_spaces
             SET sequence = ifnull(?, sequence), fingerprint = ifnull(?, fingerprint),
                 pending_count = ?, last_contact_at = ?
             WHERE pattern = ? AND sequence = ?",
        )?;
        let updated_count = update.execute((
            last_position.map(|position| position.sequence as i64),
            last_position.map(|position| position.fingerprint),
            pending_count as i64,
            self.file_store.store.clock().timestamp().as_microsecond(),
            pattern.to_string(),
            after as i64,
        ))?;
        if updated_count == 0 {
            let message = format!("the stream position of `{pattern}` is no longer {after}");
            return Err(Error::Storage(message));
        }
        Ok(())
    }

    /// Applies one event, or returns the reason to quarantine it.
    fn apply_event(
        &self,
        tx: &mut Tx<'_>,
        incoming: &IncomingEvent,
        key: ChangeKey,
        prepared: PreparedEvent,
        fingerprints: &mut NewFingerprints,
    ) -> Result<Option<QuarantineReason>> {
        let file_store = &*self.file_store;
        let sequence = incoming.position.sequence;
        if key.is_erasure
            && let Some(target) = tx.find_record(key.id)?
            && Some(&target.record.space) != incoming.space.as_ref()
        {
            return Ok(Some(event::ERASES_OTHER_SPACE));
        }

        let mut step = FailedStep::Change;
        let result = match prepared {
            PreparedEvent::Part => {
                queue::record_stream_copy(tx, key, sequence, true)?;
                return Ok(None);
            }
            PreparedEvent::Record(change) => change.apply_to(tx).map(drop),
            PreparedEvent::Description(change) => {
                descriptions::receive_description(&file_store.writer, tx, *change)
            }
            PreparedEvent::Revision { change, path } => change.apply_to(tx).and_then(|applied| {
                files::erase_revision_if_quoting(file_store, tx, applied.id, &path)
            }),
            PreparedEvent::Fingerprint { change, forget_stamps, is_retraction } => {
                if !tx.is_forgotten(key.id)? {
                    fingerprints.add_tombstone(key.id, is_retraction);
                }
                version_vector::record_versions(tx, files::get_forget_key(key.id), &forget_stamps)?;
                change.apply_to(tx).map(drop)
            }
            PreparedEvent::File(event) => {
                // This version may contain a forgotten line that was written again, and must keep it.
                fingerprints.erase_in_copies(file_store, tx)?;
                let result =
                    file_events::apply_file_event(file_store, tx, key, *event, fingerprints);
                if result.is_err() && file_events::has_valid_change(file_store, incoming) {
                    step = FailedStep::FileAccess;
                }
                result
            }
            PreparedEvent::AgentMarker { change, agent } => {
                erase::revoke_agent_tokens(file_store, tx, &agent, key.stamp)?;
                change.apply_to(tx).map(drop)
            }
        };
        match result {
            Ok(()) => queue::confirm_change(tx, key, sequence).map(|()| None),
            Err(error) => classify_error(error, step).map(Some),
        }
    }
}

/// The reason to quarantine the event that caused `error`, or `error` itself if the store failed.
fn classify_error(error: Error, step: FailedStep) -> Result<QuarantineReason> {
    match (error, step) {
        (Error::Invalid { .. }, FailedStep::Change) => Ok(event::MALFORMED),
        (Error::Invalid { .. }, FailedStep::FileAccess) => Ok(event::BLOCKED),
        (Error::TooLarge { .. }, _) => Ok(event::OVERSIZED),
        (Error::Io { cause, .. }, _)
            if matches!(
                cause.kind(),
                AlreadyExists | InvalidFilename | IsADirectory | NotADirectory
            ) =>
        {
            Ok(event::BLOCKED)
        }
        (error, _) => Err(error),
    }
}

fn quarantine_event(tx: &Tx<'_>, sequence: u64, reason: QuarantineReason) -> Result<()> {
    let insert = "INSERT OR REPLACE INTO sync_quarantined VALUES (?, ?)";
    tx.connection().execute(insert, (sequence as i64, reason))?;
    Ok(())
}
