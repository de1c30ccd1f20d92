//! The state that all file operations share.

use std::path::PathBuf;
use std::sync::Arc;

use trilith_core::keyword::KeywordIndex;
use trilith_core::store::{Snapshot, Store, Tx};
use trilith_core::{Access, Record, RecordId, Result, Space};

use super::index::report::Rescanned;
use super::index::rescan;
use crate::redact::Masker;
use crate::write::RecordWriter;

/// The Markdown directories of one store, and the index of their contents.
pub(crate) struct FileStore {
    /// The store's root directory.
    pub(crate) directory: PathBuf,
    pub(crate) store: Arc<Store>,
    pub(crate) writer: Arc<RecordWriter>,
    pub(crate) masker: Arc<Masker>,
    pub(crate) keywords: Arc<KeywordIndex>,
    pub(crate) access: Arc<Access>,
    pub(crate) sync: SyncCallbacks,
    /// Erases records through the eraser's plan, within the transaction that changes their file.
    pub(crate) remove_records: fn(&Self, &mut Tx<'_>, &[Record]) -> Result<()>,
}

/// The functions of `sync` that file operations call, in the transaction that changes the file.
pub(crate) struct SyncCallbacks {
    /// Whether the space is replicated.
    pub(crate) is_space_synced: fn(&Snapshot<'_>, &Space) -> Result<bool>,
    /// Rewinds the stream of the shared files. Returns `false` if they are not replicated.
    pub(crate) request_shared_refetch: fn(&Tx<'_>) -> Result<bool>,
    /// Adds an erasure to the version vector with this key.
    pub(crate) record_forget: fn(&mut Tx<'_>, RecordId) -> Result<()>,
    /// Queues these tombstones for the streams that once received the record.
    pub(crate) queue_retractions: fn(&Tx<'_>, RecordId, Vec<RecordId>) -> Result<()>,
}

impl FileStore {
    /// Indexes the files that were edited, renamed or deleted by hand.
    pub(crate) fn rescan_all(&self) -> Result<Rescanned> {
        rescan::rescan_all(self, &mut |_, _| {})
    }
}
