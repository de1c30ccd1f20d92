//! Builds the changes that a write to the graph consists of.
//!
//! These functions only read. The caller runs one inside a transaction and applies the [`Op`]s that
//! it returns, so each write is atomic, and is checked against the state that it changes.

mod amendment;
mod assertion;
pub mod contents;
mod declaration;
mod description_versions;
mod entity_update;
mod preview;

use std::borrow::Cow;

use trilith_core::store::{Snapshot, StoredRecord};
use trilith_core::{Assertion, Claim, Content, Detail, Moment, Op, Record, Result, Space};

pub use amendment::{build_end, build_retraction};
pub use assertion::{
    AssertionChanges, BatchAction, build_assertion, build_batch, build_claim, build_renamed_claim,
};
pub use declaration::build_declaration;
pub use description_versions::{build_description_erasure, merge_description_versions};
pub use entity_update::{EntityChanges, EntityUpdate};

use crate::index::build_index_mismatch_error;

/// The state of the earlier records that have the same content.
#[derive(Default)]
struct EarlierCopies {
    /// The newest copy that is still stored.
    stored: Option<StoredRecord>,
    is_any_forgotten: bool,
}

/// Gives `content` the first id that no record and no tombstone has.
///
/// An id is a hash of the content, so a statement that is made again needs a key of its own.
fn assign_unused_id(
    snapshot: &Snapshot<'_>,
    space: &Space,
    content: &mut Cow<'_, Content>,
) -> Result<EarlierCopies> {
    let mut copies = EarlierCopies::default();
    loop {
        let id = content.id(space);
        match snapshot.find_record(id)? {
            // Each person's claim is a record of its own, which survives forgetting the others.
            Some(stored) if stored.record.content.person != content.person => {}
            Some(stored) => copies.stored = Some(stored),
            None if snapshot.is_forgotten(id)? => copies.is_any_forgotten = true,
            None => return Ok(copies),
        }
        let content = content.to_mut();
        content.key = Some(format!("again/{id}"));
        content.fixed_id = None;
    }
}

/// An assertion that amends the fact of the record `target`.
///
/// It repeats that record's names, so it has that record as its source and is erased with it.
pub(crate) struct Amendment<'a> {
    pub(crate) target: &'a Record,
    pub(crate) claim: Claim,
    pub(crate) author: Option<String>,
    pub(crate) learned: Moment,
    pub(crate) realtime: bool,
    pub(crate) effective_tick: Option<i64>,
}

impl Amendment<'_> {
    pub(crate) fn into_content(self) -> Result<Content> {
        let Self { target, claim, author, learned, realtime, effective_tick } = self;
        let names = target.content.assertion().ok_or_else(build_index_mismatch_error)?.clone();
        let assertion =
            Assertion { claim, single_valued: false, realtime, effective_tick, ..names };
        let mut content = Content::new(Detail::Assertion(assertion.into()), "", learned);
        content.author = author;
        content.sources = vec![target.id];
        Ok(content)
    }

    fn into_op(self, snapshot: &Snapshot<'_>) -> Result<Op> {
        let space = self.target.space.clone();
        let mut content = Cow::Owned(self.into_content()?);
        assign_unused_id(snapshot, &space, &mut content)?;
        Ok(Op::put(space, content.into_owned()))
    }
}
