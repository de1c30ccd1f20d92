//! The result of a recall.

use serde::{Deserialize, Serialize};
use trilith_core::text::Term;
use trilith_core::{Hit, Refusal};

use crate::broadcast::Broadcast;

/// The result of a recall. [`Context::render`] formats it for a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Context {
    /// The relevant memories, in descending order of score.
    pub hits: Vec<Hit>,
    /// The pinned memories, which are returned for every query.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pinned: Vec<Hit>,
    /// The broadcasts that this session has not seen, which are returned for every query.
    /// Capturing the turn marks them as seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub broadcasts: Vec<Broadcast>,
    /// The components that were skipped because they failed or missed the deadline.
    pub degraded: Vec<Degraded>,
    /// The reason that nothing was searched, if memory is disabled for the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<Refusal>,
    /// The duration of the recall, in milliseconds.
    pub ms: f64,
    /// The hashes of the query terms, which select the snippet of a long hit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub(super) terms: Vec<Term>,
}

/// A component that failed or missed the deadline during a recall.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Degraded {
    /// `embedder`, `store`, `file`, or the name of a host's layer.
    pub part: String,
    /// The error message.
    pub reason: String,
}

impl Degraded {
    pub(super) fn new(part: &str, reason: impl std::fmt::Display) -> Self {
        tracing::warn!(part, "recall is degraded");
        // `reason` can quote the query, so it is logged only at the debug level.
        tracing::debug!(part, %reason, "the degraded part's error message");
        Self { part: part.into(), reason: reason.to_string() }
    }
}
