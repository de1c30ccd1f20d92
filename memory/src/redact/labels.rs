//! Finds the words that name a secret, such as `password`, `Пароль` or the end of `STRIPE_API_KEY`.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::vocabulary::{
    KEY_QUALIFIERS, LABELS, METADATA_NOUNS, PUBLIC_QUALIFIERS, TOKEN_QUALIFIERS,
};
use super::words::{get_lookbehind, is_unspaced};

/// A label of this many characters is also matched at the end of a compound, as in `PGPASSWORD`.
const MIN_COMPOUND_CHARS: usize = 5;
const MAX_INFLECTION_CHARS: usize = 5;
const MAX_SUFFIX_BYTES: usize = 48;

/// The kind of secret that a label names, which sets the evidence required of its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LabelKind {
    Password,
    /// A word for a password that has other meanings, such as `pass`.
    ShortPassword,
    Pin,
    ApiKey,
    /// The word list that recovers a wallet.
    Mnemonic,
    /// `token`, `secret` and the like, without a qualifier.
    Ambiguous,
    /// `key` without a qualifier.
    Key,
}

pub(super) struct Label<'a> {
    pub(super) kind: LabelKind,
    /// From the label to the end of the identifier that contains it.
    pub(super) range: Range<usize>,
    /// The whole identifier that contains the label.
    pub(super) identifier: &'a str,
    /// Whether the identifier continues after the label, as in `DB_PASSWORD_PROD`.
    pub(super) has_suffix: bool,
}

struct Matcher {
    automaton: AhoCorasick,
    /// For each pattern, its kind and whether it may be inflected.
    entries: Vec<(LabelKind, bool)>,
}

impl Matcher {
    #[expect(clippy::expect_used, reason = "the patterns are constants, and the tests build them")]
    fn new(is_ascii_only: bool) -> Self {
        let mut patterns = Vec::new();
        let mut entries = Vec::new();
        for (kind, labels) in LABELS {
            for label in
                labels.split_whitespace().filter(|label| label.is_ascii() || !is_ascii_only)
            {
                patterns.extend(list_spellings(&label.trim_end_matches('*').replace('_', " ")));
                entries.resize(patterns.len(), (*kind, label.ends_with('*')));
            }
        }
        // A DFA searches faster, but the full one would take milliseconds to build.
        let kind =
            if is_ascii_only { AhoCorasickKind::DFA } else { AhoCorasickKind::ContiguousNFA };
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .match_kind(MatchKind::LeftmostLongest)
            .kind(Some(kind))
            .build(patterns)
            .expect("valid patterns");
        Self { automaton, entries }
    }
}

/// `label` in lower, title and upper case. The automaton folds only ASCII.
fn list_spellings(label: &str) -> Vec<String> {
    let mut spellings = vec![label.to_owned()];
    if !label.is_ascii() {
        let (first, rest) = label.split_at(label.ceil_char_boundary(1));
        spellings.extend([first.to_uppercase() + rest, label.to_uppercase()]);
        spellings.dedup();
    }
    spellings
}

pub(super) fn find_labels(text: &str) -> impl Iterator<Item = Label<'_>> {
    static ASCII: LazyLock<Matcher> = LazyLock::new(|| Matcher::new(true));
    static UNICODE: LazyLock<Matcher> = LazyLock::new(|| Matcher::new(false));
    let is_ascii = text.is_ascii() || !text.contains(|c: char| !c.is_ascii() && c.is_alphabetic());
    let matcher: &Matcher = if is_ascii { &ASCII } else { &UNICODE };
    matcher.automaton.find_iter(text).filter_map(move |matched| {
        let (kind, is_inflected) = matcher.entries[matched.pattern()];
        parse_label(text, matched.range(), kind, is_inflected)
    })
}

fn is_letter(character: char) -> bool {
    character.is_alphabetic() && !is_unspaced(character)
}

