//! The queries on the graph's tables.

use std::ops::ControlFlow;

use foldhash::HashSet;
use trilith_core::Result;
use trilith_core::store::{Slot, Snapshot};

use super::{
    AssertionColumns, AssertionRow, EntityNamespace, Relation, SecondaryIndexKind, Triple,
};

/// A query for the columns that `read_row` expects.
macro_rules! select_assertions {
    ($table_and_filter:literal) => {
        concat!(
            "SELECT subject, relation, object, slot, claim, time1, time2, learned, tick, flags, ",
            "local1, local2, time3 FROM ",
            $table_and_filter
        )
    };
}

/// The operands of a `BETWEEN` that matches `value`, or any value for `None`.
fn to_bounds(value: Option<i64>) -> (i64, i64) {
    value.map_or((i64::MIN, i64::MAX), |value| (value, value))
}

fn read_row(snapshot: &Snapshot<'_>, row: &rusqlite::Row<'_>) -> Result<(Triple, AssertionRow)> {
    let triple =
        Triple { subject: row.get(0)?, relation: Relation(row.get(1)?), object: row.get(2)? };
    let slot = Slot::from_key(row.get(3)?);
    Ok((triple, AssertionColumns::from_sql(row, 4)?.to_row(triple, slot, snapshot.clock())))
}

/// The rows of one subject and relation, with one object or with any.
pub(crate) fn load_relation_rows(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    subject: i64,
    Relation(relation): Relation,
    object: Option<i64>,
) -> Result<Vec<AssertionRow>> {
    let query = select_assertions!(
        "assertions WHERE (namespace, subject, relation) = (?, ?, ?) AND object BETWEEN ? AND ?"
    );
    let (first, last) = to_bounds(object);
    let parameters = (namespace, subject, relation, first, last);
    let mut statement = snapshot.connection().prepare_cached(query)?;
    statement.query_and_then(parameters, |row| Ok(read_row(snapshot, row)?.1))?.collect()
}

/// Selects assertions by the entity at one of their ends.
#[derive(Clone, Copy, Debug)]
pub(crate) enum AssertionFilter {
    Subject(i64),
    Object(i64),
    All,
}

/// Calls `visit` with the rows of each matching triple.
///
/// With a `Subject` or `Object` filter, `Break` skips the remaining triples of that relation.
pub(crate) fn for_each_triple(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    filter: AssertionFilter,
    relation: Option<Relation>,
    mut visit: impl FnMut(Triple, &[AssertionRow]) -> Result<ControlFlow<()>>,
) -> Result<()> {
    const BY_SUBJECT: &str = select_assertions!(
        "assertions WHERE namespace = ? AND subject = ? AND relation BETWEEN ? AND ?"
    );
    const BY_OBJECT: &str = select_assertions!(
        "assertions_by_object WHERE namespace = ? AND object = ? AND relation BETWEEN ? AND ?"
    );
    const FROM_SUBJECT: &str = select_assertions!(
        "assertions WHERE namespace = ? AND subject >= ? AND relation BETWEEN ? AND ?"
    );
    let (query, entity) = match filter {
        AssertionFilter::Subject(entity) => (BY_SUBJECT, entity),
        AssertionFilter::Object(entity) => (BY_OBJECT, entity),
        AssertionFilter::All => (FROM_SUBJECT, i64::MIN),
    };
    let mut statement = snapshot.connection().prepare_cached(query)?;
    let (first_relation, last_relation) = to_bounds(relation.map(|relation| relation.0));
    let mut seek_relation = Some(first_relation);
    let mut triple_rows = Vec::new();
    while let Some(first_relation) = seek_relation.take() {
        let parameters = (namespace, entity, first_relation, last_relation);
        let mut rows = statement.query_and_then(parameters, |row| read_row(snapshot, row))?;
        let mut next = rows.next().transpose()?;
        while let Some((triple, _)) = next {
            triple_rows.clear();
            while let Some((_, row)) = next.filter(|(other, _)| *other == triple) {
                triple_rows.push(row);
                next = rows.next().transpose()?;
            }
            if visit(triple, &triple_rows)?.is_break() {
                seek_relation = triple.relation.0.checked_add(1);
                break;
            }
        }
    }
    Ok(())
}

