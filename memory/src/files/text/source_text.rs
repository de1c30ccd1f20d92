//! Matches fingerprints against the unmasked text of a file. Every erasure from an own file
//! selects its bytes here.
//!
//! A match is expanded so that removing it leaves no blank line and exposes no secret. In
//! `password: hunter22`, a match of `password` takes `hunter22` too, which would otherwise no
//! longer be recognized and masked.

use std::ops::Range;

use foldhash::HashSet;

use super::fingerprint::FingerprintSet;
use super::lines::LineIndex;
use super::ranges::{merge_ranges, overlaps_any};
use super::tokens::TokenizedText;
use crate::redact::Masker;

/// Trimmed lines that stay despite a tombstone, since they were written again after the forget.
pub(crate) type RetainedLines<'a> = HashSet<&'a str>;

pub(crate) fn collect_retained_lines(text: &str) -> RetainedLines<'_> {
    text.lines().map(str::trim).collect()
}

/// An unmasked text, with the positions of its lines and secrets.
pub(crate) struct SourceText<'a> {
    pub(crate) lines: LineIndex<'a>,
    /// Sorted, disjoint, and on character boundaries.
    pub(crate) secrets: Vec<Range<usize>>,
    tokenized: std::cell::OnceCell<TokenizedText>,
}

impl<'a> SourceText<'a> {
    pub(crate) fn new(masker: &Masker, text: &'a str) -> Self {
        let mut secrets = masker.find_secrets(text);
        for secret in &mut secrets {
            *secret = text.floor_char_boundary(secret.start)..text.ceil_char_boundary(secret.end);
        }
        Self {
            lines: LineIndex::new(text),
            secrets: merge_ranges(secrets),
            tokenized: Default::default(),
        }
    }

    pub(crate) fn get_tokenized(&self) -> &TokenizedText {
        self.tokenized.get_or_init(|| TokenizedText::new(self.lines.text, self.secrets.clone()))
    }

    /// The matches of `fingerprints`, sorted and not yet expanded. Each lies within one line.
    pub(crate) fn find_matches(&self, fingerprints: &FingerprintSet) -> Vec<Range<usize>> {
        if fingerprints.is_empty() {
            return Vec::new();
        }
        fingerprints.find_ranges(self.get_tokenized())
    }

    /// The lines that contain a match of `fingerprints`.
    pub(crate) fn find_matching_lines(&self, fingerprints: &FingerprintSet) -> RetainedLines<'a> {
        self.find_matches(fingerprints).iter().map(|range| self.get_trimmed_line(range)).collect()
    }

    /// The ranges to remove so that `fingerprints` match only in `retained_lines`.
    pub(crate) fn find_ranges_to_erase(
        &self,
        fingerprints: &FingerprintSet,
        retained_lines: &RetainedLines<'_>,
    ) -> Vec<Range<usize>> {
        let mut ranges = self.find_matches(fingerprints);
        ranges.retain(|range| !retained_lines.contains(self.get_trimmed_line(range)));
        self.expand_ranges(ranges)
    }

    fn get_trimmed_line(&self, range: &Range<usize>) -> &'a str {
        self.lines.text[self.lines.expand_to_lines(range)].trim()
    }

    /// Extends `ranges` over the secrets that they reach, and over the lines that they leave blank.
    /// The result is sorted and disjoint.
    pub(crate) fn expand_ranges(&self, ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let text = self.lines.text;
        let mut ranges = self.absorb_whitespace(ranges);
        let mut secret_ranges = Vec::new();
        // Without its label or its first line, the rest of a secret would no longer be masked.
        for secret in &self.secrets {
            let follows_label = secret.start > 0 && text.as_bytes()[secret.start - 1] != b'\n';
            if !overlaps_any(&ranges, &(secret.start - usize::from(follows_label)..secret.end)) {
                continue;
            }
            if text[secret.clone()].contains('\n') {
                secret_ranges.push(self.lines.expand_to_lines(secret));
            } else {
                secret_ranges.push(secret.clone());
            }
        }
        ranges.extend(secret_ranges);
        self.absorb_whitespace(ranges)
    }

    fn absorb_whitespace(&self, ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
        let ranges = merge_ranges(ranges).into_iter();
        merge_ranges(ranges.map(|range| self.lines.absorb_whitespace(range)).collect())
    }
}
