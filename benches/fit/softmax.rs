//! Fits a linear ranking model by minimizing a softmax cross-entropy with Adam.
//!
//! Each relevant group of hits competes against all irrelevant groups, and not against the other
//! relevant groups. With points of 2 for a relevant group and 1 and 0 for two irrelevant ones, the
//! loss is `ln(e² + e¹ + e⁰) - 2`.

use std::ops::Range;

pub const FEATURE_COUNT: usize = 32;
pub type FeatureRow = [f32; FEATURE_COUNT];

/// The L2 regularization, which keeps the weight of a rare signal near zero.
const WEIGHT_DECAY: f32 = 0.001;
/// The learning rate decays linearly from this value to zero.
const INITIAL_LEARNING_RATE: f32 = 0.25;
const FIRST_MOMENT_DECAY: f32 = 0.8;
const SECOND_MOMENT_DECAY: f32 = 0.95;

/// The hits for one question.
pub struct TrainingExample {
    /// The features of each hit.
    pub rows: Vec<FeatureRow>,
    pub groups: Vec<HitGroup>,
    /// The weight of each relevant group in the loss.
    pub weight: f32,
}

/// The hits with the same label, such as those from one session. The best hit represents the group.
pub struct HitGroup {
    /// A non-empty range in [`TrainingExample::rows`].
    pub rows: Range<usize>,
    pub is_relevant: bool,
}

/// A weight that fitting may change.
pub struct FreeWeight {
    pub index: usize,
    /// 1 if the weight must not be negative, and -1 if it must not be positive.
    pub sign: f32,
}

/// The best hit of a group, under the current weights.
struct BestHit<'a> {
    row: &'a FeatureRow,
    points: f32,
    is_relevant: bool,
}

/// Sums in eight lanes, so that the loop is vectorized.
pub fn compute_points(row: &FeatureRow, weights: &FeatureRow) -> f32 {
    let products: FeatureRow = std::array::from_fn(|index| row[index] * weights[index]);
    let lane_sums: [f32; 8] = std::array::from_fn(|lane| {
        (0..FEATURE_COUNT / 8).map(|chunk| products[8 * chunk + lane]).sum()
    });
    lane_sums.iter().sum()
}

fn add_scaled(target: &mut FeatureRow, row: &FeatureRow, factor: f32) {
    for (sum, value) in target.iter_mut().zip(row) {
        *sum += value * factor;
    }
}

impl TrainingExample {
    /// Adds this example's gradient to `gradient`, and returns its loss.
    fn accumulate_gradient(&self, weights: &FeatureRow, gradient: &mut FeatureRow) -> f32 {
        let best_hits: Vec<_> =
            self.groups.iter().filter_map(|group| self.find_best_hit(group, weights)).collect();
        // Subtracting the maximum keeps `exp` from overflowing.
        let max_points = best_hits.iter().map(|hit| hit.points).fold(f32::MIN, f32::max);

        let mut irrelevant_odds = 0.0;
        let mut irrelevant_features = [0.0; FEATURE_COUNT];
        for hit in best_hits.iter().filter(|hit| !hit.is_relevant) {
            let odds = (hit.points - max_points).exp();
            irrelevant_odds += odds;
            add_scaled(&mut irrelevant_features, hit.row, odds);
        }
        let mut loss = 0.0;
        for hit in best_hits.iter().filter(|hit| hit.is_relevant) {
            let total_odds = irrelevant_odds + (hit.points - max_points).exp() + 1e-20;
            add_scaled(gradient, &irrelevant_features, self.weight / total_odds);
            add_scaled(gradient, hit.row, -self.weight * irrelevant_odds / total_odds);
            loss += self.weight * (total_odds.ln() - (hit.points - max_points));
        }
        loss
    }

    fn find_best_hit(&self, group: &HitGroup, weights: &FeatureRow) -> Option<BestHit<'_>> {
        let is_relevant = group.is_relevant;
        self.rows[group.rows.clone()]
            .iter()
            .map(|row| BestHit { row, points: compute_points(row, weights), is_relevant })
            .max_by(|left, right| left.points.total_cmp(&right.points))
    }

    fn compute_total_weight(&self) -> f32 {
        self.weight * self.groups.iter().filter(|group| group.is_relevant).count() as f32
    }
}

pub fn compute_loss(examples: &[&TrainingExample], weights: &FeatureRow) -> f32 {
    let mut unused_gradient = [0.0; FEATURE_COUNT];
    examples.iter().map(|example| example.accumulate_gradient(weights, &mut unused_gradient)).sum()
}

/// Runs `step_count` full-batch steps from `weights`, and changes only `free_weights`.
pub fn fit_weights(
    examples: &[&TrainingExample],
    mut weights: FeatureRow,
    free_weights: &[FreeWeight],
    step_count: u16,
) -> FeatureRow {
    let total_weight: f32 = examples.iter().map(|example| example.compute_total_weight()).sum();
    let mut first_moments = [0.0; FEATURE_COUNT];
    let mut second_moments = [0.0; FEATURE_COUNT];
    for step in 1..=step_count {
        let mut gradient = [0.0; FEATURE_COUNT];
        for example in examples {
            example.accumulate_gradient(&weights, &mut gradient);
        }
        let learning_rate =
            INITIAL_LEARNING_RATE * (1.0 - f32::from(step - 1) / f32::from(step_count));
        // Updates a moving average, and returns it corrected for having started at zero.
        let update_moment = |moment: &mut f32, decay: f32, value: f32| {
            *moment = decay * *moment + (1.0 - decay) * value;
            *moment / (1.0 - decay.powi(step.into()))
        };
        for &FreeWeight { index, sign } in free_weights {
            let slope = gradient[index] / total_weight + WEIGHT_DECAY * weights[index];
            let mean = update_moment(&mut first_moments[index], FIRST_MOMENT_DECAY, slope);
            let mean_square =
                update_moment(&mut second_moments[index], SECOND_MOMENT_DECAY, slope * slope);
            weights[index] -= learning_rate * mean / (mean_square.sqrt() + 1e-6);
            weights[index] = sign * (sign * weights[index]).max(0.0);
        }
    }
    weights
}
