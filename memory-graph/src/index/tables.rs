//! The projection that derives the rows of the graph's tables from the records.

use trilith_core::store::{
    Delta, Migration, Projection, RowChecksum, Schema, Snapshot, StoredRecord, Tx,
};
use trilith_core::{Assertion, Detail, Profile, Record, Result};

use super::names::{self, Relation, Triple};
use super::{AssertionColumns, EntityNamespace, SecondaryIndexKind};

/// The graph's tables and their migrations.
pub const SCHEMA: Schema = Schema::new("assertions", include_str!("schema.sql")).with_migrations(
    &[Migration::new(2, include_str!("format2.sql")).with_backfill(backfill_assertions)],
);

/// Updates the graph's tables in each transaction that changes a record.
pub struct GraphTables;

/// The values of one row, in column order.
type Row<const COLUMNS: usize> = [Option<i64>; COLUMNS];

struct Table<const COLUMNS: usize> {
    name: &'static str,
    /// The number of leading columns that form the primary key.
    key_length: usize,
    insert_sql: &'static str,
    delete_sql: &'static str,
}

const ASSERTIONS: Table<14> = Table {
    name: "assertions",
    key_length: 5,
    insert_sql: "INSERT INTO assertions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    delete_sql: "DELETE FROM assertions
                 WHERE (namespace, subject, relation, object, slot) = (?, ?, ?, ?, ?)",
};
const ASSERTIONS_BY_OBJECT: Table<14> = Table {
    name: "assertions_by_object",
    key_length: 5,
    insert_sql: "INSERT INTO assertions_by_object
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    delete_sql: "DELETE FROM assertions_by_object
                 WHERE (namespace, object, relation, subject, slot) = (?, ?, ?, ?, ?)",
};
const ENTITIES: Table<6> = Table {
    name: "entities",
    key_length: 3,
    insert_sql: "INSERT INTO entities VALUES (?, ?, ?, ?, ?, ?)",
    delete_sql: "DELETE FROM entities WHERE (namespace, entity, slot) = (?, ?, ?)",
};
const SECONDARY_INDEX: Table<5> = Table {
    name: "secondary_index",
    key_length: 5,
    insert_sql: "INSERT OR IGNORE INTO secondary_index VALUES (?, ?, ?, ?, ?)",
    delete_sql: "DELETE FROM secondary_index
                 WHERE (namespace, kind, name, entity, slot) = (?, ?, ?, ?, ?)",
};

#[derive(Clone, Copy)]
enum RowAction {
    Insert,
    Delete,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    fn add_expected_rows(&self, mut rows: Vec<Row<COLUMNS>>, checksum: &mut RowChecksum) {
        rows.sort_unstable();
        rows.dedup();
        for row in rows {
            checksum.add_row((self.name, row));
        }
    }

    fn add_stored_rows(&self, snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
        let query = format!("SELECT * FROM {}", self.name);
        let mut statement = snapshot.connection().prepare(&query)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            let values: Row<COLUMNS> = std::array::from_fn(|index| row.get(index).ok());
            checksum.add_row((self.name, values));
        }
        Ok(())
    }

    /// Writes `rows` in key order, so that each page is modified once.
    fn write_rows(
        &self,
        tx: &Tx<'_>,
        mut rows: Vec<Row<COLUMNS>>,
        action: RowAction,
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        rows.sort_unstable();
        let (sql, parameter_count) = match action {
            RowAction::Insert => (self.insert_sql, COLUMNS),
            RowAction::Delete => (self.delete_sql, self.key_length),
        };
        let mut statement = tx.connection().prepare_cached(sql)?;
        for row in &rows {
            statement.execute(rusqlite::params_from_iter(&row[..parameter_count]))?;
        }
        Ok(())
    }
}

impl Projection for GraphTables {
    fn apply_delta(&self, tx: &Tx<'_>, delta: &Delta) -> Result<()> {
        for (records, action) in
            [(&delta.removed, RowAction::Delete), (&delta.added, RowAction::Insert)]
        {
            let rows = DerivedRows::from_records(records);
            ASSERTIONS.write_rows(tx, rows.assertions, action)?;
            ASSERTIONS_BY_OBJECT.write_rows(tx, rows.assertions_by_object, action)?;
            ENTITIES.write_rows(tx, rows.entities, action)?;
            SECONDARY_INDEX.write_rows(tx, rows.secondary_index, action)?;
        }
        Ok(())
    }

