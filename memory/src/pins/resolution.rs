//! Resolves pins to what they serve now, which for a fact can be a later value.

use foldhash::HashSet;
use jiff::Timestamp;
use trilith_core::store::{Snapshot, SpaceId, StoredRecord};
use trilith_core::{Hit, Kind, RecordId, Result, Scope};
use trilith_graph::{Edge, GraphView, Period};

use super::{MAX_PINS, list_pin_targets};
use crate::query::{build_entity_hit, build_fact_hit, build_hit};

/// An import can bring any number of pins, and every recall reads them. The margin over
/// `MAX_PINS` is for pinned facts that hold again.
const MAX_SERVED_PINS: usize = 4 * MAX_PINS;

/// What a pin puts into a recall.
pub(crate) enum Pinned {
    Record(Box<Hit>),
    File(RecordId),
}

impl Pinned {
    pub(crate) fn id(&self) -> Option<RecordId> {
        match self {
            Self::Record(hit) => hit.id,
            Self::File(id) => Some(*id),
        }
    }
}

/// What the pins of `space` serve at `now`, oldest pin first and without repeats.
pub(crate) fn list_served_pins(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    space: SpaceId,
    now: Timestamp,
) -> Result<Vec<Pinned>> {
    let (mut served, mut seen_ids) = (Vec::new(), HashSet::default());
    for target in list_pin_targets(snapshot, space)? {
        if served.len() == MAX_SERVED_PINS {
            break;
        }
        if let Some(stored) = snapshot.find_readable_record(scope, target)? {
            let pinned = resolve_pin(snapshot, scope, stored, now)?;
            served.extend(pinned.filter(|pinned| seen_ids.insert(pinned.id())));
        }
    }
    Ok(served)
}

/// What a pin of `target` serves at `now`. `None` for an ended fact or a retired entry.
pub(crate) fn resolve_pin(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    target: StoredRecord,
    now: Timestamp,
) -> Result<Option<Pinned>> {
    let hit = match target.record.content.kind() {
        Kind::File => return Ok(Some(Pinned::File(target.record.id))),
        Kind::Assertion => build_current_fact_hit(&GraphView::new(snapshot, scope)?, &target, now)?,
        Kind::Entity => {
            let entity = GraphView::new(snapshot, scope)?.load_entity_for_record(&target)?;
            entity.map(|(_, entity)| build_entity_hit(target.record, entity))
        }
        _ => target.record.content.is_searchable().then(|| build_hit(target.record)),
    };
    Ok(hit.map(|hit| Pinned::Record(hit.into())))
}

/// The hit for the fact of `assertion`, or for the fact that has replaced it.
fn build_current_fact_hit(
    graph: &GraphView<'_>,
    assertion: &StoredRecord,
    now: Timestamp,
) -> Result<Option<Hit>> {
    let Some(edge) = find_current_edge(graph, assertion, now)? else { return Ok(None) };
    Ok(Some(build_fact_hit(graph.load_record(edge.slot())?, &graph.load_fact(&edge)?)))
}

/// The edge that a pin of `assertion` serves at `now`.
pub(crate) fn find_current_edge(
    graph: &GraphView<'_>,
    assertion: &StoredRecord,
    now: Timestamp,
) -> Result<Option<Edge>> {
    let mut edge = graph.find_edge_for_assertion(assertion)?;
    while let Some(ended) = edge.as_ref().filter(|edge| edge.has_ended_by(now)) {
        [_, edge] = graph.find_adjacent_edges(ended)?;
    }
    // An assertion that was corrected or retracted has no interval to follow.
    let edges = if edge.is_some() {
        Vec::from_iter(edge)
    } else {
        graph.find_competing_edges(assertion)?
    };
    Ok(edges.into_iter().find(|edge| edge.overlaps(Period::at(now))))
}
