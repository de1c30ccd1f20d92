//! Broadcasts: short messages from one session to all the others.
//!
//! A broadcast is a record in the `broadcasts` space, and each session has a cursor into that space.
//!
//! ```text
//! ordinal   0   1   2   3
//!                   ^ the session's cursor: recall offers 2 and 3, and only reads
//! ```
//!
//! The cursor moves when that turn is captured, when the inbox is taken, or just before a push.
//!
//! Invariant: a cursor never moves back, so a session gets each broadcast from at most one of those.

mod cursors;
mod inbox;
mod log_file;
mod push;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use trilith_core::keyword::KeywordIndex;
use trilith_core::store::{Schema, Store};
use trilith_core::{
    Category, Content, Detail, Error, Moment, Op, Record, RecordId, Result, Scope, Space,
};

use crate::markers::{BROADCAST_TAG, collapse_line_breaks};
use crate::write::{Receipt, RecordWriter};

pub(crate) use cursors::prune_cursors;
pub(crate) use log_file::{LogFileProjection, repair_log_file};
pub(crate) use push::Subscribers;
pub use push::Subscription;

pub(crate) const SCHEMA: Schema = Schema::new("inboxes", include_str!("schema.sql"));

/// How long after it is sent a broadcast is still delivered: 24 hours.
const DELIVERY_WINDOW_MICROS: i64 = 24 * 3_600_000_000;
/// The prefixes by which a user's message requests a broadcast.
const TRIGGERS: [&str; 3] = ["broadcast:", "shared memory:", "all sessions:"];
/// Unicode's mandatory line breaks.
const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];

/// A message to all sessions. It displays as `[Shared Memory] 2027-01-04 09:30 status: the demo moved`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Broadcast {
    /// The id of its record.
    pub id: RecordId,
    /// Its category.
    pub category: Category,
    /// Its text, on one line.
    pub text: String,
    /// When it was sent.
    pub at: Moment,
    /// The agent that sent it.
    pub author: Option<String>,
}

impl Broadcast {
    fn from_record(Record { id, content, .. }: Record) -> Option<Self> {
        let Detail::Broadcast { category, .. } = content.detail else { return None };
        Some(Self { id, category, text: content.text, at: content.at, author: content.author })
    }
}

impl fmt::Display for Broadcast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = self.at.local();
        write!(
            f,
            "{BROADCAST_TAG} {} {}: {}",
            at.strftime("%Y-%m-%d %H:%M"),
            self.category,
            collapse_line_breaks(&self.text)
        )
    }
}

/// The category and text that `message` requests, as in "Broadcast: schedule: demo on Friday".
///
/// The trigger must start the message and only the rest of its line is sent, so pasted text can
/// neither request a broadcast nor become part of one.
pub(crate) fn parse_broadcast_request(message: &str) -> Option<(Category, &str)> {
    let message = message.trim_start();
    let trigger = TRIGGERS.into_iter().find(|trigger| {
        message.get(..trigger.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(trigger))
    })?;
    let line = message[trigger.len()..].split(LINE_BREAKS).next()?.trim_start();
    if let Some((category_name, text)) = line.split_once(':')
        && let Ok(category) = category_name.parse()
    {
        return Some((category, text));
    }
    Some((Category::Info, line))
}

/// Sends broadcasts, and tracks which of them each session has seen.
pub(crate) struct Broadcaster {
    store: Arc<Store>,
    writer: Arc<RecordWriter>,
    keywords: Arc<KeywordIndex>,
    offered_cursors: cursors::OfferedCursors,
    subscribers: Arc<Subscribers>,
}

impl Broadcaster {
    /// `writer` must wake `subscribers` after it commits a broadcast.
    pub(crate) fn new(
        store: Arc<Store>,
        writer: Arc<RecordWriter>,
        keywords: Arc<KeywordIndex>,
        subscribers: Arc<Subscribers>,
    ) -> Self {
        Self {
            store,
            writer,
            keywords,
            offered_cursors: cursors::OfferedCursors::default(),
            subscribers,
        }
    }

    /// Stores a broadcast from the session of `scope`.
    pub(crate) fn send_broadcast(
        &self,
        scope: &Scope,
        category: Category,
        text: &str,
    ) -> Result<Receipt> {
        let content = build_broadcast(scope, category, text, self.store.clock().now())?;
        let change = self.writer.prepare_change(Op::put(Space::Broadcasts, content))?;
        let masked = change.masked_count;
        let id = self.writer.commit_changes(|tx| change.apply_to(tx))?.id;
        Ok(Receipt { id, masked })
    }

    /// The broadcast that a turn dated `at` asks for. Its delivery window must include now.
    pub(crate) fn build_turn_broadcast(
        &self,
        scope: &Scope,
        category: Category,
        text: &str,
        at: Moment,
    ) -> Result<Content> {
        let now = self.store.clock().now();
        let age_micros = now.timestamp().as_microsecond() - at.timestamp().as_microsecond();
        let content =
            build_broadcast(scope, category, text, if age_micros < 0 { now } else { at })?;
        if age_micros > DELIVERY_WINDOW_MICROS {
            let advice =
                "the turn is more than 24 hours old, so no session would receive the broadcast";
            return Err(Error::invalid("time", at.timestamp(), advice));
        }
        Ok(content)
    }
}

/// The record of a broadcast from `scope`, if it may send one.
pub(crate) fn build_broadcast(
    scope: &Scope,
    category: Category,
    text: &str,
    at: Moment,
) -> Result<Content> {
    scope.check_write(&Space::Broadcasts)?;
    let detail = Detail::Broadcast { category, sender: scope.listener() };
    let mut content = Content::new(detail, text, at);
    content.author = Some(scope.agent().to_string());
    Ok(content)
}
