//! Changes to own files on behalf of an agent.
//!
//! `operations` checks the scope and masks the text. `transactional` changes the file, in the
//! `encoding` that it has, and registers an undo. The file is then indexed, by `append` if only its
//! last passage can have changed.
//!
//! Invariant: an operation that returns an error has changed neither the file nor the index.

pub(super) mod append;
pub(super) mod encoding;
pub(super) mod operations;
pub(super) mod transactional;
