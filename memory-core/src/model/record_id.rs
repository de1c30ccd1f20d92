//! How a record's id is computed, and the derived ids that keep forgotten text out.
//!
//! ```text
//! with a key      hash(space, kind, "key", key, detail, sources)
//! without a key   hash(space, kind, "content", text, author, time, detail, sources)
//! ```
//!
//! Invariant: the hash inputs never change, since stored records, tombstones and other hosts have
//! ids that were computed from them.

use super::kind::{FingerprintInput, KeyReuse};
use super::{Content, Digest, Kind, RecordId, Space};

fn start_digest(space: &Space, kind: Kind) -> Digest {
    Digest::from_parts([space.to_string().as_bytes(), &[kind as u8]])
}

impl RecordId {
    /// The id of the record that has `key`, and neither a session nor sources.
    #[doc(hidden)]
    pub fn from_key(space: &Space, kind: Kind, key: &str) -> Self {
        Self(start_digest(space, kind).add_part("key").add_part(key).to_bytes())
    }
}

impl Content {
    /// The record's id in `space`: a hash of its key if it has one, or else of its content.
    pub fn id(&self, space: &Space) -> RecordId {
        if let Some(id) = self.fixed_id {
            return id;
        }
        let mut digest = start_digest(space, self.kind());
        match &self.key {
            Some(key) => digest.add_part("key").add_part(key),
            None => self.add_content_to_digest(digest.add_part("content")),
        };
        self.detail.add_to_id(&mut digest);
        // Each source gets its own record, so erasing one source leaves the others' records.
        for source in &self.sources {
            digest.add_part(source.0);
        }
        RecordId(digest.to_bytes())
    }

    /// A copy with the key `KEY#TEXT_HASH`, if the record has a key and its kind allows key reuse.
    ///
    /// Hosts reuse keys. Forgetting a record also writes a tombstone for this copy, so the same
    /// text is rejected while new text under the old key is stored.
    #[doc(hidden)]
    pub fn with_content_key(&self) -> Option<Self> {
        if self.kind().get_storage_rules().key_reuse == KeyReuse::Reject {
            return None;
        }
        let key = self.key.as_ref()?;
        let text_hash = Digest::from_parts([&self.text]).to_i64();
        Some(Self { key: Some(format!("{key}#{text_hash:016x}")), fixed_id: None, ..self.clone() })
    }

    /// An id for the record's text in `space`, independent of its time.
    ///
    /// Forgetting writes a tombstone for this id, which imports check before they insert.
    #[doc(hidden)]
    pub fn compute_content_fingerprint(&self, space: &Space) -> Option<RecordId> {
        match self.kind().get_storage_rules().fingerprint_input {
            // Imports give every message a key, so a message without one needs no fingerprint.
            FingerprintInput::KeyAndText => Some(self.with_content_key()?.id(space)),
            FingerprintInput::Text => {
                let name = self.profile().map_or("", |profile| &profile.name);
                if self.text.is_empty() && name.is_empty() {
                    return None;
                }
                let mut digest = start_digest(space, self.kind());
                digest.add_part("shadow").add_part(name).add_part(&self.text);
                Some(RecordId(digest.to_bytes()))
            }
        }
    }

    fn add_content_to_digest<'d>(&self, digest: &'d mut Digest) -> &'d mut Digest {
        digest.add_part(&self.text).add_part(self.author.as_deref().unwrap_or_default());
        match self.assertion() {
            Some(assertion) => assertion.add_to_digest(self.at, digest),
            None => digest.add_part(self.at.timestamp().as_nanosecond().to_le_bytes()),
        }
    }
}
