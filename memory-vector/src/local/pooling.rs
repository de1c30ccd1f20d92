//! Reducing token states to one vector, as sentence-transformers' `Pooling` module does.

use std::ops::Range;

use rten_tensor::NdTensorView;
use rten_tensor::prelude::*;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PoolingMode {
    Cls,
    Max,
    Mean,
    MeanSqrtLength,
    WeightedMean,
    LastToken,
}

/// Each mode's value of `pooling_mode`, and its flag in older files, in concatenation order.
const MODE_NAMES: [(PoolingMode, &str, &str); 6] = [
    (PoolingMode::Cls, "cls", "pooling_mode_cls_token"),
    (PoolingMode::Max, "max", "pooling_mode_max_tokens"),
    (PoolingMode::Mean, "mean", "pooling_mode_mean_tokens"),
    (PoolingMode::MeanSqrtLength, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
    (PoolingMode::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
    (PoolingMode::LastToken, "lasttoken", "pooling_mode_lasttoken"),
];

/// The modes in a `Pooling` module's `config`, whose results are concatenated.
pub(super) fn parse_pooling_modes(config: &Value) -> Result<Vec<PoolingMode>, String> {
    let parse_mode = |value: &Value| {
        let entry = MODE_NAMES.iter().find(|(_, name, _)| value == name);
        entry.map(|(mode, ..)| *mode).ok_or_else(|| format!("unsupported pooling_mode {value}"))
    };
    let modes: Vec<_> = match &config["pooling_mode"] {
        Value::Null => {
            let enabled = MODE_NAMES.iter().filter(|(.., flag)| config[flag] == true);
            enabled.map(|(mode, ..)| *mode).collect()
        }
        Value::Array(values) => values.iter().map(parse_mode).collect::<Result<_, _>>()?,
        value => vec![parse_mode(value)?],
    };
    Ok(if modes.is_empty() { vec![PoolingMode::Mean] } else { modes })
}

impl PoolingMode {
    pub(super) fn pool_states(
        self,
        states: NdTensorView<'_, f32, 2>,
        tokens: Range<usize>,
    ) -> Vec<f32> {
        let token_count = tokens.len().max(1) as f32;
        let (sum, divisor) = match self {
            Self::Cls => return sum_states(states, tokens.start..tokens.start + 1),
            Self::LastToken => return sum_states(states, tokens.end.saturating_sub(1)..tokens.end),
            Self::Max => return fold_states(states, tokens, f32::MIN, |max, x, _| max.max(x)),
            Self::Mean => (sum_states(states, tokens), token_count),
            Self::MeanSqrtLength => (sum_states(states, tokens), token_count.sqrt()),
            Self::WeightedMean => {
                let total_weight: usize = tokens.clone().map(|index| index + 1).sum();
                let add_weighted = |sum, x, index: usize| sum + x * (index + 1) as f32;
                (fold_states(states, tokens, 0.0, add_weighted), total_weight.max(1) as f32)
            }
        };
        sum.into_iter().map(|x| x / divisor).collect()
    }
}

pub(super) fn sum_states(states: NdTensorView<'_, f32, 2>, tokens: Range<usize>) -> Vec<f32> {
    fold_states(states, tokens, 0.0, |sum, x, _| sum + x)
}

/// Folds each dimension over `tokens`. `combine` gets the accumulator, the value and the token index.
fn fold_states(
    states: NdTensorView<'_, f32, 2>,
    tokens: Range<usize>,
    initial: f32,
    combine: impl Fn(f32, f32, usize) -> f32,
) -> Vec<f32> {
    let mut result = vec![initial; states.size(1)];
    for (index, state) in states.axis_iter(0).enumerate().take(tokens.end).skip(tokens.start) {
        for (accumulator, x) in result.iter_mut().zip(state.to_slice().iter()) {
            *accumulator = combine(*accumulator, *x, index);
        }
    }
    result
}
