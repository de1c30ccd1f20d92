//! The crate's error type.

/// Why a sync attempt failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The store failed, or rejected the settings.
    #[error(transparent)]
    Store(#[from] trilith::Error),
    /// A request to the NATS servers failed.
    #[error("NATS could not {operation}: {cause}")]
    Nats {
        /// The operation that was requested.
        operation: String,
        /// The client's error.
        cause: async_nats::Error,
    },
}

impl Error {
    /// An [`Error::Nats`]. `operation` completes the sentence "NATS could not …".
    pub(crate) fn from_nats(
        operation: impl Into<String>,
        cause: impl Into<async_nats::Error>,
    ) -> Self {
        Self::Nats { operation: operation.into(), cause: cause.into() }
    }

    /// Whether no retry can succeed until the settings or the store are changed.
    pub(crate) fn is_permanent(&self) -> bool {
        use trilith::Error::{Invalid, NewerFormat};
        matches!(self, Self::Store(Invalid { .. } | NewerFormat { .. }))
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Receives each error that will be retried.
pub(crate) type ErrorCallback = dyn Fn(&Error) + Send + Sync;
