//! The input of a recall: the query text and its options.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trilith_core::store::Slot;
use trilith_core::{Clock, Layer, Name, Space, When};

/// A query with its options. A string converts into one with the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Recall {
    /// A question, some keywords, or the user's whole prompt.
    pub query: String,
    /// The maximum number of hits. 10 by default.
    pub limit: usize,
    /// The layers to search. By default, all that are readable.
    pub layers: Option<Vec<Layer>>,
    /// Restricts the search to these groups of the graph, and excludes all other layers.
    pub groups: Option<Vec<Name>>,
    /// The time at which the question is asked. By default, the clock's.
    pub now: Option<When>,
    /// The time at which facts must hold. By default, the time that the query names, or `now`.
    pub as_of: Option<When>,
    /// Excludes the records that were created, or became valid, before this time.
    pub since: Option<When>,
    /// Excludes the records after this time. A year, a month or a day includes its last instant.
    pub until: Option<When>,
    /// The number of this session's latest turns to exclude, because the prompt contains them.
    pub turns_in_prompt: usize,
    /// An entity from which to expand the graph by two hops, as if the query named it.
    pub around: Option<String>,
    /// Whether to exclude hits below the relevance threshold. `true` by default.
    pub floor: bool,
    /// Whether each hit lists the signals behind its score.
    pub explain: bool,
    /// The timeout for the embedder and the host's layers, in milliseconds. 300 by default.
    pub deadline_ms: u64,
    #[serde(skip)]
    pub(crate) restriction: Option<SearchRestriction>,
}

/// An internal restriction to one kind of record. It also excludes pins and the host's layers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SearchRestriction {
    /// The descriptions of entities: all, or those in these slots.
    Entities(Option<foldhash::HashSet<Slot>>),
    /// The entries of one space.
    Entries(Space),
}

impl Default for Recall {
    fn default() -> Self {
        Self::new("")
    }
}

impl Recall {
    /// Creates a query with the default options.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            limit: 10,
            layers: None,
            groups: None,
            now: None,
            as_of: None,
            since: None,
            until: None,
            turns_in_prompt: 0,
            around: None,
            restriction: None,
            floor: true,
            explain: false,
            deadline_ms: 300,
        }
    }

    /// Sets the maximum number of hits.
    #[must_use]
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Searches only these layers.
    #[must_use]
    pub fn layers(self, layers: impl IntoIterator<Item = Layer>) -> Self {
        Self { layers: Some(layers.into_iter().collect()), ..self }
    }

    /// Sets the time against which relative dates, such as "yesterday", are resolved.
    #[must_use]
    pub fn now(self, now: impl Into<When>) -> Self {
        Self { now: Some(now.into()), ..self }
    }

    /// Returns the facts that were valid at `time`.
    #[must_use]
    pub fn as_of(self, time: impl Into<When>) -> Self {
        Self { as_of: Some(time.into()), ..self }
    }

    /// Excludes the records that are older than `time`.
    #[must_use]
    pub fn since(self, time: impl Into<When>) -> Self {
        Self { since: Some(time.into()), ..self }
    }

    /// Excludes the records that are newer than `time`.
    #[must_use]
    pub fn until(self, time: impl Into<When>) -> Self {
        Self { until: Some(time.into()), ..self }
    }

    /// Excludes the latest `turns` turns of this session.
    #[must_use]
    pub fn turns_in_prompt(self, turns: usize) -> Self {
        Self { turns_in_prompt: turns, ..self }
    }

    /// Expands the graph from `entity`, as if the query named it.
    #[must_use]
    pub fn around(self, entity: impl Into<String>) -> Self {
        Self { around: Some(entity.into()), ..self }
    }

    /// Disables the relevance threshold, so that weak hits are returned too.
    #[must_use]
    pub fn without_floor(self) -> Self {
        Self { floor: false, ..self }
    }

    /// Fills in [`Hit::explain`](crate::Hit::explain).
    #[must_use]
    pub fn explain(self) -> Self {
        Self { explain: true, ..self }
    }

    /// Sets the timeout for the embedder and the host's layers.
    #[must_use]
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline_ms: u64::try_from(deadline.as_millis()).unwrap_or(u64::MAX), ..self }
    }

    /// The range from `since` to `until`, in microseconds since the Unix epoch.
    pub(crate) fn resolve_time_range(&self, clock: &Clock) -> RangeInclusive<i64> {
        let start = self.since.map(|since| since.period(clock.zone()).start.as_microsecond());
        let end = self.until.map(|until| until.last(clock.zone()).as_microsecond());
        start.unwrap_or(i64::MIN)..=end.unwrap_or(i64::MAX)
    }

    pub(crate) fn includes_layer(&self, layer: &Layer) -> bool {
        let passes_group_filter = *layer == Layer::Graph || self.groups.is_none();
        passes_group_filter && self.layers.as_ref().is_none_or(|layers| layers.contains(layer))
    }

    pub(crate) fn includes_space(&self, space: &Space) -> bool {
        match (&self.restriction, &self.groups) {
            (Some(SearchRestriction::Entries(entry_space)), _) => space == entry_space,
            (_, Some(groups)) => matches!(space, Space::Group(group) if groups.contains(group)),
            _ => true,
        }
    }
}

impl<T: Into<String>> From<T> for Recall {
    fn from(query: T) -> Self {
        Self::new(query)
    }
}
