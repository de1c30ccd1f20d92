//! The ranking features of a candidate. The ranker's score is computed from their weighted sum.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};
use strum::VariantArray;

/// One ranking feature of a candidate. Most range from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, VariantArray)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Signal {
    /// The relevance that the layer computed itself, which replaces all other signals.
    Judged,
    /// The bias term, which is always 1. Its weight centres the scores on 0.5.
    Base,
    /// The share of the query that the best candidate matches. It is equal for all candidates.
    Evidence,
    /// The candidate's BM25, divided by the highest BM25 for the query.
    Bm25,
    /// The query's terms in the candidate and in the neighbouring messages.
    Window,
    /// The candidate contains two of the query's words, adjacent and in the same order.
    Phrase,
    /// The BM25 of the candidate's whole session or file.
    Thread,
    /// The BM25 of the message two positions earlier, which usually has the same speaker.
    Earlier,
    /// The query names the candidate's speaker or author, and no other.
    Speaker,
    /// The assistant wrote the message, and the query does not ask what the assistant said.
    IsAssistantMessage,
    /// The candidate's time is within the query's dates, or soon after them.
    Dated,
    /// The candidate's text mentions the query's dates, as "yesterday" does one day later.
    MentionsQueryDate,
    /// The query asks when, and the candidate mentions a time.
    MentionsTime,
    /// The query asks who, where or which, and the candidate mentions a name.
    MentionsName,
    /// The query asks how many or how much, and the candidate mentions a number.
    MentionsAmount,
    /// The message is near the start of its session.
    SessionPosition,
    /// The candidate is a question.
    IsQuestion,
    /// The candidate's length, since very short texts are seldom informative.
    Length,
    /// The candidate is a passage, an episode or a fact, and not a message.
    IsDocument,
    /// The similarity of the candidate's vector to the query's, normalized over the other records.
    VectorSimilarity,
    /// [`Signal::VectorSimilarity`] of the question that the message answers.
    VectorSimilarityQuestion,
    /// [`Signal::VectorSimilarity`] of the next message.
    VectorSimilarityNext,
    /// The highest [`Signal::VectorSimilarity`] in the candidate's session or file.
    VectorSimilarityThread,
    /// [`Signal::VectorSimilarity`] for a record that is not a message.
    VectorSimilarityDocument,
    /// The similarity of the candidate's word vectors to those of the query.
    TokenSimilarity,
    /// [`Signal::TokenSimilarity`], including the words of the neighbouring messages.
    TokenSimilarityWindow,
    /// For a fact reached from the query's entities, its score gap to the preceding match.
    Linked,
    /// The query asks what changed, and the candidate is a revision.
    Change,
    /// The number of better hits that are near-duplicates of the candidate.
    Repeats,
    /// The bonus that ranks a superseding statement just above the top hit.
    Newer,
}

impl Signal {
    /// Every signal.
    pub const ALL: &[Self] = Self::VARIANTS;
}

/// A value for each [`Signal`], zero unless set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Signals([f32; Signal::ALL.len()]);

impl Default for Signals {
    fn default() -> Self {
        Self([0.0; _])
    }
}

impl Index<Signal> for Signals {
    type Output = f32;

    fn index(&self, signal: Signal) -> &f32 {
        &self.0[signal as usize]
    }
}

impl IndexMut<Signal> for Signals {
    fn index_mut(&mut self, signal: Signal) -> &mut f32 {
        &mut self.0[signal as usize]
    }
}
