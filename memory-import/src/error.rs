//! Separates the errors that end one source's pass from those that end the whole import.

use trilith::{Error, Result};

/// The reason why a pass stopped early.
pub(crate) enum PassError {
    /// The source cannot be read. The reason is reported, and the other sources are still imported.
    Source(String),
    /// The store cannot be written, so the import ends.
    Store(Error),
}

impl From<Error> for PassError {
    fn from(error: Error) -> Self {
        match error {
            Error::Storage(_) | Error::Damaged(_) | Error::Busy | Error::NewerFormat { .. } => {
                Self::Store(error)
            }
            // The value is omitted: it could be a secret, and reports group items by reason.
            Error::Invalid { what, advice, .. } => {
                Self::Source(format!("invalid {what}: {advice}"))
            }
            Error::TooLarge { what, limit, .. } => {
                Self::Source(format!("the {what} is over the limit of {limit} bytes"))
            }
            other => Self::Source(other.to_string()),
        }
    }
}

impl From<rusqlite::Error> for PassError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Source(error.to_string())
    }
}

impl From<std::io::Error> for PassError {
    fn from(error: std::io::Error) -> Self {
        Self::Source(error.to_string())
    }
}

pub(crate) type PassResult<T = ()> = Result<T, PassError>;
