//! Binary codes: for each dimension, whether a vector exceeds the centroid of its space.
//!
//! With the residual `r = v - c` of a vector `v` and the centroid `c`, a query `q` has
//!
//! ```text
//! q·v = q·c + c·r + (q - c)·r    and    (q - c)·r ≈ (|r|₂² / |r|₁) Σ sign(rᵢ) (q - c)ᵢ
//! ```
//!
//! so a code stores the signs, that ratio and `c·r`. This is the estimator of RaBitQ (Gao and Long,
//! 2024) without its rotation. The Hamming distance selects a few thousand codes. The estimate,
//! which is several times slower and much more accurate, selects a few hundred of those.
//!
//! Invariant: a code's ratio is positive. A ratio of zero means that the ordinal has no vector.

use trilith_core::store::ColumnCache;

use crate::quantized::dot_product;
use crate::simd::run_with_simd;

/// The number of bits for each dimension of the query in an estimate.
const PLANE_COUNT: usize = 4;
/// A code starts with two `f32` factors: the ratio and `c·r`.
const FACTOR_BYTES: usize = 8;
/// One in this many codes is sampled to choose the Hamming radius.
const SAMPLE_STRIDE: usize = 23;

pub(crate) fn compute_code_width(dimensions: usize) -> usize {
    FACTOR_BYTES + dimensions.div_ceil(64) * size_of::<u64>()
}

fn pack_bits(bits: impl Iterator<Item = bool>, dimensions: usize) -> Vec<u64> {
    let mut words = vec![0; dimensions.div_ceil(64)];
    for (index, bit) in bits.enumerate() {
        words[index / 64] |= u64::from(bit) << (index % 64);
    }
    words
}

fn compute_residual(vector: &[f32], centroid: &[f32]) -> Vec<f32> {
    vector.iter().zip(centroid).map(|(value, mean)| value - mean).collect()
}

pub(crate) fn encode_code(vector: &[f32], centroid: &[f32]) -> Vec<u8> {
    let residual = compute_residual(vector, centroid);
    let l1_norm: f32 = residual.iter().map(|value| value.abs()).sum();
    // `max` keeps the ratio positive, and replaces the NaN of 0 / 0.
    let ratio = (dot_product(&residual, &residual) / l1_norm).max(f32::MIN_POSITIVE);
    let offset = dot_product(centroid, &residual);
    let signs = pack_bits(residual.iter().map(|value| *value > 0.0), centroid.len());
    let factors = [ratio, offset].into_iter().flat_map(f32::to_le_bytes);
    factors.chain(signs.into_iter().flat_map(u64::to_le_bytes)).collect()
}

/// A query, encoded for comparison with the codes of one space.
pub(crate) struct QuerySketch {
    signs: Vec<u64>,
    /// `q - c` is quantized as `min_value + step * level`. Each plane holds one bit of the levels.
    planes: Vec<[u64; PLANE_COUNT]>,
    min_value: f32,
    step: f32,
    /// The sum of the quantized values of `q - c`.
    residual_sum: f32,
    /// `q·c`.
    centroid_product: f32,
}

impl QuerySketch {
    pub(crate) fn new(query: &[f32], centroid: &[f32]) -> Self {
        let dimensions = centroid.len();
        let residual = compute_residual(query, centroid);
        let signs = pack_bits(residual.iter().map(|value| *value > 0.0), dimensions);

        let min_value = residual.iter().copied().fold(0.0, f32::min);
        let max_value = residual.iter().copied().fold(f32::EPSILON, f32::max);
        let step = (max_value - min_value) / ((1 << PLANE_COUNT) - 1) as f32;
        let levels: Vec<u8> =
            residual.iter().map(|value| ((value - min_value) / step).round() as u8).collect();

        let mut planes = vec![[0; PLANE_COUNT]; signs.len()];
        for bit in 0..PLANE_COUNT {
            let plane = pack_bits(levels.iter().map(|level| level >> bit & 1 == 1), dimensions);
            for (word_planes, word) in planes.iter_mut().zip(plane) {
                word_planes[bit] = word;
            }
        }
        Self {
            signs,
            planes,
            min_value,
            step,
            residual_sum: levels.iter().map(|level| min_value + step * f32::from(*level)).sum(),
            centroid_product: dot_product(query, centroid),
        }
    }
}

/// The codes of one space, by ordinal.
#[derive(Clone, Default)]
pub(crate) struct BinaryCodes {
    words_per_code: usize,
    signs: Vec<u64>,
    /// The ratio and `c·r` of each code.
    factors: Vec<[f32; 2]>,
    code_count: u32,
}

impl ColumnCache for BinaryCodes {
    fn grow_to(&mut self, end: u32, width: usize) {
        let end = self.factors.len().max(end as usize);
        self.words_per_code = (width - FACTOR_BYTES) / size_of::<u64>();
        self.signs.resize(end * self.words_per_code, 0);
        self.factors.resize(end, [0.0; 2]);
    }

    fn set_value(&mut self, ordinal: u32, value: &[u8]) {
        let Some((ratio, rest)) = value.split_first_chunk() else { return };
        let Some((offset, signs)) = rest.split_first_chunk() else { return };
        let factors = [*ratio, *offset].map(f32::from_le_bytes);
        let previous_factors = std::mem::replace(&mut self.factors[ordinal as usize], factors);
        self.code_count += u32::from(factors[0] > 0.0);
        self.code_count -= u32::from(previous_factors[0] > 0.0);
        let words = &mut self.signs[ordinal as usize * self.words_per_code..];
        for (word, bytes) in words.iter_mut().zip(signs.as_chunks().0) {
            *word = u64::from_le_bytes(*bytes);
        }
    }
}

