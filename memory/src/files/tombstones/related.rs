//! Decides in which other external files forgotten text is hidden.
//!
//! The text is hidden in its own mount, where a line can move between files, and in any copy of its
//! file. A copy is recognized by a signature: a sample of the file's line hashes, more than half of
//! which the copy must have. So an equal line in an unrelated file stays visible.
//!
//! Each sampled line is stored in the format of a [`Fingerprint`], under one scope for the space:
//!
//! ```text
//! line hash (3 bytes) | sample size (1) | scope of the forgotten text (6)
//! ```

use foldhash::{HashMap, HashSet};
use trilith_core::store::{Snapshot, Tx};
use trilith_core::{Digest, Result, Space};

use super::storage::{self, TombstoneScope};
use crate::files::FileStore;
use crate::files::text::fingerprint::{Fingerprint, FingerprintScope};
use crate::files::text::tokens::TokenizedText;

const MAX_SAMPLE_SIZE: u8 = 9;

type LineHash = [u8; 3];

fn compute_signature_scope(space: &Space) -> FingerprintScope {
    TombstoneScope::new(space, "signatures").to_fingerprint_scope()
}

/// The distinct line hashes of `text`, ascending. The first few are a sample that edits rarely change.
fn list_line_hashes(text: &TokenizedText) -> Vec<LineHash> {
    let compute_hash =
        |index| Digest::from_parts([text.compute_line_hash(Some(index)).to_le_bytes()]).to_bytes();
    let mut hashes: Vec<LineHash> = (0..text.lines.len()).map(compute_hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// The tombstones that one forget has yet to store for related files.
#[derive(Default)]
pub(crate) struct RelatedTombstones {
    fingerprints: HashSet<(FingerprintScope, Fingerprint)>,
    signature_entries: HashSet<Fingerprint>,
}

impl RelatedTombstones {
    /// Adds `fingerprints` to `scope`, and makes that scope apply to the copies of `file_text`.
    pub(crate) fn add_file(
        &mut self,
        scope: FingerprintScope,
        file_text: &TokenizedText,
        fingerprints: HashSet<Fingerprint>,
    ) {
        self.fingerprints.extend(fingerprints.into_iter().map(|fingerprint| (scope, fingerprint)));
        let hashes = list_line_hashes(file_text);
        let sample_size = u8::try_from(hashes.len()).unwrap_or(u8::MAX).min(MAX_SAMPLE_SIZE);
        for hash in &hashes[..sample_size.into()] {
            let mut bytes = [sample_size; 10];
            bytes[..3].copy_from_slice(hash);
            bytes[4..].copy_from_slice(&scope.0);
            self.signature_entries.insert(Fingerprint(bytes));
        }
    }

    pub(crate) fn write_tombstones(
        self,
        file_store: &FileStore,
        tx: &mut Tx<'_>,
        space: &Space,
    ) -> Result<()> {
        let signature_scope = compute_signature_scope(space);
        let entries = self.signature_entries.into_iter().map(|entry| (signature_scope, entry));
        let ids = entries
            .chain(self.fingerprints)
            .map(|(scope, fingerprint)| fingerprint.to_tombstone_id(scope));
        storage::write_tombstones(file_store, tx, space, ids)
    }
}

/// The signatures of one space: for each line hash, the scopes and the sizes of its samples.
pub(crate) struct SignatureIndex(HashMap<LineHash, Vec<(FingerprintScope, u8)>>);

impl SignatureIndex {
    pub(crate) fn load_for_space(snapshot: &Snapshot<'_>, space: &Space) -> Result<Self> {
        let mut samples = HashMap::<_, Vec<_>>::default();
        for entry in storage::load_fingerprints(snapshot, compute_signature_scope(space))? {
            let Fingerprint([first, second, third, sample_size, scope @ ..]) = entry;
            let sample = (FingerprintScope(scope), sample_size);
            samples.entry([first, second, third]).or_default().push(sample);
        }
        Ok(Self(samples))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The scopes of the files that `text` is a copy of.
    pub(crate) fn find_scopes(&self, text: &TokenizedText) -> HashSet<FingerprintScope> {
        let hashes = list_line_hashes(text);
        let mut match_counts = HashMap::<(FingerprintScope, u8), usize>::default();
        for sample in hashes.iter().filter_map(|hash| self.0.get(hash)).flatten() {
            *match_counts.entry(*sample).or_default() += 1;
        }
        // One common line makes no copy, unless neither file has another.
        let is_copy = |((_, sample_size), match_count): &((FingerprintScope, u8), usize)| {
            2 * match_count > usize::from(*sample_size) && (*match_count > 1 || hashes.len() == 1)
        };
        match_counts.into_iter().filter(is_copy).map(|((scope, _), _)| scope).collect()
    }
}
