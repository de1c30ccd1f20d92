//! The counts and rejections that a bulk write returns.

use serde::{Deserialize, Serialize};
use trilith_core::store::ApplyOutcome;

/// The result of a bulk write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ingested {
    /// The number of new records.
    pub added: u64,
    /// The number of records that were already stored.
    pub unchanged: u64,
    /// The number of records that were forgotten or have expired, or that answer a forgotten message.
    #[serde(default)]
    pub forgotten: u64,
    /// The number of inputs with no text left after cleaning.
    #[serde(default)]
    pub blank: u64,
    /// The number of invalid inputs.
    pub rejected: u64,
    /// The first 100 invalid inputs.
    pub rejections: Vec<Rejected>,
    /// The number of secrets that were masked in the new records.
    pub masked: u64,
}

/// A message that could not be stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejected {
    /// The line number, or the position among the messages, starting at 1.
    pub line: u64,
    /// Why the message was rejected.
    pub reason: String,
}

impl Ingested {
    const MAX_REJECTIONS: usize = 100;

    pub(crate) fn merge_counts(mut self, other: Self) -> Self {
        self.added += other.added;
        self.unchanged += other.unchanged;
        self.forgotten += other.forgotten;
        self.blank += other.blank;
        self.rejected += other.rejected;
        self.masked += other.masked;
        self.rejections.extend(other.rejections);
        self.rejections.sort_by_key(|rejected| rejected.line);
        self.rejections.truncate(Self::MAX_REJECTIONS);
        self
    }

    pub(crate) fn record_outcome(&mut self, line: u64, masked_count: usize, outcome: ApplyOutcome) {
        match outcome {
            ApplyOutcome::Changed => {
                self.added += 1;
                self.masked += masked_count as u64;
            }
            ApplyOutcome::Unchanged => self.unchanged += 1,
            ApplyOutcome::Forgotten => self.forgotten += 1,
            ApplyOutcome::Conflict => {
                self.record_rejection(line, "its id is already stored with other text".into())
            }
        }
    }

    pub(crate) fn record_rejection(&mut self, line: u64, reason: String) {
        self.rejected += 1;
        if self.rejections.len() < Self::MAX_REJECTIONS {
            self.rejections.push(Rejected { line, reason });
        }
    }
}
