//! The maximum sizes of inputs. A larger input is rejected before any work is done.

use super::{Error, Result};

/// The maximum size of one type of input.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    field: &'static str,
    /// The maximum size in bytes.
    pub bytes: usize,
}

/// A message, a note, an episode or a fact's sentence: 1 MiB.
pub const TEXT: Limit = Limit { field: "text", bytes: 1 << 20 };
/// A Markdown file: 16 MiB.
pub const FILE: Limit = Limit { field: "file", bytes: 16 << 20 };
/// A query: 1 MiB, so that any message can be one.
pub const QUERY: Limit = Limit { field: "query", bytes: 1 << 20 };
/// A key, a session, a speaker, a path, or a fact's subject, relation or object: 4 KiB.
pub const LABEL: Limit = Limit { field: "name or id", bytes: 4 << 10 };

/// A broadcast: 1,000 bytes, since it goes into every session's prompt.
pub const BROADCAST: Limit = Limit { field: "broadcast", bytes: 1_000 };

impl Limit {
    /// The same limit, whose error names `field`.
    #[must_use]
    pub fn with_field_name(self, field: &'static str) -> Self {
        Self { field, ..self }
    }

    /// Checks that `size` is within the limit.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it is not.
    pub fn check_size(self, size: usize) -> Result<()> {
        if size > self.bytes {
            return Err(Error::TooLarge { what: self.field, size, limit: self.bytes });
        }
        Ok(())
    }

    /// Checks that `text` is within the limit and not blank. The error names `field`.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] or [`Error::Invalid`].
    pub fn check_required_text(self, field: &'static str, text: &str) -> Result<()> {
        self.with_field_name(field).check_size(text.len())?;
        check_not_blank(field, text)
    }
}

/// Checks that `text` is not blank.
///
/// # Errors
///
/// [`Error::Invalid`], naming `field`.
pub fn check_not_blank(field: &'static str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid(field, text, "it must not be blank"));
    }
    Ok(())
}