fn parse_label(
    text: &str,
    matched: Range<usize>,
    kind: LabelKind,
    is_inflected: bool,
) -> Option<Label<'_>> {
    let word = &text[matched.clone()];
    if word.ends_with(is_unspaced) {
        return Some(Label { kind, range: matched, identifier: word, has_suffix: false });
    }
    let mut end = matched.end;
    if is_inflected {
        let is_upper_case = word.ends_with(char::is_uppercase);
        let letters =
            text[end..].chars().take_while(|c| is_letter(*c) && c.is_uppercase() == is_upper_case);
        end += letters.take(MAX_INFLECTION_CHARS).map(char::len_utf8).sum::<usize>();
    }
    let is_camel_case_end =
        word.ends_with(char::is_lowercase) && text[end..].starts_with(char::is_uppercase);
    if text[end..].starts_with(is_letter) && !is_camel_case_end {
        return None;
    }
    let before = get_lookbehind(text, matched.start);
    let qualified_kind = qualify_kind(kind, word, before)?;
    let is_camel_case_start =
        before.ends_with(char::is_lowercase) && word.starts_with(char::is_uppercase);
    let is_compound =
        word.chars().count() >= MIN_COMPOUND_CHARS || qualified_kind == LabelKind::ApiKey;
    if before.ends_with(is_letter) && !is_camel_case_start && !is_compound {
        return None;
    }

    let is_identifier_char = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let suffix_length =
        text[end..].chars().take(MAX_SUFFIX_BYTES).take_while(|c| is_identifier_char(*c)).count();
    let suffix = text[end..end + suffix_length].trim_end_matches('-');
    if METADATA_NOUNS.contains(get_last_component(suffix)) {
        return None;
    }
    end += suffix.len();
    let prefix_length = before.len() - before.trim_end_matches(is_identifier_char).len();
    let identifier = &text[matched.start - prefix_length..end];
    let kind = classify_variable(qualified_kind, word, identifier)?;
    let has_suffix = suffix.contains(|c: char| c.is_ascii_alphabetic());
    Some(Label { kind, range: matched.start..end, identifier, has_suffix })
}

/// The last word of an identifier in snake, kebab or camel case.
fn get_last_component(identifier: &str) -> &str {
    let last = identifier.rsplit(['_', '-']).next().unwrap_or_default();
    let is_camel_case = last.contains(char::is_lowercase);
    &last[last.rfind(char::is_uppercase).filter(|_| is_camel_case).unwrap_or(0)..]
}

/// Applies the word before a label: an `api key` is a secret, and a `public key` is not.
fn qualify_kind(kind: LabelKind, word: &str, before: &str) -> Option<LabelKind> {
    let qualifiers = match kind {
        LabelKind::Key => &KEY_QUALIFIERS,
        LabelKind::Ambiguous => &TOKEN_QUALIFIERS,
        LabelKind::ShortPassword => &PUBLIC_QUALIFIERS,
        _ => return Some(kind),
    };
    let front = before.trim_end_matches([' ', '_', '-']);
    let previous_word =
        front.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    let previous_word = get_last_component(previous_word);
    let is_public = kind == LabelKind::Key
        || (before.ends_with(' ')
            && word.eq_ignore_ascii_case("pass")
            && !previous_word.eq_ignore_ascii_case("ssh"));
    if is_public && PUBLIC_QUALIFIERS.contains(previous_word) {
        return None;
    }
    let is_api_key = kind != LabelKind::ShortPassword
        && (qualifiers.has_suffix_of(&previous_word.to_ascii_lowercase())
            || (before.ends_with('_') && word.eq_ignore_ascii_case("secret")));
    Some(if is_api_key { LabelKind::ApiKey } else { kind })
}

/// An environment variable names a secret more surely than the same word in a sentence.
fn classify_variable(kind: LabelKind, word: &str, identifier: &str) -> Option<LabelKind> {
    if ["PWD", "OLDPWD", "NOPASSWD"].contains(&identifier) || identifier.starts_with("1P") {
        return None;
    }
    let is_upper_case = word.is_ascii() && !identifier.contains(char::is_lowercase);
    Some(match kind {
        LabelKind::Ambiguous if is_upper_case => LabelKind::ApiKey,
        LabelKind::Key if is_upper_case && identifier.contains('_') => LabelKind::Ambiguous,
        LabelKind::ShortPassword if is_upper_case && identifier.contains('_') => {
            LabelKind::Password
        }
        _ => kind,
    })
}
