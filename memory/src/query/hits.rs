//! Converts records to hits.

use trilith_core::{Detail, Hit, Kind, KnownEntity, KnownFact, Layer, Record, Space};

/// The hit for `fact`, which was found through `assertion`.
pub(crate) fn build_fact_hit(assertion: Record, fact: &KnownFact) -> Hit {
    let mut hit = build_hit(assertion);
    hit.id = Some(fact.id);
    hit.key = None;
    hit.from = fact.from;
    hit.until = fact.until;
    // The assertion that matched may have a sentence that a later one corrected.
    hit.text.clone_from(&fact.sentence);
    hit
}

/// The hit for `entity`, which was found through one of its descriptions.
pub(crate) fn build_entity_hit(description: Record, entity: KnownEntity) -> Hit {
    let mut hit = build_hit(description);
    hit.text = entity.summary();
    hit.key = Some(entity.profile.identity().into());
    hit.entity = Some(entity.into());
    hit
}

/// The layer that a record of `kind` in `space` belongs to.
pub(crate) fn get_layer(space: &Space, kind: Kind) -> Layer {
    match (space, kind) {
        (Space::Private(_), _) => Layer::Private,
        (Space::Shared, _) => Layer::Shared,
        (Space::Broadcasts, _) => Layer::Broadcast,
        (Space::Participant { .. } | Space::Room { .. }, Kind::Message) => Layer::Conversation,
        _ => Layer::Graph,
    }
}

pub(crate) fn build_hit(Record { id, space, content, .. }: Record) -> Hit {
    let mut hit = Hit::new(get_layer(&space, content.kind()), content.text);
    hit.id = Some(id);
    hit.key = content.key;
    hit.at = Some(content.at);
    hit.author = content.author;
    match content.detail {
        Detail::Message { session, .. } => hit.session = Some(session),
        Detail::Chunk { path, lines, .. } => {
            hit.key = Some(path.clone());
            hit.path = Some(path);
            hit.lines = Some(lines);
        }
        Detail::Revision { path } => {
            hit.path = Some(path);
            hit.history = true;
        }
        Detail::File
        | Detail::Episode
        | Detail::Assertion(_)
        | Detail::SingleValued
        | Detail::Entity(_)
        | Detail::Pin
        | Detail::Broadcast { .. }
        | Detail::Address
        | Detail::Entry { .. } => {}
    }
    hit
}
