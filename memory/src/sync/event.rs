//! The wire format: a change as JSON, plus the text and the version vectors of a file.

use serde::{Deserialize, Serialize};
use trilith_core::{Change, Error, HlcTimestamp, Kind, Op, RecordId, Result, Space, limits};

/// An event's position in the stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The sequence number, counted from 1.
    pub sequence: u64,
    /// Distinguishes events with the same `sequence`, which a stream reuses if it loses its end.
    pub fingerprint: i64,
}

/// An event that a transport has read from the stream.
#[derive(Clone, Debug)]
pub struct IncomingEvent {
    /// Its position in the stream.
    pub position: Position,
    /// The space to which it was published. `None` if the subject is not a valid space.
    pub space: Option<Space>,
    /// The encoded event or, for a part of one, its [label](super::OutgoingEvent::build_part_label).
    pub bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Event {
    pub(super) change: Change,
    /// A file's text, with its secrets masked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
    /// The versions of the file that the sender had applied when it made this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "seen")]
    pub(super) version_vector: Vec<HlcTimestamp>,
    /// The forgets in the file, or in a fingerprint's file, that the sender has applied.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[serde(rename = "forgets")]
    pub(super) forget_stamps: Vec<HlcTimestamp>,
    /// The file's earlier ids, each with the `forget_stamps` of that id.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) renamed_from: Vec<(RecordId, Vec<HlcTimestamp>)>,
    /// Whether the sender no longer syncs the space, so that no new version of a file follows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_retraction: bool,
}

/// Whether `op` is the tombstone of text that was forgotten from a shared file.
pub(super) fn is_shared_fingerprint(op: &Op) -> bool {
    matches!(op, Op::Erase { space: Space::Shared, kind: Kind::CONTENT_FINGERPRINT, .. })
}

/// Identifies the change to which one part of a split event belongs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct PartLabel {
    pub(super) part_of: RecordId,
    pub(super) stamp: HlcTimestamp,
}

/// Why an event or a change is quarantined. It is a literal, so `status` never shows forgotten text.
///
/// These strings are stored, and [`BLOCKED`] is compared in SQL, so they must not change.
pub(super) type QuarantineReason = &'static str;

pub(super) const MALFORMED: QuarantineReason = "it is malformed";
pub(super) const OVERSIZED: QuarantineReason = "it is too large";
pub(super) const BLOCKED: QuarantineReason = "this host cannot hold a file of that name";
pub(super) const ERASES_OTHER_SPACE: QuarantineReason = "it erases a record of another space";
pub(super) const FILE_MISSING: QuarantineReason = "its file is missing or empty";
pub(super) const FILE_UNREADABLE: QuarantineReason = "its file cannot be read";
const NEWER_VERSION: QuarantineReason = "a later version of Trilith wrote it";
const WRONG_SPACE: QuarantineReason = "it is about another space than the one that it was sent to";

impl Event {
    pub(super) fn new(change: Change) -> Self {
        Self {
            change,
            text: None,
            version_vector: Vec::new(),
            forget_stamps: Vec::new(),
            renamed_from: Vec::new(),
            is_retraction: false,
        }
    }

    /// Decodes an event that was published to `space`. The change must be in that space, since the
    /// transport checks permissions against it.
    pub(super) fn from_bytes(
        bytes: &[u8],
        space: Option<&Space>,
    ) -> Result<Self, QuarantineReason> {
        let event = match serde_json::from_slice::<Self>(bytes) {
            Ok(event) if event.change.version <= Change::VERSION => event,
            _ if has_newer_version(bytes) => return Err(NEWER_VERSION),
            _ => return Err(MALFORMED),
        };
        if Some(event.change.op.space()) != space {
            return Err(WRONG_SPACE);
        }
        if let Op::Put { content, chunks, .. } = &event.change.op {
            for content in chunks.iter().chain([content]) {
                limits::TEXT.check_size(content.text.len()).map_err(|_| OVERSIZED)?;
            }
        }
        Ok(event)
    }

    /// Whether the change stores chunks. For a file, that means that its text is not blank.
    pub(super) fn has_chunks(&self) -> bool {
        matches!(&self.change.op, Op::Put { chunks, .. } if !chunks.is_empty())
    }
}

fn has_newer_version(bytes: &[u8]) -> bool {
    let json: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
    json["change"]["version"].as_u64() > Some(Change::VERSION.into())
}

pub(super) fn encode_json(value: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(value).map_err(|error| Error::Storage(error.to_string()))
}
