//! Builds the changes that assert a fact.
//!
//! `build_claim` validates the fact and returns its record, which the caller may mask.
//! `build_assertion` or `build_batch` then decides what to store.

use std::borrow::Cow;

use foldhash::HashMap;
use trilith_core::store::Snapshot;
use trilith_core::{Claim, Content, Error, Fact, Kind, Moment, Op, RecordId, Result, Scope, Space};

use super::preview::{Preview, require_assertion};
use super::{assign_unused_id, contents};
use crate::index::{Micros, Triple, names};
use crate::view::GraphView;

/// The result of [`build_assertion`].
pub struct AssertionChanges {
    /// The id of the fact, which is that of an earlier assertion if the fact was known.
    pub fact_id: RecordId,
    /// The changes to apply, in order. There are none if the claim adds nothing.
    pub ops: Vec<Op>,
}

/// The action that [`build_batch`] selects for one claim.
pub enum BatchAction {
    /// The store already has the claim, or has forgotten it.
    Skip,
    /// Stores the claim as it is.
    Store,
    /// Stores this copy, which has an unused id, in place of the claim.
    StoreCopy(Box<Op>),
}

/// The record that claims `fact`, with its fields and its sources checked.
///
/// # Errors
///
/// [`Error::Invalid`], [`Error::TooLarge`], or [`Error::NotFound`] for an unreadable source.
pub fn build_claim(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    mut fact: Fact,
    now: Moment,
) -> Result<Content> {
    let sources = std::mem::take(&mut fact.sources);
    let mut content = contents::build_fact_content(snapshot.clock(), scope, fact, now)?;
    for source in sources {
        let source = snapshot.require_record(scope, "source", source)?.record;
        // A chunk is erased when its lines are edited, so the fact cites the file.
        match source.content.kind() {
            Kind::Chunk => content.sources.extend(source.content.sources),
            _ => content.sources.push(source.id),
        }
    }
    content.sources.sort_unstable();
    content.sources.dedup();
    // A claim with sources is erased with those, whoever stated it.
    content.person = content.person.filter(|_| content.sources.is_empty());
    Ok(content)
}

/// [`build_claim`], after each end of `fact` that uses a renamed entity's new name gets its id.
pub fn build_renamed_claim(
    view: &GraphView<'_>,
    space: &Space,
    mut fact: Fact,
    now: Moment,
) -> Result<Content> {
    view.assign_renamed_ids(space, &mut fact)?;
    build_claim(view.snapshot, view.scope, fact, now)
}

/// The changes that store `claim`, a result of [`build_claim`], in `space`.
///
/// # Errors
///
/// [`Error::Denied`]. [`Error::Forgotten`] if it replays a forgotten claim. [`Error::Invalid`] if
/// the fact would still not hold as `claim` says, and nothing else would change either.
pub fn build_assertion(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    space: &Space,
    claim: Content,
) -> Result<AssertionChanges> {
    scope.check_write(space)?;
    let original_id = claim.id(space);
    let mut claim = Cow::Owned(claim);
    let copies = assign_unused_id(snapshot, space, &mut claim)?;
    if copies.is_any_forgotten && copies.stored.is_none() && !is_new_statement(&claim) {
        return Err(Error::Forgotten { id: original_id });
    }
    let mut view = GraphView::new(snapshot, scope)?;
    if view.links_names {
        view.previewed_names
            .extend(require_assertion(&claim)?.identities().map(names::hash_entity));
    }
    let preview = Preview::new(&view, space, &claim)?;
    let row = preview.new_row;
    let interval = preview.find_new_interval();
    let is_shortened =
        interval.is_some_and(|interval| interval.end < row.stated_until().unwrap_or(Micros::MAX));
    let earlier_fact_id = interval
        .filter(|interval| interval.first.slot != row.slot)
        .map(|interval| view.load_record(interval.first.slot).map(|record| record.id))
        .transpose()?;

    let claim_id = claim.id(space);
    let end = preview.build_implied_end(&claim, claim_id);
    if end.is_none() && (copies.stored.is_some() || is_shortened) && !preview.has_effect(&claim)? {
        if is_new_statement(&claim) {
            preview.check_contradiction(&claim, copies.stored.is_some())?;
        }
        if let Some(stored) = copies.stored {
            let fact_id = earlier_fact_id.unwrap_or(stored.record.id);
            return Ok(AssertionChanges { fact_id, ops: Vec::new() });
        }
    }
    let mut ops = vec![Op::put(space.clone(), claim.into_owned())];
    ops.extend(end.map(|end| Op::put(space.clone(), end)));
    Ok(AssertionChanges { fact_id: earlier_fact_id.unwrap_or(claim_id), ops })
}

/// The action for each of `claims`. It stores those that are not stored yet, or are withdrawn.
///
/// Unlike [`build_assertion`] it derives no timeline for a new claim, and refuses none.
/// `is_whole_batch` is false if `claims` are one part of a longer list.
pub fn build_batch<'a>(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    space: &Space,
    claims: impl DoubleEndedIterator<Item = &'a Content>,
    is_whole_batch: bool,
) -> Result<Vec<BatchAction>> {
    scope.check_write(space)?;
    let view = GraphView::new(snapshot, scope)?;
    let mut actions = Vec::new();
    // For each subject, relation and start among the stored claims, the object that comes last.
    let mut last_objects = HashMap::default();
    for mut claim in claims.rev().map(Cow::Borrowed) {
        let copies = assign_unused_id(snapshot, space, &mut claim)?;
        let is_needed = match &copies.stored {
            None => !copies.is_any_forgotten || is_new_statement(&claim),
            Some(stored) => {
                let triple = Triple::from_assertion(require_assertion(&claim)?);
                let start = (triple.subject, triple.relation, find_stated_from(&claim));
                let is_last = *last_objects.entry(start).or_insert(triple.object) == triple.object;
                // A repeated batch must not undo a correction that the same batch makes.
                let may_be_corrected = !(is_last && is_whole_batch)
                    && view.find_assertion_key(stored)?.is_some_and(|key| key.object.is_none());
                is_new_statement(&claim)
                    && !may_be_corrected
                    && view.find_edge_for_assertion(stored)?.is_none()
            }
        };
        actions.push(match claim {
            _ if !is_needed => BatchAction::Skip,
            Cow::Borrowed(_) => BatchAction::Store,
            Cow::Owned(copy) => BatchAction::StoreCopy(Op::put(space.clone(), copy).into()),
        });
    }
    actions.reverse();
    Ok(actions)
}

/// Whether `claim` is a new statement. A claim with a source or a past time of learning may be a replay.
fn is_new_statement(claim: &Content) -> bool {
    claim.sources.is_empty() && claim.assertion().is_some_and(|assertion| assertion.realtime)
}

fn find_stated_from(claim: &Content) -> Option<jiff::Timestamp> {
    match claim.assertion()?.claim {
        Claim::Holds { from, .. } => Some(from?.instant),
        _ => None,
    }
}
