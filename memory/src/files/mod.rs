//! Layers 1 and 2: Markdown files on disk, and their index in the store.
//!
//! The files are the source of truth, and people edit them. Each file has one record, and one for
//! each *passage* (a `Kind::Chunk`). An *own* file is in the store's `shared/` or `agents/NAME/`.
//! An *external* file is mounted or imported: its path starts with `@`, and it is never written.
//!
//! | Module | Answers | Entry point |
//! |---|---|---|
//! | `text/` | How is a text split into passages, lines and tokens, and matched? | `split_text` |
//! | `roots/` | Which directory does a path belong to? What does a mount exclude? | `Layout` |
//! | `index/` | How do the records follow the disk? | `reindex_path` |
//! | `scoped`, `edit/` | How does an agent read, write, append to and remove a file? | `ScopedFiles` |
//! | `tombstones/` | How is forgotten text recognized without being stored? | `TombstoneScope` |
//! | `erasure/` | What does a forget change, and in which order? | `erase_files` |
//! | `transfer/` | How is another store's version of a file merged? | `receive_file` |
//!
//! Invariant: an own file changes only under the store's write lock. A write syncs the file and
//! then indexes it. An error restores the file, and the next rescan repairs a crash between the two.

mod edit;
mod erasure;
mod file_store;
mod index;
mod roots;
mod scoped;
mod text;
mod tombstones;
mod transfer;

use trilith_core::store::{Migration, Schema};

pub use edit::operations::Written;
pub(crate) use erasure::copies::{is_conflict_copy, list_editor_backups, read_conflict_copies};
pub(crate) use erasure::forget::{
    ScheduledErasures, erase_files, find_mounted_path, load_indexed_text, resolve_linked_directory,
};
pub(crate) use erasure::history::{erase_revision_if_quoting, find_revisions_with_words};
pub(crate) use erasure::pending::{finish_pending_erasures, has_pending_erasure};
pub(crate) use file_store::{FileStore, SyncCallbacks};
pub(crate) use index::audit::{
    audit_files, audit_mounts, list_indexed_directories, refuse_incomplete,
};
pub(crate) use index::file_state::is_tracked;
pub(crate) use index::freshness::{Freshness, check_freshness, refresh_files};
pub(crate) use index::records::{build_imported_put, get_file_id};
pub(crate) use index::renames::{list_old_ids, refuse_unindexed_rename};
pub use index::report::{Rescanned, Skipped};
pub(crate) use index::rescan::rescan_all;
#[cfg(feature = "watch")]
pub use index::watch::Watcher;
pub use roots::mount::Mount;
pub(crate) use roots::root::{IMPORTED_PREFIX, is_markdown};
pub use scoped::Excerpt;
pub(crate) use scoped::ScopedFiles;
pub(crate) use text::line_selection;
pub(crate) use tombstones::visibility::compute_visible_text;
pub(crate) use transfer::import::{FileImporter, FileOutcome};
pub(crate) use transfer::import_erasures::ExportedErasures;
pub(crate) use transfer::import_local_files::LocalFiles;
pub(crate) use transfer::own_file::FileText;
pub(crate) use transfer::remote_forget::{
    NewFingerprints, compute_forget_key, erase_in_renamed_file, get_forget_key, receive_rename,
};
pub(crate) use transfer::replication::{
    VersionRelation, is_current, is_on_disk, read_stored_file, read_stored_text, receive_file,
};

/// The component's name, `file_marks`, is stored since format 1.
pub(crate) const SCHEMA: Schema = Schema::new("file_marks", include_str!("schema.sql"))
    .with_migrations(&[Migration::new(2, include_str!("format2.sql"))]);
