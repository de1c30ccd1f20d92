//! Checking that a proposed name occurs in the source, so that a model cannot invent one.

use std::collections::BTreeSet;

use trilith_core::SourceText;
use trilith_core::text::{QueryTerms, Term, tokenize};

/// The characters that end a dictionary form and change under inflection: Москва, в Москве.
const VARIABLE_ENDINGS: &str = "aeiouyáéíóúýäöåàèìòùаеёиоуыэюяйьієїαεηιουωάέήίόύώς";
const MAX_ENDING_CHARS: usize = 2;
const MIN_STEM_CHARS: usize = 3;
const MAX_SUFFIX_CHARS: usize = 3;

/// The words of a source's text and author.
pub(super) struct SourceWords {
    lowercase_text: String,
    words: BTreeSet<String>,
    /// The keyword index's terms, which fold diacritics and English inflections.
    terms: foldhash::HashSet<Term>,
}

impl SourceWords {
    pub(super) fn new(passage: &SourceText<'_>) -> Self {
        let lowercase_text = format!("{}\n{}", passage.text, passage.author).to_lowercase();
        let words = split_words(&lowercase_text).map(String::from).collect();
        let mut terms = foldhash::HashSet::default();
        for text in [passage.text, passage.author] {
            tokenize(text, |token| terms.extend(token.to_term()));
        }
        Self { lowercase_text, words, terms }
    }

    /// Whether the source has each word of `name`, possibly inflected.
    pub(super) fn contains_name(&self, name: &str) -> bool {
        let terms = QueryTerms::from_query(name).terms;
        if !terms.is_empty() && terms.iter().all(|term| self.terms.contains(term)) {
            return true;
        }
        let name = name.trim().to_lowercase();
        let name_words: Vec<_> = split_words(&name).collect();
        if name_words.is_empty() {
            return !name.is_empty() && self.lowercase_text.contains(&name);
        }
        name_words.into_iter().all(|word| self.contains_inflection(word))
    }

    fn contains_inflection(&self, word: &str) -> bool {
        // Another digit makes another number.
        if word.contains(char::is_numeric) || word.chars().count() < MIN_STEM_CHARS {
            return self.words.contains(word);
        }
        let mut stem = word;
        for _ in 0..MAX_ENDING_CHARS {
            let shorter = stem.strip_suffix(|c| VARIABLE_ENDINGS.contains(c));
            stem = shorter.filter(|rest| rest.chars().count() >= MIN_STEM_CHARS).unwrap_or(stem);
        }
        self.contains_with_suffix(word) || self.contains_with_suffix(stem)
    }

    fn contains_with_suffix(&self, stem: &str) -> bool {
        let candidates = self.words.range(stem.to_owned()..);
        candidates
            .map_while(|candidate| candidate.strip_prefix(stem))
            .any(|suffix| suffix.chars().count() <= MAX_SUFFIX_CHARS)
    }
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
