//! Finds dates in English text, as ranges of days.
//!
//! Date libraries parse a string that is entirely a date into one instant. Recall needs to find
//! "last spring" within a question, and every day that it covers:
//!
//! ```text
//! "what broke since April?", on 2026-06-17   literal   2026-04-01 to 2026-04-30
//!                                            resolved  2026-04-01 to 2026-06-17
//! ```
//!
//! A date without a year is the latest one that is not in the future. Weeks start on Monday, and
//! seasons are those of the northern hemisphere.

mod absolute;
mod relative;
mod words;

use std::ops::Range;

use jiff::Span;
use jiff::civil::Date;

use self::absolute::{parse_named_date, parse_numeric_date};
use self::relative::parse_relative_date;
use self::words::parse_weekday;

/// The words that join the two dates after "between" or "from".
const RANGE_WORDS: [&str; 4] = ["and", "to", "until", "through"];

/// A range of consecutive days, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateRange {
    /// The first day.
    pub first: Date,
    /// The last day.
    pub last: Date,
}

impl DateRange {
    fn from_day(date: Date) -> Self {
        Self { first: date, last: date }
    }

    fn from_span(first: Date, length: Span) -> Option<Self> {
        Some(Self { first, last: first.checked_add(length).ok()?.yesterday().ok()? })
    }
}

/// A date in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DateMention {
    /// The days without the preposition: for "before May", those of May.
    pub literal_range: DateRange,
    /// The days with the preposition: for "before May", all up to the end of April.
    pub resolved_range: DateRange,
    /// The next occurrence of a date that has no year or week, such as "in May" or "on Friday".
    pub next_occurrence: Option<DateRange>,
    /// The indexes of the date's words.
    pub word_range: Range<usize>,
}

/// The days of the date at the start of some words, and the number of words that it takes.
type ParsedDate = (DateRange, usize);

