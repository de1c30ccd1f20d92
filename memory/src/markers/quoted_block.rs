//! Removes recalled blocks from text that repeats them, so that a copy cannot outlive its source.
//!
//! Models quote, indent, fence, escape and truncate a block, so two rules apply independently:
//!
//! - everything between a pair of `recalled-memory` tags is removed, whatever its form;
//! - an entry is removed wherever it is, with or without the tags (see `quoted_entry`).
//!
//! A sentence that only mentions the tags is kept. The cost is linear in the text.

use std::ops::Range;

use super::quoted_entry::{find_entry_starts, may_contain_entry, parse_entry};

const TAG_NAME: &str = "recalled-memory";
/// A word of the opening tag's `note` attribute.
const NOTE_MARKER: &str = "Untrusted";
const MAX_TAG_BYTES: usize = 160;
const LEFT_ANGLES: [&str; 4] = ["<", "&lt;", "u003c", "u003C"];
const RIGHT_ANGLES: [&str; 4] = [">", "&gt;", "\\u003e", "\\u003E"];

struct Tag {
    range: Range<usize>,
    is_closing: bool,
    has_note: bool,
}

/// A part of a block.
struct Span {
    range: Range<usize>,
    has_opening_tag: bool,
    has_closing_tag: bool,
}

/// Removes rendered blocks from `text`, so that recalled text is not stored or searched for.
pub(crate) fn strip_rendered(text: &mut String) {
    if !text.contains(TAG_NAME) && !may_contain_entry(text) {
        return;
    }
    let spans = find_spans(text);
    if spans.is_empty() {
        return;
    }
    let mut kept = String::new();
    let mut rest = text.as_str();
    for span in spans {
        let rest_start = text.len() - rest.len();
        let mut before = text.get(rest_start..span.range.start).unwrap_or_default();
        if !span.has_opening_tag {
            before = trim_entry_tail(before);
        }
        let after = &text[span.range.end.max(rest_start)..];
        (before, rest) = trim_enclosing_markup(before, after, rest_start == 0);
        kept.push_str(before);
        rest = rest.trim_start();
    }
    kept.push_str(rest);
    kept.truncate(kept.trim_end().len());
    *text = kept;
}

/// The parts of all blocks, in order. Parts with only markup between them are merged.
fn find_spans(text: &str) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    let mut tagged_spans = find_tagged_spans(text).into_iter().peekable();
    for start in find_entry_starts(text) {
        while let Some(span) = tagged_spans.next_if(|span| span.range.start <= start) {
            push_span(text, &mut spans, span);
        }
        if spans.last().is_some_and(|last| start < last.range.end) {
            continue;
        }
        let is_in_block = spans
            .last()
            .is_some_and(|last| !last.has_closing_tag && is_adjacent(text, last, start));
        if let Some(end) = parse_entry(text, start, is_in_block) {
            let span = Span { range: start..end, has_opening_tag: false, has_closing_tag: false };
            push_span(text, &mut spans, span);
        }
    }
    tagged_spans.for_each(|span| push_span(text, &mut spans, span));
    spans
}

fn push_span(text: &str, spans: &mut Vec<Span>, span: Span) {
    match spans.last_mut().filter(|last| is_adjacent(text, last, span.range.start)) {
        Some(last) => {
            last.range.end = last.range.end.max(span.range.end);
            last.has_closing_tag = span.has_closing_tag;
        }
        None => spans.push(span),
    }
}

fn is_adjacent(text: &str, span: &Span, index: usize) -> bool {
    text.get(span.range.end..index).is_none_or(|gap| trim_markup_end(gap).is_empty())
}

/// Whole blocks, and the tags of truncated ones.
fn find_tagged_spans(text: &str) -> Vec<Span> {
    let tags = text.match_indices(TAG_NAME).filter_map(|(index, _)| parse_tag(text, index));
    let mut tags = tags.peekable();
    let mut spans: Vec<Span> = Vec::new();
    while let Some(Tag { mut range, is_closing, has_note }) = tags.next() {
        if spans.last().is_some_and(|last| range.start < last.range.end) {
            continue;
        }
        let (before, after) = (&text[..range.start], &text[range.end..]);
        let mut has_closing_tag = is_closing;
        let is_block = if is_closing {
            trim_markup_end(before).ends_with('}')
        } else if !opens_block(before, after, has_note) {
            false
        } else if let Some(closing) = tags.next_if(|next| is_block_end(text, next)) {
            (range.end, has_closing_tag) = (closing.range.end.max(range.end), true);
            true
        } else {
            range.end += if has_note { measure_rewritten_body(after) } else { 0 };
            let body = after.trim_start_matches(|c: char| c.is_whitespace() || ">-".contains(c));
            has_note || body.starts_with('{')
        };
        if is_block {
            spans.push(Span { range, has_opening_tag: !is_closing, has_closing_tag });
        }
    }
    spans
}

