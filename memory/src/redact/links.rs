//! Parses the link between a label and its value: an operator, punctuation or a verb.

use super::vocabulary::{COPULAS, UNSPACED_COPULAS, WEAK_LINKS};
use super::words::{Word, get_lookahead, is_space, is_unspaced};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Link {
    /// `password=…`, `--password …`, `<password>…`
    Assignment,
    /// `password: …`
    Colon,
    /// `password is …`
    Copula,
    /// `password - …`, `password to …`, `setPassword("…")`
    Weak,
    /// `password …`
    Absent,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [(&str, Link); 22] = [
    ("==", Link::Absent),
    ("::", Link::Absent),
    ("://", Link::Absent),
    (":=", Link::Assignment),
    ("=>", Link::Assignment),
    ("=", Link::Assignment),
    ("＝", Link::Assignment),
    ("value=", Link::Assignment),
    (":-", Link::Colon),
    (":", Link::Colon),
    ("：", Link::Colon),
    ("'s ", Link::Copula),
    ("’s ", Link::Copula),
    ("...", Link::Weak),
    ("…", Link::Weak),
    ("->", Link::Weak),
    ("→", Link::Weak),
    ("- ", Link::Weak),
    ("–", Link::Weak),
    ("—", Link::Weak),
    ("| ", Link::Weak),
    ("/ ", Link::Weak),
];

/// The symbol that follows the word that ends at `index`, and the index after it.
pub(super) fn parse_symbol(text: &str, index: usize) -> Option<(Link, usize)> {
    let line = get_lookahead(text, index);
    let unquoted = if line.starts_with("'s ") {
        line
    } else {
        line.trim_start_matches(['"', '\'', '`', '*', ']', ')', '\\'])
    };
    let rest = unquoted.trim_start_matches(is_space);
    let symbol = SYMBOLS.into_iter().find(|(symbol, _)| rest.starts_with(symbol));
    let (link, after) = if let Some(after) = skip_type_annotation(rest) {
        (Link::Assignment, after)
    } else if let Some((symbol, link)) = symbol {
        let after = &rest[symbol.len()..];
        (link, after.strip_prefix("** ").unwrap_or(after))
    } else {
        // The next argument of a call.
        let is_quoted = unquoted.len() < line.len();
        let after = unquoted.strip_prefix(if is_quoted { ',' } else { '(' })?;
        (Link::Weak, Some(after).filter(|after| after.trim_start().starts_with(['"', '\'']))?)
    };
    (link != Link::Absent).then_some((link, index + line.len() - after.len()))
}

/// The text after `: &str =`.
fn skip_type_annotation(text: &str) -> Option<&str> {
    let name = text.strip_prefix(": ")?.trim_start_matches('&');
    name.trim_start_matches(|c: char| c.is_ascii_alphabetic()).strip_prefix(" = ")
}

/// The link that `word` is, if any.
pub(super) fn parse_verb(word: &Word<'_>) -> Option<Link> {
    if word.is_quoted {
        None
    } else if word.text.starts_with(is_unspaced) {
        UNSPACED_COPULAS.has_suffix_of(word.text).then_some(Link::Copula)
    } else if COPULAS.contains(word.text) {
        Some(Link::Copula)
    } else {
        WEAK_LINKS.contains(word.text).then_some(Link::Weak)
    }
}
