//! Late interaction: matching a query word by word, as ColBERT does (Khattab and Zaharia, 2020).
//!
//! A record stores 32 bytes for each word: the signs of the first 256 dimensions of its vector. A
//! query word also marks its large dimensions, in which a differing sign counts three times.

use crate::quantized::dot_product;

/// The number of leading dimensions of a word's vector that are stored.
pub const WORD_DIMENSIONS: usize = 256;
/// More words than fit in a sentence model's input.
const MAX_WORDS: usize = 128;

type WordCode = [u64; WORD_DIMENSIONS / 64];

fn encode_bits(vector: &[f32], is_set: impl Fn(f32) -> bool) -> WordCode {
    let mut code = WordCode::default();
    for (index, value) in vector.iter().take(WORD_DIMENSIONS).enumerate() {
        code[index / 64] |= u64::from(is_set(*value)) << (index % 64);
    }
    code
}

fn encode_signs(vector: &[f32]) -> WordCode {
    encode_bits(vector, |value| value > 0.0)
}

pub(crate) fn encode_words(words: &[(String, Vec<f32>)]) -> Vec<u8> {
    let codes = words.iter().take(MAX_WORDS).flat_map(|(_, vector)| encode_signs(vector));
    codes.flat_map(u64::to_le_bytes).collect()
}

/// One word of a query, with its code.
#[derive(Clone, Debug)]
pub struct QueryWord {
    /// The word as it occurs in the query.
    pub text: String,
    signs: WordCode,
    /// The dimensions whose magnitude exceeds the root mean square.
    large_dimensions: WordCode,
    /// The weighted Hamming distance that corresponds to a cosine of zero.
    orthogonal_distance: f32,
}

impl QueryWord {
    pub(crate) fn new(text: String, vector: &[f32]) -> Self {
        let vector = &vector[..vector.len().min(WORD_DIMENSIONS)];
        let root_mean_square = (dot_product(vector, vector) / vector.len() as f32).sqrt();
        let large_dimensions = encode_bits(vector, |value| value.abs() > root_mean_square);
        let large_count: u32 = large_dimensions.iter().map(|bits| bits.count_ones()).sum();
        let max_distance = vector.len() as u32 + 2 * large_count;
        Self {
            text,
            signs: encode_signs(vector),
            large_dimensions,
            orthogonal_distance: max_distance.max(1) as f32 / 2.0,
        }
    }

    /// The approximate cosine to the nearest of a record's `word_codes`, and at least 0.
    #[inline(always)]
    pub(crate) fn compute_max_similarity(&self, word_codes: &[u8]) -> f32 {
        let mut min_distance = u32::MAX;
        for code in word_codes.as_chunks().0 {
            min_distance = min_distance.min(self.compute_distance(code));
        }
        (1.0 - min_distance as f32 / self.orthogonal_distance).max(0.0)
    }

    #[inline(always)]
    fn compute_distance(&self, code: &[u8; size_of::<WordCode>()]) -> u32 {
        let mut distance = 0;
        for (index, bytes) in code.as_chunks().0.iter().enumerate() {
            let differing_signs = u64::from_le_bytes(*bytes) ^ self.signs[index];
            let differing_large = differing_signs & self.large_dimensions[index];
            distance += differing_signs.count_ones() + 2 * differing_large.count_ones();
        }
        distance
    }
}
