//! The detection of labelled secrets of format 1. Its output must never change.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use trilith_core::text::{TokenKind, tokenize};

use crate::redact::compile_regex;

const NAME: &str = r#"(?x)
    (?i-u: pass(?:word|wd|phrase|code)? | pwd | secret | token | credentials? | key )
    (?<suffix> (?:_[A-Za-z0-9]{1,16}){0,3} )
    (?<link> [\x22'`*\]\\]{0,3} (?: :\x20&?[A-Za-z]+ )? [\x20\t]* (?: := | => | = ) [\x20\t]*
           | [\x22'`*\\]{0,2} [\x20\t]* [:|>] (?:\*\*)? [\x20\t]*
           | (?: \x20 (?:for|to|of|on) (?:\x20[!-~]{1,24}){1,3}? )? \x20+ (?:is|was|to) :? \x20+
           | \x20+ )"#;

/// A value in quotes, the start of one that is longer than [`WINDOW`], or a bare one.
const VALUE: &str = r#"(?x)
    ^(?: \\\x22 ([^\x22\\\r\n]+) \\\x22 | \x22 ((?:[^\x22\\\r\n]|\\.)+) \x22 | '([^'\r\n]+)'
       | `([^`\r\n]+)` | “([^”\r\n]+)” | [\x22'`] ([^\x20\t\r\n\x22'`]+) $
       | (?<bare> [^\x20\t\r\n\x22'`=] [^\x20\t\r\n\x22'`<]* ) )"#;

/// The number of bytes after a label in which its value is searched for.
const WINDOW: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Label {
    /// The label only ever names a secret.
    Unambiguous,
    /// The label has other meanings too.
    Ambiguous,
}

pub(super) fn find_labelled_secrets(text: &str) -> Vec<Range<usize>> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| compile_regex(NAME));
    let (mut secrets, mut from) = (Vec::new(), 0);
    while NAMED.is_match_at(text, from)
        && let Some(found) = NAMED.captures_at(text, from)
        && let Some(link) = found.name("link")
    {
        let secret = find_value(text, &found, link.range()).map(|secret| {
            let exceeds_window = secret.end >= text.floor_char_boundary(link.end() + WINDOW);
            let rest = if exceeds_window { &text[secret.end..] } else { "" };
            let rest_length =
                rest.find([' ', '\t', '\r', '\n', '"', '\'', '`']).unwrap_or(rest.len());
            secret.start..secret.end + rest_length
        });
        // A word that is no secret may be the next name, as in "secret token: …".
        from = secret.as_ref().map_or(link.end(), |secret| secret.end);
        secrets.extend(secret);
    }
    secrets
}

/// Classifies the identifier that ends `before`.
fn classify_label(before: &str, suffix: &str) -> Option<Label> {
    const METADATA_SUFFIXES: [&str; 12] = [
        "file", "path", "url", "id", "name", "count", "length", "type", "limit", "size", "hash",
        "env",
    ];
    const KEYS: [&str; 8] =
        ["api", "access", "secret", "private", "auth", "signing", "encryption", "master"];
    const TOKENS: [&str; 7] = ["api", "access", "auth", "bot", "refresh", "session", "bearer"];
    if suffix
        .rsplit('_')
        .next()
        .is_some_and(|last| METADATA_SUFFIXES.contains(&&*last.to_ascii_lowercase()))
    {
        return None;
    }
    let stem = &before[..before.len() - suffix.len()];
    let identifier =
        stem.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
    let is_variable =
        identifier.contains('_') && !identifier.contains(|c: char| c.is_ascii_lowercase());
    let lower = stem[stem.ceil_char_boundary(stem.len().saturating_sub(32))..].to_ascii_lowercase();
    let is_qualified = |word: &str, qualifiers: &[&str]| {
        let prefix =
            lower.strip_suffix(word).map(|prefix| prefix.trim_end_matches([' ', '_', '-']));
        prefix.is_some_and(|prefix| qualifiers.iter().any(|qualifier| prefix.ends_with(qualifier)))
    };
    let to_label =
        |is_unambiguous| Some(if is_unambiguous { Label::Unambiguous } else { Label::Ambiguous });
    if lower.ends_with("key") {
        return is_qualified("key", &KEYS)
            .then_some(Label::Unambiguous)
            .or(is_variable.then_some(Label::Ambiguous));
    }
    if lower.ends_with("pass") {
        return (lower.ends_with("_pass") || identifier.eq_ignore_ascii_case("pass"))
            .then(|| to_label(is_variable))?;
    }
    let is_password = lower.contains("pass") && !lower.ends_with("token") || lower.ends_with("pwd");
    let is_uppercase = !identifier.contains(|c: char| c.is_ascii_lowercase());
    (identifier != "PWD" && !identifier.eq_ignore_ascii_case("1Password")).then(|| {
        to_label(
            is_password
                || is_uppercase
                || lower.ends_with("_secret")
                || is_qualified("token", &TOKENS),
        )
    })?
}

