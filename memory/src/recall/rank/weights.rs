//! The weight of each signal in each ranking mode.
//!
//! `cargo bench --bench fit -- write` rewrites the rows between the two comments in the table.
//! Points are summed in row order, so reordering the rows changes the rounding of scores.

use trilith_core::Signal::{self, *};

/// The data that a search could use. Selects a column of [`WEIGHTS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum RankingMode {
    /// No embedder is available.
    #[default]
    Keywords,
    /// Keywords, and a vector for each record.
    Vectors,
    /// Keywords, and a vector for each record and each word.
    WordVectors,
}

#[rustfmt::skip]
pub(super) const WEIGHTS: &[(Signal, [f32; 3])] = &[
    // Fitted.
    (Base,                     [  -9.1, -10.4, -12.4]),
    (Bm25,                     [   0.9,   0.5,   0.0]),
    (Window,                   [   4.6,   3.4,   1.7]),
    (Phrase,                   [   1.1,   1.1,   0.7]),
    (Thread,                   [   2.0,   0.7,   0.6]),
    (Earlier,                  [   0.7,   0.5,   0.5]),
    (Speaker,                  [   2.5,   2.5,   2.4]),
    (IsAssistantMessage,       [  -4.0,  -4.2,  -4.0]),
    (Dated,                    [   3.1,   2.9,   2.9]),
    (MentionsQueryDate,        [   2.4,   2.2,   2.2]),
    (MentionsTime,             [   1.9,   1.9,   1.8]),
    (MentionsName,             [   1.4,   1.3,   1.4]),
    (MentionsAmount,           [   1.2,   1.1,   1.0]),
    (SessionPosition,          [   1.5,   1.4,   1.4]),
    (IsQuestion,               [  -0.6,  -0.6,  -0.6]),
    (Length,                   [   0.7,   1.0,   0.3]),
    (VectorSimilarity,         [   0.0,   1.5,   0.4]),
    (VectorSimilarityQuestion, [   0.0,   0.8,   0.7]),
    (VectorSimilarityNext,     [   0.0,   0.3,   0.2]),
    (VectorSimilarityThread,   [   0.0,   1.6,   1.3]),
    (VectorSimilarityDocument, [   0.0,   1.5,   1.2]),
    (TokenSimilarity,          [   0.0,   0.0,   2.1]),
    (TokenSimilarityWindow,    [   0.0,   0.0,   4.0]),
    // Not fitted: the data has too few cases of these signals, or they do not affect the order.
    (Evidence,                 [   4.0,   4.0,   4.0]),
    (IsDocument,               [   0.8,   0.8,   0.8]),
    (Linked,                   [   7.0,   7.0,   7.0]),
    (Change,                   [   3.0,   3.0,   3.0]),
    (Repeats,                  [  -1.5,  -1.5,  -1.5]),
    (Newer,                    [   1.0,   1.0,   1.0]),
];
