//! Finds the claims whose validity can change when assertions are added or erased.

use std::collections::BTreeSet;
use std::sync::Arc;

use trilith_core::Result;
use trilith_core::store::{Slot, StoredRecord};

use crate::view::{Edge, GraphView};

impl GraphView<'_> {
    /// Each claim that `assertions` can affect, with its fact. A retracted or corrected claim has none.
    pub fn list_affected_claims(
        &self,
        assertions: &[&StoredRecord],
    ) -> Result<Vec<(Slot, Option<Edge>)>> {
        let mut keys = BTreeSet::new();
        let mut merged_nodes = BTreeSet::new();
        for assertion in assertions {
            let Some(key) = self.find_assertion_key(assertion)? else { continue };
            keys.insert(key);
            if key.relation.is_same_as() {
                for entity in key.object.into_iter().chain([key.subject.key]) {
                    merged_nodes.insert(self.resolve_node(key.subject.namespace, entity)?);
                }
            }
        }
        for node in merged_nodes {
            self.collect_timeline_keys(node, &mut keys)?;
        }
        let mut claims = Vec::new();
        for key in keys {
            let timeline = self.load_timeline(key)?;
            let namespace = key.subject.namespace;
            let subject = self.resolve_node(namespace, key.subject.key)?;
            for row in self.load_rows(key)?.iter().filter(|row| row.is_claim()) {
                let object = self.resolve_node(namespace, row.object)?;
                let edge = timeline.find_by_claim(row.slot).map(|interval| Edge {
                    subject,
                    relation: key.relation,
                    object,
                    interval: Arc::clone(interval),
                });
                claims.push((row.slot, edge));
            }
        }
        Ok(claims)
    }
}
