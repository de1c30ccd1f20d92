//! Decides which stored records a recall may return.
//!
//! Invariant: the filter is applied before every top-k selection, so an excluded record never
//! displaces a matching one.

use std::ops::RangeInclusive;

use foldhash::HashSet;
use trilith_core::keyword::{DocValues, SpaceMatches};
use trilith_core::{Clock, Kind, Scope, Space};

use crate::query::{get_last_turns, get_layer};
use crate::recall::parse::ParsedQuery;
use crate::recall::request::{Recall, SearchRestriction};

pub(super) struct Filter<'a> {
    recall: &'a Recall,
    scope: &'a Scope,
    /// In microseconds since the Unix epoch.
    time_range: RangeInclusive<i64>,
    /// A revision holds the former text of a file, which must not answer a query about the present.
    includes_revisions: bool,
}

impl<'a> Filter<'a> {
    pub(super) fn new(
        recall: &'a Recall,
        parsed_query: &ParsedQuery,
        scope: &'a Scope,
        clock: &Clock,
    ) -> Self {
        let includes_revisions =
            parsed_query.intent.is_about_history || !parsed_query.dates.is_empty();
        Self { recall, scope, time_range: recall.resolve_time_range(clock), includes_revisions }
    }

    pub(super) fn includes_space(&self, space: &Space) -> bool {
        self.recall.includes_space(space)
            && (self.includes_documents(space) || self.includes_messages(space))
    }

    /// Returns the predicate for the records of `space`, which takes an ordinal and its doc values.
    pub(super) fn build_predicate(
        &'a self,
        space: &Space,
        matches: &'a SpaceMatches,
    ) -> impl Fn(u32, &DocValues) -> bool + use<'a> {
        let includes_messages = self.includes_messages(space);
        let includes_documents = self.includes_documents(space);
        let ordinals_in_prompt = self.find_ordinals_in_prompt(space, matches);
        move |ordinal, doc_values| {
            let kind = doc_values.kind;
            let passes_restriction = match &self.recall.restriction {
                Some(SearchRestriction::Entities(None)) => kind == Kind::Entity,
                Some(SearchRestriction::Entities(Some(slots))) => {
                    kind == Kind::Entity && slots.contains(&matches.space.slot(ordinal))
                }
                Some(SearchRestriction::Entries(_)) => kind == Kind::Entry,
                None => self.includes_revisions || kind != Kind::Revision,
            };
            let is_layer_included =
                if kind == Kind::Message { includes_messages } else { includes_documents };
            passes_restriction
                && is_layer_included
                && self.time_range.contains(&doc_values.at)
                && !ordinals_in_prompt.contains(&ordinal)
        }
    }

    fn includes_messages(&self, space: &Space) -> bool {
        self.recall.includes_layer(&get_layer(space, Kind::Message))
    }

    /// All records of `space` other than messages belong to the same layer as its episodes.
    fn includes_documents(&self, space: &Space) -> bool {
        self.recall.includes_layer(&get_layer(space, Kind::Episode))
    }

    /// The messages of the caller's latest `turns_in_prompt` turns, if `space` holds its session.
    fn find_ordinals_in_prompt(&self, space: &Space, matches: &SpaceMatches) -> HashSet<u32> {
        match self.scope.session() {
            Some(session_key) if self.scope.conversation() == Ok(space) => {
                let turn_count = self.recall.turns_in_prompt;
                let ordinals = get_last_turns(&matches.doc_values_index, session_key, turn_count);
                ordinals.iter().copied().collect()
            }
            _ => HashSet::default(),
        }
    }
}
