//! Decides whether a word after a label is a secret, from the label, the link and the word's shape.

use std::ops::Range;

use super::labels::{Label, LabelKind};
use super::links::Link;
use super::shape::{
    Shape, classify_shape, has_both_cases, has_symbol, is_call, is_hexadecimal, is_numbered_word,
    is_passphrase, is_placeholder, is_product_name,
};
use super::vocabulary::{
    CONJUNCTIONS, DETERMINERS, METADATA_NOUNS, ORDINARY_WORDS, PREPOSITIONS, PRONOUNS,
};
use super::words::{Word, ends_clause, get_lookahead, is_unspaced, read_word};

const MIN_MNEMONIC_WORDS: usize = 12;
const MAX_PASSPHRASE_WORDS: usize = 8;

/// The words between a label and a candidate for its value, without the link.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    word_count: usize,
    /// Whether the words name the secret's owner, as in `password for the router`.
    pub(super) names_owner: bool,
    /// Whether the words change the subject, as `password policy` or `password, and` do.
    changes_subject: bool,
    /// Whether the last word is a preposition or a determiner, so that a noun follows.
    expects_noun: bool,
    /// Whether the last word refers back to the label, as in `I reset my password. It is …`.
    refers_back: bool,
}

impl Gap {
    pub(super) fn push_word(&mut self, word: &Word<'_>, verb: Option<Link>) {
        let is_preposition = PREPOSITIONS.contains(word.text);
        self.expects_noun = is_preposition || DETERMINERS.contains(word.text);
        if self.word_count == 0 {
            self.names_owner |= is_preposition || word.text.starts_with('(');
            // `password reset to …` gives the password.
            self.changes_subject =
                METADATA_NOUNS.contains(word.text) && !word.text.eq_ignore_ascii_case("reset");
        }
        self.changes_subject |= CONJUNCTIONS.contains(word.text)
            || (self.word_count > 0 && !self.names_owner && METADATA_NOUNS.contains(word.text))
            || (word.text.chars().count() == 1 && ",;.!?，；。！？".contains(word.text));
        let is_link_only = verb.is_some()
            && (word.text.chars().count() <= 2 || !word.text.starts_with(is_unspaced));
        self.refers_back = PRONOUNS.contains(word.text) || (self.refers_back && is_link_only);
        self.word_count += usize::from(!is_link_only);
    }
}

/// A word that may be the value of `label`.
pub(super) struct Candidate<'a> {
    pub(super) text: &'a str,
    pub(super) label: &'a Label<'a>,
    pub(super) word: Word<'a>,
    pub(super) shape: Shape,
    pub(super) link: Link,
    pub(super) gap: Gap,
}

impl<'a> Candidate<'a> {
    pub(super) fn new(text: &'a str, label: &'a Label<'a>, word: Word<'a>, link: Link) -> Self {
        Self { text, label, word, shape: classify_shape(word.text), link, gap: Gap::default() }
    }

    pub(super) fn is_secret(&self) -> bool {
        let value = self.word.text;
        let is_direct = self.gap.word_count == 0 && self.link != Link::Absent;
        let is_linked = self.link != Link::Absent && !self.gap.changes_subject;
        if self.link == Link::Absent && is_dated_name(self.text, &self.word) {
            return false;
        }
        if self.label.has_suffix {
            return is_direct
                && self.label.kind != LabelKind::Key
                && self.shape >= Shape::Mixed
                && value.len() >= 8;
        }
        match self.label.kind {
            LabelKind::Password => self.is_password(),
            LabelKind::ShortPassword => self.is_short_password(),
            LabelKind::Pin => self.is_pin(),
            LabelKind::ApiKey => self.is_api_key(),
            LabelKind::Mnemonic => false,
            LabelKind::Ambiguous if value.starts_with("0x") => false,
            LabelKind::Ambiguous if is_direct && self.link != Link::Weak => {
                let is_name =
                    is_numbered_word(value) && !(self.link == Link::Colon && self.ends_clause());
                self.shape >= Shape::Mixed && value.len() >= 8 && !is_name
            }
            LabelKind::Ambiguous => {
                self.shape == Shape::Random && (is_linked || self.gap.word_count == 0)
            }
            LabelKind::Key => is_linked && is_generated_key(value),
        }
    }

    fn ends_clause(&self) -> bool {
        ends_clause(self.text, self.word.end)
    }

