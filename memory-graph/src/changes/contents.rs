//! Validates facts and entities, and converts them to the `Content` of a record.

use trilith_core::{
    Assertion, Bound, Claim, Clock, Content, Detail, Entity, Error, Fact, Moment, Profile, Result,
    Scope, Space, When, limits,
};

use crate::index::names;

pub(crate) fn build_end_bound(clock: &Clock, given: When) -> Bound {
    Bound { given, instant: given.period(clock.zone()).end }
}

/// The claim that `fact` holds, learned at `fact.learned` or else `now`. Sources are not checked.
pub fn build_fact_content(
    clock: &Clock,
    scope: &Scope,
    fact: Fact,
    now: Moment,
) -> Result<Content> {
    check_name("subject", &fact.subject, fact.subject_id.as_deref())?;
    limits::LABEL.check_required_text("relation", &fact.relation)?;
    check_name("object", &fact.object, fact.object_id.as_deref())?;
    let from = fact.from.map(|given| Bound { given, instant: given.period(clock.zone()).start });
    let until = fact.until.map(|given| build_end_bound(clock, given));
    let mut assertion = Assertion {
        subject: fact.subject.trim().into(),
        relation: fact.relation.trim().into(),
        object: fact.object.trim().into(),
        subject_id: fact.subject_id,
        object_id: fact.object_id,
        claim: Claim::Holds { from, until },
        single_valued: fact.single_valued,
        resets_sentence: false,
        realtime: fact.learned.is_none(),
        effective_tick: None,
    };
    if let (Some(from), Some(until)) = (from, until)
        && until.instant <= from.instant
    {
        return Err(build_inverted_interval_error(
            &assertion.format_default_sentence(),
            from.given,
            until.given,
        ));
    }
    let learned = fact.learned.map_or(now, |when| when.start(clock.zone()));
    if learned.timestamp() > now.timestamp() {
        return Err(Error::invalid("time of learning", learned, "it is in the future"));
    }
    let default_sentence = assertion.format_default_sentence();
    assertion.resets_sentence = fact.sentence.as_ref() == Some(&default_sentence);
    let sentence = fact.sentence.unwrap_or(default_sentence);
    limits::TEXT.check_required_text("sentence", &sentence)?;
    let mut content = Content::new(Detail::Assertion(assertion.into()), sentence, learned);
    content.author = Some(scope.agent().to_string());
    content.person = scope.speaker();
    content.sources = fact.sources;
    Ok(content)
}

/// The assertion that ends `claim` alone, or retracts it if it would end before it starts.
pub fn build_end_content(
    clock: &Clock,
    space: &Space,
    claim: &Content,
    at: When,
    learned: Moment,
) -> Option<Content> {
    let mut assertion = claim.assertion()?.clone();
    let at = build_end_bound(clock, at);
    let Claim::Holds { from, .. } = assertion.claim else { return None };
    let anchor = from.map_or(claim.at.timestamp(), |from| from.instant).as_microsecond();
    assertion.claim = if from.is_some_and(|from| at.instant <= from.instant) {
        Claim::Retracts { first: anchor, last: anchor }
    } else {
        Claim::Ends { at, through: anchor }
    };
    assertion.single_valued = false;
    assertion.realtime = false;
    let learned = if learned.timestamp() < claim.at.timestamp() { claim.at } else { learned };
    let mut content = Content::new(Detail::Assertion(assertion.into()), "", learned);
    content.author.clone_from(&claim.author);
    content.sources = vec![claim.id(space)];
    Some(content)
}

/// The record in which one space describes `entity`.
pub fn build_entity_content(clock: &Clock, scope: &Scope, entity: Entity) -> Result<Content> {
    let Entity { mut profile, description, at, .. } = entity;
    check_name("name", &profile.name, profile.id.as_deref())?;
    for label in profile.tags.iter().chain(&profile.type_name).chain(profile.attributes.keys()) {
        limits::LABEL.check_required_text("tag, type or attribute name", label)?;
    }
    let mut seen_tags = foldhash::HashSet::default();
    profile.tags.retain(|tag| seen_tags.insert(tag.clone()));
    profile.name = profile.name.trim().into();
    let key = compute_entity_key(&profile);
    let at = clock.resolve_or_now(at);
    let mut content = Content::new(Detail::Entity(profile.into()), description, at);
    content.key = Some(key);
    content.author = Some(scope.agent().to_string());
    content.person = scope.speaker();
    Ok(content)
}

/// The key of the record that describes the entity with this `profile`.
pub fn compute_entity_key(profile: &Profile) -> String {
    names::normalize_name(profile.identity())
}

/// An entity that has an id may have an empty name.
fn check_name(field_name: &'static str, name: &str, id: Option<&str>) -> Result<()> {
    limits::LABEL.check_size(name.len())?;
    limits::LABEL.check_required_text(field_name, id.unwrap_or(name))
}

pub(crate) fn build_inverted_interval_error(fact: &str, from: When, until: When) -> Error {
    Error::invalid("fact", fact, format!("it would end ({until}) before it starts ({from})"))
}
