//! The tokenizer, which records and queries share.
//!
//! ```text
//! Mira's kilns       mira, kiln            folded, stemmed, without accents or stop words
//! load_userPrefs     load, user, pref      an identifier's parts,
//!                    load_userprefs        and the whole, so that an exact match ranks first
//! 金庫の鍵            金, 金庫, 庫, 庫の, の鍵, 鍵   bigrams, in scripts without spaces
//! ```
//!
//! Bigrams need no dictionary, and match a word wherever a segmenter would have split its sentence.

use std::borrow::Cow;

use unicase::UniCase;
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_script::{Script, UnicodeScript};
use unicode_segmentation::UnicodeSegmentation;

use super::{Token, TokenKind, english};

/// Calls `emit` with each token of `text`, in order.
pub fn tokenize(text: &str, mut emit: impl FnMut(Token<'_>)) {
    if text.is_ascii() {
        return tokenize_ascii(text, &mut emit);
    }
    let text = to_nfkc(text);
    let mut rest = &text[..];
    let mut buffer = String::new();
    while !rest.is_empty() {
        let (before, run) = rest.split_at(rest.find(is_unspaced).unwrap_or(rest.len()));
        let (run, after) = run.split_at(run.find(|c| !is_unspaced(c)).unwrap_or(run.len()));
        tokenize_spaced(before, &mut buffer, &mut emit);
        tokenize_unspaced(run, &mut emit);
        rest = after;
    }
}

/// `word` without a possessive ending.
pub fn strip_possessive(word: &str) -> &str {
    word.strip_suffix("'s").or(word.strip_suffix("’s")).unwrap_or(word)
}

/// Whether `text` has a token that is not a stop word.
pub fn has_content_words(text: &str) -> bool {
    let mut has_content = false;
    tokenize(text, |token| has_content |= token.kind != TokenKind::Stop);
    has_content
}

/// `text` in Unicode NFKC, with its case folded.
pub fn normalize_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    UniCase::unicode(to_nfkc(text)).to_folded_case()
}

fn to_nfkc(text: &str) -> Cow<'_, str> {
    match is_nfkc_quick(text.chars()) {
        IsNormalized::Yes => text.into(),
        _ => text.nfkc().collect::<String>().into(),
    }
}

/// Whether `c` is in a script without spaces between words. Korean has spaces, but its particles
/// are joined to the preceding word.
fn is_unspaced(c: char) -> bool {
    use Script::*;
    c >= '\u{e00}'
        && (c == 'ー'
            || matches!(
                c.script(),
                Han | Hiragana | Katakana | Hangul | Thai | Lao | Khmer | Myanmar
            ))
}