    /// Whether a colon or a copula links the word to the label, or to the name of the label's owner.
    fn is_stated(&self) -> bool {
        matches!(self.link, Link::Colon | Link::Copula)
            && (self.gap.word_count == 0 || (self.gap.names_owner && !self.gap.changes_subject))
    }

    /// Whether the word is so unlike any name or identifier that no link is needed.
    fn is_unmistakable(&self) -> bool {
        self.shape == Shape::Strong
            && has_symbol(self.word.text.trim_start_matches(['@', '#', '$']))
            && has_both_cases(self.word.text)
    }

    fn is_password(&self) -> bool {
        let (value, gap) = (self.word.text, self.gap);
        if self.is_unmistakable()
            || (self.word.is_quoted && self.is_stated() && is_literal_secret(value))
        {
            return true;
        }
        let is_adjacent = gap.word_count == 0;
        if is_product_name(value) && !self.is_stated() {
            return false;
        }
        if gap.changes_subject {
            return gap.refers_back
                && self.link == Link::Copula
                && self.shape >= Shape::Mixed
                && has_both_cases(value);
        }
        match self.shape {
            Shape::Ordinary => false,
            Shape::Word if self.word.is_quoted => is_adjacent,
            Shape::Word => self.is_stated() && self.ends_clause() && self.allows_plain_word(),
            Shape::Digits if self.link == Link::Colon && self.is_stated() => true,
            Shape::Digits if self.is_stated() => value.len() >= 4,
            Shape::Digits => (is_adjacent || self.link != Link::Absent) && value.len() >= 6,
            _ if is_adjacent || self.link != Link::Absent => true,
            _ if gap.expects_noun || is_hexadecimal(value) => false,
            // `password for wifi Sunroom2024`, and languages without a copula.
            Shape::Mixed => gap.word_count <= 2 && has_both_cases(value) && value.len() >= 8,
            Shape::Strong | Shape::Random => gap.word_count <= 4,
        }
    }

    /// The list of adjectives that follow a copula is complete enough only for English.
    fn allows_plain_word(&self) -> bool {
        // A field of an object in code: `password: newPassword,`.
        let value = self.word.text.to_ascii_lowercase();
        if value.contains("pass") && self.text[self.word.end..].starts_with([',', ';']) {
            return false;
        }
        let is_english = self.label.identifier.to_ascii_lowercase().ends_with("password")
            && self.text[..self.word.start].ends_with(" is ");
        self.link == Link::Colon || (is_english && self.word.text.len() >= 6)
    }

    fn is_short_password(&self) -> bool {
        let is_adjacent = self.gap.word_count == 0;
        match self.shape {
            Shape::Ordinary => false,
            Shape::Word => self.is_stated() && self.word.is_quoted,
            Shape::Digits => {
                self.is_stated() && self.word.text.len() >= 4 && !is_year(self.word.text)
            }
            Shape::Strong if self.link == Link::Colon && self.gap.word_count == 1 => {
                !self.gap.changes_subject
            }
            _ => self.is_stated() || (is_adjacent && self.is_unmistakable()),
        }
    }

    fn is_pin(&self) -> bool {
        let identifier = self.label.identifier;
        let min_length = if identifier.starts_with(['c', 'C']) { 3 } else { 4 };
        // Unless in upper case, `pin` can be a verb or a chip's contact.
        let is_linked = match identifier {
            "pin" | "Pin" => self.is_stated() && (self.ends_clause() || !is_year(self.word.text)),
            _ => {
                !self.gap.changes_subject && (self.link != Link::Absent || self.gap.word_count == 0)
            }
        };
        is_linked
            && self.shape == Shape::Digits
            && (min_length..=12).contains(&self.word.text.len())
    }

    fn is_api_key(&self) -> bool {
        let value = self.word.text;
        if self.is_stated() {
            return (self.word.is_quoted && is_literal_secret(value))
                || self.shape >= Shape::Mixed
                || (self.shape == Shape::Digits && value.len() >= 8)
                || (self.shape == Shape::Word && self.link == Link::Colon && self.ends_clause());
        }
        let is_near = self.gap.word_count == 0 || self.link != Link::Absent;
        let is_generated = if is_near {
            self.shape >= Shape::Mixed && value.len() >= 12
        } else {
            self.shape == Shape::Random && !self.gap.expects_noun
        };
        is_generated && !self.gap.changes_subject
    }
}

