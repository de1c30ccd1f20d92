//! Parses dates that name their position in the calendar: `2024-03-14`, "14 March", "in 2022".

use jiff::Span;
use jiff::civil::Date;

use super::words::{parse_day_of_month, parse_month, parse_month_or_season, parse_year};
use super::{DateRange, ParsedDate, RANGE_WORDS};

/// Words after which an ambiguous word, such as "march" or "2022", is a date.
const DATE_PREFIXES: [&str; 9] =
    ["in", "during", "since", "before", "after", "around", "between", "early", "late"];

/// The longest interval between two occurrences of 29 February.
const MAX_YEARS_BACK: i16 = 8;

/// Parses `2024-03-14`, `2024-03`, `14.03.2024` or `3/14/2024`. `3/4/2024` is ambiguous and rejected.
pub(super) fn parse_numeric_date(words: &[&str]) -> Option<ParsedDate> {
    // An ISO 8601 time follows a `t`.
    let word = words.first()?.split('t').next()?;
    let separator = word.chars().find(|c| "-./".contains(*c))?;
    let parts: Vec<&str> = word.split(separator).collect();
    let range = match parts[..] {
        [year, month] if separator == '-' && month.len() == 2 => {
            DateRange::from_span(build_date(year, month, "1")?, Span::new().months(1))?
        }
        [year, month, day] if year.len() == 4 => DateRange::from_day(build_date(year, month, day)?),
        [day, month, year] if separator == '.' => {
            DateRange::from_day(build_date(year, month, day)?)
        }
        [left, right, year] => {
            let month_first = build_date(year, left, right);
            let day_first = build_date(year, right, left);
            if month_first.is_some() && day_first.is_some() && month_first != day_first {
                return None;
            }
            DateRange::from_day(month_first.or(day_first)?)
        }
        _ => return None,
    };
    Some((range, 1))
}

fn build_date(year: &str, month: &str, day: &str) -> Option<Date> {
    let parse_two_digits = |part: &str| part.parse::<i8>().ok().filter(|_| part.len() <= 2);
    Date::new(parse_year(year)?, parse_two_digits(month)?, parse_two_digits(day)?).ok()
}

/// Parses a date with the name of a month or season, or a year alone.
pub(super) fn parse_named_date(
    previous_word: &str,
    words: &[&str],
    today: Date,
) -> Option<ParsedDate> {
    let get_word = |index: usize| words.get(index).copied().unwrap_or_default();
    let skip_of = |index: usize| index + usize::from(get_word(index) == "of");
    let (first_word, second_word) = (get_word(0), get_word(1));
    let has_date_prefix = DATE_PREFIXES.contains(&previous_word)
        || (previous_word == "from" && RANGE_WORDS.contains(&second_word));
    let one_day = Span::new().days(1);

    let (month, day, length, word_count) = if let Some(day) = parse_day_of_month(first_word)
        && let Some(month) = parse_month(get_word(skip_of(1)))
    {
        (month, day, one_day, skip_of(1) + 1)
    } else if let Some(month) = parse_month(first_word)
        && let Some(day) = parse_day_of_month(second_word)
    {
        (month, day, one_day, 2)
    } else if let Some((month, month_count)) = parse_month_or_season(first_word) {
        // Without context, "may", "march" and "spring" are other words, and "Jan" is a name.
        let is_full_name = first_word.len() > 3 || first_word == "may";
        let is_date =
            (has_date_prefix && is_full_name) || parse_year(get_word(skip_of(1))).is_some();
        if !is_date {
            return None;
        }
        (month, 1, Span::new().months(month_count), 1)
    } else if has_date_prefix || previous_word == "of" {
        let first_day = Date::new(parse_year(first_word)?, 1, 1).ok()?;
        return Some((DateRange::from_span(first_day, Span::new().years(1))?, 1));
    } else {
        // Without a prefix, four digits can be any number, as in "invoice 2022".
        return None;
    };

    let build_in_year = |year| Date::new(year, month, day).ok();
    let year_index = skip_of(word_count);
    if let Some(year) = parse_year(get_word(year_index)) {
        return Some((DateRange::from_span(build_in_year(year)?, length)?, year_index + 1));
    }
    let mut occurrences =
        (0..MAX_YEARS_BACK).filter_map(|years_back| build_in_year(today.year() - years_back));
    let latest = occurrences.find(|date| *date <= today)?;
    Some((DateRange::from_span(latest, length)?, word_count))
}
