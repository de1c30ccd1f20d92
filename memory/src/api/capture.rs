//! Storing conversations.

use std::io::Read;

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::Result;

use super::Handle;
use crate::capture::{Captured, Capturer, Ingested, Message, Turn};

impl Handle {
    /// Stores a completed turn in this session's space. Secrets are masked first, and recalled
    /// blocks, broadcasts and a host's metadata are removed.
    ///
    /// The broadcasts that recall offered now count as seen. An owner's message that opens with
    /// `broadcast:`, `shared memory:` or `all sessions:` broadcasts the rest of that line.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`], or [`Error::KeyReused`] if the session has other text under `turn.id`.
    ///
    /// ```
    /// # use trilith::{Captured, Memory, Session, Turn};
    /// # let directory = tempfile::tempdir()?;
    /// let chat = Memory::open(&directory)?.agent("main")?.session(Session::local("cli"));
    /// let turn = Turn::new("run-7", "Set DB_PASSWORD=plum-4471", "Done.");
    /// assert!(matches!(chat.capture(turn.clone())?, Captured::Stored { masked: 1, .. }));
    /// assert_eq!(chat.capture(turn)?, Captured::Unchanged);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn capture(&self, turn: Turn) -> Result<Captured> {
        self.to_capturer().capture_turn(turn)
    }

    /// Stores past conversations in this session's space, by the same rules as [`Handle::capture`].
    ///
    /// An invalid message is reported in the result and skipped. The call is idempotent.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the session keeps no turns. After a storage error, the messages
    /// committed so far stay.
    ///
    /// ```
    /// # use trilith::{Memory, Message, Session};
    /// # let directory = tempfile::tempdir()?;
    /// let chat = Memory::open(&directory)?.agent("main")?.session(Session::local("import"));
    /// let day = jiff::civil::date(2024, 3, 14);
    /// let messages = [Message::new("s1", "Teo", day, "I keep bees"), Message::new("", "Teo", day, "?")];
    /// let ingested = chat.ingest(messages)?;
    /// assert_eq!((ingested.added, ingested.rejections[0].line), (1, 2));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ingest(&self, messages: impl IntoIterator<Item = Message>) -> Result<Ingested> {
        self.to_capturer().ingest_messages(messages)
    }

    /// [`Handle::ingest`] from JSON lines of `{id?, session, speaker, at, text}`.
    ///
    /// The input is UTF-8, or UTF-16 with a byte-order mark. Blank lines are skipped.
    pub fn ingest_json(&self, input: impl Read) -> Result<Ingested> {
        self.to_capturer().ingest_json(input)
    }

    pub(super) fn to_capturer(&self) -> Capturer<'_> {
        let engine = &*self.engine;
        Capturer {
            scope: &self.scope,
            store: &engine.store,
            writer: &engine.writer,
            broadcaster: &engine.broadcaster,
            sinks: &engine.sinks,
        }
    }
}