/// Whether `word` is a name such as `project2030`, after which the sentence continues.
pub(super) fn is_dated_name(text: &str, word: &Word<'_>) -> bool {
    let digits = word.text.trim_start_matches(|c: char| c.is_ascii_lowercase());
    let is_content_word = |next: Word<'_>| {
        next.text.starts_with(char::is_lowercase)
            && !PREPOSITIONS.contains(next.text)
            && !CONJUNCTIONS.contains(next.text)
    };
    digits.len() < word.text.len()
        && is_year(digits)
        && read_word(text, word.end).is_some_and(is_content_word)
}

fn is_year(digits: &str) -> bool {
    digits.len() == 4 && (digits.starts_with("19") || digits.starts_with("20"))
}

/// Hexadecimal keys are left out: most are hashes, ids or fingerprints.
fn is_generated_key(value: &str) -> bool {
    classify_shape(value) == Shape::Random && value.len() >= 20 && has_both_cases(value)
}

/// Whether a quoted value is a secret, and not a description or a form's caption.
fn is_literal_secret(value: &str) -> bool {
    let is_caption = value.contains(' ') && value.to_lowercase().contains("password");
    let is_description = ORDINARY_WORDS.contains(value) || ["expired", "required"].contains(&value);
    !is_placeholder(value) && !is_caption && !is_description
}

/// The several unquoted words of a passphrase or a mnemonic that starts at `candidate`.
pub(super) fn find_passphrase(candidate: &Candidate<'_>) -> Option<Range<usize>> {
    let Candidate { text, label, word, link, .. } = *candidate;
    if !candidate.is_stated() || label.has_suffix {
        return None;
    }
    let line = get_lookahead(text, word.start).trim_end().trim_end_matches(['.', '"', '`']);
    let words: Vec<_> = line.split(' ').collect();
    let is_secret = match label.kind {
        LabelKind::Mnemonic => {
            words.len() >= MIN_MNEMONIC_WORDS
                && words.iter().all(|word| {
                    word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_lowercase())
                })
        }
        // Only English has a list of stop words, by which a sentence is recognized.
        LabelKind::Password => {
            let identifier = label.identifier.to_ascii_lowercase();
            (identifier.ends_with("passphrase")
                || (identifier.ends_with("password") && link == Link::Colon))
                && (2..=MAX_PASSPHRASE_WORDS).contains(&words.len())
                && (words.len() > 2 || !line.contains(char::is_uppercase))
                && is_passphrase(&words)
        }
        _ => false,
    };
    is_secret.then(|| word.start..word.start + line.len())
}

/// Whether `word`, which is assigned to `label`, is a secret and not an expression.
pub(super) fn is_assigned_secret(
    text: &str,
    label: &Label<'_>,
    word: &Word<'_>,
    is_query_parameter: bool,
) -> bool {
    if is_placeholder(word.text) || (!word.is_quoted && is_expression(text, word)) {
        return false;
    }
    let shape = classify_shape(word.text);
    let is_setting = word.is_quoted || !text[..word.start].ends_with(' ');
    match label.kind {
        LabelKind::Password | LabelKind::ApiKey | LabelKind::Mnemonic => true,
        LabelKind::ShortPassword => {
            shape >= Shape::Mixed || (is_setting && (shape >= Shape::Word || word.is_quoted))
        }
        LabelKind::Pin => shape == Shape::Digits && word.text.len() >= 4 && !label.has_suffix,
        LabelKind::Ambiguous => {
            is_query_parameter || (shape >= Shape::Mixed && word.text.len() >= 8)
        }
        LabelKind::Key => {
            is_generated_key(word.text) || (is_query_parameter && shape == Shape::Random)
        }
    }
}

/// A call, or a variable in a statement such as `user.password = hash;`.
fn is_expression(text: &str, word: &Word<'_>) -> bool {
    let value = word.text;
    let is_name = value.chars().all(|c| c.is_ascii_alphabetic() || "_.$".contains(c));
    let is_spaced = text[..word.start].ends_with("= ") || text[..word.start].ends_with("> ");
    let is_statement = text[word.end..].starts_with([';', ',', ')'])
        || value.contains(['.', '_'])
        || value.eq_ignore_ascii_case("password")
        || ORDINARY_WORDS.contains(value);
    is_call(value) || (is_name && is_spaced && is_statement) || value.starts_with("process.env.")
}
