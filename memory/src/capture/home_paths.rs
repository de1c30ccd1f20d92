//! Replaces home directories with `~`: the name identifies a person, and differs between machines.

use std::sync::LazyLock;

use regex::Regex;

use crate::redact::compile_regex;

/// Siblings of the home directories that belong to no user. `All` starts `All Users`.
const SHARED_DIRECTORIES: [&str; 5] = ["Public", "Shared", "Default", "All", "linuxbrew"];
/// Directories that a Windows home directory contains by default. `.` starts any hidden one.
const STANDARD_DIRECTORIES: [&str; 10] = [
    "AppData",
    "Desktop",
    "Documents",
    "Downloads",
    "Music",
    "OneDrive",
    "Pictures",
    "Videos",
    "source",
    ".",
];
/// The lower-case words that occur within personal names.
const NAME_PARTICLES: [&str; 13] =
    ["van", "von", "de", "der", "den", "del", "da", "di", "dos", "la", "le", "bin", "al"];
const MAX_NAME_WORDS: usize = 5;

pub(super) fn shorten_home_paths(text: &mut String) {
    // Only at the start of a path: a URL can have `/home/` in its middle.
    static PARENT: LazyLock<Regex> = LazyLock::new(|| {
        compile_regex(
            r#"(?:^|[\x00-\x20"'`=(\[<>:,]|[^\x00-\x7f]|file://)(/(?:home|Users)/|/root(?-u:\b)|(?:/?[A-Za-z]:|(?:/mnt|/cygdrive)?/[a-z])[\\/]+(?:[Uu]sers|USERS)[\\/]+)"#,
        )
    });
    // A cheap prefilter. `sers` matches both `Users` and `users`.
    let markers = ["/home/", "/root", "sers/", "sers\\", "USERS\\"];
    if !markers.iter().any(|marker| text.contains(marker)) {
        return;
    }
    let mut shortened = String::new();
    let mut copied_end = 0;
    for parent in PARENT.captures_iter(text).filter_map(|captures| captures.get(1)) {
        let Some(before) = text.get(copied_end..parent.start()) else { continue };
        // A path may follow Chinese or Japanese without a space, but `café/home/x` is one path.
        if before.ends_with(|c: char| c.is_lowercase() || c.is_uppercase()) {
            continue;
        }
        let name_length = match parent.as_str() {
            "/root" => Some(0),
            "/home/" => measure_name(&text[parent.end()..], 1, None),
            _ => {
                let quote = before.chars().next_back().filter(|c| "\"'`".contains(*c));
                measure_name(&text[parent.end()..], MAX_NAME_WORDS, quote)
            }
        };
        if let Some(name_length) = name_length {
            shortened.extend([before, "~"]);
            copied_end = parent.end() + name_length;
        }
    }
    if copied_end > 0 {
        shortened.push_str(&text[copied_end..]);
        *text = shortened;
    }
}

/// The length of the user name that `text` starts with. `quote` is the mark that opened the path.
fn measure_name(text: &str, max_words: usize, quote: Option<char>) -> Option<usize> {
    let first_word = read_word(text);
    if SHARED_DIRECTORIES.contains(&first_word) {
        return None;
    }
    let mut name_length = first_word.trim_end_matches('.').len();
    let mut end = first_word.len();
    let mut is_personal_name = true;
    for _ in 1..max_words {
        let rest = &text[end..];
        let Some(next) = rest.strip_prefix(' ').or_else(|| rest.strip_prefix("\\ ")) else { break };
        let word = read_word(next);
        if word.is_empty() {
            break;
        }
        end = text.len() - next.len() + word.len();
        is_personal_name &= !word.starts_with(char::is_lowercase) || NAME_PARTICLES.contains(&word);
        let after = &text[end..];
        if let Some(child) = after.strip_prefix(['\\', '/']).filter(|child| !child.starts_with(' '))
        {
            let child = child.trim_start_matches('\\');
            let is_standard = STANDARD_DIRECTORIES.iter().any(|name| child.starts_with(name));
            let is_one_path = is_standard || quote.is_some() || rest.starts_with('\\');
            return Some(if is_personal_name || is_one_path { end } else { name_length });
        }
        let is_last_word = !after.starts_with([' ', ':', '\\']);
        let is_capitalized =
            [first_word, word].iter().all(|word| word.starts_with(char::is_uppercase));
        if quote.is_some_and(|quote| after.starts_with(quote)) {
            name_length = end;
        } else if is_personal_name
            && is_capitalized
            && !first_word.ends_with('.')
            && (is_last_word || word.len() > 2)
        {
            name_length = end - (word.len() - word.trim_end_matches('.').len());
            // A period after more than an initial ends the sentence.
            if word.ends_with('.') {
                break;
            }
        }
    }
    (name_length > 0).then_some(name_length)
}

/// The run of path characters that `text` starts with. An apostrophe counts within `O'Brien`.
fn read_word(text: &str) -> &str {
    let is_end = |(index, c): &(usize, char)| match c {
        '\'' => !text[index + 1..].starts_with(char::is_uppercase),
        _ => *c <= ' ' || "/\\\"`<>|:;,()[]*?!，。、".contains(*c),
    };
    &text[..text.char_indices().find(is_end).map_or(text.len(), |(index, _)| index)]
}
