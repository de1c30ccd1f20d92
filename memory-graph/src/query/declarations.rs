//! Lists the records that declare a relation single-valued.

use trilith_core::{Error, Record, Result, SingleValuedRelation, Space, limits};

use crate::index::{Relation, SecondaryIndexKind, rows};
use crate::view::GraphView;

impl GraphView<'_> {
    /// The readable declarations, by relation and group.
    pub fn list_declarations(&self) -> Result<Vec<SingleValuedRelation>> {
        let mut declarations = Vec::new();
        for Record { space, content, .. } in self.load_declarations(None)? {
            declarations.push(SingleValuedRelation {
                relation: content.key.unwrap_or_default(),
                group: if let Space::Group(group) = space { Some(group) } else { None },
            });
        }
        declarations.sort_by(|left, right| {
            (&left.relation, &left.group).cmp(&(&right.relation, &right.group))
        });
        Ok(declarations)
    }

    /// The records to erase in order to undeclare `relation`, in any spelling, in `space`.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if there is none. [`Error::Denied`] or [`Error::Invalid`] if only
    /// another space has one.
    pub fn find_own_declarations(&self, space: &Space, relation: &str) -> Result<Vec<Record>> {
        self.scope.check_write(space)?;
        limits::LABEL.check_required_text("relation", relation)?;
        let records = self.load_declarations(Some(Relation::from_name(relation)))?;
        let (own_records, other_records): (Vec<_>, Vec<_>) =
            records.into_iter().partition(|record| record.space == *space);
        if !own_records.is_empty() {
            return Ok(own_records);
        }
        let Some(other_record) = other_records.first() else {
            return Err(Error::NotFound { what: "single-valued relation", name: relation.into() });
        };
        self.scope.check_write(&other_record.space)?;
        let advice = format!("it is declared in `{}`; name that space", other_record.space);
        Err(Error::invalid("relation", relation, advice))
    }

    fn load_declarations(&self, relation: Option<Relation>) -> Result<Vec<Record>> {
        let kind = SecondaryIndexKind::SingleValued;
        let name = relation.map(|relation| relation.0);
        let mut records = Vec::new();
        for &namespace in &self.namespaces {
            for row in rows::load_index_rows(self.snapshot, namespace, kind, name)? {
                records.push(self.load_record(row.slot)?);
            }
        }
        Ok(records)
    }
}
