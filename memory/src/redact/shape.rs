//! Classifies a value by how much it resembles a secret.

use trilith_core::text::{QueryTerms, TermKind, TokenKind, tokenize};

use super::MASK;
use super::vocabulary::{
    FILE_EXTENSIONS, METADATA_NOUNS, ORDINARY_SUFFIXES, ORDINARY_WORDS, PRODUCT_NAMES,
    TECHNICAL_TERMS, UNITS,
};

/// In ascending order of evidence.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Shape {
    /// `expired`, `2026-03-14`, `notes.txt`, `$TOKEN`
    Ordinary,
    /// `swordfish`
    Word,
    /// `4821`
    Digits,
    /// `hunter22`, `P@ssword`
    Mixed,
    /// `Plum-Tiger-4471`, `k9Lm22xq`
    Strong,
    /// `Zq8x1Lm4Vb7Nc2Rt`
    Random,
}

pub(super) fn classify_shape(value: &str) -> Shape {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let has_letter = value.contains(char::is_alphabetic);
    if is_placeholder(value) || value.contains(MASK) || value.contains(' ') {
        Shape::Ordinary
    } else if is_random(value) {
        Shape::Random
    } else if is_technical(value) {
        Shape::Ordinary
    } else if !has_letter {
        let digits = value.trim_end_matches('!');
        let is_number = digits.len() >= 3 && digits.bytes().all(|byte| byte.is_ascii_digit());
        let is_symbol_run = value.len() >= 6
            && value.is_ascii()
            && value.matches(['!', '@', '#', '$', '^', '&']).count() >= 2;
        match (is_number, is_symbol_run) {
            (true, _) => Shape::Digits,
            (false, true) => Shape::Mixed,
            (false, false) => Shape::Ordinary,
        }
    } else if has_digit && is_strong(value) {
        Shape::Strong
    } else if has_digit || has_symbol(value.trim_end_matches('!')) {
        if value.len() >= 5 { Shape::Mixed } else { Shape::Ordinary }
    } else if value.len() >= 3 && !is_ordinary_word(value.trim_end_matches('!')) {
        Shape::Word
    } else {
        Shape::Ordinary
    }
}

/// Whether `value` has a symbol that passwords have and identifiers do not.
pub(super) fn has_symbol(value: &str) -> bool {
    value.contains(['!', '#', '$', '%', '^', '&', '*', '@'])
}

pub(super) fn has_both_cases(value: &str) -> bool {
    value.contains(char::is_lowercase) && value.contains(char::is_uppercase)
}

pub(super) fn is_hexadecimal(value: &str) -> bool {
    value.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// Whether `value` is a word followed by a number, as names and weak passwords are.
pub(super) fn is_numbered_word(value: &str) -> bool {
    value
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .trim_end_matches(['-', '_'])
        .chars()
        .all(char::is_alphabetic)
}

pub(super) fn is_product_name(value: &str) -> bool {
    PRODUCT_NAMES.contains(value.trim_end_matches(|c: char| !c.is_alphabetic()))
}

/// How often a digit and a letter are adjacent.
pub(super) fn count_digit_transitions(value: &str) -> usize {
    let is_transition = |pair: &&[u8]| {
        pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic)
    };
    value.as_bytes().windows(2).filter(is_transition).count()
}

fn count_case_transitions(value: &str) -> usize {
    let is_transition = |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    value.as_bytes().windows(2).filter(is_transition).count()
}

fn is_random(value: &str) -> bool {
    let transition_count = count_digit_transitions(value) + count_case_transitions(value);
    value.len() >= 16
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-.~".contains(&byte))
        && transition_count * 5 > value.len()
        && !has_file_extension(value)
}

fn is_strong(value: &str) -> bool {
    let is_varied = has_symbol(value)
        || (has_both_cases(value) && !is_numbered_word(value))
        || (count_digit_transitions(value) >= 3 && !is_hexadecimal(value));
    value.len() >= 8 && is_varied
}

