//! Splits the text around a label into words, in scripts with and without spaces.

use std::ops::Range;

/// The bounds on the text that is read around each label. They keep the cost linear.
const MAX_WORD_BYTES: usize = 200;
const MAX_LOOKBEHIND_BYTES: usize = 80;

const QUOTE_PAIRS: [(&str, &str); 10] = [
    ("\\\"", "\\\""),
    ("\"", "\""),
    ("'", "'"),
    ("`", "`"),
    ("“", "”"),
    ("„", "“"),
    ("‘", "’"),
    ("«", "»"),
    ("「", "」"),
    ("『", "』"),
];
/// Punctuation that needs no space after it.
const WIDE_PUNCTUATION: &str = "，。、；：！？（）＝「」『』“”«»،।";

#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    /// Without quotation marks and trailing punctuation.
    pub(super) text: &'a str,
    pub(super) start: usize,
    pub(super) is_quoted: bool,
    /// The index after its closing quotation mark, or else after `text`.
    pub(super) end: usize,
}

impl Word<'_> {
    /// The range of the whole word, also if it is longer than `MAX_WORD_BYTES`.
    pub(super) fn get_full_range(&self, text: &str) -> Range<usize> {
        let mut end = self.start + self.text.len();
        if !self.is_quoted && self.text.len() >= MAX_WORD_BYTES / 2 {
            let rest = &text[end..];
            let rest = &rest[..rest.find(ends_word).unwrap_or(rest.len())];
            end += if rest.len() > 1 { rest.len() } else { 0 };
        }
        self.start..end
    }
}

/// Whether `character` is in a script where a value needs no space before or after it.
pub(super) fn is_unspaced(character: char) -> bool {
    // Thai and Lao, kana, Han, and Hangul, whose particles attach to the preceding word.
    matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

pub(super) fn is_space(character: char) -> bool {
    character.is_whitespace() && character != '\n' && character != '\r'
}

pub(super) fn ends_word(character: char) -> bool {
    if character.is_ascii() {
        character <= ' ' || character == '"' || character == '`'
    } else {
        character.is_whitespace() || is_unspaced(character) || WIDE_PUNCTUATION.contains(character)
    }
}

/// The end of the line before `index`.
pub(super) fn get_lookbehind(text: &str, index: usize) -> &str {
    let window = &text[text.ceil_char_boundary(index.saturating_sub(MAX_LOOKBEHIND_BYTES))..index];
    window.rsplit('\n').next().unwrap_or(window)
}

/// The start of the line from `index` on.
pub(super) fn get_lookahead(text: &str, index: usize) -> &str {
    let window = &text[index..text.floor_char_boundary(index + MAX_WORD_BYTES)];
    let line = &window[..window.find('\n').unwrap_or(window.len())];
    &line[..line.find('\r').unwrap_or(line.len())]
}

/// The next word on the line from `index` on. A wide punctuation mark is a word of its own.
pub(super) fn read_word(text: &str, index: usize) -> Option<Word<'_>> {
    let window = get_lookahead(text, index);
    let mut start = index + window.len() - window.trim_start_matches(is_space).len();
    if text[start..].starts_with("**") && !text[start..].starts_with("***") {
        start += "**".len();
    }
    if let Some(word) = read_quoted(text, start) {
        return Some(word);
    }
    if text[start..].starts_with(['"', '\'', '`']) {
        start += 1;
    }
    let window = get_lookahead(text, start);
    let first = window.chars().next().filter(|first| !first.is_whitespace())?;
    let word = if is_unspaced(first) {
        &window[..window.find(|c| !is_unspaced(c)).unwrap_or(window.len())]
    } else {
        let word = &window[..window.find(ends_word).unwrap_or(window.len())];
        // A tag, an escaped line break or the end of a quoted string also ends the word.
        let ends = ["</", "<br", "\\n", "',", "')"].into_iter().filter_map(|end| word.find(end));
        let word = &word[..ends.min().unwrap_or(word.len())];
        let word = word.trim_end_matches([',', '.', ';', ':', ')', '}', '?', '\'', '\\', '|']);
        word.strip_suffix("**").filter(|rest| !rest.ends_with('*')).unwrap_or(word)
    };
    let word = if word.is_empty() { &window[..first.len_utf8()] } else { word };
    Some(Word { text: word, start, is_quoted: false, end: start + word.len() })
}

/// The search stops at the next opening mark too, so all searches together read the text once.
fn read_quoted(text: &str, index: usize) -> Option<Word<'_>> {
    let (opening, closing) =
        QUOTE_PAIRS.into_iter().find(|(opening, _)| text[index..].starts_with(opening))?;
    let content_start = index + opening.len();
    let rest = &text[content_start..];
    let mut characters = rest.char_indices();
    while let Some((offset, character)) = characters.next() {
        if rest[offset..].starts_with(closing) {
            let content = &rest[..offset];
            let start = content_start + content.len() - content.trim_start().len();
            let end = content_start + offset + closing.len();
            return Some(Word { text: content.trim(), start, is_quoted: true, end });
        }
        if character == '\n' || rest[offset..].starts_with(opening) {
            break;
        }
        if character == '\\' && opening == "\"" && rest[offset + 1..].starts_with(['"', '\\']) {
            characters.next();
        }
    }
    None
}

/// Whether only closing punctuation follows `index` in its clause.
pub(super) fn ends_clause(text: &str, index: usize) -> bool {
    let rest = get_lookahead(text, index).trim_start_matches(|c| is_space(c) || c == '*');
    rest.is_empty() || rest.starts_with(['.', ',', ';', ')', '|', '#', '。', '，'])
}
