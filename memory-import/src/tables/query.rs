//! Detects the columns of a table, and builds the query that reads its rows.

use crate::database::{Database, quote_identifier};
use crate::error::PassResult;
use crate::options::Columns;

const CONTENT_COLUMNS: &[&str] = &["value", "content", "text", "body", "fact", "note", "message"];
const TYPE_COLUMNS: &[&str] = &["type", "memory_type", "kind", "category"];
const NAME_COLUMNS: &[&str] = &["key", "name", "setting"];
const TIME_COLUMNS: &[&str] = &["created_at", "timestamp", "ts", "created", "date", "time"];

/// A table with one of these in its name is not read. Such a column is omitted from generated text.
const SECRET_WORDS: [&str; 6] = ["credential", "secret", "password", "token", "api_key", "cookie"];
/// A column with one of these in its name is also omitted from generated text.
const EXCLUDED_COLUMN_WORDS: [&str; 6] =
    ["embedding", "vector", "passwd", "pwd", "apikey", "private_key"];

/// Whether the name of a table or column indicates credentials.
pub(super) fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
        || name.split('_').any(|word| word.ends_with("auth"))
}

/// Builds an SQL expression for a row's id: the rowid, or else the primary key.
pub(super) fn build_id_sql(
    database: &Database,
    table: &str,
    has_rowid: bool,
) -> PassResult<String> {
    if has_rowid {
        return Ok("_rowid_".into());
    }
    let select_key = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk";
    let key_columns = database.query_rows(select_key, [table])?;
    let quoted_values: Vec<_> = key_columns
        .iter()
        .filter_map(|column| column["name"].as_str())
        .map(|name| format!("quote({})", quote_identifier(name)))
        .collect();
    Ok(quoted_values.join(" || ',' || "))
}

/// Builds a query with the result columns `id`, `content`, `content_type`, `kind`, `at` and `name`.
///
/// Fails with the name in `overrides.content` if that is not among `columns`.
pub(super) fn build_row_query<'a>(
    table: &str,
    id_sql: &str,
    columns: &[String],
    overrides: &'a Columns,
) -> Result<String, &'a str> {
    let content_override = overrides.content.as_deref();
    let content = match (find_column(columns, content_override, CONTENT_COLUMNS), content_override)
    {
        (Some(column), _) => column,
        (None, None) => build_row_text_sql(columns),
        (None, Some(missing_column)) => return Err(missing_column),
    };
    let find_or_null = |explicit_name, default_names| {
        find_column(columns, explicit_name, default_names).unwrap_or_else(|| "NULL".into())
    };
    let kind = find_or_null(overrides.memory_type.as_deref(), TYPE_COLUMNS);
    let time = find_or_null(overrides.time.as_deref(), TIME_COLUMNS);
    let name = find_or_null(None, NAME_COLUMNS);
    Ok(format!(
        "SELECT {id_sql} AS id, {content} AS content, typeof({content}) AS content_type,
                {kind} AS kind, {time} AS at, {name} AS name FROM {}",
        quote_identifier(table)
    ))
}

/// The quoted column named `explicit_name` if that is set, or else the first of `default_names`.
fn find_column(
    columns: &[String],
    explicit_name: Option<&str>,
    default_names: &[&str],
) -> Option<String> {
    let find_by_name = |name: &str| columns.iter().find(|column| column.eq_ignore_ascii_case(name));
    let column = match explicit_name {
        Some(name) => find_by_name(name),
        None => default_names.iter().copied().find_map(find_by_name),
    };
    column.map(|column| quote_identifier(column))
}

/// Builds an SQL expression for a row's non-null fields, as `name: value | name: value`.
///
/// Blobs, vectors, and columns that are named for credentials are omitted.
fn build_row_text_sql(columns: &[String]) -> String {
    let mut arguments = vec!["' | '".to_owned(), "NULL".to_owned()];
    for name in columns {
        let lowercase_name = name.to_lowercase();
        if is_secret_name(name)
            || EXCLUDED_COLUMN_WORDS.iter().any(|word| lowercase_name.contains(word))
        {
            continue;
        }
        let label = name.replace('\'', "''");
        let column = quote_identifier(name);
        let is_present = format!("typeof({column}) <> 'blob' AND {column} <> ''");
        arguments.push(format!("iif({is_present}, '{label}: ' || {column}, NULL)"));
    }
    format!("concat_ws({})", arguments.join(", "))
}
