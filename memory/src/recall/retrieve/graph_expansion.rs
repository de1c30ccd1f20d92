//! Computes the `Linked` signal by following facts for two hops from the entities in the query.
//!
//! ```text
//! who manages the client that owes invoice 114?
//!
//! invoice 114 <-owes- Acme <-manages- Dana
//!             hop 1        hop 2
//! ```
//!
//! The second fact shares only one common word with the query, so it inherits the relevance of the
//! first. Its `Linked` signal is the difference between that relevance and its own keyword score.
//! Both are fractions of the best keyword score.

use foldhash::HashMap;
use trilith_core::store::{Slot, StoredRecord};
use trilith_core::text::QueryTerms;
use trilith_core::{Direction, Kind, Result};
use trilith_graph::{GraphView, Node, TraversalBounds};

use super::candidate_loader::CandidateLoader;
use super::search::Search;

/// The limit on the entities and facts that expansion starts from, and on the second hops.
const MAX_STARTING_POINTS: usize = 4;
/// The relevance of an entity whose facts the keyword search can miss: one that has another name,
/// or that `Recall::around` names.
const ENTITY_RELEVANCE: f32 = 0.8;
/// The relevance of a mentioned entity in a query about any time. In "Where did she live before
/// Oslo?" the answer lacks the rarest term, and needs only enough to pass the relevance threshold.
const PAST_ENTITY_RELEVANCE: f32 = 0.05;
/// A first hop below this relevance is not followed by a second.
const MIN_RELEVANCE_FOR_SECOND_HOP: f32 = 0.5;
/// Discounts a first hop that matches by keyword but has no entity that the query names.
const UNNAMED_ENTITY_DISCOUNT: f32 = 0.8;
/// Discounts a second hop that contains no query term.
const UNMATCHED_FACT_DISCOUNT: f32 = 0.3;

/// Returns the `Linked` signal of each fact that expansion reaches. `around` names an entity to
/// start from, in addition to those in the query.
pub(super) fn expand_graph(
    search: &Search<'_>,
    loader: &CandidateLoader<'_>,
    around: Option<&str>,
) -> Result<HashMap<Slot, f32>> {
    let best_matches = find_best_matches(search);
    let renamed_entities = find_renamed_entities(search, loader, &best_matches.entities)?;
    if around.is_none() && best_matches.facts.is_empty() && renamed_entities.is_empty() {
        return Ok(HashMap::default());
    }

    let mut expansion = Expansion {
        search,
        graph: loader.get_graph_view()?,
        best_keyword_score: search.get_best_keyword_score(),
        first_hops: Vec::new(),
        linked_facts: HashMap::default(),
    };
    for (entity, relevance) in expansion.find_start_entities(renamed_entities, around)? {
        expansion.add_hops_from_entity(entity, relevance)?;
    }
    for &(_, slot) in &best_matches.facts {
        expansion.add_hops_from_fact(slot)?;
    }
    expansion.follow_second_hops()?;
    Ok(expansion.linked_facts)
}

/// A slot with the bits of its keyword score. Scores are positive, so their bits sort as they do.
type ScoredSlot = (u32, Slot);

/// The facts and the entity descriptions with the highest keyword scores, in descending order.
#[derive(Default)]
struct BestMatches {
    facts: Vec<ScoredSlot>,
    entities: Vec<ScoredSlot>,
}

fn find_best_matches(search: &Search<'_>) -> BestMatches {
    let mut best_matches = BestMatches::default();
    // An entity's facts may be in another space than its description.
    let any_space_has_facts =
        search.sources.iter().any(|source| source.doc_values_index().has_facts());
    for source in &search.sources {
        let index = source.doc_values_index();
        if !(index.has_facts() || (any_space_has_facts && index.has_entities())) {
            continue;
        }
        for &ordinal in &source.keyword_scores.matched_ordinals {
            let best_slots = match index.get_kind(ordinal) {
                Some(Kind::Assertion) => &mut best_matches.facts,
                Some(Kind::Entity) => &mut best_matches.entities,
                _ => continue,
            };
            let score = source.keyword_scores.by_ordinal[ordinal as usize];
            let scored_slot = (score.to_bits(), source.matches.space.slot(ordinal));
            if best_slots.get(MAX_STARTING_POINTS - 1).is_none_or(|last| scored_slot > *last) {
                let position = best_slots.partition_point(|other| *other > scored_slot);
                best_slots.insert(position, scored_slot);
                best_slots.truncate(MAX_STARTING_POINTS);
            }
        }
    }
    best_matches
}

/// The renamed entities among `entities` whose current name shares a term with the query.
///
/// Their facts are indexed under a former name, so only expansion finds them.
fn find_renamed_entities(
    search: &Search<'_>,
    loader: &CandidateLoader<'_>,
    entities: &[ScoredSlot],
) -> Result<Vec<Node>> {
    let query_terms = &search.parsed_query.terms.terms;
    let mut nodes = Vec::new();
    for &(_, slot) in entities {
        let Some((node, name)) = loader.get_graph_view()?.find_renamed_entity(slot)? else {
            continue;
        };
        if QueryTerms::from_query(&name).terms.iter().any(|term| query_terms.contains(term)) {
            nodes.push(node);
        }
    }
    Ok(nodes)
}

