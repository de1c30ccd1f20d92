//! Erases forgotten text from files, in two phases.
//!
//! 1. In the eraser's transaction, `forget` writes the tombstones and erases the records: of
//!    `own_files` and their conflict `copies`, of `external_files`, and of the shared `history`.
//!    For each own file, it adds a row to `pending_file_erasures`.
//! 2. After the commit, `pending` changes each file and deletes its row.
//!
//! Invariant: a file is not read or written while it has a pending erasure. So a crash between the
//! phases cannot bring the text back into the index.

pub(super) mod copies;
mod external_files;
pub(super) mod forget;
pub(super) mod history;
pub(super) mod own_files;
pub(super) mod pending;
