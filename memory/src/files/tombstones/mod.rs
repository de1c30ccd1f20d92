//! Recognizes forgotten text when it returns, without storing that text.
//!
//! Forgetting `- Ivy has mumps` in `a.md` chooses fingerprints for the line (`erased_text`), and
//! writes them as tombstones in the scope `a.md` (`storage`). They are matched later:
//!
//! | File | When | Effect | Module |
//! |---|---|---|---|
//! | Own | Sync or an import brings a version that missed the forget | The text is removed | `line_tombstones` |
//! | External | On every read | The text is blanked | `visibility`, `related` |
//!
//! Invariant: the tombstones of an own file do not apply to local edits, so a person can write a
//! forgotten line again.

pub(super) mod erased_text;
pub(super) mod line_tombstones;
pub(super) mod related;
pub(super) mod storage;
pub(super) mod visibility;
