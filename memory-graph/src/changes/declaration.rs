//! Builds the change that declares a relation single-valued for every subject.

use trilith_core::store::Snapshot;
use trilith_core::{Content, Detail, Error, Op, Result, Scope, Space, limits};

use crate::index::Relation;

/// The change that declares `relation` single-valued.
///
/// # Errors
///
/// [`Error::Denied`], or [`Error::Invalid`] for a blank `relation` or for `same_as`.
pub fn build_declaration(
    snapshot: &Snapshot<'_>,
    scope: &Scope,
    space: &Space,
    relation: &str,
) -> Result<Op> {
    scope.check_write(space)?;
    limits::LABEL.check_required_text("relation", relation)?;
    if Relation::from_name(relation).is_same_as() {
        let advice = "it merges entities, and cannot be single-valued";
        return Err(Error::invalid("relation", relation, advice));
    }
    let mut content = Content::new(Detail::SingleValued, "", snapshot.clock().now());
    content.key = Some(relation.trim().into());
    content.author = Some(scope.agent().to_string());
    Ok(Op::put(space.clone(), content))
}
