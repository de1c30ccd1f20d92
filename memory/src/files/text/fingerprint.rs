//! Fingerprints of forgotten text, which survive reformatting and contain none of the text.
//!
//! A fingerprint is a hash of tokens. There are three kinds: of a line, of a line with its two
//! neighbours, and of a phrase, which also matches within a line or across lines.
//!
//! A fingerprint is stored as the id of a tombstone, so exports and sync carry it:
//!
//! ```text
//! scope (6 bytes) | anchor: first token's hash (1) | token count, 0 for a line (2) | hash (7)
//! ```
//!
//! One range scan therefore loads a scope. The format is stored, and must not change.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use trilith_core::{Digest, RecordId};

use super::tokens::{TokenizedText, compute_power};

/// The texts to which a fingerprint applies.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FingerprintScope(pub(crate) [u8; 6]);

impl FingerprintScope {
    pub(crate) fn from_file_id(file: RecordId) -> Self {
        Self(Digest::from_parts([b"text fingerprint".as_slice(), &file.to_bytes()]).to_bytes())
    }

    /// The scope, padded to the size of an id.
    pub(crate) fn to_key(self) -> RecordId {
        Fingerprint([0; 10]).to_tombstone_id(self)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(pub(crate) [u8; 10]);

impl Fingerprint {
    fn new(anchor: u8, token_count: u16, hash: u64) -> Self {
        let mut bytes = [anchor; 10];
        bytes[1..3].copy_from_slice(&token_count.to_le_bytes());
        bytes[3..].copy_from_slice(&hash.to_le_bytes()[..7]);
        Self(bytes)
    }

    /// The inverse of [`Self::to_tombstone_id`]. Any other id yields a scope that no file has.
    pub(crate) fn split_tombstone_id(id: RecordId) -> (FingerprintScope, Self) {
        let [scope @ .., _, _, _, _, _, _, _, _, _, _] = id.to_bytes();
        let [_, _, _, _, _, _, fingerprint @ ..] = id.to_bytes();
        (FingerprintScope(scope), Self(fingerprint))
    }

    pub(crate) fn to_tombstone_id(self, scope: FingerprintScope) -> RecordId {
        let mut bytes = [0; 16];
        bytes[..6].copy_from_slice(&scope.0);
        bytes[6..].copy_from_slice(&self.0);
        RecordId::from_bytes(bytes)
    }
}

impl TokenizedText {
    /// `None` if `tokens` is empty or too long.
    pub(crate) fn fingerprint_phrase(&self, tokens: &Range<usize>) -> Option<Fingerprint> {
        let token_count = u16::try_from(tokens.len()).ok().filter(|count| *count > 0)?;
        let hash = self.compute_hash(tokens, compute_power(tokens.len()));
        Some(Fingerprint::new(self.compute_anchor(tokens.start), token_count, hash))
    }

    pub(crate) fn fingerprint_line(&self, line_index: usize) -> Fingerprint {
        Fingerprint::new(0, 0, self.compute_line_hash(Some(line_index)))
    }

    pub(crate) fn fingerprint_line_in_context(&self, line_index: usize) -> Fingerprint {
        let indexes = [line_index.checked_sub(1), Some(line_index), Some(line_index + 1)];
        let line_hashes = indexes.map(|index| self.compute_line_hash(index).to_le_bytes());
        Fingerprint::new(1, 0, u64::from_le_bytes(Digest::from_parts(line_hashes).to_bytes()))
    }
}

/// Fingerprints, indexed for matching.
#[derive(Default)]
pub(crate) struct FingerprintSet {
    fingerprints: HashSet<Fingerprint>,
    /// The token counts of the phrases, each with its `compute_power`, by anchor.
    phrase_lengths: HashMap<u8, HashMap<u16, u64>>,
}

impl FingerprintSet {
    pub(crate) fn is_empty(&self) -> bool {
        self.fingerprints.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Fingerprint> {
        self.fingerprints.iter().copied()
    }

    /// Visits each fingerprint that occurs in `text`, with the tokens that it covers there.
    pub(crate) fn visit_matches(
        &self,
        text: &TokenizedText,
        mut visit: impl FnMut(Fingerprint, Range<usize>),
    ) {
        if self.is_empty() {
            return;
        }
        let mut check = |fingerprint, tokens| {
            if self.fingerprints.contains(&fingerprint) {
                visit(fingerprint, tokens);
            }
        };
        for (index, line) in text.lines.iter().enumerate() {
            check(text.fingerprint_line(index), line.tokens.clone());
            check(text.fingerprint_line_in_context(index), line.tokens.clone());
        }
        for start in 0..text.tokens.len() {
            let anchor = text.compute_anchor(start);
            for (token_count, power) in self.phrase_lengths.get(&anchor).into_iter().flatten() {
                let tokens = start..start + usize::from(*token_count);
                if tokens.end <= text.tokens.len() {
                    let hash = text.compute_hash(&tokens, *power);
                    check(Fingerprint::new(anchor, *token_count, hash), tokens);
                }
            }
        }
    }

    /// The byte ranges of the matches in `text`, sorted. Each is a whole line or lies within one.
    pub(crate) fn find_ranges(&self, text: &TokenizedText) -> Vec<Range<usize>> {
        // By first token, so that overlapping matches in a repetitive text cost linear time.
        let mut match_ends = vec![0; text.tokens.len()];
        self.visit_matches(text, |_, tokens| {
            match_ends[tokens.start] = match_ends[tokens.start].max(tokens.end);
        });
        let mut covered = Vec::new();
        let mut covered_end = 0;
        for (index, match_end) in match_ends.into_iter().enumerate() {
            covered_end = covered_end.max(match_end);
            covered.push(index < covered_end);
        }
        text.to_byte_ranges(&covered)
    }
}

impl FromIterator<Fingerprint> for FingerprintSet {
    fn from_iter<I: IntoIterator<Item = Fingerprint>>(fingerprints: I) -> Self {
        let fingerprints: HashSet<_> = fingerprints.into_iter().collect();
        let mut phrase_lengths = HashMap::<u8, HashMap<u16, u64>>::default();
        for Fingerprint([anchor, low, high, ..]) in &fingerprints {
            let token_count = u16::from_le_bytes([*low, *high]);
            if token_count > 0 {
                let lengths = phrase_lengths.entry(*anchor).or_default();
                lengths.entry(token_count).or_insert_with(|| compute_power(token_count.into()));
            }
        }
        Self { fingerprints, phrase_lengths }
    }
}