/// The slot of any assertion about `entity`, and whether `entity` is its subject.
pub(crate) fn find_any_assertion(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    entity: i64,
) -> Result<Option<(Slot, bool)>> {
    let query = "SELECT slot, 1 FROM assertions WHERE namespace = ?1 AND subject = ?2
                 UNION ALL
                 SELECT slot, 0 FROM assertions_by_object WHERE namespace = ?1 AND object = ?2";
    let mut statement = snapshot.connection().prepare_cached(query)?;
    let mut rows = statement.query_and_then((namespace, entity), |row| {
        Ok((Slot::from_key(row.get(0)?), row.get(1)?))
    })?;
    rows.next().transpose()
}

/// A row of `secondary_index`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SecondaryIndexRow {
    pub(crate) name: i64,
    pub(crate) entity: i64,
    pub(crate) slot: Slot,
}

/// The rows of one `kind`, with one name or with any, ordered by name and then by entity.
pub(crate) fn load_index_rows(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    kind: SecondaryIndexKind,
    name: Option<i64>,
) -> Result<Vec<SecondaryIndexRow>> {
    let query = "SELECT name, entity, slot FROM secondary_index
                 WHERE namespace = ? AND kind = ? AND name BETWEEN ? AND ?";
    let (first, last) = to_bounds(name);
    let mut statement = snapshot.connection().prepare_cached(query)?;
    let rows = statement.query_and_then((namespace, kind as u8, first, last), |row| {
        let (name, entity, slot) = row.try_into()?;
        Ok(SecondaryIndexRow { name, entity, slot: Slot::from_key(slot) })
    })?;
    rows.collect()
}

const INDEX_ROWS_BY_NAME: &str =
    "SELECT entity, slot FROM secondary_index WHERE (namespace, kind, name) = (?, ?, ?)";

/// Whether any row has this `kind` and `name`.
pub(crate) fn has_index_row(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    kind: SecondaryIndexKind,
    name: i64,
) -> Result<bool> {
    let mut statement = snapshot.connection().prepare_cached(INDEX_ROWS_BY_NAME)?;
    Ok(statement.exists((namespace, kind as u8, name))?)
}

/// The entity with an id that has `name`, unless several do, ignoring `excluded_slots`.
pub(crate) fn find_unique_named_entity(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    name: i64,
    excluded_slots: &HashSet<Slot>,
) -> Result<Option<i64>> {
    let mut statement = snapshot.connection().prepare_cached(INDEX_ROWS_BY_NAME)?;
    let mut rows = statement.query((namespace, SecondaryIndexKind::Name as u8, name))?;
    let mut named_entity = None;
    while let Some(row) = rows.next()? {
        let (entity, slot): (i64, i64) = row.try_into()?;
        if excluded_slots.contains(&Slot::from_key(slot)) {
            continue;
        }
        if named_entity.is_some_and(|other| other != entity) {
            return Ok(None);
        }
        named_entity = Some(entity);
    }
    Ok(named_entity)
}

/// For each of `kinds`, whether `namespace` has any row of that kind.
pub(crate) fn has_index_kinds(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    kinds: [SecondaryIndexKind; 3],
) -> Result<[bool; 3]> {
    let query = "SELECT EXISTS (SELECT 1 FROM secondary_index WHERE namespace = ?1 AND kind = ?2),
                 EXISTS (SELECT 1 FROM secondary_index WHERE namespace = ?1 AND kind = ?3),
                 EXISTS (SELECT 1 FROM secondary_index WHERE namespace = ?1 AND kind = ?4)";
    let parameters = (namespace, kinds[0] as u8, kinds[1] as u8, kinds[2] as u8);
    let mut statement = snapshot.connection().prepare_cached(query)?;
    Ok(statement.query_row(parameters, |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))?)
}

/// A row of `entities`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DescriptionRow {
    pub(crate) entity: i64,
    pub(crate) slot: Slot,
    pub(crate) type_hash: Option<i64>,
    pub(crate) at: i64,
    pub(crate) tick: i64,
}

/// The description rows of one entity, or of all.
pub(crate) fn load_description_rows(
    snapshot: &Snapshot<'_>,
    EntityNamespace(namespace): EntityNamespace,
    entity: Option<i64>,
) -> Result<Vec<DescriptionRow>> {
    let query = "SELECT entity, slot, type, at, tick FROM entities
                 WHERE namespace = ? AND entity BETWEEN ? AND ?";
    let (first, last) = to_bounds(entity);
    let mut statement = snapshot.connection().prepare_cached(query)?;
    let rows = statement.query_and_then((namespace, first, last), |row| {
        let (entity, slot, type_hash, at, tick) = row.try_into()?;
        Ok(DescriptionRow { entity, slot: Slot::from_key(slot), type_hash, at, tick })
    })?;
    rows.collect()
}
