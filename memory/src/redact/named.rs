//! Finds the values that a label marks as secrets.
//!
//! Masking cannot be undone, so a weaker label or link requires a more secret-like value:
//!
//! ```text
//! DB_PASSWORD=plum                 an assignment: any value
//! password: swordfish              a colon: any value but a description, such as "expired"
//! das Passwort lautet Tanne4471    a verb: letters with digits or symbols
//! пароль от роутера Volga#7781     no link: a value that no name or identifier resembles
//! token: 9f3c2ab7e1                a label with other meanings: a longer value
//! ```
//!
//! Every search stops at `[REDACTED]`, so masked text has no further secret for the same label.

use std::ops::Range;

use super::MASK;
use super::columns::find_column_secrets;
use super::evidence::{Candidate, Gap, find_passphrase, is_assigned_secret};
use super::labels::{Label, LabelKind, find_labels};
use super::links::{Link, parse_symbol, parse_verb};
use super::shape::{Shape, classify_shape, is_product_name};
use super::vocabulary::{ADVERBS, DETERMINERS, METADATA_NOUNS};
use super::words::{Word, get_lookahead, get_lookbehind, is_unspaced, read_word};

/// The maximum distance, in words, from a label to its value.
const MAX_WORD_DISTANCE: usize = 12;

pub(super) fn find_labelled_secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut value_end = 0;
    let mut table_end = 0;
    for label in find_labels(text) {
        if label.range.start < value_end {
            continue;
        }
        if label.range.start >= table_end {
            table_end = find_column_secrets(text, &label, &mut secrets);
        }
        if let Some(value) = find_value(text, &label) {
            value_end = value.end;
            secrets.push(value);
        }
        secrets.extend(find_preceding_value(text, &label));
    }
    secrets
}

fn find_value(text: &str, label: &Label<'_>) -> Option<Range<usize>> {
    let end = label.range.end;
    let (before, after) = (get_lookbehind(text, label.range.start), get_lookahead(text, end));
    let is_element = after.starts_with('>')
        && after.contains("</")
        && before
            .trim_end_matches(|c: char| c.is_alphanumeric() || "_-:".contains(c))
            .ends_with('<');
    let is_flag =
        label.identifier.starts_with("--") && after.starts_with(' ') && !after.starts_with(" -");
    let (link, index) = match parse_symbol(text, end) {
        Some(symbol) => symbol,
        None if is_element => (Link::Assignment, end + 1),
        None if is_flag => (Link::Assignment, end),
        None if label.identifier.ends_with(is_unspaced) => (Link::Absent, end),
        None if is_sentence_word(after) && !label.has_suffix => (Link::Absent, end),
        None => return None,
    };
    if link == Link::Assignment {
        return find_assigned_value(text, label, index);
    }
    if link == Link::Colon && get_lookahead(text, index).trim_matches([' ', '*']).is_empty() {
        return find_value_on_next_line(text, label, index);
    }
    scan_sentence(text, label, link, index)
}

/// Whether the label before `after` is a word of a sentence, and not part of a path, a URL or code.
fn is_sentence_word(after: &str) -> bool {
    let is_member_access =
        after.strip_prefix(['.', '?']).is_some_and(|rest| !rest.starts_with(' '));
    !is_member_access && after.starts_with(|c: char| !c.is_ascii() || " \t,*)?.".contains(c))
}

fn find_assigned_value(text: &str, label: &Label<'_>, index: usize) -> Option<Range<usize>> {
    let mut word = read_word(text, index)?;
    let token = get_lookbehind(text, label.range.start).rsplit(' ').next().unwrap_or_default();
    let is_query_parameter = token.contains(['?', '&']);
    let is_connection_string =
        token.contains(';') || word.text.split(';').skip(1).any(|rest| rest.contains('='));
    if !word.is_quoted && (is_query_parameter || is_connection_string) {
        word.text = word.text.split(if is_query_parameter { '&' } else { ';' }).next()?;
        word.end = word.start + word.text.len();
    }
    is_assigned_secret(text, label, &word, is_query_parameter).then(|| word.get_full_range(text))
}

