//! Scalar quantization: a unit vector as small integers and one scale.
//!
//! `[0.6, -0.8]` is stored as the scale `0.8 / 127`, followed by the levels `[95, -127]`.

use crate::simd::run_with_simd;

const MAX_STORED_LEVEL: f32 = 127.0;
/// The maximum number of dimensions, times both maximum levels, still fits an `i32`.
const MAX_QUERY_LEVEL: f32 = 1023.0;

/// `vector` at unit length, or `None` if it contains a NaN or an infinity. Zero stays zero.
pub(crate) fn normalize_vector(vector: &[f32]) -> Option<Vec<f32>> {
    let length = vector.iter().map(|x| f64::from(*x).powi(2)).sum::<f64>().sqrt();
    if !length.is_finite() {
        return None;
    }
    let divisor = length.max(f64::MIN_POSITIVE);
    Some(vector.iter().map(|x| (f64::from(*x) / divisor) as f32).collect())
}

pub(crate) fn dot_product(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn compute_scale(vector: &[f32], max_level: f32) -> f32 {
    vector.iter().fold(f32::EPSILON, |max, x| max.max(x.abs())) / max_level
}

/// Encodes the stored form: an `f32` scale, then an `i8` level for each dimension.
pub(crate) fn quantize_vector(vector: &[f32]) -> Vec<u8> {
    let scale = compute_scale(vector, MAX_STORED_LEVEL);
    let levels = vector.iter().map(|x| ((x / scale).round() as i8).cast_unsigned());
    scale.to_le_bytes().into_iter().chain(levels).collect()
}

pub(crate) fn dequantize_vector(quantized: &[u8]) -> Vec<f32> {
    let (scale, levels) = split_scale(quantized);
    levels.iter().map(|level| f32::from(level.cast_signed()) * scale).collect()
}

fn split_scale(quantized: &[u8]) -> (f32, &[u8]) {
    match quantized.split_first_chunk() {
        Some((scale, levels)) => (f32::from_le_bytes(*scale), levels),
        None => (0.0, &[]),
    }
}

/// The cosine of two quantized vectors.
#[cfg(feature = "hnsw")]
pub(crate) fn compute_cosine(left: &[u8], right: &[u8]) -> f32 {
    let (left_scale, left_levels) = split_scale(left);
    let (right_scale, right_levels) = split_scale(right);
    let sum = sum_products(left_levels, right_levels, |level| level.cast_signed().into());
    sum * left_scale * right_scale
}

fn sum_products<T: Copy>(left: &[T], right: &[u8], to_i32: impl Fn(T) -> i32) -> f32 {
    run_with_simd(
        #[inline(always)]
        || {
            let mut sum = 0i32;
            for (left, right) in left.iter().zip(right) {
                sum = sum.wrapping_add(to_i32(*left) * i32::from(right.cast_signed()));
            }
            sum as f32
        },
    )
}

/// A query vector with more levels than a stored vector, so that it adds a negligible error.
pub(crate) struct QuantizedQuery {
    scale: f32,
    levels: Vec<i16>,
}

impl QuantizedQuery {
    pub(crate) fn new(vector: &[f32]) -> Self {
        let scale = compute_scale(vector, MAX_QUERY_LEVEL);
        Self { scale, levels: vector.iter().map(|x| (x / scale).round() as i16).collect() }
    }

    pub(crate) fn compute_cosine(&self, quantized: &[u8]) -> f32 {
        let (scale, levels) = split_scale(quantized);
        sum_products(&self.levels, levels, i32::from) * scale * self.scale
    }
}
