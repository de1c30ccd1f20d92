//! Reduces a text to tokens, and hashes any run of them from two prefix hashes.
//!
//! A token is a word or a symbol. Case, whitespace, punctuation and Markdown syntax are ignored, so
//! `- Ivy has mumps` and `1. **ivy** has mumps.` have the same hash.
//!
//! Invariant: stored fingerprints depend on these rules and constants, so they must not change.

use std::ops::Range;

use crate::redact::MASK;

/// The modulus of the polynomial hash of a token sequence.
const MODULUS: u64 = (1 << 61) - 1;

const BASE: u64 = 0x1d8e_4e27_c47d_124f;

const IGNORED_SYMBOLS: &str = "*_~`|<>[](){}\\.,;:!?\"'-=•–—…‘’“”«»。，、；：！？";

/// A line that has at least one token.
pub(crate) struct TokenLine {
    /// Includes the line ending.
    pub(crate) bytes: Range<usize>,
    pub(crate) tokens: Range<usize>,
}

pub(crate) struct TokenizedText {
    /// The byte range of each token.
    pub(crate) tokens: Vec<Range<usize>>,
    pub(crate) lines: Vec<TokenLine>,
    /// The hash of the first N tokens, from N = 0.
    prefix_hashes: Vec<u64>,
}

impl TokenizedText {
    /// Secrets and masks have no tokens, so a text has the same fingerprints before and after masking.
    pub(crate) fn new(text: &str, mut secrets: Vec<Range<usize>>) -> Self {
        secrets.extend(text.match_indices(MASK).map(|(start, _)| start..start + MASK.len()));
        secrets.sort_by_key(|secret| secret.start);
        let mut secrets = secrets.into_iter().peekable();
        let mut tokenized = Self { tokens: Vec::new(), lines: Vec::new(), prefix_hashes: vec![0] };
        let mut line_end = 0;
        for line in text.split_inclusive('\n') {
            let bytes = line_end..line_end + line.len();
            line_end = bytes.end;
            let content = if has_content(line) { strip_block_markers(line) } else { "" };
            let first_token = tokenized.tokens.len();
            let mut is_in_word = false;
            for (index, character) in content.char_indices() {
                let start = bytes.end - content.len() + index;
                let end = start + character.len_utf8();
                while secrets.next_if(|secret| secret.end <= start).is_some() {}
                let is_secret = secrets.peek().is_some_and(|secret| secret.start <= start);
                // The scripts from Thai on include those that have no spaces between words.
                let is_word_character =
                    !is_secret && character.is_alphanumeric() && character < '\u{e00}';
                let is_ignored = || {
                    is_secret || character.is_whitespace() || IGNORED_SYMBOLS.contains(character)
                };
                let is_token = is_word_character || !is_ignored();
                match tokenized.tokens.last_mut() {
                    Some(word) if is_in_word && is_word_character => word.end = end,
                    _ if is_token => tokenized.tokens.push(start..end),
                    _ => {}
                }
                is_in_word = is_word_character;
            }
            let tokens = first_token..tokenized.tokens.len();
            if !tokens.is_empty() {
                tokenized.lines.push(TokenLine { bytes, tokens });
            }
        }
        let mut prefix_hash = 0;
        for token in &tokenized.tokens {
            prefix_hash = append_hash(prefix_hash, compute_token_hash(&text[token.clone()]));
            tokenized.prefix_hashes.push(prefix_hash);
        }
        tokenized
    }

    /// `power` must be `compute_power(tokens.len())`.
    pub(crate) fn compute_hash(&self, tokens: &Range<usize>, power: u64) -> u64 {
        let shifted_prefix = multiply_modulo(self.prefix_hashes[tokens.start], power);
        (self.prefix_hashes[tokens.end] + MODULUS - shifted_prefix) % MODULUS
    }

    /// One byte of the hash of `token`, which selects the phrases that can start there.
    pub(crate) fn compute_anchor(&self, token: usize) -> u8 {
        (self.compute_hash(&(token..token + 1), BASE) >> 32) as u8
    }

    /// 0 if there is no such line.
    pub(crate) fn compute_line_hash(&self, line_index: Option<usize>) -> u64 {
        let line = line_index.and_then(|index| self.lines.get(index));
        line.map_or(0, |line| self.compute_hash(&line.tokens, compute_power(line.tokens.len())))
    }

    /// The bytes from the first to the last of `tokens`, which must not be empty.
    pub(crate) fn to_byte_range(&self, tokens: &Range<usize>) -> Range<usize> {
        self.tokens[tokens.start].start..self.tokens[tokens.end - 1].end
    }

    /// The byte ranges of the tokens that are `covered`. A line with no other token is taken whole.
    pub(crate) fn to_byte_ranges(&self, covered: &[bool]) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for line in &self.lines {
            let mut start = line.tokens.start;
            for run in covered[line.tokens.clone()].chunk_by(|left, right| left == right) {
                if run[0] && run.len() == line.tokens.len() {
                    ranges.push(line.bytes.clone());
                } else if run[0] {
                    ranges.push(self.to_byte_range(&(start..start + run.len())));
                }
                start += run.len();
            }
        }
        ranges
    }
}

/// Whether `line` is more than a code fence or a rule, which other passages need too.
pub(crate) fn has_content(line: &str) -> bool {
    let line = line.trim();
    !line.starts_with("```")
        && !line.starts_with("~~~")
        && !line.chars().all(|character| character.is_ascii_punctuation() || character == ' ')
}

/// `line` without its leading quote, heading, list and checkbox markers.
fn strip_block_markers(mut line: &str) -> &str {
    loop {
        line = line.trim_start_matches(|character: char| {
            character.is_whitespace() || ">#-*+".contains(character)
        });
        let after_digits = line.trim_start_matches(|character: char| character.is_ascii_digit());
        let markers: &[&str] =
            if after_digits.len() < line.len() { &[". ", ") "] } else { &["[x] ", "[X] "] };
        match markers.iter().find_map(|marker| after_digits.strip_prefix(marker)) {
            Some(rest) => line = rest,
            None => return line,
        }
    }
}

/// FNV-1a over the lowercase characters.
fn compute_token_hash(token: &str) -> u64 {
    let characters = token.chars().flat_map(char::to_lowercase);
    let hash = characters.fold(0xcbf2_9ce4_8422_2325_u64, |hash, character| {
        (hash ^ u64::from(character)).wrapping_mul(0x0100_0000_01b3)
    });
    hash % MODULUS
}

fn append_hash(prefix_hash: u64, token_hash: u64) -> u64 {
    (multiply_modulo(prefix_hash, BASE) + token_hash) % MODULUS
}

fn multiply_modulo(left: u64, right: u64) -> u64 {
    (u128::from(left) * u128::from(right) % u128::from(MODULUS)) as u64
}

/// [`BASE`] to the power of `exponent`, modulo [`MODULUS`].
pub(crate) fn compute_power(exponent: usize) -> u64 {
    (0..usize::BITS - exponent.leading_zeros()).rev().fold(1, |power, bit| {
        let squared = multiply_modulo(power, power);
        if exponent >> bit & 1 == 1 { multiply_modulo(squared, BASE) } else { squared }
    })
}
