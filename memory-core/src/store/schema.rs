//! Schemas and migrations. The format is SQLite's `user_version`.
//!
//! Each component (the records, the keyword index, the graph, …) owns some tables, and describes
//! them with a [`Schema`]. Opening a store brings every component up to date:
//!
//! 1. One transaction creates the tables of each absent component, runs the missing migrations of
//!    the others, sets the format, and lists the result in the `migrations` table.
//! 2. A migration with a [`Backfill`] then visits every record, in transactions that also commit
//!    its cursor, so a process that is killed loses at most one of them.
//!
//! Invariant: [`Store::open`] returns only after every backfill has finished, and earlier versions
//! refuse to write after step 1, so no other write meets a half-migrated store.

use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::{Store, Tx};
use crate::keyword;
use crate::model::{Error, Result, Slot};
use crate::sqlite::StoredRecord;
use crate::sqlite::format::{APPLICATION_ID, FORMAT, read_format};

/// The number of records that a [`Backfill`] receives in one call.
const BACKFILL_PAGE_SIZE: usize = 1_024;

/// The Rust step of a migration. It receives each stored record once, in pages in slot order.
pub type Backfill = fn(&mut Tx<'_>, Vec<StoredRecord>) -> Result<()>;

/// The format of the row in `migrations` that shows that a component's tables exist.
const CREATED: u32 = 1;

/// The tables of one component.
#[derive(Clone, Copy, Debug)]
pub struct Schema {
    component: &'static str,
    create_sql: &'static str,
    migrations: &'static [Migration],
}

impl Schema {
    /// `create_sql` creates the tables of `component` in the current format.
    ///
    /// Format 1 kept no list of its components, so a component that existed then is named after
    /// one of the tables that it had.
    pub const fn new(component: &'static str, create_sql: &'static str) -> Self {
        Self { component, create_sql, migrations: &[] }
    }

    /// Adds the migrations from earlier formats, oldest first.
    #[must_use]
    pub const fn with_migrations(self, migrations: &'static [Migration]) -> Self {
        Self { migrations, ..self }
    }

    /// The formats that the `migrations` table lists once this component is up to date.
    fn list_formats(&self) -> impl Iterator<Item = u32> {
        [CREATED].into_iter().chain(self.migrations.iter().map(|migration| migration.format))
    }
}

/// One component's step from the previous format to the next.
#[derive(Clone, Copy, Debug)]
pub struct Migration {
    format: u32,
    sql: &'static str,
    backfill: Option<Backfill>,
}

impl Migration {
    /// `sql` brings the component's existing tables up to `format`.
    pub const fn new(format: u32, sql: &'static str) -> Self {
        Self { format, sql, backfill: None }
    }

    /// Runs `backfill` over the stored records after the statements of all migrations.
    #[must_use]
    pub const fn with_backfill(self, backfill: Backfill) -> Self {
        Self { backfill: Some(backfill), ..self }
    }
}

const SCHEMA: Schema = Schema::new("store", include_str!("schema.sql"))
    .with_migrations(&[Migration::new(2, include_str!("format2.sql"))]);

/// This crate's schemas, then `others`.
pub(super) fn list_schemas(others: &[Schema]) -> Vec<Schema> {
    [&[SCHEMA, Schema::new("postings", keyword::SCHEMA_SQL)], others].concat()
}

/// Whether a store of `format` has all of `schemas`, and has finished their backfills.
pub(super) fn is_migrated(
    connection: &Connection,
    format: u32,
    schemas: &[Schema],
) -> Result<bool> {
    if format < FORMAT {
        return Ok(false);
    }
    let finished: Vec<(String, u32)> = connection
        .prepare("SELECT component, format FROM migrations WHERE next_slot IS NULL")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let is_finished = |component: &str, format: u32| {
        finished
            .iter()
            .any(|(name, finished_format)| name == component && *finished_format == format)
    };
    Ok(schemas
        .iter()
        .all(|schema| schema.list_formats().all(|format| is_finished(schema.component, format))))
}

impl Store {
    /// Brings the store up to `schemas`, and resumes any interrupted backfill.
    pub(super) fn run_migrations(&self, schemas: &[Schema]) -> Result<()> {
        let mut connection = self.writer.acquire_write_lock()?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        migrate_schema(&mut connection, schemas)?;
        drop(connection);
        for schema in schemas {
            for migration in schema.migrations {
                let Some(backfill) = migration.backfill else { continue };
                let key = (schema.component, migration.format);
                while !self.write(|tx| advance_backfill(tx, key, backfill))? {}
            }
        }
        Ok(())
    }
}

/// Runs the missing statements of `schemas` in one transaction.
pub(super) fn migrate_schema(connection: &mut Connection, schemas: &[Schema]) -> Result<()> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read again under the lock, since another process may have migrated the store.
    let stored_format = read_format(&tx)?;
    for schema in schemas {
        match query_component_format(&tx, stored_format, schema.component)? {
            None => tx.execute_batch(schema.create_sql)?,
            Some(format) => {
                for migration in
                    schema.migrations.iter().filter(|migration| migration.format > format)
                {
                    tx.execute_batch(migration.sql)?;
                }
            }
        }
        let mut insert = tx.prepare_cached("INSERT OR IGNORE INTO migrations VALUES (?, ?, ?)")?;
        insert.execute((schema.component, CREATED, None::<i64>))?;
        for migration in schema.migrations {
            let next_slot = (migration.backfill.is_some() && stored_format > 0).then_some(0);
            insert.execute((schema.component, migration.format, next_slot))?;
        }
    }
    if stored_format == 0 {
        initialize_store(&tx)?;
    }
    tx.pragma_update(None, "user_version", FORMAT)?;
    Ok(tx.commit()?)
}

