//! Recognizes one entry of a recalled block in a copy that is no longer valid JSON.
//!
//! The copy may be pretty-printed, wrapped, truncated, escaped any number of times, or written with
//! other quotation marks. An entry is identified by its keys, and by the layer that `in` names or
//! the format of `at`.

const QUOTATION_MARKS: [(&str, Mark); 6] = [
    ("\"", Mark::Double),
    ("'", Mark::Single),
    ("“", Mark::Curly),
    ("”", Mark::Curly),
    ("&quot;", Mark::HtmlEntity),
    ("&#34;", Mark::HtmlEntity),
];
/// The keys of `render::Entry`, in order.
const KEYS: [&str; 7] = ["at", "by", "in", "from", "until", "history", "text"];
const FIRST_KEYS: [&str; 4] = ["at", "by", "in", "text"];
const LAYERS: [&str; 5] = ["private", "shared", "graph", "conversation", "broadcast"];
/// The backslashes before a quotation mark that was JSON-escaped four times.
const MAX_BACKSLASHES: usize = 15;

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Double,
    Single,
    Curly,
    HtmlEntity,
}

/// A quotation mark with the backslashes before it.
#[derive(Clone, Copy)]
struct Quote {
    mark: Mark,
    backslash_count: usize,
}

/// A cheap test that is true for every text with an entry.
pub(super) fn may_contain_entry(text: &str) -> bool {
    text.contains("text") && text.split("text").skip(1).any(|after| parse_quote(after).is_some())
}

/// The index of each quoted key that can be an entry's first, or of the `{` before it.
pub(super) fn find_entry_starts(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices(['"', '\'', '“', '&']).filter_map(|(index, _)| {
        let (key, _) = parse_key(&text[index..])?;
        let before = text[..index].trim_end_matches('\\');
        let brace = trim_separator_end(before).strip_suffix('{');
        FIRST_KEYS.contains(&key).then(|| brace.unwrap_or(before).len())
    })
}

/// The end of the entry at `start`. `is_in_block` is true if an opening tag or an entry precedes it.
pub(super) fn parse_entry(text: &str, start: usize, is_in_block: bool) -> Option<usize> {
    let entry = &text[start..];
    let rest = match skip_entry(entry, is_in_block) {
        Some(rest) => rest,
        // The block was truncated before this entry's text.
        None if is_in_block => &entry[entry.find(['\n', '<']).unwrap_or(entry.len())..],
        None => return None,
    };
    Some(text.len() - rest.len())
}

/// The text after the object that `entry` starts with, if its members are an entry's.
fn skip_entry(entry: &str, is_in_block: bool) -> Option<&str> {
    let mut rest = entry.strip_prefix('{').unwrap_or(entry);
    let (mut is_entry, mut has_text) = (is_in_block, false);
    for _ in KEYS {
        let (key, value) = parse_key(trim_separator_start(rest))?;
        let value = trim_separator_start(value);
        if key == "text" && is_entry {
            return Some(skip_text_value(value));
        }
        let after = if key == "history" {
            value.trim_start_matches(|c: char| c.is_ascii_alphabetic())
        } else {
            let (quote, content) = parse_quote(value)?;
            let (content, _, after) = split_at_quote(content, quote)?;
            let layer = content.split(':').next().unwrap_or_default();
            is_entry |=
                (key == "at" && is_timestamp(content)) || (key == "in" && LAYERS.contains(&layer));
            has_text |= key == "text";
            after
        };
        let after = trim_separator_start(after);
        if is_entry && has_text && after.starts_with('}') {
            return after.strip_prefix('}');
        }
        rest = after.strip_prefix(',')?;
    }
    None
}

/// The text after the string that `value` starts with, and after the entry's `}`.
fn skip_text_value(value: &str) -> &str {
    let Some((opening, mut rest)) = parse_quote(value) else { return value };
    loop {
        let split = split_at_quote(rest, opening);
        if let Some((content, closing, after)) = split {
            if let Some(after_entry) = trim_separator_start(after).strip_prefix('}') {
                return after_entry;
            }
            if !content.contains('\n') {
                if closing.backslash_count < opening.backslash_count {
                    // The string that contains the escaped block ends here.
                    return &rest[content.len()..];
                }
                // The model dropped the escape of a quotation mark within the text.
                rest = after;
                continue;
            }
        }
        // The entry was truncated. The next line is the speaker's own.
        return &rest[rest.find('\n').unwrap_or(rest.len())..];
    }
}

/// Splits at the first quotation mark that closes `opening`, or a string that encloses it.
fn split_at_quote(text: &str, opening: Quote) -> Option<(&str, Quote, &str)> {
    // Escaping turns n backslashes before a quotation mark into 2n + 1.
    let period = 2 * (opening.backslash_count + 1);
    text.match_indices(['"', '\'', '“', '”', '&']).find_map(|(index, _)| {
        let (quote, after) = parse_quote(&text[index..])?;
        let content = text[..index].trim_end_matches('\\');
        let backslash_count = index - content.len();
        let is_closing =
            quote.mark == opening.mark && backslash_count % period <= opening.backslash_count;
        is_closing.then_some((content, Quote { backslash_count, ..quote }, after))
    })
}

/// The key that `text` starts with, and the text after its colon.
fn parse_key(text: &str) -> Option<(&'static str, &str)> {
    let (_, rest) = parse_quote(text)?;
    let key = KEYS.into_iter().find(|key| rest.starts_with(key))?;
    let (_, rest) = parse_quote(&rest[key.len()..])?;
    Some((key, rest.trim_start_matches(' ').strip_prefix(':')?))
}

fn parse_quote(text: &str) -> Option<(Quote, &str)> {
    let backslashes = text.bytes().take(MAX_BACKSLASHES).take_while(|byte| *byte == b'\\');
    let backslash_count = backslashes.count();
    QUOTATION_MARKS.into_iter().find_map(|(spelling, mark)| {
        Some((Quote { mark, backslash_count }, text[backslash_count..].strip_prefix(spelling)?))
    })
}

/// Whether `value` has the form `2027-01-04 09:30 +01:00`.
fn is_timestamp(value: &str) -> bool {
    matches!(value.as_bytes(), [_, _, _, _, b'-', .., b' ', b'+' | b'-', _, _, b':', _, _])
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || character == '>'
}

/// Trims whitespace, blockquote markers and escaped line breaks.
fn trim_separator_start(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_separator);
        let after_backslashes = text.strip_prefix('\\').map(|rest| rest.trim_start_matches('\\'));
        match after_backslashes.and_then(|rest| rest.strip_prefix('n')) {
            Some(rest) => text = rest,
            None => return text,
        }
    }
}

fn trim_separator_end(text: &str) -> &str {
    let text = text.trim_end_matches(is_separator);
    text.strip_suffix("\\n").map_or(text, |rest| rest.trim_end_matches('\\'))
}
