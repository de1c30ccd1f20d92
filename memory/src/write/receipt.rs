//! The result of a single write.

use trilith_core::RecordId;

/// What a write stored, and what was done to it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema,
)]
#[non_exhaustive]
pub struct Receipt {
    /// The id of its record.
    pub id: RecordId,
    /// How many secrets were masked.
    pub masked: usize,
}
