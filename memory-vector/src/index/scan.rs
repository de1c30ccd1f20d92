//! The default index: a linear scan of the binary codes.
//!
//! For the 10 nearest of 100,000 vectors, it computes 100,000 Hamming distances, estimates the
//! cosines of about 2,560 codes, and proposes 160.

use super::{IndexQuery, VectorIndex, retain_nearest};

const MIN_CANDIDATES: usize = 160;
/// A larger space has more high estimates by chance, so it gets more candidates.
const CODES_PER_CANDIDATE: usize = 2_000;
const ESTIMATES_PER_CANDIDATE: usize = 16;

/// The default [`VectorIndex`]: scans one bit per dimension of every vector. It has no state.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScanIndex;

impl VectorIndex for ScanIndex {
    fn find_candidates(&self, query: &IndexQuery<'_>) -> Vec<u32> {
        let codes = &query.space.codes;
        let candidate_count = MIN_CANDIDATES
            .max(query.count.saturating_mul(2))
            .max(codes.code_count() as usize / CODES_PER_CANDIDATE);
        let estimate_count = candidate_count.saturating_mul(ESTIMATES_PER_CANDIDATE);

        let mut estimates = codes.find_nearest_codes(query.sketch, estimate_count);
        retain_nearest(&mut estimates, candidate_count.saturating_mul(2));
        estimates.retain(|(ordinal, _)| (query.filter)(*ordinal));
        // A selective filter leaves too few, but then estimating all that pass it is cheap.
        if estimates.len() < candidate_count {
            estimates = query.estimate_cosines(codes.iter_ordinals());
        }
        retain_nearest(&mut estimates, candidate_count);
        estimates.into_iter().map(|(ordinal, _)| ordinal).collect()
    }
}
