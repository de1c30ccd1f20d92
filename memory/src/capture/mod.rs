//! Stores conversations: live turns (`turn`) and past messages in bulk (`ingest`).
//!
//! Both paths clean a message with `policy`, mask it through `RecordWriter`, and check it against
//! the tombstones:
//!
//! ```text
//! "<think>hm</think>Set TOKEN=a1b2c3"  ──clean──▶  "Set TOKEN=a1b2c3"  ──mask──▶  "Set TOKEN=[REDACTED]"
//! ```
//!
//! Invariant: a forgotten message is not stored again. An answer that arrives with it is dropped
//! too, since the answer could repeat it.

mod answers;
mod blocks;
mod delimiters;
mod home_paths;
mod ingest;
mod ingest_report;
mod policy;
mod transcript;
mod turn;
mod types;

use trilith_core::store::{ApplyOutcome, Store};
use trilith_core::{Content, Detail, Result, Role, Scope, Space, limits};

use crate::broadcast::Broadcaster;
use crate::format1;
use crate::jobs::SinkSet;
use crate::write::{RecordWriter, SanitizedChange};

pub(crate) use answers::{MAX_ANSWER_DELAY_MICROS, can_answer};
pub use ingest_report::{Ingested, Rejected};
pub use types::{Captured, Message, Turn};

/// Stores the conversations of one session.
pub(crate) struct Capturer<'a> {
    pub(crate) scope: &'a Scope,
    pub(crate) store: &'a Store,
    pub(crate) writer: &'a RecordWriter,
    pub(crate) broadcaster: &'a Broadcaster,
    pub(crate) sinks: &'a SinkSet,
}

impl Capturer<'_> {
    /// Cleans `message` and builds its record. Returns `None` if no text remains.
    fn build_message(&self, message: Message) -> Result<Option<Content>> {
        let Message { id, session, speaker, at, mut text } = message;
        limits::TEXT.check_size(text.len())?;
        policy::clean_message(&mut text, &speaker);
        if text.trim().is_empty() {
            return Ok(None);
        }
        let role = match speaker.trim().to_ascii_lowercase().as_str() {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            _ => Role::Person,
        };
        let detail = Detail::Message { session, role, person: self.scope.speaker() };
        let mut content = Content::new(detail, text, at.start(self.store.clock().zone()));
        content.key = id;
        content.author = Some(speaker).filter(|speaker| !speaker.trim().is_empty());
        Ok(Some(content))
    }

    /// The outcome for a message that was stored or forgotten under the rules of format 1.
    fn find_format1_outcome(
        &self,
        space: &Space,
        change: &SanitizedChange,
        raw_text: String,
        is_dated: bool,
    ) -> Result<Option<ApplyOutcome>> {
        let copy = change.content().and_then(|message| format1::build_copy(message, raw_text));
        let Some(copy) = copy else { return Ok(None) };
        let now = self.store.clock().timestamp();
        self.store
            .read(|snapshot| format1::find_message_outcome(snapshot, space, &copy, is_dated, now))
    }
}
