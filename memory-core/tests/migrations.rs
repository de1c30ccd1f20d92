//! Migrations of components that a store lacks, and their Rust steps.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use trilith_core::store::{
    EncodedChange, Migration, Schema, Store, StoreOptions, StoredRecord, Tx,
};
use trilith_core::{Content, Detail, Error, Op, Result, Space};

/// Enough for several pages of a backfill.
const RECORD_COUNT: u32 = 3_000;
const CREATE_VISITS: &str = "CREATE TABLE visits (slot INTEGER NOT NULL)";

fn open_store(directory: &Path, schemas: &[Schema]) -> Result<Store> {
    Store::open(directory, StoreOptions { schemas: schemas.to_vec(), ..StoreOptions::default() })
}

fn create_populated_store() -> Result<tempfile::TempDir> {
    let directory = tempfile::tempdir().unwrap();
    let store = open_store(directory.path(), &[])?;
    let mut changes = Vec::new();
    for index in 0..RECORD_COUNT {
        let space = Space::Group(["a", "b"][index as usize % 2].parse()?);
        let content = Content::new(Detail::Episode, index.to_string(), store.clock().now());
        changes.push(EncodedChange::new(Op::put(space, content))?);
    }
    store.apply_changes(changes)?;
    Ok(directory)
}

fn record_visits(tx: &mut Tx<'_>, page: Vec<StoredRecord>) -> Result<()> {
    for stored in page {
        tx.connection().execute("INSERT INTO visits VALUES (?)", [stored.slot.key()])?;
    }
    Ok(())
}

/// The number of visits, and of distinct visited records.
fn count_visits(store: &Store) -> Result<(u32, u32)> {
    let query = "SELECT count(*), count(DISTINCT slot) FROM visits";
    store.read(|snapshot| Ok(snapshot.connection().query_row(query, [], |row| row.try_into())?))
}

#[test]
fn backfill_visits_each_record_once() -> Result<()> {
    let directory = create_populated_store()?;
    const MIGRATIONS: &[Migration] = &[Migration::new(2, "").with_backfill(record_visits)];
    let schemas = [Schema::new("visits", CREATE_VISITS).with_migrations(MIGRATIONS)];
    drop(open_store(directory.path(), &schemas)?);
    let reopened = open_store(directory.path(), &schemas)?;
    assert_eq!(count_visits(&reopened)?, (RECORD_COUNT, RECORD_COUNT));
    Ok(())
}

#[test]
fn failed_backfill_resumes_at_next_open() -> Result<()> {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    fn fail_on_last_page(tx: &mut Tx<'_>, page: Vec<StoredRecord>) -> Result<()> {
        if page.is_empty() && !HAS_FAILED.swap(true, Ordering::Relaxed) {
            return Err(Error::Storage("the disk is full".into()));
        }
        record_visits(tx, page)
    }
    let directory = create_populated_store()?;
    const MIGRATIONS: &[Migration] = &[Migration::new(2, "").with_backfill(fail_on_last_page)];
    let schemas = [Schema::new("visits", CREATE_VISITS).with_migrations(MIGRATIONS)];

    assert!(open_store(directory.path(), &schemas).is_err());
    let reopened = open_store(directory.path(), &schemas)?;
    assert_eq!(count_visits(&reopened)?, (RECORD_COUNT, RECORD_COUNT));
    Ok(())
}
