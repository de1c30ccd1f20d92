//! When a failed job is retried, split or bypassed.
//!
//! A transient error does not say whether the service or the input caused it, so it never makes a
//! dead letter. After repeated failures of a partition's head, later jobs run as probes:
//!
//! ```text
//! head fails, probes fail      an outage: all jobs stay queued, in order
//! head fails, probe succeeds   a bad input: the head is isolated, and the partition continues
//! ```
//!
//! A fault with `retry_after` forbids further requests, so its probes are deferred: every second
//! attempt runs them before the head.

use std::time::Duration;

use trilith_core::{Fault, Lease};

const FIRST_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_HEAD_RETRY_DELAY: Duration = Duration::from_secs(300);
/// The limit for an isolated job, which delays no other job.
pub(crate) const MAX_RETRY_DELAY: Duration = Duration::from_secs(3_600);

/// The number of failed attempts after which the input is a likely cause.
pub(crate) const BAD_INPUT_ATTEMPTS: u32 = 3;
/// The same, for statuses that describe the service. Ten attempts take four to nine minutes.
const UNAVAILABLE_ATTEMPTS: u32 = 10;
const UNAVAILABLE_STATUSES: [u16; 3] = [401, 429, 503];

/// Doubles with each attempt. The jitter keeps processes from retrying simultaneously.
pub(crate) fn compute_backoff(attempt: u32, isolated: bool) -> Duration {
    let max_delay = if isolated { MAX_RETRY_DELAY } else { MAX_HEAD_RETRY_DELAY };
    let delay = FIRST_RETRY_DELAY.saturating_mul(2u32.saturating_pow(attempt.saturating_sub(1)));
    delay.min(max_delay).mul_f32(0.5 + fastrand::f32() / 2.0)
}

/// Whether to halve a job before this attempt, to find a record that crashes the service.
pub(crate) fn should_split(lease: &Lease) -> bool {
    lease.attempt > BAD_INPUT_ATTEMPTS && lease.job.ordinals.len() > 1
}

/// Whether to run later jobs as probes after `lease` failed with `fault`.
///
/// `follows_isolation` skips the first retries, so that many bad inputs do not each wait for them.
pub(crate) fn should_probe(lease: &Lease, fault: &Fault, follows_isolation: bool) -> bool {
    if lease.isolated || fault.is_permanent() {
        return false;
    }
    if fault.code().is_some_and(|code| UNAVAILABLE_STATUSES.contains(&code)) {
        return lease.attempt >= UNAVAILABLE_ATTEMPTS;
    }
    follows_isolation || lease.attempt >= BAD_INPUT_ATTEMPTS
}

/// Whether `fault` asks for a delay before the next request.
pub(crate) fn requests_pause(fault: &Fault) -> bool {
    !fault.min_retry_delay().is_zero()
}
