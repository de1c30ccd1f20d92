//! The owner of everything that the handles to one store share.

use std::sync::Arc;

use trilith_core::keyword::KeywordIndex;
use trilith_core::store::Store;
use trilith_core::{Access, Outbox};
use trilith_outbox::Runner;

use crate::broadcast::Broadcaster;
use crate::erase::Eraser;
use crate::files::FileStore;
use crate::jobs::SinkSet;
use crate::maintenance::{Maintenance, MaintenanceThread};
use crate::recall::Searcher;
use crate::redact::Masker;
use crate::write::RecordWriter;

/// It has no behaviour, and no module outside `api` can name it.
pub(super) struct Engine {
    pub(super) runner: Runner,
    pub(super) store: Arc<Store>,
    pub(super) access: Arc<Access>,
    pub(super) keyword_index: Arc<KeywordIndex>,
    pub(super) masker: Arc<Masker>,
    pub(super) writer: Arc<RecordWriter>,
    pub(super) outbox: Arc<dyn Outbox>,
    pub(super) sinks: SinkSet,
    pub(super) broadcaster: Arc<Broadcaster>,
    pub(super) file_store: Arc<FileStore>,
    pub(super) eraser: Arc<Eraser>,
    pub(super) searcher: Searcher,
    pub(super) maintenance: Arc<Maintenance>,
    pub(super) maintenance_thread: Option<MaintenanceThread>,
}
