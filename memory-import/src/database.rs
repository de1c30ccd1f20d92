//! Reads another program's SQLite file without modifying it or its directory.

use std::path::{Path, PathBuf};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Params};
use serde_json::{Map, Value};
use trilith::Result;

use crate::error::{PassError, PassResult};
use crate::pass::Pass;
use crate::paths::{FileSignature, append_suffix, read_file_signature};
use crate::run::ImportRun;

/// A read-only snapshot of a database.
pub(crate) struct Database {
    pub(crate) path: PathBuf,
    pub(crate) connection: Connection,
    /// The file's signature before it was opened, if it is read without locks.
    unlocked_signature: Option<FileSignature>,
}

/// Calls `read` on the database at `path`, and reports an error in opening or reading it.
///
/// Even a read-only connection creates `-wal` and `-shm` files. A database without a journal has no
/// writer, so it is read without locks. If it changes meanwhile, `read` is called again with locks.
pub(crate) fn with_database(
    run: &mut ImportRun<'_>,
    path: &Path,
    mut read: impl FnMut(&mut ImportRun<'_>, &Database) -> Result<()>,
) -> Result<()> {
    let mut open_and_read = |run: &mut ImportRun<'_>, unlocked_signature| {
        let database = Database::open_snapshot(path, unlocked_signature)?;
        read(run, &database).map_err(PassError::from)
    };
    let has_journal =
        ["-wal", "-journal"].iter().any(|suffix| append_suffix(path, suffix).exists());
    if !has_journal {
        let signature = read_file_signature(path);
        let result = open_and_read(run, Some(signature));
        if signature == read_file_signature(path) {
            return run.report_read_error("SQLite", path, result);
        }
    }
    let result = open_and_read(run, None);
    run.report_read_error("SQLite", path, result)
}

impl Database {
    fn open_snapshot(path: &Path, unlocked_signature: Option<FileSignature>) -> PassResult<Self> {
        let escaped_path =
            path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
        let uri =
            format!("file:{escaped_path}?immutable={}", u8::from(unlocked_signature.is_some()));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let connection = Connection::open_with_flags(uri, flags)?;
        connection.execute_batch("PRAGMA trusted_schema = OFF; BEGIN")?;
        // The first read starts the snapshot, and fails if the file is not a database.
        connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
        Ok(Self { path: path.into(), connection, unlocked_signature })
    }

    /// Returns the column names of `table`. A missing table has none.
    pub(crate) fn list_columns(&self, table: &str) -> Vec<String> {
        let query_names = || -> rusqlite::Result<Vec<String>> {
            let mut select = self.connection.prepare("SELECT name FROM pragma_table_info(?)")?;
            select.query_map([table], |row| row.get(0))?.collect()
        };
        query_names().unwrap_or_default()
    }

    /// Whether `table` exists and has all of `required_columns`.
    pub(crate) fn has_columns(&self, table: &str, required_columns: &[&str]) -> bool {
        let columns = self.list_columns(table);
        let has_column = |name: &&str| columns.iter().any(|column| column == name);
        !columns.is_empty() && required_columns.iter().all(has_column)
    }

    /// Builds a select list of the `requested_columns` that exist: older schemas lack some.
    pub(crate) fn build_select_list(&self, table: &str, requested_columns: &[&str]) -> String {
        let mut columns = self.list_columns(table);
        columns.retain(|column| requested_columns.contains(&column.as_str()));
        columns.iter().map(|column| quote_identifier(column)).collect::<Vec<_>>().join(", ")
    }

    /// Calls `visit` with each row as a JSON object.
    pub(crate) fn for_each_row(
        &self,
        query: &str,
        params: impl Params,
        mut visit: impl FnMut(Value) -> PassResult,
    ) -> PassResult {
        let mut statement = self.connection.prepare(query)?;
        let mut column_names = Vec::new();
        for index in 0..statement.column_count() {
            column_names.push(statement.column_name(index)?.to_owned());
        }
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            let mut fields = Map::new();
            for (index, name) in column_names.iter().enumerate() {
                fields.insert(name.clone(), convert_to_json(row.get_ref(index)?));
            }
            visit(Value::Object(fields))?;
        }
        Ok(())
    }

    pub(crate) fn query_rows(&self, query: &str, params: impl Params) -> PassResult<Vec<Value>> {
        let mut rows = Vec::new();
        self.for_each_row(query, params, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Calls [`ImportRun::run_pass`] for this file, and then `check_snapshot`.
    pub(crate) fn run_pass(
        &self,
        run: &mut ImportRun<'_>,
        label: &str,
        read_items: impl FnOnce(&mut Pass<'_, '_>) -> PassResult,
    ) -> Result<()> {
        run.run_pass(label, &self.path, |pass| {
            read_items(pass)?;
            self.check_snapshot(pass);
            Ok(())
        })
    }

    /// Marks `pass` as incomplete if the file changed during an unlocked read, which can miss rows.
    pub(crate) fn check_snapshot(&self, pass: &mut Pass<'_, '_>) {
        if let Some(signature) = self.unlocked_signature {
            pass.is_complete &= signature == read_file_signature(&self.path);
        }
    }
}

pub(crate) fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A blob becomes a string if it is UTF-8, and otherwise null.
fn convert_to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => str::from_utf8(bytes).ok().into(),
    }
}
