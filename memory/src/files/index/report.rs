//! The public report of a rescan.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The file counts of a rescan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rescanned {
    /// The files that were new or edited.
    pub indexed: u64,
    /// The new files among `indexed`.
    pub new: u64,
    /// The files that had not changed.
    pub unchanged: u64,
    /// The files that were deleted, renamed, or no longer part of a mount.
    pub removed: u64,
    /// The files and directories that could not be used, in whole or in part.
    pub skipped: Vec<Skipped>,
}

/// A file or directory that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// Its path on disk.
    pub path: String,
    /// The reason, as a message for the user.
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(path: impl Into<PathBuf>, reason: impl std::fmt::Display) -> Self {
        // Collecting the components drops a trailing separator.
        let path: PathBuf = path.into().components().collect();
        Self { path: path.display().to_string(), reason: reason.to_string() }
    }
}