impl BinaryCodes {
    /// One more than the highest ordinal that can have a code.
    pub(crate) fn end_ordinal(&self) -> u32 {
        self.factors.len() as u32
    }

    pub(crate) fn code_count(&self) -> u32 {
        self.code_count
    }

    pub(crate) fn contains_ordinal(&self, ordinal: u32) -> bool {
        self.factors.get(ordinal as usize).is_some_and(|[ratio, _]| *ratio > 0.0)
    }

    /// The ordinals that have a code.
    #[inline(always)]
    pub(crate) fn iter_ordinals(&self) -> impl Iterator<Item = u32> {
        (0..)
            .zip(&self.factors)
            .filter_map(|(ordinal, [ratio, _])| (*ratio > 0.0).then_some(ordinal))
    }

    /// The estimated cosine of each of `ordinals` that has a code.
    pub(crate) fn estimate_cosines(
        &self,
        sketch: &QuerySketch,
        ordinals: impl Iterator<Item = u32>,
    ) -> Vec<(u32, f32)> {
        run_with_simd(
            #[inline(always)]
            || {
                let mut estimates = Vec::with_capacity(ordinals.size_hint().0);
                for ordinal in ordinals {
                    if let Some(estimate) = self.estimate_cosine(sketch, ordinal) {
                        estimates.push((ordinal, estimate));
                    }
                }
                estimates
            },
        )
    }

    /// The estimated cosine, or `None` if `ordinal` has no code.
    #[inline(always)]
    pub(crate) fn estimate_cosine(&self, sketch: &QuerySketch, ordinal: u32) -> Option<f32> {
        let index = ordinal as usize;
        let [ratio, offset] = *self.factors.get(index).filter(|[ratio, _]| *ratio > 0.0)?;
        let mut positive_count = 0;
        let mut level_sum = 0;
        for (signs, planes) in self.signs[index * self.words_per_code..].iter().zip(&sketch.planes)
        {
            positive_count += signs.count_ones();
            level_sum +=
                (0..PLANE_COUNT).map(|bit| (signs & planes[bit]).count_ones() << bit).sum::<u32>();
        }
        // The sum of `q - c` over the dimensions in which the residual is positive.
        let positive_sum =
            sketch.min_value * positive_count as f32 + sketch.step * level_sum as f32;
        Some(sketch.centroid_product + offset + ratio * (2.0 * positive_sum - sketch.residual_sum))
    }

    /// Approximately the `count` nearest codes by Hamming distance, with their estimated cosines.
    pub(crate) fn find_nearest_codes(&self, sketch: &QuerySketch, count: usize) -> Vec<(u32, f32)> {
        let ordinals = run_with_simd(
            #[inline(always)]
            || {
                // A constant length lets the compiler unroll the loop for 384 and 768 dimensions.
                match self.words_per_code {
                    0 => Vec::new(),
                    6 => self.scan_signs(&sketch.signs[..6], count),
                    12 => self.scan_signs(&sketch.signs[..12], count),
                    word_count => self.scan_signs(&sketch.signs[..word_count], count),
                }
            },
        );
        self.estimate_cosines(sketch, ordinals.into_iter())
    }

    /// The ordinals within the Hamming radius of `query` that contains about `count` codes.
    #[inline(always)]
    fn scan_signs(&self, query: &[u64], count: usize) -> Vec<u32> {
        const BLOCK_SIZE: usize = u64::BITS as usize;
        let radius = self.estimate_radius(query, count);
        let mut ordinals = Vec::with_capacity(2 * count.min(self.factors.len()));
        let blocks = self.signs.chunks(BLOCK_SIZE * query.len());
        for (first_ordinal, block) in (0..).step_by(BLOCK_SIZE).zip(blocks) {
            // A bit mask, because a branch for each code would be mispredicted at every match.
            let mut matches = 0u64;
            for (index, signs) in block.chunks_exact(query.len()).enumerate() {
                matches |= u64::from(compute_hamming_distance(signs, query) <= radius) << index;
            }
            while matches != 0 {
                ordinals.push(first_ordinal + matches.trailing_zeros());
                matches &= matches - 1;
            }
        }
        ordinals
    }

    /// Chooses the radius from a sample, so that the scan needs one pass and no priority queue.
    #[inline(always)]
    fn estimate_radius(&self, query: &[u64], count: usize) -> u32 {
        let mut histogram = vec![0; query.len() * 64 + 1];
        let codes = self.signs.chunks_exact(query.len()).zip(&self.factors);
        for (signs, [ratio, _]) in codes.step_by(SAMPLE_STRIDE) {
            let distance = compute_hamming_distance(signs, query);
            histogram[distance as usize] += SAMPLE_STRIDE * usize::from(*ratio > 0.0);
        }
        let mut radius = 0;
        let mut cumulative_count = 0;
        for code_count in histogram {
            cumulative_count += code_count;
            if cumulative_count >= count {
                break;
            }
            radius += 1;
        }
        radius
    }
}

#[inline(always)]
fn compute_hamming_distance(left: &[u64], right: &[u64]) -> u32 {
    left.iter().zip(right).map(|(left, right)| (left ^ right).count_ones()).sum()
}
