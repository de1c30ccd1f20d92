//! Pure functions over the text of one file. Nothing here reads the disk or the database.
//!
//! Indexing splits a text at its `headings` into `chunk`s. Erasure works on byte `ranges`:
//!
//! ```text
//! "- tea\n- Ivy has mumps\n"
//!   by words:        "mumps"                  -> word_search, line_selection -> 6..22
//!   by fingerprint:  hash of [ivy has mumps]  -> tokens, source_text         -> 6..22
//! ```
//!
//! Invariant: a text has `\n` line endings, and a range starts and ends on character boundaries.

pub(super) mod chunk;
pub(super) mod fingerprint;
pub(super) mod headings;
pub(crate) mod line_selection;
pub(super) mod lines;
pub(super) mod ranges;
pub(super) mod source_text;
pub(super) mod tokens;
pub(super) mod word_search;
