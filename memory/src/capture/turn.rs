//! Stores one live turn.
//!
//! `prepare_turn` cleans, masks and tokenizes outside the write lock. One transaction then stores
//! the messages and the broadcast that the user requested, and acknowledges delivered broadcasts.

use trilith_core::store::{ApplyOutcome, Tx};
use trilith_core::{Content, Detail, Error, Op, Result, Role, Space};

use super::{Captured, Capturer, Message, Turn, policy};
use crate::write::{PreparedChange, SanitizedChange};
use crate::{broadcast, format1, message_fingerprint};

/// A turn that is ready to be stored.
struct PreparedTurn {
    space: Space,
    key: String,
    messages: Vec<(Content, PreparedChange)>,
    /// The broadcast that the user's message asks for, or why this session may not send it.
    broadcast: Option<Result<Content>>,
}

impl Capturer<'_> {
    /// See [`Handle::capture`](crate::Handle::capture).
    pub(crate) fn capture_turn(&self, turn: Turn) -> Result<Captured> {
        self.scope.check_profile()?;
        let acknowledge = self.broadcaster.prepare_acknowledgement(self.scope);
        let (turn, unstored_outcome) = match self.scope.conversation() {
            Ok(space) => (self.prepare_turn(space, turn)?, Captured::Unchanged),
            Err(refusal) => (None, Captured::Refused { why: refusal }),
        };
        if turn.is_none() && acknowledge.is_none() {
            return Ok(unstored_outcome);
        }
        self.writer.commit_changes(|tx| {
            if let Some(acknowledge) = acknowledge {
                acknowledge(tx)?;
            }
            match turn {
                Some(turn) => self.store_turn(tx, turn),
                None => Ok(unstored_outcome),
            }
        })
    }

    /// Returns `None` if `turn` has no message to store.
    fn prepare_turn(&self, space: &Space, turn: Turn) -> Result<Option<PreparedTurn>> {
        let key = turn.id.clone();
        let is_dated = turn.at.is_some();
        let mut messages = Vec::new();
        let mut broadcast = None;
        let has_format1_hashes = self.store.read(format1::may_have_hashes)?;
        for (content, raw_text) in self.build_turn_messages(turn)? {
            let change = self.writer.sanitize_change(Op::put(space.clone(), content))?;
            let Some(content) = change.content().cloned() else { continue };
            let format1_outcome = if has_format1_hashes {
                self.find_format1_outcome(space, &change, raw_text, is_dated)?
            } else {
                None
            };
            if format1_outcome == Some(ApplyOutcome::Unchanged) {
                continue;
            }
            if format1_outcome == Some(ApplyOutcome::Forgotten)
                || (is_dated && self.is_forgotten_message(space, &change)?)
            {
                // The answer could repeat the forgotten text.
                break;
            }
            if matches!(content.detail, Detail::Message { role: Role::User, .. }) {
                let request = broadcast::parse_broadcast_request(&content.text);
                broadcast = request.map(|(category, text)| {
                    self.broadcaster.build_turn_broadcast(self.scope, category, text, content.at)
                });
            }
            messages.push((content, change.into_prepared()?));
        }
        if messages.is_empty() {
            return Ok(None);
        }
        Ok(Some(PreparedTurn { space: space.clone(), key, messages, broadcast }))
    }

    /// The cleaned messages of `turn`, the user's first, each with its raw text.
    pub(crate) fn build_turn_messages(&self, turn: Turn) -> Result<Vec<(Content, String)>> {
        if policy::is_heartbeat(&turn.user, &turn.assistant) {
            return Ok(Vec::new());
        }
        let at = self.store.clock().resolve_or_now(turn.at);
        let session = self.scope.session().unwrap_or_default();
        let mut messages = Vec::new();
        for (speaker, text) in [("user", turn.user), ("assistant", turn.assistant)] {
            let message = Message::new(session, speaker, at, &text).id(&turn.id);
            messages.extend(self.build_message(message)?.map(|content| (content, text)));
        }
        Ok(messages)
    }

    fn store_turn(&self, tx: &mut Tx<'_>, turn: PreparedTurn) -> Result<Captured> {
        let PreparedTurn { space, key, messages, broadcast: requested_broadcast } = turn;
        let mut ids = Vec::new();
        let mut masked = 0;
        let mut is_new = false;
        let mut broadcast_source = None;
        for (mut content, change) in messages {
            let masked_count = change.masked_count;
            let mut applied = change.apply_to(tx)?;
            if applied.outcome == ApplyOutcome::Forgotten
                && is_new
                && let Some(question_id) = ids.first()
            {
                // A new question reused the turn id, and got the same answer as the forgotten one.
                content.key = Some(format!("again/{question_id}"));
                content.fixed_id = None;
                applied = self.writer.apply_change(tx, Op::put(space.clone(), content))?;
            }
            match applied.outcome {
                ApplyOutcome::Changed if ids.is_empty() => {
                    is_new = true;
                    broadcast_source = Some(applied.id);
                }
                ApplyOutcome::Changed => is_new = true,
                ApplyOutcome::Unchanged => {}
                ApplyOutcome::Conflict => return Err(Error::KeyReused { key }),
                // The answer could repeat the forgotten text.
                ApplyOutcome::Forgotten => break,
            }
            ids.push(applied.id);
            masked += masked_count;
        }
        if !is_new {
            return Ok(Captured::Unchanged);
        }
        self.sinks.store_addresses(self.writer, tx, self.scope)?;

        let (mut broadcast, mut broadcast_error) = (None, None);
        if let Some((request, source)) = requested_broadcast.zip(broadcast_source) {
            let change = request.and_then(|mut content| {
                content.sources.push(source);
                self.writer.prepare_change(Op::put(Space::Broadcasts, content))
            });
            // A broadcast that is denied or too long must not fail the capture.
            match change {
                Ok(change) => broadcast = Some(change.apply_to(tx)?.id),
                Err(error) => broadcast_error = Some(error.to_string()),
            }
        }
        Ok(Captured::Stored { ids, masked, broadcast, broadcast_error })
    }

    /// Whether `change` stores a forgotten message again, under another id or in another time zone.
    fn is_forgotten_message(&self, space: &Space, change: &SanitizedChange) -> Result<bool> {
        let Some(message) = change.content() else { return Ok(false) };
        let now = self.store.clock().timestamp();
        self.store.read(|snapshot| {
            message_fingerprint::is_forgotten_message(snapshot, space, message, now)
        })
    }
}