/// Splits `text` into lower-case words, without their surrounding punctuation.
pub fn split_words(text: &str) -> Vec<String> {
    text.split(|c: char| c.is_whitespace() || c == ',')
        .map(|piece| piece.trim_matches(|c: char| !c.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .map(|word| word.to_lowercase().replace('’', "'"))
        .collect()
}

/// Finds the dates in `words`, which come from [`split_words`], in order.
pub fn find_date_mentions(words: &[String], today: Date) -> Vec<DateMention> {
    let words: Vec<&str> =
        words.iter().map(|word| word.strip_suffix("'s").unwrap_or(word)).collect();
    let mut mentions = Vec::new();
    let mut index = 0;
    while index < words.len() {
        let previous_word = if index == 0 { "" } else { words[index - 1] };
        let rest = &words[index..];
        let Some((literal_range, word_count)) = parse_date_or_range(previous_word, rest, today)
        else {
            index += 1;
            continue;
        };
        let resolved_range = apply_preposition(previous_word, literal_range, today);
        let next_occurrence = find_next_occurrence(previous_word, rest, today)
            .filter(|next| resolved_range == literal_range && *next != literal_range);
        let word_range = index..index + word_count;
        mentions.push(DateMention { literal_range, resolved_range, next_occurrence, word_range });
        index += word_count;
    }
    mentions
}

/// Parses one date or, after "between" or "from", two dates that form a range.
fn parse_date_or_range(previous_word: &str, words: &[&str], today: Date) -> Option<ParsedDate> {
    let (start, start_word_count) = parse_date(previous_word, words, today)?;
    if matches!(previous_word, "between" | "from")
        && let Some([separator, rest @ ..]) = words.get(start_word_count..)
        && RANGE_WORDS.contains(separator)
        && let Some((end, end_word_count)) = parse_date("in", rest, today)
    {
        return Some((join_ranges(start, end), start_word_count + 1 + end_word_count));
    }
    Some((start, start_word_count))
}

fn parse_date(previous_word: &str, words: &[&str], today: Date) -> Option<ParsedDate> {
    parse_numeric_date(words)
        .or_else(|| parse_relative_date(previous_word, words, today))
        .or_else(|| parse_named_date(previous_word, words, today))
}

/// In "between March and May 2023", `start` takes its year from `end`.
fn join_ranges(start: DateRange, end: DateRange) -> DateRange {
    let first = if start.first <= end.last {
        start.first
    } else {
        start.first.with().year(end.last.year()).build().unwrap_or(end.first)
    };
    DateRange { first: first.min(end.first), last: end.last }
}

fn apply_preposition(preposition: &str, range: DateRange, today: Date) -> DateRange {
    match preposition {
        "since" => DateRange { first: range.first, last: today.max(range.last) },
        "before" => {
            DateRange { first: Date::MIN, last: range.first.yesterday().unwrap_or(Date::MIN) }
        }
        "after" => DateRange { first: range.last.tomorrow().unwrap_or(Date::MAX), last: Date::MAX },
        _ => range,
    }
}

/// Resolves the date at the start of `words` within the week or the year after `today`.
fn find_next_occurrence(previous_word: &str, words: &[&str], today: Date) -> Option<DateRange> {
    if let Some(weekday) = parse_weekday(words.first()?) {
        return today.nth_weekday(1, weekday).ok().map(DateRange::from_day);
    }
    let next_year = today.checked_add(Span::new().years(1)).ok()?;
    parse_named_date(previous_word, words, next_year).map(|(range, _)| range)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Resolves the dates in `text` on Wednesday, 17 June 2026.
    fn format_resolved_ranges(text: &str) -> String {
        let mentions = find_date_mentions(&split_words(text), jiff::civil::date(2026, 6, 17));
        mentions
            .iter()
            .map(|mention| {
                format!("{}..{}", mention.resolved_range.first, mention.resolved_range.last)
            })
            .collect()
    }

    #[test]
    fn finds_date_within_sentence() {
        for (text, first, last) in [
            ("What did I log yesterday?", "2026-06-16", "2026-06-16"),
            ("the day before yesterday", "2026-06-15", "2026-06-15"),
            ("on 14.03.2024.", "2024-03-14", "2024-03-14"),
            ("at 2024-03-14T10:00Z", "2024-03-14", "2024-03-14"),
            ("3/14/2024", "2024-03-14", "2024-03-14"),
            ("on March 14th, 2024", "2024-03-14", "2024-03-14"),
            ("the 14th of Dec", "2025-12-14", "2025-12-14"),
            ("29 February", "2024-02-29", "2024-02-29"),
            ("in May 2023", "2023-05-01", "2023-05-31"),
            ("the last week of May 2023", "2023-05-01", "2023-05-31"),
            ("in July", "2025-07-01", "2025-07-31"),
            ("where did Ines live in 2022?", "2022-01-01", "2022-12-31"),
            ("last week’s plan", "2026-06-08", "2026-06-14"),
            ("last weekend", "2026-06-13", "2026-06-14"),
            ("last Wednesday", "2026-06-10", "2026-06-10"),
            ("on Monday", "2026-06-15", "2026-06-15"),
            ("next month", "2026-07-01", "2026-07-31"),
            ("last summer", "2025-06-01", "2025-08-31"),
            ("in the last month", "2026-05-17", "2026-06-17"),
            ("the past 3 days", "2026-06-14", "2026-06-17"),
            ("two months ago", "2026-04-02", "2026-05-02"),
            ("a couple of days ago", "2026-06-15", "2026-06-15"),
            ("since April", "2026-04-01", "2026-06-17"),
            ("after 2020", "2021-01-01", "9999-12-31"),
            ("between March and May 2023", "2023-03-01", "2023-05-31"),
            ("from 2019 to 2021 where was she", "2019-01-01", "2021-12-31"),
        ] {
            assert_eq!(format_resolved_ranges(text), format!("{first}..{last}"), "{text}");
        }
    }

    #[test]
    fn ignores_text_that_only_resembles_date() {
        for text in [
            "invoice 2022",
            "PO-2031-118",
            "v3.14.2",
            "you may march",
            "talk to Jan",
            "3/4/2024",
            "my last job",
            "this may work",
            "port 8080",
            "a day",
            "2024-13-01",
            "move it to 2048",
        ] {
            assert_eq!(format_resolved_ranges(text), "", "{text}");
        }
    }

    proptest! {
        #[test]
        fn range_never_ends_before_its_start(
            text in "((last|next|this|in|since|between|and|999|29|2199|feb|winter|years|week|ago|sunday|today|2024-02) ){0,8}",
            today in prop::sample::select(vec![Date::MIN, Date::MAX, jiff::civil::date(2024, 2, 29)]),
        ) {
            for mention in find_date_mentions(&split_words(&text), today) {
                prop_assert!(mention.literal_range.first <= mention.literal_range.last);
            }
        }
    }
}
