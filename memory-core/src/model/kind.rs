//! The kinds of record, and the one table of what each kind does.
//!
//! To add a kind, add a variant to [`Detail`] and one to [`Kind`]. The compiler then reports each
//! decision that the core needs, and all of them are in this file:
//!
//! | Function | Decision |
//! |---|---|
//! | [`Kind::get_storage_rules`] | Replacement, chunks, and what forgetting a record blocks |
//! | [`Content::kind`] | The `Kind` of the `Detail` |
//! | [`Detail::add_to_id`] | The fields that are part of the record's id |
//! | [`Content::get_index_fields`] | Whether recall finds the record, and how ranking groups it |
//! | [`Content::searchable_text`] | The text that is tokenized and embedded |
//!
//! Invariant: no `match` in this file has a wildcard arm for a kind, so no kind gets a default.

#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::borrow::Cow;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::{FromRepr, VariantArray};

use super::{Claim, Content, Detail, Digest, Role};

/// The kinds of record. The numbers are stored and hashed into ids, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[derive(FromRepr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[repr(u8)]
pub enum Kind {
    /// See [`Detail::Message`].
    Message = 1,
    /// See [`Detail::File`].
    File = 2,
    /// See [`Detail::Chunk`].
    Chunk = 3,
    /// See [`Detail::Episode`].
    Episode = 4,
    /// See [`Detail::Assertion`].
    Assertion = 5,
    /// See [`Detail::SingleValued`].
    SingleValued = 6,
    /// See [`Detail::Entity`].
    Entity = 7,
    /// See [`Detail::Revision`].
    Revision = 8,
    /// See [`Detail::Pin`].
    Pin = 9,
    /// See [`Detail::Broadcast`].
    Broadcast = 10,
    /// See [`Detail::Address`].
    Address = 11,
    /// See [`Detail::Entry`].
    Entry = 12,
    /// Used only on tombstones, which mark a forgotten message's text or a forgotten agent.
    #[doc(hidden)]
    Fingerprint = 13,
}

/// Which of two versions of a record is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Versioning {
    /// The earlier version is kept, and a tombstone is permanent.
    Immutable,
    /// The later version is kept, even after a tombstone. The record cannot have sources.
    Replaceable,
}

/// Where a record's text is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// In the record itself.
    Inline,
    /// In [`Kind::Chunk`] records, which are written and erased with the record.
    Chunked,
}

/// What happens to a local write whose key has a tombstone that rejects it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum KeyReuse {
    /// The write is rejected.
    Reject,
    /// The write is retried under [`Content::with_content_key`].
    Rekey,
}

/// The input of [`Content::compute_content_fingerprint`], which blocks re-importing forgotten text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FingerprintInput {
    /// The text, so that it is blocked under every key.
    Text,
    /// The key and the text, so that the same text can be stored under another key.
    KeyAndText,
}

/// One row of [`Kind::get_storage_rules`].
pub(super) struct StorageRules {
    versioning: Versioning,
    layout: Layout,
    pub(super) key_reuse: KeyReuse,
    pub(super) fingerprint_input: FingerprintInput,
}

impl Kind {
    /// Every kind that a record can have.
    pub const ALL: [Self; Self::VARIANTS.len() - 1] = match Self::VARIANTS.split_first_chunk() {
        Some((record_kinds, [Self::Fingerprint])) => *record_kinds,
        _ => panic!("declare each kind of record before `Kind::Fingerprint`"),
    };

    /// The kind stored on content-fingerprint tombstones, since message tombstones are permanent.
    #[doc(hidden)]
    pub const CONTENT_FINGERPRINT: Self = Self::Message;

    /// How the store treats records of this kind.
    pub(super) fn get_storage_rules(self) -> StorageRules {
        use FingerprintInput::{KeyAndText, Text};
        use KeyReuse::{Reject, Rekey};
        use Layout::{Chunked, Inline};
        use Versioning::{Immutable, Replaceable};

        let (versioning, layout, key_reuse, fingerprint_input) = match self {
            Self::Message => (Immutable, Inline, Rekey, KeyAndText),
            Self::File => (Replaceable, Chunked, Reject, Text),
            Self::Chunk => (Immutable, Inline, Reject, Text),
            Self::Episode => (Immutable, Inline, Rekey, Text),
            Self::Assertion => (Immutable, Inline, Reject, Text),
            Self::SingleValued => (Replaceable, Inline, Reject, Text),
            Self::Entity => (Replaceable, Inline, Reject, Text),
            Self::Revision => (Immutable, Inline, Reject, Text),
            Self::Pin => (Replaceable, Inline, Reject, Text),
            Self::Broadcast => (Immutable, Inline, Reject, Text),
            Self::Address => (Replaceable, Inline, Reject, Text),
            Self::Entry => (Replaceable, Inline, Reject, Text),
            Self::Fingerprint => (Replaceable, Inline, Reject, Text),
        };
        StorageRules { versioning, layout, key_reuse, fingerprint_input }
    }

    /// The kind that is stored as `number`.
    #[doc(hidden)]
    pub fn from_number(number: u8) -> Option<Self> {
        Self::from_repr(number)
    }