/// A fact that is one hop from the query, with the entity from which a second hop would start.
struct FirstHop {
    fact: Slot,
    relevance: f32,
    next_entity: Node,
}

struct Expansion<'a, 'search, 'graph> {
    search: &'a Search<'search>,
    graph: &'a GraphView<'graph>,
    best_keyword_score: f32,
    first_hops: Vec<FirstHop>,
    linked_facts: HashMap<Slot, f32>,
}

impl<'a> Expansion<'a, '_, '_> {
    /// The entities to start from, each with the relevance that its facts inherit.
    fn find_start_entities(
        &self,
        mut entities: Vec<Node>,
        around: Option<&str>,
    ) -> Result<Vec<(Node, f32)>> {
        if let Some(name) = around {
            entities.extend(self.graph.resolve_name(name)?);
        }
        let mut starts: Vec<_> =
            entities.into_iter().map(|node| (node, ENTITY_RELEVANCE)).collect();

        let parsed_query = self.search.parsed_query;
        let mentions = self.graph.find_mentions(&parsed_query.question_text)?;
        for (node, _) in mentions.into_iter().take(MAX_STARTING_POINTS) {
            // The entity's facts already match its name, unless they were asserted under an alias.
            let relevance = if self.graph.has_aliases(node)? {
                ENTITY_RELEVANCE
            } else if parsed_query.intent.is_about_any_time {
                PAST_ENTITY_RELEVANCE
            } else {
                0.0
            };
            starts.push((node, relevance));
        }
        Ok(starts)
    }

    fn add_hops_from_entity(&mut self, entity: Node, entity_relevance: f32) -> Result<()> {
        for step in self.graph.traverse_edges(&[entity], self.build_bounds())?.0 {
            let fact = step.edge.slot();
            // Including the fact's own score keeps the facts of one entity from all being tied.
            let keyword_score = self.get_keyword_score(fact);
            let relevance = (keyword_score + entity_relevance * (1.0 - keyword_score)).min(1.0);
            self.link_fact(fact, relevance, 1.0);
            let next_entity = step.edge.other_end(step.from);
            self.first_hops.push(FirstHop { fact, relevance, next_entity });
        }
        Ok(())
    }

    /// A query rarely contains an entity's full name, so a fact that matches by keyword is a first
    /// hop towards both its subject and its object.
    fn add_hops_from_fact(&mut self, fact: Slot) -> Result<()> {
        if self.is_first_hop(fact) {
            return Ok(());
        }
        let assertion = StoredRecord { slot: fact, record: self.graph.load_record(fact)? };
        let Some(edge) = self.graph.find_edge_for_assertion(&assertion)? else { return Ok(()) };
        if self.search.parsed_query.periods.iter().any(|period| edge.overlaps(*period)) {
            let relevance = UNNAMED_ENTITY_DISCOUNT * self.get_keyword_score(fact);
            for next_entity in [edge.subject, edge.object] {
                self.first_hops.push(FirstHop { fact, relevance, next_entity });
            }
        }
        Ok(())
    }

    /// Links the facts that are adjacent to the most relevant first hops.
    fn follow_second_hops(&mut self) -> Result<()> {
        self.first_hops.sort_by(|left, right| {
            right.relevance.total_cmp(&left.relevance).then(left.fact.cmp(&right.fact))
        });
        for index in 0..self.first_hops.len().min(MAX_STARTING_POINTS) {
            let FirstHop { relevance, next_entity, .. } = self.first_hops[index];
            if relevance < MIN_RELEVANCE_FOR_SECOND_HOP {
                break;
            }
            for step in self.graph.traverse_edges(&[next_entity], self.build_bounds())?.0 {
                let fact = step.edge.slot();
                if !self.is_first_hop(fact) {
                    let has_query_term = self.get_keyword_score(fact) > 0.0;
                    let discount = if has_query_term { 1.0 } else { UNMATCHED_FACT_DISCOUNT };
                    self.link_fact(fact, relevance, discount);
                }
            }
        }
        Ok(())
    }

    /// Raises the `Linked` signal of `fact`, if `relevance` exceeds the fact's keyword score.
    fn link_fact(&mut self, fact: Slot, relevance: f32, discount: f32) {
        let value = (relevance - self.get_keyword_score(fact)) * discount;
        if value > 0.0 {
            let signal = self.linked_facts.entry(fact).or_default();
            *signal = signal.max(value);
        }
    }

    fn is_first_hop(&self, fact: Slot) -> bool {
        self.first_hops.iter().any(|hop| hop.fact == fact)
    }

    /// The BM25 of the record in `slot`, as a fraction of the best BM25.
    fn get_keyword_score(&self, slot: Slot) -> f32 {
        let source = self.search.sources.iter().find(|source| source.matches.space == slot.space);
        let score =
            source.and_then(|source| source.keyword_scores.by_ordinal.get(slot.ordinal as usize));
        score.map_or(0.0, |score| score / self.best_keyword_score)
    }

    /// The bounds of one hop over the facts that are valid in the query's periods.
    fn build_bounds(&self) -> TraversalBounds<'a> {
        TraversalBounds {
            hops: 1,
            direction: Direction::Both,
            relation: None,
            periods: &self.search.parsed_query.periods,
            fan_out: 16,
            limit: 64,
        }
    }
}
