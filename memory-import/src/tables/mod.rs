//! Imports a SQLite file of unknown schema: each row of each table becomes an entry of one agent.
//!
//! Keys are compatible with memu's bridge, which reads only the first table:
//!
//! ```text
//! piper.sqlite, first table, rowid 7    sqlite:piper:7
//! piper.sqlite, table `notes`, rowid 7  sqlite:piper:notes:7
//! ```
//!
//! A table that becomes the first, because the one before it was dropped, keeps its keys.

mod query;
mod row;

use serde_json::Value;
use trilith::{Entries, Error, Feed, Result};

use self::query::{build_id_sql, build_row_query, is_secret_name};
use self::row::{build_entry, format_value};
use crate::database::{Database, quote_identifier};
use crate::error::PassResult;
use crate::pass::Pass;
use crate::run::ImportRun;

const SELECT_TABLES: &str = "SELECT s.name, l.type, l.wr FROM sqlite_schema s
    JOIN pragma_table_list l ON l.name = s.name
    WHERE s.type = 'table' AND s.name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY s.rowid";

/// The number of rows of the first table that are looked up to find the form of its keys.
const MAX_SAMPLE_ROWS: usize = 1_000;

pub(crate) fn import_tables(run: &mut ImportRun<'_>, database: &Database) -> Result<()> {
    let file_stem = database.path.file_stem().unwrap_or_default().to_string_lossy();
    let inferred_name = file_stem.trim().replace(' ', "-");
    let agent_name = run.resolve_agent_name(Some(&inferred_name));
    let agent = run.memory.agent(agent_name).map_err(|_| {
        Error::BadCall("the file name is not a valid agent name; use --agent".into())
    })?;
    database.run_pass(run, &format!("rows, {agent_name}"), |pass| {
        for (index, schema_row) in database.query_rows(SELECT_TABLES, [])?.iter().enumerate() {
            // Virtual tables, and the tables that store their data, are search indexes.
            if schema_row["type"] != "table" {
                continue;
            }
            let table = Table {
                database,
                entries: agent.entries()?,
                file_stem: &file_stem,
                name: schema_row["name"].as_str().unwrap_or_default(),
                has_rowid: schema_row["wr"] == 0,
                is_first: index == 0,
            };
            table.import_rows(pass)?;
        }
        Ok(())
    })
}

struct Table<'a> {
    database: &'a Database,
    entries: Entries<'a>,
    file_stem: &'a str,
    name: &'a str,
    has_rowid: bool,
    is_first: bool,
}

impl Table<'_> {
    fn import_rows(&self, pass: &mut Pass<'_, '_>) -> PassResult {
        if is_secret_name(self.name) {
            pass.skip_item(self.name, "a table whose name indicates credentials");
            return Ok(());
        }
        let id_sql = build_id_sql(self.database, self.name, self.has_rowid)?;
        let columns = self.database.list_columns(self.name);
        let query = match build_row_query(self.name, &id_sql, &columns, pass.run.options.columns) {
            Ok(query) => query,
            Err(missing_column) => {
                // A mistyped `--content-column` must not delete the rows that were imported before.
                pass.skip_and_keep(self.name, format!("a table with no column `{missing_column}`"));
                return Ok(());
            }
        };
        let key_prefix = self.select_key_prefix(&pass.feed, &id_sql)?;
        self.database.for_each_row(&query, [], |row| {
            let location = format_args!("{} row {}", self.name, row["id"]);
            pass.try_import_item(location, |feed| self.submit_row(feed, &key_prefix, &row))?;
            Ok(())
        })
    }

    fn select_key_prefix(&self, feed: &Feed<'_>, id_sql: &str) -> PassResult<String> {
        let table_prefix = format!("sqlite:{}:{}", self.file_stem, self.name);
        if !self.is_first || self.was_imported_with_prefix(feed, &table_prefix, id_sql)? {
            return Ok(table_prefix);
        }
        Ok(format!("sqlite:{}", self.file_stem))
    }

    /// Whether an earlier pass imported one of the table's first rows under `key_prefix`.
    fn was_imported_with_prefix(
        &self,
        feed: &Feed<'_>,
        key_prefix: &str,
        id_sql: &str,
    ) -> PassResult<bool> {
        if feed.is_first() {
            return Ok(false);
        }
        let table = quote_identifier(self.name);
        let query =
            format!("SELECT {id_sql} AS id FROM {table} NOT INDEXED LIMIT {MAX_SAMPLE_ROWS}");
        let rows = self.database.query_rows(&query, [])?;
        Ok(rows.iter().any(|row| feed.has_entry(&self.entries, &build_key(key_prefix, row))))
    }

    fn submit_row(&self, feed: &mut Feed<'_>, key_prefix: &str, row: &Value) -> Result<()> {
        let text = format_value(&row["content"]);
        if row["content_type"] == "null" || text.trim().is_empty() {
            return Err(Error::BadCall("the row has no text".into()));
        }
        let key = build_key(key_prefix, row);
        let entry = build_entry(&key, text, row, self.file_stem)
            .inspect_err(|_| feed.keep_entry(&self.entries, &key))?;
        feed.entry(&self.entries, entry, false)
    }
}

fn build_key(key_prefix: &str, row: &Value) -> String {
    format!("{key_prefix}:{}", format_value(&row["id"]))
}
