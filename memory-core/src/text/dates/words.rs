//! Parses the words of which dates consist: numbers, units, months, seasons and weekdays.

use jiff::Span;
use jiff::civil::Weekday;

/// A calendar unit, as in "three weeks ago".
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Unit {
    pub(super) fn from_word(word: &str) -> Option<Self> {
        match word.strip_suffix('s').unwrap_or(word) {
            "day" => Some(Self::Day),
            "week" => Some(Self::Week),
            "month" => Some(Self::Month),
            "year" => Some(Self::Year),
            _ => None,
        }
    }

    /// `count` must be at most 999, which is well within the range of a `Span`.
    pub(super) fn to_span(self, count: i16) -> Span {
        match self {
            Self::Day => Span::new().days(count),
            Self::Week => Span::new().weeks(count),
            Self::Month => Span::new().months(count),
            Self::Year => Span::new().years(count),
        }
    }

    /// The margin on each side of an approximate date, such as "two weeks ago".
    pub(super) fn get_tolerance(self) -> Span {
        let day_count = match self {
            Self::Day => 0,
            Self::Week => 3,
            Self::Month => 15,
            Self::Year => 182,
        };
        Span::new().days(day_count)
    }
}

/// A duration such as "3 days", "a week" or "couple of months".
pub(super) struct Amount {
    pub(super) span: Span,
    pub(super) unit: Unit,
    pub(super) word_count: usize,
}

/// Parses the amount at the start of `words`.
pub(super) fn parse_amount(words: &[&str]) -> Option<Amount> {
    let (count, unit_index) = match *words {
        ["couple", "of", ..] => (2, 2),
        ["couple", ..] => (2, 1),
        ["few" | "several", ..] => (3, 1),
        ["a" | "an", ..] => (1, 1),
        [word, ..] => (parse_count(word)?, 1),
        [] => return None,
    };
    let unit = Unit::from_word(words.get(unit_index)?)?;
    Some(Amount { span: unit.to_span(count), unit, word_count: unit_index + 1 })
}

/// Parses "one" to "twelve", or the digits of 1 to 999.
fn parse_count(word: &str) -> Option<i16> {
    const NUMBERS: [&str; 12] = [
        "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
        "twelve",
    ];
    let spelled_count =
        (1..).zip(NUMBERS).find_map(|(count, name)| (name == word).then_some(count));
    spelled_count.or_else(|| word.parse().ok()).filter(|count| (1..1_000).contains(count))
}

pub(super) fn parse_year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1000..2200).contains(year) && word.len() == 4)
}

/// Parses "14" or "14th".
pub(super) fn parse_day_of_month(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix));
    digits.unwrap_or(word).parse().ok().filter(|day| (1..=31).contains(day))
}

/// Parses a month's name or its abbreviation. January is 1.
pub(super) fn parse_month(word: &str) -> Option<i8> {
    const MONTHS: [&str; 12] = [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    ];
    let is_abbreviation = word.len() == 3 || word == "sept";
    let is_match = |name: &str| name == word || (is_abbreviation && name.starts_with(word));
    (1..).zip(MONTHS).find_map(|(number, name)| is_match(name).then_some(number))
}

/// Returns the first month and the number of months.
pub(super) fn parse_month_or_season(word: &str) -> Option<(i8, i8)> {
    match word {
        "spring" => Some((3, 3)),
        "summer" => Some((6, 3)),
        "autumn" | "fall" => Some((9, 3)),
        "winter" => Some((12, 3)),
        _ => Some((parse_month(word)?, 1)),
    }
}

pub(super) fn parse_weekday(word: &str) -> Option<Weekday> {
    const WEEKDAYS: [&str; 7] =
        ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let offset = WEEKDAYS.iter().position(|name| *name == word)?;
    Weekday::from_monday_zero_offset(offset as i8).ok()
}
