//! The state of one space during a search, and navigation among the messages of its sessions.

use trilith_core::keyword::{DocValues, DocValuesIndex, SpaceMatches, TextFlags};
use trilith_vector::SpaceSearcher;

use super::keyword_scoring::KeywordScores;

type RecordPredicate<'a> = dyn Fn(u32, &DocValues) -> bool + 'a;

/// One readable space during a search. Its records are identified by ordinal.
pub(super) struct SpaceSource<'a> {
    pub(super) matches: &'a SpaceMatches,
    pub(super) keyword_scores: KeywordScores,
    /// `None` if the query has no vector, or the space has no vectors.
    pub(super) vector_searcher: Option<SpaceSearcher<'a>>,
    /// Whether the recall may return a record.
    pub(super) filter: Box<RecordPredicate<'a>>,
}

impl SpaceSource<'_> {
    pub(super) fn doc_values_index(&self) -> &DocValuesIndex {
        &self.matches.doc_values_index
    }

    /// The record's doc values, if it exists and passes `filter`.
    pub(super) fn get_filtered_doc_values(&self, ordinal: u32) -> Option<&DocValues> {
        let doc_values = self.doc_values_index().get_doc_values(ordinal)?;
        (self.filter)(ordinal, doc_values).then_some(doc_values)
    }

    /// The exact or estimated cosine between the record and the query, if both have a vector.
    pub(super) fn get_cosine(&self, ordinal: u32) -> Option<f32> {
        self.vector_searcher.as_ref()?.get_cosine(ordinal)
    }

    /// The cosine between the record and the query, if the record's full vector has been loaded.
    pub(super) fn get_exact_cosine(&self, ordinal: u32) -> Option<f32> {
        self.vector_searcher.as_ref()?.get_exact_cosine(ordinal)
    }

    /// The previous message of the session, if that message contains a question.
    pub(super) fn find_preceding_question(&self, ordinal: u32) -> Option<u32> {
        let (session, position) = self.doc_values_index().locate_in_session(ordinal)?;
        let previous_ordinal = *session[..position].last()?;
        let flags = self.doc_values_index().get_doc_values(previous_ordinal)?.flags;
        flags.contains(TextFlags::HAS_QUESTION).then_some(previous_ordinal)
    }

    pub(super) fn find_next_message(&self, ordinal: u32) -> Option<u32> {
        let (session, position) = self.doc_values_index().locate_in_session(ordinal)?;
        session.get(position + 1).copied()
    }

    /// Yields the ordinal of each message within `radius` of `ordinal`, with its index in a window
    /// of `2 * radius + 1` positions. `ordinal` itself has the index `radius`. A record that is not
    /// a message has no neighbours.
    pub(super) fn iter_context_window(
        &self,
        ordinal: u32,
        radius: usize,
    ) -> impl Iterator<Item = (u32, usize)> {
        let (session, centre) =
            self.doc_values_index().locate_in_session(ordinal).unwrap_or_default();
        let positions = centre.saturating_sub(radius)..session.len().min(centre + radius + 1);
        let messages =
            positions.map(move |position| (session[position], position + radius - centre));
        messages.chain(session.is_empty().then_some((ordinal, radius)))
    }
}