/// The value in `found`, unless it reads as prose or as code.
fn find_value(text: &str, found: &Captures<'_>, link: Range<usize>) -> Option<Range<usize>> {
    let before = &text[text.floor_char_boundary(link.start.saturating_sub(WINDOW))..link.start];
    let suffix =
        Some(found.name("suffix")?.as_str()).filter(|suffix| suffix.len() < before.len())?;
    let word = before.rsplit([' ', '\n']).next()?;
    let (in_url, is_flag) = (word.contains('?') && word.contains("://"), word.starts_with("--"));
    let is_unambiguous = classify_label(before, suffix)? == Label::Unambiguous || in_url;
    static VALUES: LazyLock<Regex> = LazyLock::new(|| compile_regex(VALUE));
    let window = &text[link.end..text.floor_char_boundary(link.end + WINDOW)];
    let (found, start) = (VALUES.captures(window)?, link.end);
    let link = text[link].trim();
    let is_assigned = link.contains('=') || link == ">" || is_flag;

    let Some(bare) = found.name("bare") else {
        let quoted = found.iter().skip(1).flatten().next()?;
        let is_given = is_unambiguous && (is_assigned || !link.is_empty());
        return (is_given || is_random(quoted.as_str(), 8))
            .then(|| start + quoted.start()..start + quoted.end());
    };
    let ends_at: &[char] = if in_url {
        &['&']
    } else if word.contains(';') {
        &[';']
    } else {
        &[]
    };
    let value =
        bare.as_str().split(ends_at).next()?.trim_end_matches([',', '.', ';', ':', ')', '}', '?']);
    let span = start..start + value.len();
    if is_code(bare.as_str(), value) {
        return None;
    }
    if !is_unambiguous {
        return is_random(value, 8).then_some(span);
    }
    if is_assigned {
        return Some(span);
    }
    let line = window.lines().next()?.trim_end();
    let is_whole_line = link.ends_with([':', '*']) && line.len() < 90 && is_passphrase(line);
    let is_linked_number = !link.is_empty() && value.len() >= 6 && value.contains(char::is_numeric);
    if is_random(value, 6) || is_linked_number {
        return Some(span);
    }
    is_whole_line.then(|| start..start + line.len())
}

fn is_random(value: &str, min_length: usize) -> bool {
    value.len() >= min_length
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && !value.contains(' ')
}

/// A call, an index, or a type in a signature.
fn is_code(bare: &str, value: &str) -> bool {
    let callee = bare.split(['(', '[']).next().unwrap_or_default();
    let is_path =
        !callee.is_empty() && callee.chars().all(|c| c.is_alphabetic() || "._:&".contains(c));
    let closes = bare.trim_end_matches([',', ';', '.', '?']).ends_with([')', ']', '(', '[']);
    let is_type = bare.len() > value.len() && ["String", "str", "&str", "string"].contains(&value);
    (is_path && callee.len() < bare.len() && closes) || is_type
}

/// Whether `line` is one word, or up to eight without a stop word.
fn is_passphrase(line: &str) -> bool {
    let mut has_stop_word = false;
    tokenize(line, |token| has_stop_word |= token.kind == TokenKind::Stop);
    let words = line.split(' ').count();
    words == 1 || (words <= 8 && !has_stop_word)
}