/// A variable, a template or a literal that stands where a secret would be.
pub(super) fn is_placeholder(value: &str) -> bool {
    let is_name =
        |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_') && !name.is_empty();
    let is_variable =
        |name: &str| name.starts_with(['{', '(', '_']) || name.split('.').all(is_name);
    let starts_with = |prefix: &str| {
        value.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    value.chars().all(|c| "*#.!?•…xX".contains(c) || !c.is_alphanumeric() && value.len() < 4)
        || value.starts_with(MASK)
        || value.starts_with("{{")
        || (value.starts_with('<') && (value.ends_with('>') || is_name(&value[1..])))
        || value.strip_prefix('$').is_some_and(is_variable)
        || (value.starts_with(['{', '%', '[', '('])
            && is_name(value.trim_matches(|c| "{}%[]()".contains(c))))
        || (["your_", "your-", "insert_"].into_iter().any(starts_with)
            && !value.contains(char::is_numeric))
        || ["true", "false", "null", "none"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

/// A URL, a path, an address, a version, a quantity, a call or an algorithm.
fn is_technical(value: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || "-.:+/".contains(c);
    let unit = value.trim_start_matches(is_numeric);
    let is_version = value
        .strip_prefix('v')
        .is_some_and(|rest| rest.contains('.') && rest.chars().all(is_numeric));
    let first_component = value.split('-').next().unwrap_or_default();
    value.contains("://")
        || ["/", "~/", "./", "../", "--"].iter().any(|prefix| value.starts_with(prefix))
        || value.get(1..3) == Some(":\\")
        || is_version
        || is_email_address(value)
        || has_file_extension(value)
        || is_call(value)
        || (unit.len() < value.len() && UNITS.contains(unit))
        || TECHNICAL_TERMS.contains(value)
        || TECHNICAL_TERMS.contains(first_component)
}

pub(super) fn is_email_address(value: &str) -> bool {
    let Some((_, domain)) = value.split_once('@') else { return false };
    domain.rsplit_once('.').is_some_and(|(_, top_level)| {
        top_level.len() >= 2 && top_level.bytes().all(|byte| byte.is_ascii_lowercase())
    })
}

fn has_file_extension(value: &str) -> bool {
    let path = value.split('#').next().unwrap_or_default();
    path.rsplit_once('.').is_some_and(|(_, extension)| FILE_EXTENSIONS.contains(extension))
}

/// A call or an index, which may lack its closing bracket: that is trailing punctuation.
pub(super) fn is_call(value: &str) -> bool {
    let Some((callee, arguments)) = value.split_once(['(', '[']) else { return false };
    let is_path = callee.chars().all(|c| c.is_alphanumeric() || "._:&$@->".contains(c));
    let continues = arguments
        .split_once([')', ']'])
        .is_some_and(|(_, rest)| rest.starts_with(char::is_alphanumeric));
    !callee.is_empty() && is_path && !continues
}

fn is_stop_word(word: &str) -> bool {
    let mut is_stop_word = false;
    tokenize(word, |token| is_stop_word |= token.kind == TokenKind::Stop);
    is_stop_word
}

fn is_listed_word(word: &str) -> bool {
    ORDINARY_WORDS.contains(word)
        || METADATA_NOUNS.contains(word)
        || QueryTerms::from_query(word).kinds == [TermKind::Common]
        || (word.len() >= 5 && ORDINARY_SUFFIXES.has_suffix_of(&word.to_lowercase()))
}

/// The word lists cover ASCII and Cyrillic. Any word in another alphabet counts as ordinary.
fn is_ordinary_word(word: &str) -> bool {
    if word.chars().all(|c| matches!(c, 'А'..='я' | 'ё')) {
        return word.chars().count() < 6 || is_listed_word(word);
    }
    if !word.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-' || byte == b'_') {
        return true;
    }
    let components: Vec<_> = word.split(['-', '_']).collect();
    !is_passphrase(&components)
}

/// Whether `words` are unrelated words, and not a description such as `changed last week`.
pub(super) fn is_passphrase(words: &[&str]) -> bool {
    // A passphrase of four words can have a listed one by chance.
    let max_listed_count = usize::from(words.len() >= 4);
    words.iter().all(|word| {
        !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !is_stop_word(word)
    }) && words.iter().filter(|word| is_listed_word(word)).count() <= max_listed_count
}
