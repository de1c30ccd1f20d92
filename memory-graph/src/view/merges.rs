//! Resolves `same_as` facts and name links into equivalence classes of entities.
//!
//! ```text
//! Norda Ltd same_as Norda
//! Norda AS  same_as Norda Ltd     class: [Norda, Norda AS, Norda Ltd]
//! ```
//!
//! The first member, the survivor, identifies the class. A merge rewrites no record, so retracting
//! it splits the class again.

use std::ops::ControlFlow;
use std::rc::Rc;

use foldhash::HashSet;
use trilith_core::Result;

use super::{GraphView, Node};
use crate::index::rows::{self, AssertionFilter};
use crate::index::{AssertionRow, EntityNamespace, Relation, SecondaryIndexKind, Triple};
use crate::timeline::derive_intervals;

impl GraphView<'_> {
    /// Whether any class may have several members.
    pub(crate) fn has_classes(&self) -> bool {
        self.has_merges || self.links_names
    }

    /// The survivor of the class of `key`.
    pub(crate) fn resolve_node(&self, namespace: EntityNamespace, key: i64) -> Result<Node> {
        let node = Node { namespace, key };
        if !self.has_classes() {
            return Ok(node);
        }
        Ok(Node { namespace, key: self.load_equivalence_class(node)?[0] })
    }

    /// Whether other entities were merged into `node`.
    pub fn has_aliases(&self, node: Node) -> Result<bool> {
        Ok(self.has_classes() && self.load_equivalence_class(node)?.len() > 1)
    }

    /// The keys of the class of `node`, the survivor first.
    pub(crate) fn load_equivalence_class(&self, node: Node) -> Result<Rc<[i64]>> {
        if !self.has_classes() {
            return Ok([node.key].into());
        }
        if let Some(class) = self.equivalence_classes.borrow().get(&node) {
            return Ok(Rc::clone(class));
        }
        let class: Rc<[i64]> = self.find_class(node)?.into();
        let members = class.iter().map(|&key| (Node { key, ..node }, Rc::clone(&class)));
        self.equivalence_classes.borrow_mut().extend(members);
        Ok(class)
    }

    /// Calls `visit` with the rows of each triple that has a member of the class of `node` at an end.
    pub(crate) fn for_each_class_triple(
        &self,
        node: Node,
        mut visit: impl FnMut(Triple, &[AssertionRow]) -> Result<()>,
    ) -> Result<()> {
        for &member in self.load_equivalence_class(node)?.iter() {
            for filter in [AssertionFilter::Subject(member), AssertionFilter::Object(member)] {
                rows::for_each_triple(
                    self.snapshot,
                    node.namespace,
                    filter,
                    None,
                    |triple, rows| visit(triple, rows).map(ControlFlow::Continue),
                )?;
            }
        }
        Ok(())
    }

    fn find_class(&self, node: Node) -> Result<Vec<i64>> {
        let mut members = vec![node.key];
        let mut seen = HashSet::default();
        let mut absorbed = HashSet::default();
        let mut linked_names = HashSet::default();
        let mut next_index = 0;
        while let Some(&key) = members.get(next_index) {
            next_index += 1;
            let merges = self.list_merges(Node { key, ..node })?;
            let links = self.list_name_links(Node { key, ..node })?;
            absorbed.extend(merges.iter().map(|[subject, _]| *subject));
            linked_names.extend(links.iter().map(|[name, _]| *name));
            let ends = merges.into_iter().chain(links).flatten();
            members.extend(ends.filter(|end| *end != node.key && seen.insert(*end)));
        }
        members.sort_unstable_by_key(|member| {
            (absorbed.contains(member), linked_names.contains(member), *member)
        });
        Ok(members)
    }

    /// The subject and the object of each `same_as` fact of `node` that is in effect.
    fn list_merges(&self, Node { namespace, key }: Node) -> Result<Vec<[i64; 2]>> {
        let mut merges = Vec::new();
        if !self.has_merges
            || !rows::has_index_row(self.snapshot, namespace, SecondaryIndexKind::Merged, key)?
        {
            return Ok(merges);
        }
        let same_as = Some(Relation::same_as());
        for filter in [AssertionFilter::Subject(key), AssertionFilter::Object(key)] {
            rows::for_each_triple(self.snapshot, namespace, filter, same_as, |triple, rows| {
                if self.is_merge_in_effect(rows) {
                    merges.push([triple.subject, triple.object]);
                }
                Ok(ControlFlow::Continue(()))
            })?;
        }
        Ok(merges)
    }

    pub(crate) fn is_merge_in_effect(&self, rows: &[AssertionRow]) -> bool {
        let mut rows = rows.to_vec();
        rows.retain(|row| !(row.is_claim() && self.excluded_slots.contains(&row.slot)));
        let intervals = derive_intervals(rows, self.timeline_options(false));
        intervals.iter().any(|interval| (interval.start..interval.end).contains(&self.merge_time))
    }
}
