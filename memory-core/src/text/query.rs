//! Extracts the terms of a query, and detects small talk.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::{Term, english, tokenize};

/// The distinct terms of a query, in order.
#[derive(Clone, Debug, Default)]
pub struct QueryTerms {
    /// The terms.
    pub terms: Vec<Term>,
    /// The kind of each term in `terms`.
    pub kinds: Vec<TermKind>,
    /// Whether the query is only a greeting, thanks or similar, or has no terms.
    pub is_small_talk: bool,
}

/// How much information a term has about the query's topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TermKind {
    /// The term names a topic.
    Topic,
    /// The term occurs in text on any topic, as "need" does.
    Common,
    /// The term is a courtesy or frames the question, as "please" and "remind" do.
    Framing,
}

impl QueryTerms {
    /// A longer query keeps half this many terms from each end, since a question usually precedes
    /// or follows a pasted text.
    const MAX_TERMS: usize = 128;

    /// Tokenizes `query` as plain text. There is no query syntax.
    pub fn from_query(query: &str) -> Self {
        let mut seen_terms = HashSet::default();
        let mut terms = Vec::new();
        let mut token_count = 0;
        let mut has_topic = false;
        let mut has_question_word = false;
        tokenize(query, |token| {
            token_count += 1;
            has_question_word |= english::is_question_word(token.text);
            let Some(term) = token.to_term().filter(|term| seen_terms.insert(*term)) else {
                return;
            };
            let classes = english::classify_word(token.text);
            has_topic |= !classes.is_courtesy && (has_question_word || !classes.is_filler);
            let kind = if classes.is_courtesy || classes.is_framing {
                TermKind::Framing
            } else if is_common_term(term) {
                TermKind::Common
            } else {
                TermKind::Topic
            };
            terms.push((term, kind));
        });
        // `Go` or `May` alone is a keyword, whereas `cool` and `sure!` are replies.
        has_topic |= token_count == 1 && english::is_searchable_filler(query.trim());

        if terms.len() > Self::MAX_TERMS {
            terms.drain(Self::MAX_TERMS / 2..terms.len() - Self::MAX_TERMS / 2);
        }
        let (terms, kinds) = terms.into_iter().unzip();
        Self { terms, kinds, is_small_talk: !has_topic }
    }
}

/// Compares terms and not words, so that every inflection of a common word matches.
fn is_common_term(term: Term) -> bool {
    static COMMON_TERMS: LazyLock<HashSet<Term>> = LazyLock::new(|| {
        let mut terms = HashSet::default();
        for word in english::iter_common_words() {
            tokenize(word, |token| terms.extend(token.to_term()));
        }
        terms
    });
    COMMON_TERMS.contains(&term)
}
