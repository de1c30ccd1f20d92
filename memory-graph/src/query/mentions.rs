//! Finds the entities that a text mentions.
//!
//! Mentions are computed on reading, so an episode is linked to an entity whichever was stored first.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use trilith_core::text::{has_content_words, normalize_text, strip_possessive};
use trilith_core::{KnownEntity, Result, limits};
use unicode_segmentation::UnicodeSegmentation;

use crate::index::names;
use crate::view::{GraphView, Node};

/// The maximum number of words in a name. Each Chinese or Japanese character counts as one.
const MAX_NAME_WORDS: usize = 8;

struct Word {
    /// The word's byte range in the text, without a possessive ending.
    range: Range<usize>,
    is_stop_word: bool,
}

/// The mentions found so far in one text.
#[derive(Default)]
struct Mentions<'t> {
    matches: Vec<(Node, &'t str)>,
    /// Many entities can share a name, so each distinct name is resolved once.
    is_known_by_name: HashMap<&'t str, bool>,
}

impl<'t> Mentions<'t> {
    /// Adds the known entities that have `name`. Returns whether there are any.
    fn add_name(&mut self, view: &GraphView<'_>, name: &'t str) -> Result<bool> {
        if let Some(&is_known) = self.is_known_by_name.get(name) {
            return Ok(is_known);
        }
        let mut is_known = false;
        for node in view.resolve_name(name)? {
            if view.is_known(node)? {
                self.matches.push((node, name));
                is_known = true;
            }
        }
        self.is_known_by_name.insert(name, is_known);
        Ok(is_known)
    }

    /// Adds the longest known name at the start of `words`, and returns its number of words.
    fn add_longest_name(
        &mut self,
        view: &GraphView<'_>,
        text: &'t str,
        words: &[Word],
    ) -> Result<Option<usize>> {
        for word_count in (1..=MAX_NAME_WORDS.min(words.len())).rev() {
            let (first_word, last_word) = (&words[0], &words[word_count - 1]);
            let starts_with_stop_words =
                words[..word_count].iter().take(2).all(|word| word.is_stop_word);
            if last_word.is_stop_word || starts_with_stop_words {
                continue;
            }
            let (start, end) = (first_word.range.start, last_word.range.end);
            let mut is_known = self.add_name(view, &text[start..end])?;
            // A name can end in punctuation, as "Acme Inc." does.
            if text[end..].starts_with(['.', ')']) {
                is_known |= self.add_name(view, &text[start..=end])?;
            }
            if is_known {
                return Ok(Some(word_count));
            }
        }
        Ok(None)
    }
}

impl GraphView<'_> {
    /// The known entities that `text` mentions, in order, each with the name that `text` uses.
    ///
    /// The longest name wins: "New York" does not mention York.
    pub fn find_mentions<'t>(&self, text: &'t str) -> Result<Vec<(Node, &'t str)>> {
        let words = split_words(text);
        let mut mentions = Mentions::default();
        let mut index = 0;
        while index < words.len() {
            index += mentions.add_longest_name(self, text, &words[index..])?.unwrap_or(1);
        }
        let mut seen_nodes = HashSet::default();
        mentions.matches.retain(|(node, _)| seen_nodes.insert(*node));
        Ok(mentions.matches)
    }

    /// Reads the entities of [`Self::find_mentions`].
    pub fn find_mentioned_entities(&self, text: &str) -> Result<Vec<KnownEntity>> {
        limits::TEXT.check_size(text.len())?;
        let mut entities = Vec::new();
        for (node, _) in self.find_mentions(text)? {
            entities.extend(self.load_entity(node)?);
        }
        Ok(entities)
    }
}

/// Whether `text` contains `name` as whole words, also in `_emphasis_` or after `label:`.
pub fn contains_name(text: &str, name: &str) -> bool {
    let name_words = normalize_words(name);
    let Some(first_word) = name_words.first() else { return false };
    // Most texts lack the first word, and a substring search is much faster than segmentation.
    let first_segment = first_word.split('\'').next().unwrap_or_default();
    let is_name = |window: &[String]| {
        let mut pairs = window.iter().zip(&name_words);
        pairs.all(|(word, expected)| {
            word == expected || strip_possessive(word.trim_matches('_')) == expected
        })
    };
    normalize_text(text).contains(first_segment)
        && normalize_words(text).windows(name_words.len()).any(is_name)
}

fn normalize_words(text: &str) -> Vec<String> {
    // Unicode segmentation does not break at a colon between two letters.
    let text = text.replace(':', " ").replace('’', "'");
    split_words(&text).into_iter().map(|word| names::normalize_name(&text[word.range])).collect()
}

fn split_words(text: &str) -> Vec<Word> {
    let to_word = |(start, word): (usize, &str)| {
        let word = strip_possessive(word);
        let is_initial = word.len() == 1 && word != "a" && word != "I";
        let is_stop_word = !is_initial && !has_content_words(word);
        Word { range: start..start + word.len(), is_stop_word }
    };
    text.unicode_word_indices().map(to_word).collect()
}
