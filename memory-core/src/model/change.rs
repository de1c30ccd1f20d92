//! [`Change`], the representation of every write.
//!
//! Invariant: a set of changes produces the same records in any order, and however often each is
//! applied. Retries, imports and replication depend on this.

use serde::{Deserialize, Serialize};

use super::{Content, Error, HlcTimestamp, Kind, Record, RecordId, Result, Space};

/// An [`Op`] with its timestamp, in the form that export and sync transmit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// The version of this encoding.
    pub version: u32,
    /// When and where the change was made.
    pub stamp: HlcTimestamp,
    /// The operation.
    pub op: Op,
}

impl Change {
    /// The version that this code writes, and the newest that it reads.
    pub const VERSION: u32 = 2;

    /// Creates a change in the current version.
    pub fn new(stamp: HlcTimestamp, op: Op) -> Self {
        Self { version: Self::VERSION, stamp, op }
    }

    /// Checks that this release can apply the change.
    ///
    /// # Errors
    ///
    /// [`Error::NewerFormat`] if `version` is too high, or [`Error::Invalid`] if `stamp` is out of
    /// range.
    pub fn check_version(&self) -> Result<()> {
        if self.version > Self::VERSION {
            return Err(Error::NewerFormat { found: self.version, known: Self::VERSION });
        }
        // The hybrid clock could not advance past a larger tick.
        let max_tick = jiff::Timestamp::MAX.as_microsecond();
        if !(0..=max_tick).contains(&self.stamp.tick) {
            let advice = format!("stamp.tick must be between 0 and {max_tick} microseconds");
            return Err(Error::invalid("stamp", self.stamp.tick, advice));
        }
        Ok(())
    }
}

/// The operation of a [`Change`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly every change is a put")]
pub enum Op {
    /// Stores a record. If its id exists, [`Kind::is_replaceable`] decides which version is kept.
    Put {
        /// The record's space.
        space: Space,
        /// The record's content.
        content: Content,
        /// A file's chunks, which replace its earlier ones.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        chunks: Vec<Content>,
    },
    /// Erases a record, and the records that have no other source. Only a replaceable record can be
    /// stored again.
    Erase {
        /// The record's space.
        space: Space,
        /// The record's kind.
        kind: Kind,
        /// The record's id.
        id: RecordId,
    },
}

impl Op {
    /// Stores a record that has no chunks.
    pub fn put(space: Space, content: Content) -> Self {
        Self::Put { space, content, chunks: Vec::new() }
    }

    /// The record's space.
    pub fn space(&self) -> &Space {
        let (Self::Put { space, .. } | Self::Erase { space, .. }) = self;
        space
    }

    /// The record's kind.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Put { content, .. } => content.kind(),
            Self::Erase { kind, .. } => *kind,
        }
    }

    /// The record's id.
    pub fn id(&self) -> RecordId {
        match self {
            Self::Put { space, content, .. } => content.id(space),
            Self::Erase { id, .. } => *id,
        }
    }

    /// Writes a permanent tombstone for `id`, which is a content fingerprint and not a record's id.
    pub fn tombstone(space: Space, id: RecordId) -> Self {
        Self::Erase { space, kind: Kind::CONTENT_FINGERPRINT, id }
    }

    /// Erases `record`.
    pub fn erase(record: &Record) -> Self {
        Self::Erase { space: record.space.clone(), kind: record.content.kind(), id: record.id }
    }
}
