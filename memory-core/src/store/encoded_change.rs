//! [`EncodedChange`], a change whose hashing, encoding and tokenizing is already done.
//!
//! That work needs no database, so it runs before the write lock is acquired, or on another thread.

use crate::keyword::Analysis;
use crate::model::{Change, Content, Error, HlcTimestamp, Kind, Op, RecordId, Result, Space};

/// A change that is ready for [`Tx::apply_change`](super::Tx::apply_change).
pub struct EncodedChange {
    /// `None` for a local change, which gets its timestamp when it is applied.
    pub(super) stamp: Option<HlcTimestamp>,
    pub(super) space: Space,
    pub(super) op: EncodedOp,
}

#[expect(clippy::large_enum_variant, reason = "nearly every change is a put")]
pub(super) enum EncodedOp {
    Put { record: EncodedRecord, chunks: EncodedChunks },
    Erase { id: RecordId, kind: Kind },
}

pub(super) struct EncodedChunks {
    pub(super) records: Vec<EncodedRecord>,
    /// The only stored chunk that `records` replace. If `None`, they replace all of the file's
    /// chunks.
    pub(super) replaced_id: Option<RecordId>,
}

pub(super) struct EncodedRecord {
    pub(super) id: RecordId,
    pub(super) content: Content,
    /// The row of `bodies`.
    pub(super) json: String,
    /// `None` if the record is not searchable.
    pub(super) analysis: Option<Analysis>,
}

impl EncodedRecord {
    pub(super) fn new(space: &Space, content: Content) -> Result<Self> {
        let json =
            serde_json::to_string(&content).map_err(|error| Error::Storage(error.to_string()))?;
        Ok(Self {
            id: content.id(space),
            json,
            analysis: Analysis::from_content(&content),
            content,
        })
    }
}

impl EncodedChange {
    /// Encodes a local change, which gets its timestamp when it is applied.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a chunk without its file, or a replaceable record with sources.
    pub fn new(op: Op) -> Result<Self> {
        let (space, op) = match op {
            Op::Erase { space, kind, id } => (space, EncodedOp::Erase { id, kind }),
            Op::Put { space, content, chunks } => {
                check_structure(&content, &chunks)?;
                let record = EncodedRecord::new(&space, content)?;
                let mut records = Vec::with_capacity(chunks.len());
                for chunk in chunks {
                    let chunk = Content { sources: vec![record.id], fixed_id: None, ..chunk };
                    records.push(EncodedRecord::new(&space, chunk)?);
                }
                let chunks = EncodedChunks { records, replaced_id: None };
                (space, EncodedOp::Put { record, chunks })
            }
        };
        Ok(Self { stamp: None, space, op })
    }

    /// Encodes a change that already has a timestamp, as in sync or an import.
    ///
    /// # Errors
    ///
    /// Those of [`Change::check_version`] and of [`EncodedChange::new`].
    pub fn from_stamped_change(change: Change) -> Result<Self> {
        change.check_version()?;
        Ok(Self { stamp: Some(change.stamp), ..Self::new(change.op)? })
    }

    /// Makes the chunks of a local file version replace only `chunk_id`, as an append does.
    #[must_use]
    pub fn replacing_only(mut self, chunk_id: RecordId) -> Self {
        if let EncodedOp::Put { chunks, .. } = &mut self.op {
            chunks.replaced_id = Some(chunk_id);
        }
        self
    }

    /// The id of the record that the change stores or erases.
    pub fn id(&self) -> RecordId {
        match &self.op {
            EncodedOp::Put { record, .. } => record.id,
            EncodedOp::Erase { id, .. } => *id,
        }
    }
}

fn check_structure(content: &Content, chunks: &[Content]) -> Result<()> {
    let kind = content.kind();
    let advice = if kind == Kind::Chunk {
        "a chunk can only be stored with its file"
    } else if !kind.has_chunks() && !chunks.is_empty() {
        "only a file can have chunks"
    } else if chunks.iter().any(|chunk| chunk.kind() != Kind::Chunk) {
        "every item of `chunks` must be a chunk"
    } else if kind.is_replaceable() && !content.sources.is_empty() {
        "a replaceable record cannot have sources"
    } else {
        return Ok(());
    };
    Err(Error::invalid("change", "", advice))
}