    fn name(&self) -> Option<&'static str> {
        Some("graph")
    }

    fn add_expected_rows(&self, record: &StoredRecord, checksum: &mut RowChecksum) {
        let rows = DerivedRows::from_records(std::slice::from_ref(record));
        ASSERTIONS.add_expected_rows(rows.assertions, checksum);
        ASSERTIONS_BY_OBJECT.add_expected_rows(rows.assertions_by_object, checksum);
        ENTITIES.add_expected_rows(rows.entities, checksum);
        SECONDARY_INDEX.add_expected_rows(rows.secondary_index, checksum);
    }

    fn add_stored_rows(&self, snapshot: &Snapshot<'_>, checksum: &mut RowChecksum) -> Result<()> {
        ASSERTIONS.add_stored_rows(snapshot, checksum)?;
        ASSERTIONS_BY_OBJECT.add_stored_rows(snapshot, checksum)?;
        ENTITIES.add_stored_rows(snapshot, checksum)?;
        SECONDARY_INDEX.add_stored_rows(snapshot, checksum)
    }

    fn reset_tables(&self, tx: &Tx<'_>) -> Result<()> {
        for name in
            [ASSERTIONS.name, ASSERTIONS_BY_OBJECT.name, ENTITIES.name, SECONDARY_INDEX.name]
        {
            tx.connection().execute_batch(&format!("DELETE FROM {name}"))?;
        }
        Ok(())
    }
}

/// Rewrites the rows of `records`, to fill the columns and the index kinds that format 2 adds.
#[expect(clippy::needless_pass_by_value, reason = "the signature is that of `Backfill`")]
fn backfill_assertions(tx: &mut Tx<'_>, records: Vec<StoredRecord>) -> Result<()> {
    let rows = DerivedRows::from_records(&records);
    for (table, rows) in
        [(ASSERTIONS, rows.assertions), (ASSERTIONS_BY_OBJECT, rows.assertions_by_object)]
    {
        table.write_rows(tx, rows.clone(), RowAction::Delete)?;
        table.write_rows(tx, rows, RowAction::Insert)?;
    }
    SECONDARY_INDEX.write_rows(tx, rows.secondary_index, RowAction::Insert)
}

/// The rows that some records have in each table.
#[derive(Default)]
struct DerivedRows {
    assertions: Vec<Row<14>>,
    assertions_by_object: Vec<Row<14>>,
    entities: Vec<Row<6>>,
    secondary_index: Vec<Row<5>>,
}

/// The columns that all rows of one record share.
#[derive(Clone, Copy)]
struct RecordKey {
    namespace: i64,
    slot: i64,
}

impl DerivedRows {
    fn from_records(records: &[StoredRecord]) -> Self {
        let mut rows = Self::default();
        for StoredRecord { slot, record } in records {
            let namespace = EntityNamespace::from_space(slot.space, &record.space);
            let key = RecordKey { namespace: namespace.0.into(), slot: slot.key() };
            match &record.content.detail {
                Detail::Assertion(assertion) => rows.push_assertion(key, record, assertion),
                Detail::Entity(profile) => rows.push_description(key, record, profile),
                Detail::SingleValued => {
                    let name = record.content.key.as_deref().unwrap_or_default();
                    let Relation(relation) = Relation::from_name(name);
                    rows.push_index_row(key, SecondaryIndexKind::SingleValued, relation, 0);
                }
                _ => {}
            }
        }
        rows
    }

    fn push_assertion(&mut self, key: RecordKey, record: &Record, assertion: &Assertion) {
        let Triple { subject, relation, object } = Triple::from_assertion(assertion);
        let columns = AssertionColumns::new(assertion, record.content.at, record.stamp.tick);
        let build_row = |first_entity, second_entity| {
            let primary_key = [key.namespace, first_entity, relation.0, second_entity, key.slot];
            let mut row = [None; 14];
            row[..5].copy_from_slice(&primary_key.map(Some));
            row[5..].copy_from_slice(&columns.to_values());
            row
        };
        self.assertions.push(build_row(subject, object));
        self.assertions_by_object.push(build_row(object, subject));
        if assertion.single_valued {
            self.push_index_row(key, SecondaryIndexKind::SingleValuedSubject, subject, relation.0);
        }
        if relation.is_same_as() {
            self.push_index_row(key, SecondaryIndexKind::Merged, subject, 0);
            self.push_index_row(key, SecondaryIndexKind::Merged, object, 0);
        }
    }

    fn push_description(&mut self, key: RecordKey, record: &Record, profile: &Profile) {
        let entity = names::hash_entity(profile.identity());
        let type_hash = profile.type_name.as_deref().map(names::hash_entity);
        self.entities.push([
            Some(key.namespace),
            Some(entity),
            Some(key.slot),
            type_hash,
            Some(record.content.at.timestamp().as_microsecond()),
            Some(record.stamp.tick),
        ]);
        if profile.id.is_some() {
            let name = names::hash_entity(&profile.name);
            self.push_index_row(key, SecondaryIndexKind::Name, name, entity);
            self.push_index_row(key, SecondaryIndexKind::Id, entity, name);
        }
        if let Some(type_hash) = type_hash {
            self.push_index_row(key, SecondaryIndexKind::Type, type_hash, entity);
        }
        for tag in &profile.tags {
            self.push_index_row(key, SecondaryIndexKind::Tag, names::hash_tag(tag), entity);
        }
        for (name, value) in &profile.attributes {
            let attribute = names::hash_attribute(name, value);
            self.push_index_row(key, SecondaryIndexKind::Attribute, attribute, entity);
        }
    }

    fn push_index_row(&mut self, key: RecordKey, kind: SecondaryIndexKind, name: i64, entity: i64) {
        self.secondary_index.push([key.namespace, kind as i64, name, entity, key.slot].map(Some));
    }
}
