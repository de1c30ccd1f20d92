//! Work on a whole store: check, backup, export, import and periodic tasks.

mod backup;
mod check;
mod export;
mod import;
mod periodic;
mod staging;

use std::num::NonZeroU32;
use std::sync::Arc;

use trilith_core::store::Store;

pub use check::Checked;
pub use export::ExportReport;
pub use import::ImportReport;
pub(crate) use import::{SCHEMA, run_import};
pub(crate) use periodic::MaintenanceThread;

use crate::erase::Eraser;
use crate::files::FileStore;

/// Runs the operations that ignore scopes, on behalf of the operator.
pub(crate) struct Maintenance {
    pub(crate) store: Arc<Store>,
    pub(crate) file_store: Arc<FileStore>,
    pub(crate) eraser: Arc<Eraser>,
    pub(crate) retention_days: Option<NonZeroU32>,
}
