//! The directories that contain each space's files.
//!
//! A `Root` is a space's own directory or one of its mounts. Roots can be nested, and `Layout`
//! assigns each file to the innermost one:
//!
//! ```text
//! /vault       mounted for the team   /vault/menu.md      is  shared         @vault/menu.md
//! /vault/hr    mounted for piper      /vault/hr/cases.md  is  private/piper  @hr/cases.md
//! ```
//!
//! Invariant: every path from a caller passes `Root::resolve_path`, so it cannot leave its root.

pub(super) mod layout;
pub(super) mod mount;
mod mount_identity;
pub(super) mod root;
mod unmount;
pub(super) mod walk;
