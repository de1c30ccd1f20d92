//! Lists the facts that match a `FactQuery`, and the times at which they started and ended.

use foldhash::HashSet;
use trilith_core::{Direction, Error, FactChange, FactQuery, KnownFact, Result, When};

use crate::index::{Micros, Relation};
use crate::view::{Edge, GraphView, Node, Period};

/// Requires one of `nodes` at the end of an edge from which `direction` leads.
struct EndCondition {
    nodes: Vec<Node>,
    direction: Direction,
}

impl EndCondition {
    fn matches_edge(&self, edge: &Edge) -> bool {
        (self.direction != Direction::In && self.nodes.contains(&edge.subject))
            || (self.direction != Direction::Out && self.nodes.contains(&edge.object))
    }
}

impl GraphView<'_> {
    /// The facts that match `query`, by subject, relation and start. The view must be new.
    pub fn list_facts(mut self, query: &FactQuery) -> Result<Vec<KnownFact>> {
        let as_of = query.as_of.filter(|_| !query.history);
        let instant = self.set_query_times(as_of, query.known_at);
        let period = if query.history { Period::ALWAYS } else { instant };

        let mut edges = self.find_matching_edges(query, period)?;
        edges.sort_by_key(|edge| (edge.interval.start, edge.interval.first.sort_key()));
        let mut facts =
            edges.iter().map(|edge| self.load_fact(edge)).collect::<Result<Vec<_>>>()?;
        // One subject's history stays in time order, whichever of its names each fact uses.
        let sorts_by_subject = query.subject.is_none();
        facts.sort_by_cached_key(|fact| {
            let subject = sorts_by_subject.then(|| fact.subject.to_lowercase());
            (subject, fact.relation.to_lowercase().replace(['_', '-'], " "))
        });
        Ok(facts)
    }

    /// The starts, ends and replacements of the matching facts from `since` through `until`, in
    /// time order. The view must be new.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `until` is before `since`.
    pub fn list_changes(
        mut self,
        query: &FactQuery,
        since: When,
        until: When,
    ) -> Result<Vec<FactChange>> {
        let zone = self.snapshot.clock().zone();
        let (first, last) = (since.period(zone).start, until.last(zone));
        if last < first {
            let range = format!("{since}..{until}");
            return Err(Error::invalid("period", range, "it ends before it starts"));
        }
        let period = Period::between(first, last);
        self.set_query_times(None, query.known_at);

        let mut changes = Vec::new();
        // A replacement is found twice: as the end of one edge and as the start of the next.
        let mut seen_pairs = HashSet::default();
        for edge in self.find_matching_edges(query, Period::ALWAYS)? {
            let start = find_start_event(&edge).filter(|start| period.contains(*start));
            let end = Some(edge.interval.end).filter(|end| period.contains(*end));
            if start.is_none() && end.is_none() {
                continue;
            }
            let [predecessor, successor] = self.find_adjacent_edges(&edge)?;
            let events = [
                (start, predecessor.as_ref(), Some(&edge)),
                (end, Some(&edge), successor.as_ref()),
            ];
            for (time, before, after) in events {
                if let Some(time) = time
                    && seen_pairs.insert((before.map(Edge::slot), after.map(Edge::slot)))
                    && let Some(change) = self.load_change(before, after)?
                {
                    changes.push((time, change));
                }
            }
        }
        changes.sort_by_key(|(time, change)| (*time, change.after.as_ref().map(|fact| fact.id)));
        Ok(changes.into_iter().map(|(_, change)| change).collect())
    }

    fn load_change(
        &self,
        before: Option<&Edge>,
        after: Option<&Edge>,
    ) -> Result<Option<FactChange>> {
        let before = before.map(|edge| self.load_fact(edge)).transpose()?;
        let after = after.map(|edge| self.load_fact(edge)).transpose()?;
        let time = match &after {
            Some(fact) => Some(fact.from.unwrap_or(fact.learned.into())),
            None => before.as_ref().and_then(|fact| fact.until),
        };
        Ok(time.map(|at| FactChange { at, before, after }))
    }

    fn find_matching_edges(&self, query: &FactQuery, period: Period) -> Result<Vec<Edge>> {
        let relation = query.relation.as_deref().map(Relation::from_name);
        let mut conditions = Vec::new();
        for (name, direction) in [
            (&query.subject, Direction::Out),
            (&query.entity, Direction::Both),
            (&query.object, Direction::In),
        ] {
            if let Some(name) = name {
                conditions.push(EndCondition { nodes: self.resolve_name(name)?, direction });
            }
        }
        // The first condition selects the index range, and the others filter it.
        let Some((EndCondition { nodes, direction }, filters)) = conditions.split_first() else {
            return self.list_all_edges(relation, period);
        };
        let mut edges = Vec::new();
        for node in nodes {
            edges.extend(self.find_edges(*node, *direction, relation, &[period], usize::MAX)?.0);
        }
        edges.retain(|edge| filters.iter().all(|filter| filter.matches_edge(edge)));
        if nodes.len() > 1 {
            let mut seen_slots = HashSet::default();
            edges.retain(|edge| seen_slots.insert(edge.slot()));
        }
        Ok(edges)
    }
}

/// The start of `edge`, or the time at which it was learned if its start is unknown.
///
/// `None` for a fact with an unknown start that had already ended when it was learned.
fn find_start_event(edge: &Edge) -> Option<Micros> {
    let interval = &edge.interval;
    let start = if interval.start == Micros::MIN { interval.first.learned } else { interval.start };
    (start < interval.end).then_some(start)
}
