//! Measures the duration of calls, and reports percentiles.

use std::fmt;
use std::time::Instant;

use anyhow::Result;

/// The durations of many calls, in milliseconds and in ascending order.
pub struct Latencies(Vec<f64>);

impl Latencies {
    /// Times `call` once on each input, after an untimed pass that warms the caches.
    pub fn measure_warm<I, T>(inputs: &[I], mut call: impl FnMut(&I) -> Result<T>) -> Result<Self> {
        for input in inputs {
            call(input)?;
        }
        Self::measure_cold(inputs, call)
    }

    /// Times `call` once on each input.
    pub fn measure_cold<I, T>(inputs: &[I], mut call: impl FnMut(&I) -> Result<T>) -> Result<Self> {
        let mut milliseconds = Vec::with_capacity(inputs.len());
        for input in inputs {
            milliseconds.push(measure_milliseconds(|| call(input))?);
        }
        Ok(milliseconds.into())
    }

    /// The duration that `percent` per cent of the calls did not exceed.
    pub fn get_percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100).saturating_sub(1)]
    }
}

impl From<Vec<f64>> for Latencies {
    fn from(mut milliseconds: Vec<f64>) -> Self {
        milliseconds.sort_by(f64::total_cmp);
        Self(milliseconds)
    }
}

impl fmt::Display for Latencies {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p50 {:.3} ms, p99 {:.3} ms", self.get_percentile(50), self.get_percentile(99))
    }
}

/// Runs `call`, and returns its duration in seconds with its result.
pub fn measure_seconds<T>(call: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start_time = Instant::now();
    let result = std::hint::black_box(call()?);
    Ok((start_time.elapsed().as_secs_f64(), result))
}

/// Runs `call`, and returns its duration in milliseconds.
pub fn measure_milliseconds<T>(call: impl FnOnce() -> Result<T>) -> Result<f64> {
    let (seconds, _) = measure_seconds(call)?;
    Ok(seconds * 1e3)
}