/// A value that is alone on the line after `Password:`.
fn find_value_on_next_line(text: &str, label: &Label<'_>, index: usize) -> Option<Range<usize>> {
    let rest = text[index..].trim_start_matches([' ', '*']).trim_start();
    let rest = rest.strip_prefix("```").map_or(rest, str::trim_start);
    let word = read_word(text, text.len() - rest.len())?;
    let is_alone =
        get_lookahead(text, word.end).trim().is_empty() && !word.text.contains([':', '=']);
    let candidate = Candidate::new(text, label, word, Link::Weak);
    (is_alone && candidate.is_secret()).then(|| word.get_full_range(text))
}

/// The first word from `index` on that is a secret, given the words between it and the label.
fn scan_sentence(
    text: &str,
    label: &Label<'_>,
    mut link: Link,
    mut index: usize,
) -> Option<Range<usize>> {
    let mut gap = Gap::default();
    for _ in 0..MAX_WORD_DISTANCE {
        let word = read_candidate(text, index, link)?;
        if word.text.contains(MASK) {
            return None;
        }
        let candidate = Candidate { gap, ..Candidate::new(text, label, word, link) };
        if let Some(passphrase) = find_passphrase(&candidate) {
            return Some(passphrase);
        }
        if candidate.is_secret() && !is_topic(text, &word, link) {
            return Some(word.get_full_range(text));
        }
        // A repeated label gets its own scan.
        if word.text.eq_ignore_ascii_case(label.identifier) {
            return None;
        }
        index = word.end;
        let verb = parse_verb(&word);
        if verb.is_none() && link != Link::Absent && ADVERBS.contains(word.text) {
            continue;
        }
        gap.push_word(&word, verb);
        (link, index) = match parse_symbol(text, index) {
            // Another name has its own value: `password reset, ticket=OPS-7712`.
            Some((Link::Assignment, after)) if !gap.names_owner => (Link::Absent, after),
            Some((Link::Assignment, after)) => (Link::Colon, after),
            Some(symbol) => symbol,
            None => (verb.unwrap_or(Link::Absent), index),
        };
    }
    None
}

/// The next word. Without a link before it, `wifi:hunter22` is split at the colon.
fn read_candidate(text: &str, index: usize, link: Link) -> Option<Word<'_>> {
    let word = read_word(text, index)?;
    match word.text.split_once(':').filter(|_| link == Link::Absent && !word.is_quoted) {
        Some((name, value))
            if !name.is_empty()
                && name.chars().all(char::is_alphabetic)
                && !value.starts_with("//") =>
        {
            Some(Word { text: name, end: word.start + name.len(), ..word })
        }
        _ => Some(word),
    }
}

/// Whether `word` names the secret's subject, as `server01` in `the password to server01 is …`.
fn is_topic(text: &str, word: &Word<'_>, link: Link) -> bool {
    if !matches!(link, Link::Weak | Link::Absent) {
        return false;
    }
    let next_link = match parse_symbol(text, word.end) {
        Some((Link::Colon, after)) => Some(after),
        _ => read_word(text, word.end)
            .filter(|next| parse_verb(next) == Some(Link::Copula))
            .map(|verb| verb.end),
    };
    let value = next_link.and_then(|index| read_word(text, index));
    value.is_some_and(|value| {
        value.is_quoted || value.text.contains(MASK) || classify_shape(value.text) >= Shape::Digits
    })
}

/// The value in `use hunter22 as the password` or `hunter22 is my password`.
fn find_preceding_value(text: &str, label: &Label<'_>) -> Option<Range<usize>> {
    let before = get_lookbehind(text, label.range.start);
    let is_metadata =
        || read_word(text, label.range.end).is_some_and(|next| METADATA_NOUNS.contains(next.text));
    if label.kind != LabelKind::Password || label.has_suffix {
        return None;
    }
    let links = [" is ", " as ", " als ", " comme ", " como "].into_iter();
    let (link_index, link) = links.filter_map(|link| Some((before.rfind(link)?, link))).max()?;
    let qualifiers: Vec<_> = before[link_index + link.len()..].split_whitespace().collect();
    let is_noun_phrase =
        qualifiers.len() <= 3 && qualifiers.first().is_none_or(|first| DETERMINERS.contains(first));
    let token = before[..link_index].rsplit(' ').next()?;
    let word = read_word(text, label.range.start - before.len() + link_index - token.len())?;
    let is_secret = classify_shape(word.text) >= Shape::Mixed && !is_product_name(word.text);
    (is_noun_phrase && is_secret && !is_metadata()).then(|| word.get_full_range(text))
}
