//! [`Error`], the failure of one of Trilith's own operations.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use rusqlite::ErrorCode;

use super::{RecordId, Refusal, Space};

/// A result whose error type defaults to [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed. A failed write changes nothing.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The caller passed an invalid value.
    #[error("invalid {what} {value:?}: {advice}")]
    Invalid {
        /// The name of the parameter or field.
        what: &'static str,
        /// The value, truncated to 80 bytes.
        value: String,
        /// Why the value is invalid, and what to pass instead.
        advice: String,
    },

    /// The input exceeds one of the [`limits`](crate::limits).
    #[error("the {what} has {size} bytes, over the limit of {limit}; split or shorten it")]
    TooLarge {
        /// The name of the parameter or field.
        what: &'static str,
        /// The input's size in bytes.
        size: usize,
        /// The maximum size in bytes.
        limit: usize,
    },

    /// The handle may not write to that space.
    #[error("{who} may not write to `{space}`; {advice}")]
    Denied {
        /// A description of the handle.
        who: String,
        /// The space of the rejected write.
        space: Space,
        /// A description of the handles that may write to `space`.
        advice: &'static str,
    },

    /// The handle's session has no conversation space, which the operation requires.
    #[error("refused: {0}")]
    Refused(Refusal),

    /// The item does not exist, or the handle may not read it. The error does not reveal which.
    #[error("{what} `{name}` was not found")]
    NotFound {
        /// The type of item.
        what: &'static str,
        /// The item's id or path.
        name: String,
    },

    /// The key of a stored message or episode was reused with different text.
    #[error("the id {key:?} is already stored with other text; give the new text its own id")]
    KeyReused {
        /// The key.
        key: String,
    },

    /// The record has a permanent tombstone, so it cannot be stored again.
    #[error("record {id} was forgotten and cannot be stored again")]
    Forgotten {
        /// The record's id.
        id: RecordId,
    },

    /// A later version of Trilith wrote the store. The store was not modified.
    #[error("the store has format {found} and this version reads up to {known}; upgrade Trilith")]
    NewerFormat {
        /// The store's format.
        found: u32,
        /// The newest format that this version knows.
        known: u32,
    },

    /// The database is damaged, or is not a Trilith store. It was not modified.
    #[error("the store cannot be read: {0}; restore it from a backup")]
    Damaged(String),

    /// The wait for the write lock, which another process holds, timed out.
    #[error("the store is locked by another process, which may be suspended; try again")]
    Busy,

    /// A file system operation failed.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },

    /// SQLite failed, for example on a full disk.
    #[error("storage failed: {0}")]
    Storage(String),

    /// A tool's arguments could not be parsed.
    #[error("{0}")]
    BadCall(String),

    /// The embedding model could not be fetched or loaded.
    #[error("embedding model: {0}")]
    Model(String),
}

impl Error {
    /// Whether a retry with the same arguments can succeed.
    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Busy)
    }

    /// Creates an [`Error::Invalid`], and truncates a long `value`.
    pub fn invalid(
        what: &'static str,
        value: impl fmt::Display,
        advice: impl Into<String>,
    ) -> Self {
        const MAX_VALUE_BYTES: usize = 80;
        let mut value = value.to_string();
        if value.len() > MAX_VALUE_BYTES {
            value.replace_range(value.floor_char_boundary(MAX_VALUE_BYTES).., "…");
        }
        Self::Invalid { what, value, advice: advice.into() }
    }

    /// Returns a function for `map_err` that creates an [`Error::Io`] for `path`.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

#[doc(hidden)]
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Busy,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Self::Damaged(error.to_string())
            }
            // SQLite reports most failures to extend a file as a plain I/O error.
            Some(ErrorCode::SystemIoFailure) => {
                Self::Storage(format!("{error}; the disk may be full or failing"))
            }
            _ => Self::Storage(error.to_string()),
        }
    }
}
