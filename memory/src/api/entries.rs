//! Entries: texts under keys, for hosts whose memory interface is a key-value store.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
#[cfg(doc)]
use trilith_core::Error;
use trilith_core::{Content, Detail, Kind, Op, Record, RecordId, Result, Space, When};

use super::Handle;
use crate::erase::{EraseMode, EraseReason};
use crate::recall::{Context, Recall, SearchRestriction};
use crate::write::Receipt;

/// A text under a key. Storing the key again replaces it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// The key. Recall searches it too, unless it contains a digit.
    pub key: String,
    /// The value.
    pub text: String,
    /// When it was created. By default, when the key was first stored.
    pub at: Option<When>,
    /// A category that the host defines.
    pub category: Option<String>,
    /// Further data of the host. Recall does not search it.
    pub attributes: BTreeMap<String, Value>,
    /// Whether it is kept only as history, and never recalled.
    pub retired: bool,
}

impl Entry {
    /// An entry with only a `key` and a `text`.
    pub fn new(key: impl Into<String>, text: impl Into<String>) -> Self {
        Self { key: key.into(), text: text.into(), ..Self::default() }
    }

    /// The entry that a record holds, if it is one.
    pub fn of(record: Record) -> Option<Self> {
        let Content {
            detail: Detail::Entry { category, attributes, retired }, key, text, at, ..
        } = record.content
        else {
            return None;
        };
        Some(Self { key: key?, text, at: Some(at.into()), category, attributes, retired })
    }
}

/// An agent's private entries or, in a session that may not write those, that session's own.
///
/// ```
/// # use trilith::{Entry, Memory};
/// # let directory = tempfile::tempdir()?;
/// let piper = Memory::open(&directory)?.agent("piper")?;
/// piper.entries()?.put(Entry::new("favourite_editor", "vim"))?;
/// piper.entries()?.put(Entry::new("favourite_editor", "helix"))?;
/// assert_eq!(piper.recall("which editor?")?.hits[0].text, "helix");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    pub(super) handle: &'a Handle,
    pub(super) space: Space,
}

impl Handle {
    /// The entries that this handle may write.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the handle may write neither private files nor a conversation.
    pub fn entries(&self) -> Result<Entries<'_>> {
        let private_space = Space::Private(self.scope.agent().clone());
        let space = if self.scope.can_write(&private_space) {
            private_space
        } else {
            self.scope.require_conversation()?.clone()
        };
        Ok(Entries { handle: self, space })
    }
}

impl Entries<'_> {
    /// The entries of the session's own space, even if it is the owner's.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if the handle has no such space.
    pub fn private(self) -> Result<Self> {
        Ok(Self { space: self.handle.scope.require_conversation()?.clone(), ..self })
    }

    /// Stores `entry`, and replaces any entry with the same key.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a blank key, or [`Error::TooLarge`].
    pub fn put(&self, entry: Entry) -> Result<Receipt> {
        let writer = &self.handle.engine.writer;
        let is_dated = entry.at.is_some();
        let op = Op::put(self.space.clone(), self.build_content(entry));
        let mut change = writer.sanitize_change(op)?;
        let masked = change.masked_count;
        writer.commit_changes(|tx| {
            if !is_dated && let Some(earlier) = tx.find_record(change.op().id())? {
                change.set_time(earlier.record.content.at);
            }
            Ok(Receipt { id: change.into_prepared()?.apply_to(tx)?.id, masked })
        })
    }

    /// The record of the entry with this key.
    pub fn get(&self, key: &str) -> Result<Option<Record>> {
        self.handle.get(self.compute_id(key))
    }

    /// The records of all entries, in the order of their last change.
    pub fn list(&self) -> Result<Vec<Record>> {
        self.handle.engine.store.read(|snapshot| {
            let Some(space) = snapshot.find_space_id(&self.space)? else { return Ok(Vec::new()) };
            let entries =
                snapshot.scan_records(space, 0..u32::MAX, Some(Kind::Entry), usize::MAX)?;
            Ok(entries.into_iter().map(|stored_record| stored_record.record).collect())
        })
    }

    /// Recalls from these entries alone.
    pub fn search(&self, recall: impl Into<Recall>) -> Result<Context> {
        self.handle.recall(Recall {
            restriction: Some(SearchRestriction::Entries(self.space.clone())),
            ..recall.into()
        })
    }

    /// Erases the entry with this key, and returns whether there was one.
    pub fn remove(&self, key: &str) -> Result<bool> {
        let eraser = &self.handle.engine.eraser;
        let erased =
            eraser.erase_records(EraseReason::Remove, EraseMode::Commit, |plan, snapshot| {
                match snapshot.find_record(self.compute_id(key))? {
                    Some(entry) => plan.add_record(snapshot, entry.record),
                    None => Ok(()),
                }
            })?;
        Ok(erased.records.contains_key(&Kind::Entry))
    }

    pub(super) fn compute_id(&self, key: &str) -> RecordId {
        RecordId::from_key(&self.space, Kind::Entry, key)
    }

    pub(super) fn build_content(&self, entry: Entry) -> Content {
        let Entry { key, text, at, category, attributes, retired } = entry;
        let detail = Detail::Entry { category, attributes, retired };
        let mut content =
            Content::new(detail, text, self.handle.engine.store.clock().resolve_or_now(at));
        content.key = Some(key);
        content.author = Some(self.handle.scope.agent().to_string());
        content.person = self.handle.scope.speaker();
        content
    }
}