/// The format of the tables of `component`, or `None` if a store of `stored_format` lacks them.
fn query_component_format(
    connection: &Connection,
    stored_format: u32,
    component: &str,
) -> Result<Option<u32>> {
    let query = match stored_format {
        0 => return Ok(None),
        1 => "SELECT max(1) FROM sqlite_schema WHERE name = ?",
        _ => "SELECT max(format) FROM migrations WHERE component = ?",
    };
    Ok(connection.query_row(query, [component], |row| row.get(0))?)
}

fn initialize_store(connection: &Connection) -> Result<()> {
    let describe_entropy_error =
        |error| Error::Storage(format!("the system's random number generator failed: {error}"));
    let mut salt = [0; 32];
    getrandom::fill(&mut salt).map_err(describe_entropy_error)?;
    let origin = getrandom::u32().map_err(describe_entropy_error)?;
    connection
        .execute("INSERT INTO store (salt, origin, tick) VALUES (?, ?, 0)", (salt, origin))?;
    Ok(connection.pragma_update(None, "application_id", APPLICATION_ID)?)
}

/// Runs `backfill` from its cursor until the transaction is due to commit. Returns whether it has finished.
fn advance_backfill(
    tx: &mut Tx<'_>,
    (component, format): (&str, u32),
    backfill: Backfill,
) -> Result<bool> {
    let select = "SELECT next_slot FROM migrations WHERE component = ? AND format = ?";
    let stored_cursor = tx.connection().query_row(select, (component, format), |row| row.get(0));
    let mut next_slot: Option<i64> = stored_cursor.optional()?.flatten();
    while let Some(first_slot) = next_slot {
        let page = tx.scan_all_spaces(Slot::from_key(first_slot), BACKFILL_PAGE_SIZE)?;
        next_slot = page.last().map(|last| last.slot.key() + 1);
        backfill(tx, page)?;
        if tx.should_commit() {
            break;
        }
    }
    tx.connection().execute(
        "UPDATE migrations SET next_slot = ? WHERE component = ? AND format = ?",
        (next_slot, component, format),
    )?;
    Ok(next_slot.is_none())
}
