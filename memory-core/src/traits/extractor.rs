//! [`Extractor`], the extension trait for finding facts in free text.

use crate::model::{Fact, Fault, Moment};

/// Proposes facts from free text, usually by asking a language model.
///
/// An extractor runs as an outbox job, so it can be slow or fail without losing data. The proposed
/// facts are stored in the text's own space, and the graph's rules decide which facts they end.
pub trait Extractor: Send + Sync {
    /// Returns the facts that `passage` states.
    fn extract(&self, passage: &SourceText<'_>) -> Result<Vec<Fact>, Fault>;

    /// The result of [`Extractor::extract`], and the number of proposed facts that could not be
    /// parsed. The job calls this, and adds that number to the dropped results in `status`.
    ///
    /// An extractor that sends several requests for one text must call `check_source` before each,
    /// and return its error, which means that the text has been forgotten or may be about to be.
    fn extract_and_count_malformed(
        &self,
        passage: &SourceText<'_>,
        _check_source: &dyn Fn() -> Result<(), Fault>,
    ) -> Result<(Vec<Fact>, usize), Fault> {
        Ok((self.extract(passage)?, 0))
    }
}

/// The input of an [`Extractor`]: an episode or a person's message.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SourceText<'a> {
    /// The text, with secrets masked.
    pub text: &'a str,
    /// The speaker or author, to whom "I" refers.
    pub author: &'a str,
    /// The time from which dates such as "yesterday" are resolved.
    pub at: Moment,
}

impl<'a> SourceText<'a> {
    /// Creates the input for `text`, which `author` wrote at the time `at`.
    pub fn new(text: &'a str, author: &'a str, at: Moment) -> Self {
        Self { text, author, at }
    }
}
