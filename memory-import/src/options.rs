//! The options of an import.

/// The person to whom unattributed conversations belong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Participant {
    /// The store's owner.
    Owner,
    /// The person with this identity, such as `telegram:7`.
    Person(String),
}

/// The columns to read from a generic SQLite table. A `None` is detected by its usual names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Columns {
    /// The name of the text column.
    pub content: Option<String>,
    /// The name of the memory type column.
    pub memory_type: Option<String>,
    /// The name of the time column.
    pub time: Option<String>,
}

/// The options that importers read. [`Import`](crate::Import) documents the fields.
pub(crate) struct ImportOptions<'a> {
    pub(crate) agent: Option<&'a str>,
    pub(crate) participant: Option<&'a Participant>,
    pub(crate) shared: bool,
    pub(crate) columns: &'a Columns,
    pub(crate) dry_run: bool,
}
