//! Links a name that facts use without an id to the entity that is described with that name.
//!
//! ```text
//! entity   id p-1, name Ana
//! fact     p-1 lives in Porto   from 2019
//! fact     Ana lives in Oslo    from 2021    (single-valued: ends Porto)
//! ```
//!
//! A link is resolved on reading, like a merge, so the order of the three records cannot matter.

use std::ops::ControlFlow;

use trilith_core::Result;

use super::{GraphView, Node};
use crate::index::rows::{self, AssertionFilter};
use crate::index::{Relation, SecondaryIndexKind};

impl GraphView<'_> {
    /// The links of `node`, whether it is a name or an id, each as its name and its entity.
    pub(crate) fn list_name_links(&self, node: Node) -> Result<Vec<[i64; 2]>> {
        if !self.links_names {
            return Ok(Vec::new());
        }
        let mut name_rows = self.load_index_rows(node, SecondaryIndexKind::Id)?;
        name_rows.retain(|row| !self.excluded_slots.contains(&row.slot));
        if name_rows.is_empty() {
            let entity = self.find_linked_entity(node)?;
            return Ok(Vec::from_iter(entity.map(|entity| [node.key, entity])));
        }
        let mut links = Vec::new();
        for row in name_rows {
            let name = Node { key: row.entity, ..node };
            // Most entities have no fact by name, which one query shows.
            if self.is_asserted(name)? && self.find_linked_entity(name)? == Some(node.key) {
                links.push([name.key, node.key]);
            }
        }
        Ok(links)
    }

    /// The key of the only entity that has `name`, if facts use `name` without an id.
    ///
    /// A name that has a description of its own, or was merged into another entity, has no link.
    pub(crate) fn find_linked_entity(&self, name: Node) -> Result<Option<i64>> {
        let Node { namespace, key } = name;
        if !self.links_names {
            return Ok(None);
        }
        let entity =
            rows::find_unique_named_entity(self.snapshot, namespace, key, &self.excluded_slots)?;
        let is_linked = entity.is_some()
            && self.is_asserted(name)?
            && self.load_description_rows(name)?.is_empty()
            && !self.is_merge_subject(name)?;
        Ok(entity.filter(|_| is_linked))
    }

    fn is_asserted(&self, Node { namespace, key }: Node) -> Result<bool> {
        Ok(self.previewed_names.contains(&key)
            || rows::find_any_assertion(self.snapshot, namespace, key)?.is_some())
    }

    fn is_merge_subject(&self, Node { namespace, key }: Node) -> Result<bool> {
        let mut is_subject = false;
        let same_as = Some(Relation::same_as());
        let filter = AssertionFilter::Subject(key);
        rows::for_each_triple(self.snapshot, namespace, filter, same_as, |_, rows| {
            is_subject |= self.is_merge_in_effect(rows);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(is_subject)
    }
}