    /// Whether a later change replaces a record of this kind. Other records are immutable.
    pub fn is_replaceable(self) -> bool {
        self.get_storage_rules().versioning == Versioning::Replaceable
    }

    /// Whether the text of a record of this kind is stored in chunks.
    pub(crate) fn has_chunks(self) -> bool {
        self.get_storage_rules().layout == Layout::Chunked
    }
}

impl Detail {
    /// Adds the fields that distinguish two records with the same key or the same text.
    pub(super) fn add_to_id(&self, digest: &mut Digest) {
        match self {
            // Hosts number their turns within a session, so a key alone could name two messages.
            Self::Message { session, role, .. } => {
                digest.add_part(session).add_part([*role as u8]);
            }
            Self::File
            | Self::Chunk { .. }
            | Self::Episode
            | Self::Assertion(_)
            | Self::SingleValued
            | Self::Entity(_)
            | Self::Revision { .. }
            | Self::Pin
            | Self::Broadcast { .. }
            | Self::Address
            | Self::Entry { .. } => {}
        }
    }
}

/// A group of records that ranking also scores as one document.
#[derive(Clone, Copy)]
pub(crate) enum ThreadKey<'a> {
    /// The messages with this session key.
    Session(&'a str),
    /// The chunks with this path.
    File(&'a str),
}

/// The kind-specific values that the keyword index stores for a searchable record.
#[derive(Default)]
pub(crate) struct IndexFields<'a> {
    pub(crate) thread: Option<ThreadKey<'a>>,
    pub(crate) role: Option<Role>,
    /// The time that ranking uses in place of [`Content::at`].
    pub(crate) valid_from: Option<Timestamp>,
}

impl Content {
    /// The kind of the record.
    pub fn kind(&self) -> Kind {
        match self.detail {
            Detail::Message { .. } => Kind::Message,
            Detail::File => Kind::File,
            Detail::Chunk { .. } => Kind::Chunk,
            Detail::Episode => Kind::Episode,
            Detail::Assertion(_) => Kind::Assertion,
            Detail::SingleValued => Kind::SingleValued,
            Detail::Entity(_) => Kind::Entity,
            Detail::Revision { .. } => Kind::Revision,
            Detail::Pin => Kind::Pin,
            Detail::Broadcast { .. } => Kind::Broadcast,
            Detail::Address => Kind::Address,
            Detail::Entry { .. } => Kind::Entry,
        }
    }

    /// Whether the record is indexed and embedded, so that recall can find it.
    pub fn is_searchable(&self) -> bool {
        self.get_index_fields().is_some()
    }

    /// Returns `None` if the record is not searchable.
    pub(crate) fn get_index_fields(&self) -> Option<IndexFields<'_>> {
        let defaults = IndexFields::default();
        match &self.detail {
            Detail::Message { session, role, .. } => Some(IndexFields {
                thread: Some(ThreadKey::Session(session)),
                role: Some(*role),
                ..defaults
            }),
            Detail::Chunk { path, .. } => {
                Some(IndexFields { thread: Some(ThreadKey::File(path)), ..defaults })
            }
            Detail::Assertion(assertion) => {
                let Claim::Holds { from, .. } = assertion.claim else { return None };
                Some(IndexFields { valid_from: from.map(|bound| bound.instant), ..defaults })
            }
            Detail::Entry { retired, .. } => (!retired).then_some(defaults),
            Detail::Episode
            | Detail::Entity(_)
            | Detail::Revision { .. }
            | Detail::Broadcast { .. } => Some(defaults),
            Detail::File | Detail::SingleValued | Detail::Pin | Detail::Address => None,
        }
    }

    /// The text to tokenize and embed: `text`, with context such as a chunk's headings.
    #[doc(hidden)]
    pub fn searchable_text(&self) -> Cow<'_, str> {
        let text = self.text.as_str();
        match &self.detail {
            Detail::Chunk { path, headings, .. } => {
                let stem = path.rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem);
                // A daily note is named after its date, which is no topic.
                let is_daily_note = path.ends_with(&format!("{}.md", self.at.local().date()));
                let title = if is_daily_note { "" } else { stem };
                format!("{title}\n{}\n{text}", headings.join("\n")).into()
            }
            Detail::Assertion(assertion) => {
                let sentence = assertion.format_default_sentence();
                if sentence == text { text.into() } else { format!("{text}\n{sentence}").into() }
            }
            Detail::Entity(profile) => profile.searchable_text(text).into(),
            // A key such as `preferred_editor` describes the value. One with digits is a serial id.
            Detail::Entry { .. } => match &self.key {
                Some(key) if !key.contains(|c: char| c.is_ascii_digit()) => {
                    format!("{key}\n{text}").into()
                }
                Some(_) | None => text.into(),
            },
            Detail::Message { .. }
            | Detail::File
            | Detail::Episode
            | Detail::SingleValued
            | Detail::Revision { .. }
            | Detail::Pin
            | Detail::Broadcast { .. }
            | Detail::Address => text.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Doc values use 0 for an erased record, and sync keeps a set of kinds in a `u32`.
    #[test]
    fn kind_numbers_fit_in_u32_bit_set() {
        assert!(Kind::VARIANTS.iter().all(|kind| (1..u32::BITS).contains(&(*kind as u32))));
    }
}
