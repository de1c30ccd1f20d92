//! Forgetting records, sessions, people and agents.

#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{RecordId, Result, limits};

use super::{Handle, Memory};
use crate::erase::{EraseMode, EraseReason, Forget, Forgotten};

impl Handle {
    /// Erases a record, and every record that has no other source. When this returns, no file of the
    /// store contains the text, and neither a retry nor an import restores it.
    ///
    /// | Record | What is erased |
    /// |---|---|
    /// | A user's message | The message and its answer |
    /// | A fact | Every assertion of that fact in its space |
    /// | A passage or a file | The lines in the file, or the file |
    /// | A mounted passage | Its index entries, also after later edits. The file is not changed, and [`Forgotten::unreachable`] names it |
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or [`Error::Denied`] if
    /// the handle may not write to the record's space.
    ///
    /// ```
    /// # use trilith::{Fact, Kind, Memory};
    /// # let directory = tempfile::tempdir()?;
    /// let piper = Memory::open(&directory)?.agent("piper")?;
    /// let call = piper.graph().log("Dana says that Acme is for sale")?.id;
    /// piper.graph().assert(Fact::new("Acme", "is", "for sale").source(call))?;
    ///
    /// assert_eq!(piper.forget(call)?.records[&Kind::Assertion], 1);
    /// assert!(piper.recall("Acme")?.hits.is_empty());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn forget(&self, id: RecordId) -> Result<Forgotten> {
        self.erase_record(id, None, EraseMode::Commit)
    }

    /// Like [`Handle::forget`], but erases only the list items or lines of a passage or file that
    /// contain `words`, as whole words and ignoring case. Any other record is erased whole if it
    /// contains them.
    ///
    /// # Errors
    ///
    /// Those of [`Handle::forget`], or [`Error::Invalid`] if no line contains `words`.
    pub fn forget_part(&self, id: RecordId, words: &str) -> Result<Forgotten> {
        self.erase_record(id, Some(words), EraseMode::Commit)
    }

    /// Erases this session's turns, as [`Handle::forget`] does.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the session keeps no turns.
    pub fn forget_session(&self) -> Result<Forgotten> {
        self.erase_session(EraseMode::Commit)
    }

    pub(crate) fn erase_record(
        &self,
        id: RecordId,
        words: Option<&str>,
        mode: EraseMode,
    ) -> Result<Forgotten> {
        if let Some(words) = words {
            limits::TEXT.check_required_text("text", words)?;
        }
        self.engine.eraser.erase_records(EraseReason::Forget, mode, |plan, snapshot| {
            let stored = snapshot.require_record(&self.scope, "record", id)?;
            self.scope.check_write(&stored.record.space)?;
            plan.selector_text = words.map(Into::into);
            plan.add_named_record(snapshot, stored)
        })
    }

    pub(crate) fn erase_session(&self, mode: EraseMode) -> Result<Forgotten> {
        self.engine.eraser.erase_records(EraseReason::Forget, mode, |plan, snapshot| {
            plan.add_session(snapshot, &self.scope)
        })
    }

    /// Erases a session of this agent in `room`. The caller checks that `self` is in no session.
    pub(crate) fn erase_room_session(
        &self,
        room: &str,
        key: &str,
        mode: EraseMode,
    ) -> Result<Forgotten> {
        self.engine.eraser.erase_records(EraseReason::Forget, mode, |plan, snapshot| {
            plan.add_room_session(snapshot, self.scope.agent(), room, key)
        })
    }
}

impl Memory {
    /// Erases a record, a person, a session, an agent or old records, as [`Handle::forget`] does.
    ///
    /// A fact that has another source stays. A forgotten person's new turns are accepted. If this is
    /// interrupted, the next erasure or the next open finishes it.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] for an unknown record, or
    /// [`Error::Invalid`] for a blank name.
    ///
    /// ```
    /// # use trilith::{Forget, Kind, Memory, Session, Turn};
    /// # let directory = tempfile::tempdir()?;
    /// let memory = Memory::open(&directory)?;
    /// let ana = memory.agent("clinic")?.session(Session::direct("chat-1", "telegram:1"));
    /// ana.capture(Turn::new("1", "My biopsy is on Friday", "Noted."))?;
    ///
    /// assert_eq!(memory.forget(&Forget::Person("telegram:1".into()))?.records[&Kind::Message], 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn forget(&self, request: &Forget) -> Result<Forgotten> {
        self.engine.eraser.erase_request(request, EraseMode::Commit)
    }

    /// Reports what [`Memory::forget`] would erase, and changes nothing.
    pub fn preview_forget(&self, request: &Forget) -> Result<Forgotten> {
        self.engine.eraser.erase_request(request, EraseMode::DryRun)
    }
}