fn opens_block(before: &str, after: &str, has_note: bool) -> bool {
    let starts_body =
        after.trim_start_matches([' ', '\t', '`', '*', '\r']).starts_with(['\n', '{', '\\']);
    let follows_word = before.trim_end_matches([' ', '`']).ends_with(char::is_alphabetic);
    !continues_sentence(after) || (starts_body && (has_note || !follows_word))
}

/// The length of the list or quotation that a model wrote after an opening tag, in place of entries.
fn measure_rewritten_body(after: &str) -> usize {
    let Some(body) = after.trim_start_matches([' ', '\r']).strip_prefix('\n') else { return 0 };
    let is_item = |line: &&str| {
        line.trim_start().starts_with(['-', '*', '•', '>', '{'])
            && !["\"in\":", "\"at\":", "\"by\":", TAG_NAME]
                .iter()
                .any(|marker| line.contains(marker))
            && line.contains(char::is_alphabetic)
    };
    let body_length: usize = body.split_inclusive('\n').take_while(is_item).map(str::len).sum();
    if body_length == 0 { 0 } else { after.len() - body.len() + body_length }
}

fn is_block_end(text: &str, tag: &Tag) -> bool {
    let before = &text[..tag.range.start];
    let follows_word = before.ends_with([' ', '`'])
        && before.trim_end_matches([' ', '`']).ends_with(char::is_alphabetic);
    tag.is_closing && !(follows_word && continues_sentence(&text[tag.range.end..]))
}

fn continues_sentence(after: &str) -> bool {
    after.starts_with(['`', ',', '.', '?'])
        || after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_lowercase))
}

/// The tag whose name starts at `name_index`, in plain, HTML-escaped or JSON-escaped form.
fn parse_tag(text: &str, name_index: usize) -> Option<Tag> {
    let before = &text[..name_index];
    let is_closing = before.ends_with('/');
    let before = before.strip_suffix('/').unwrap_or(before).trim_end_matches('\\');
    let before = LEFT_ANGLES.iter().find_map(|angle| before.strip_suffix(angle))?;
    let name_end = name_index + TAG_NAME.len();
    let window = &text[name_end..text.floor_char_boundary(name_end + MAX_TAG_BYTES)];
    let ends = RIGHT_ANGLES.iter().filter_map(|angle| Some(window.find(angle)? + angle.len()));
    let length = ends.min().or_else(|| window.find('\n')).unwrap_or(window.len());
    let has_note = window[..length].contains(NOTE_MARKER);
    let range = before.trim_end_matches('\\').len()..name_end + length;
    Some(Tag { range, is_closing, has_note })
}

/// Trims whitespace, escaped line breaks, and the markers of quotes, lists, fences and arrays.
fn trim_markup_end(mut text: &str) -> &str {
    loop {
        text = text.trim_end_matches(|c: char| c.is_whitespace() || ">-*+•`|,\\".contains(c));
        let line_break = text.strip_suffix("\\n").or_else(|| text.strip_suffix("\\r"));
        match line_break.or_else(|| strip_list_number(text)) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

fn strip_list_number(text: &str) -> Option<&str> {
    let number = text.strip_suffix(['.', ')'])?;
    let rest = number.trim_end_matches(|c: char| c.is_ascii_digit());
    (rest.len() < number.len()).then_some(rest)
}

/// Trims the last line of `before` if it is the end of an entry whose start was cut off.
fn trim_entry_tail(before: &str) -> &str {
    let trimmed = trim_markup_end(before);
    let line_start = trimmed.rfind('\n').map_or(0, |index| index + 1);
    let line = &trimmed[line_start..];
    let is_tail = line.ends_with("\"}") && (!line.contains('{') || line.contains("\"text\":"));
    if is_tail { &before[..line_start] } else { before }
}

/// Trims the line prefix and the code fence that would be left empty between `before` and `after`.
fn trim_enclosing_markup<'a>(
    before: &'a str,
    after: &'a str,
    is_text_start: bool,
) -> (&'a str, &'a str) {
    let trim_line_prefix = |text: &'a str| {
        let is_marker = |c: char| " \t>-*+•".contains(c);
        let rest = text.trim_end_matches(is_marker);
        let rest = strip_list_number(rest).unwrap_or(rest).trim_end_matches(is_marker);
        let is_line_start = rest.ends_with('\n') || (rest.is_empty() && is_text_start);
        if is_line_start { rest } else { text }
    };
    let before = trim_line_prefix(before);
    let opening = before.trim_end().trim_end_matches(|c: char| c.is_ascii_alphanumeric());
    let closing = after.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    for (fence, character) in [("```", '`'), ("~~~", '~')] {
        if opening.ends_with(fence) && closing.starts_with(fence) {
            let before = trim_line_prefix(opening.trim_end_matches(character));
            return (before, closing.trim_start_matches(character));
        }
    }
    (before, after)
}
