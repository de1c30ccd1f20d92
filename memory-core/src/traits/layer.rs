//! [`MemoryLayer`], the extension trait for sources that recall can search.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::{Hit, Signal, Signals};
use crate::access::Scope;
use crate::model::{Fault, Space};

/// A source of memories that takes part in recall.
///
/// A layer returns candidates with their [`Signals`], and one ranker scores the candidates of all
/// layers. A host's layers run on a thread pool. A layer that fails or misses the deadline is
/// skipped, and named in the result. [`Query::new`] has an example.
pub trait MemoryLayer: Send + Sync {
    /// The name under which the layer's failures are reported.
    fn name(&self) -> &str;

    /// Whether a handle with `scope` may search the layer. By default, any handle that may read the
    /// shared files.
    fn serves(&self, scope: &Scope) -> bool {
        scope.can_read(&Space::Shared)
    }

    /// Returns the best candidates for `query`, in any order.
    fn gather(&self, query: &Query) -> Result<Vec<Candidate>, Fault>;
}

/// The request that a [`MemoryLayer`] receives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The question or prompt, with secrets masked.
    pub text: String,
    /// The caller's scope.
    pub scope: Scope,
    /// The maximum number of hits that the caller requested.
    pub limit: usize,
    /// The time from which relative dates in `text` are resolved.
    pub now: Timestamp,
    /// The time at which facts must hold, if the caller specified one.
    pub as_of: Option<Timestamp>,
    /// The time after which recall discards the layer's result.
    pub deadline: Instant,
}

impl Query {
    /// Creates a query, so that a host can test its [`MemoryLayer`] without a store.
    ///
    /// The defaults are a scope that allows nothing, a limit of 10, the system's time, and a
    /// deadline in one minute.
    ///
    /// # Example
    ///
    /// ```
    /// # use trilith_core::{Candidate, Fault, Hit, Layer, MemoryLayer, Query};
    /// struct Glossary(Vec<&'static str>);
    ///
    /// impl MemoryLayer for Glossary {
    ///     fn name(&self) -> &str {
    ///         "glossary"
    ///     }
    ///
    ///     fn gather(&self, query: &Query) -> Result<Vec<Candidate>, Fault> {
    ///         let lines = self.0.iter().filter(|line| line.contains(&query.text));
    ///         let hits = lines.map(|line| Hit::new(Layer::Host("glossary".into()), *line));
    ///         Ok(hits.take(query.limit).map(|hit| Candidate::judged(hit, 0.9)).collect())
    ///     }
    /// }
    ///
    /// let glossary = Glossary(vec!["SLA: service level agreement", "SLO: service level objective"]);
    /// let query = Query::new("service").limit(1);
    /// let candidates = glossary.gather(&query)?;
    /// assert_eq!(candidates.len(), 1);
    /// assert_eq!(candidates[0].hit.text, "SLA: service level agreement");
    /// assert!(!glossary.serves(&query.scope));
    /// # Ok::<(), Fault>(())
    /// ```
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            scope: Scope::without_access(),
            limit: 10,
            now: Timestamp::now(),
            as_of: None,
            deadline: Instant::now() + Duration::from_secs(60),
        }
    }

    /// Sets the caller's scope, such as a clone of a handle's.
    #[must_use]
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Sets the maximum number of hits.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Sets the time from which relative dates are resolved.
    #[must_use]
    pub fn now(self, now: Timestamp) -> Self {
        Self { now, ..self }
    }

    /// Sets the time at which facts must hold.
    #[must_use]
    pub fn as_of(self, time: Timestamp) -> Self {
        Self { as_of: Some(time), ..self }
    }

    /// Sets the time after which the layer's result is discarded.
    #[must_use]
    pub fn deadline(self, deadline: Instant) -> Self {
        Self { deadline, ..self }
    }
}

/// A hit before ranking.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// The hit, whose score the ranker sets.
    pub hit: Hit,
    /// The ranking features that the layer computed.
    pub signals: Signals,
}

impl Candidate {
    /// Creates a candidate whose final score is `relevance`, from 0 to 1, as its layer computed it.
    pub fn judged(hit: Hit, relevance: f32) -> Self {
        let mut signals = Signals::default();
        signals[Signal::Judged] = relevance;
        Self { hit, signals }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_query_has_scope_that_allows_nothing() {
        let scope = Query::new("kiln").scope;
        let agent = scope.agent().clone();
        for space in
            [Space::Shared, Space::Broadcasts, Space::Group(agent.clone()), Space::Private(agent)]
        {
            assert!(!scope.can_read(&space), "{space}");
            assert!(!scope.can_write(&space), "{space}");
        }
    }
}
