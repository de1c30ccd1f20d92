//! Aliases and merges. Both are `same_as` facts, which are resolved on reading.

use serde::{Deserialize, Serialize};
use trilith_core::{Error, Fact, FactQuery, KnownFact, RecordId, Result, Space, When};
use trilith_graph::{changes, is_same_name};

use super::Graph;

/// The result of [`Graph::unmerge`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Unmerged {
    /// The `same_as` facts of other groups. The entity stays merged until those are withdrawn too.
    pub remaining_merges: Vec<KnownFact>,
}

impl Graph<'_> {
    /// Makes `alias` another name for a known entity. The errors are those of [`Graph::merge`].
    pub fn alias(&self, alias: &str, entity: &str) -> Result<RecordId> {
        self.assert_merge(Fact::new(alias, Fact::SAME_AS, ""), entity)
    }

    /// Merges the known entity `entity` into `into`, for all readers.
    ///
    /// Nothing is rewritten: the merge is a `same_as` fact, which [`Graph::unmerge`] withdraws.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] for an unknown entity, [`Error::Denied`], or [`Error::Invalid`] for a
    /// name that several have, or if `into` is `entity` or one of its aliases.
    pub fn merge(&self, entity: &str, into: &str) -> Result<RecordId> {
        let (name, id) = self.resolve_unique_entity(entity)?;
        // Merging an entity's name into its id keeps the two linked if another entity gets the name.
        if id.as_ref().is_some_and(|id| is_same_name(id, into) && !is_same_name(id, entity)) {
            return self.alias(entity, into);
        }
        let mut fact = Fact::new(name, Fact::SAME_AS, "");
        fact.subject_id = id;
        self.assert_merge(fact, into)
    }

    /// Asserts the `same_as` fact `merge`, with the entity `into` as its object.
    fn assert_merge(&self, mut merge: Fact, into: &str) -> Result<RecordId> {
        (merge.object, merge.object_id) = self.resolve_unique_entity(into)?;
        self.read_graph(|view| view.check_merge(&self.space, &merge))?;
        Ok(self.assert(merge)?.id)
    }

    /// The name and id of the only entity that `name` refers to in the space that this graph writes.
    fn resolve_unique_entity(&self, name: &str) -> Result<(String, Option<String>)> {
        self.read_graph(|view| view.resolve_unique_entity(&self.space, name))
    }

    /// Withdraws this handle's merges and aliases that made `entity` a name for another.
    ///
    /// If both a shared and a private entity match, it picks the kind that this graph writes.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if there is none, [`Error::Denied`] if only other groups made it, or
    /// [`Error::Invalid`] for a name that several merged entities have.
    pub fn unmerge(&self, entity: &str) -> Result<Unmerged> {
        let scope = &self.handle.scope;
        let is_writable = |merge: &KnownFact| {
            merge.group.as_ref().is_none_or(|group| scope.can_write(&Space::Group(group.clone())))
        };
        let (own_merges, remaining_merges): (Vec<_>, Vec<_>) =
            self.list_merges(entity)?.into_iter().partition(is_writable);
        if own_merges.is_empty()
            && let Some(group) = remaining_merges.iter().find_map(|merge| merge.group.clone())
        {
            scope.check_write(&Space::Group(group))?;
        }
        let writer = &self.handle.engine.writer;
        writer.commit_changes(|tx| {
            for merge in &own_merges {
                for op in changes::build_retraction(tx, scope, merge.id)? {
                    writer.apply_change(tx, op)?;
                }
            }
            Ok(Unmerged { remaining_merges })
        })
    }

    /// The `same_as` facts whose subject is the one entity that has the name or id `entity`.
    fn list_merges(&self, entity: &str) -> Result<Vec<KnownFact>> {
        let get_identity =
            |merge: &KnownFact| merge.subject_id.as_ref().unwrap_or(&merge.subject).clone();
        let has_identity = |merge: &KnownFact| is_same_name(&get_identity(merge), entity);
        let writes_group = matches!(self.space, Space::Group(_));
        let compute_priority =
            |merge: &KnownFact| (merge.group.is_some() == writes_group, has_identity(merge));

        let mut merges =
            self.list_unended_facts(FactQuery::about(entity).relation(Fact::SAME_AS))?;
        merges.retain(|merge| has_identity(merge) || is_same_name(&merge.subject, entity));
        let Some(top_priority) = merges.iter().map(compute_priority).max() else {
            return Err(Error::NotFound { what: "merge of", name: entity.into() });
        };
        merges.retain(|merge| compute_priority(merge) == top_priority);
        let ids: Vec<_> = merges.iter().map(get_identity).collect();
        if let Some(other_id) = ids.iter().find(|id| !is_same_name(id, &ids[0])) {
            let advice = format!(
                "several merged entities have this name; give an id, such as {}, {other_id}",
                ids[0]
            );
            return Err(Error::invalid("entity", entity, advice));
        }
        Ok(merges)
    }

    /// The facts that match `query` and hold now or will hold later.
    fn list_unended_facts(&self, query: FactQuery) -> Result<Vec<KnownFact>> {
        let clock = self.handle.engine.store.clock();
        let is_future = |until: When| until.period(clock.zone()).end > clock.timestamp();
        let mut facts = self.facts(&query.history())?;
        facts.retain(|fact| fact.until.is_none_or(is_future));
        Ok(facts)
    }
}