/// Emits the bigrams of `run`, and each single character that can be a word.
fn tokenize_unspaced(run: &str, emit: &mut impl FnMut(Token<'_>)) {
    let mut previous = None;
    for (start, character) in run.grapheme_indices(true) {
        let end = start + character.len();
        if let Some(previous_start) = previous.replace(start) {
            emit(Token { text: &run[previous_start..end], kind: TokenKind::Characters });
        }
        // In these scripts one character can be a word. In the others it is a letter.
        let is_word =
            character.starts_with(|c: char| matches!(c.script(), Script::Han | Script::Hangul));
        if is_word || character.len() == run.len() {
            emit(Token { text: character, kind: TokenKind::Characters });
        }
    }
}

/// [`tokenize_spaced`] for ASCII text, in which a plain word between spaces needs no segmentation.
fn tokenize_ascii(text: &str, emit: &mut impl FnMut(Token<'_>)) {
    let mut buffer = String::new();
    for piece in text.split_ascii_whitespace() {
        let word = piece.trim_end_matches([',', '.', '!', '?']);
        match word.as_bytes() {
            [first, rest @ ..]
                if first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase) =>
            {
                emit_word(word, &mut buffer, emit);
            }
            _ => tokenize_spaced(piece, &mut buffer, emit),
        }
    }
}

fn emit_word(word: &str, buffer: &mut String, emit: &mut impl FnMut(Token<'_>)) {
    fold_word(word, buffer);
    let kind = if english::is_stop_word(buffer, word) { TokenKind::Stop } else { TokenKind::Word };
    emit(Token { text: buffer, kind });
}

/// Emits each word. Words that punctuation joins, as in `src/net/dial.rs`, are also emitted as one
/// identifier.
fn tokenize_spaced(text: &str, buffer: &mut String, emit: &mut impl FnMut(Token<'_>)) {
    let mut words = text.unicode_word_indices().peekable();
    while let Some((start, word)) = words.next() {
        let mut end = start + word.len();
        let is_joined = |gap: &str| matches!(gap, "-" | "/" | "." | ":" | "::" | "@" | "\\");
        while let Some((next, word)) = words.next_if(|(next, _)| is_joined(&text[end..*next])) {
            end = next + word.len();
        }
        // As in C++ and C#.
        let suffix = ["++", "#"].into_iter().find(|suffix| text[end..].starts_with(suffix));
        let identifier = text[start..end + suffix.map_or(0, str::len)].trim_matches('_');
        let part_count = emit_parts(identifier, buffer, emit);
        if part_count > 1 || suffix.is_some() {
            fold_word(strip_possessive(identifier), buffer);
            // `JavaScript` must match `javascript`, so an identifier of only letters is stemmed as
            // a word.
            let is_word = buffer.chars().all(char::is_alphabetic);
            let kind = if is_word { TokenKind::Word } else { TokenKind::Identifier };
            emit(Token { text: buffer, kind });
        }
    }
}

/// Emits the plain words within `identifier`, and returns how many there were.
fn emit_parts(identifier: &str, buffer: &mut String, emit: &mut impl FnMut(Token<'_>)) -> usize {
    let is_in_word = |c: char| {
        c.is_alphanumeric() || c == '\'' || (!c.is_ascii() && (c == '’' || is_combining_mark(c)))
    };
    let mut part_count = 0;
    for word in identifier.split(|c| !is_in_word(c)) {
        for part in split_camel_case(english::strip_clitics(word)) {
            emit_word(part, buffer, emit);
            part_count += 1;
        }
    }
    part_count
}

/// Splits `word` where an upper-case letter follows a lower-case one.
fn split_camel_case(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    std::iter::from_fn(move || {
        let mut pairs = rest.as_bytes().windows(2);
        let boundary =
            pairs.position(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let part;
        (part, rest) = rest.split_at(boundary.map_or(rest.len(), |before| before + 1));
        Some(part).filter(|part| !part.is_empty())
    })
}

/// Replaces `output` with `word` in folded case and without accents.
fn fold_word(word: &str, output: &mut String) {
    output.clear();
    if word.is_ascii() {
        output.push_str(word);
        output.make_ascii_lowercase();
    } else {
        // Only these marks are accents. Others, as in Devanagari, are vowels.
        let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
        output.extend(normalize_text(word).nfd().filter(|c| !is_accent(c)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Term;

    fn collect_terms(text: &str) -> Vec<Term> {
        let mut terms = Vec::new();
        tokenize(text, |token| terms.extend(token.to_term()));
        terms
    }

    #[test]
    fn variants_of_one_word_have_same_terms() {
        for (left, right) in [
            ("Café", "cafe\u{301}"),
            ("café", "CAFE"),
            ("Straße", "STRASSE"),
            ("ＡＢＣ１", "abc1"),
            ("Mira’s kilns", "mira kiln"),
            ("bought", "buying"),
            ("children", "child"),
            ("l'usine", "usine"),
            ("_stressed_", "stress"),
            ("ｶﾞｲﾄﾞ", "ガイド"),
        ] {
            assert!(!collect_terms(left).is_empty(), "{left}");
            assert_eq!(collect_terms(left), collect_terms(right), "{left} and {right}");
        }
    }

    #[test]
    fn text_contains_all_terms_of_its_parts() {
        for (text, part) in [
            ("see loadUserPrefs()", "user prefs"),
            ("written in JavaScript", "javascript"),
            ("OPS-7712's cause", "ops-7712"),
            ("mail ana@example.com.", "ana@example.com"),
            ("API를 호출", "api"),
            ("コーヒーを飲む", "コーヒー"),
            ("नमस्ते दुनिया", "दुनिया"),
            ("the IT desk in the US", "IT US"),
        ] {
            let text_terms = collect_terms(text);
            let part_terms = collect_terms(part);
            assert!(!part_terms.is_empty(), "{part}");
            assert!(part_terms.iter().all(|term| text_terms.contains(term)), "{part}");
        }
    }

    proptest::proptest! {
        /// Erasure tokenizes a record again, so stored postings depend on this.
        #[test]
        fn ascii_fast_path_emits_same_tokens(text in "([a-cA-C1 .,!?'_:/#+\n-]|[ -~]|the ){0,60}") {
            let (mut actual, mut expected) = (Vec::new(), Vec::new());
            tokenize_ascii(&text, &mut |token| actual.push((token.text.to_owned(), token.kind)));
            let mut collect = |token: Token<'_>| expected.push((token.text.to_owned(), token.kind));
            tokenize_spaced(&text, &mut String::new(), &mut collect);
            proptest::prop_assert_eq!(actual, expected);
        }
    }

    #[test]
    fn distinguishes_cpp_from_csharp() {
        assert_ne!(collect_terms("C++"), collect_terms("C#"));
    }

    #[test]
    fn stop_words_or_punctuation_have_no_terms() {
        assert_eq!(collect_terms("??? it's what I don't — 🙂 … we'll"), []);
    }
}
