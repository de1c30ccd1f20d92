//! Parses dates that are relative to today: "yesterday", "last spring", "two weeks ago".

use jiff::Span;
use jiff::civil::{Date, Weekday};

use super::words::{Unit, parse_amount, parse_month_or_season, parse_weekday};
use super::{DateRange, ParsedDate};

pub(super) fn parse_relative_date(
    previous_word: &str,
    words: &[&str],
    today: Date,
) -> Option<ParsedDate> {
    let add_days =
        |count: i64| today.checked_add(Span::new().days(count)).ok().map(DateRange::from_day);
    let end_today =
        |span: Span| Some(DateRange { first: today.checked_sub(span).ok()?, last: today });
    match *words {
        ["day", "before", "yesterday", ..] => Some((add_days(-2)?, 3)),
        ["yesterday", ..] => Some((add_days(-1)?, 1)),
        ["last", "night", ..] => Some((add_days(-1)?, 2)),
        ["today" | "tonight", ..] => Some((DateRange::from_day(today), 1)),
        ["this", "morning" | "afternoon" | "evening", ..] => Some((DateRange::from_day(today), 2)),
        ["tomorrow", ..] => Some((add_days(1)?, 1)),
        // As in "the last week of May", which is not relative to today.
        ["last", _, "of", ..] => None,
        ["last" | "past", ref rest @ ..] if let Some(amount) = parse_amount(rest) => {
            Some((end_today(amount.span)?, amount.word_count + 1))
        }
        // "The last month" ends today, whereas "last month" is the previous calendar month.
        [adjective @ ("last" | "past"), name, ..]
            if (adjective == "past" || previous_word == "the")
                && let Some(unit) = Unit::from_word(name) =>
        {
            Some((end_today(unit.to_span(1))?, 2))
        }
        ["last" | "past", name, ..] => Some((resolve_period(name, -1, today)?, 2)),
        ["this", name, ..] => Some((resolve_period(name, 0, today)?, 2)),
        ["next", name, ..] => Some((resolve_period(name, 1, today)?, 2)),
        [name, ..]
            if matches!(previous_word, "on" | "since")
                && let Some(weekday) = parse_weekday(name) =>
        {
            Some((DateRange::from_day(find_latest_weekday(weekday, today)?), 1))
        }
        _ => parse_amount_ago(words, today),
    }
}

/// Parses "two weeks ago" or "a month back".
fn parse_amount_ago(words: &[&str], today: Date) -> Option<ParsedDate> {
    let amount = parse_amount(words)?;
    if !matches!(*words.get(amount.word_count)?, "ago" | "back") {
        return None;
    }
    let center = today.checked_sub(amount.span).ok()?;
    let tolerance = amount.unit.get_tolerance();
    let first = center.checked_sub(tolerance).ok()?;
    let last = center.checked_add(tolerance).ok()?;
    Some((DateRange { first, last }, amount.word_count + 1))
}

/// The latest `weekday` on or before `today`.
fn find_latest_weekday(weekday: Weekday, today: Date) -> Option<Date> {
    today.tomorrow().ok()?.nth_weekday(-1, weekday).ok()
}

/// Resolves "last NAME", "this NAME" or "next NAME", for an `offset` of -1, 0 or 1.
///
/// `name` is a weekday, a month, a season, "week", "weekend", "month" or "year".
fn resolve_period(name: &str, offset: i16, today: Date) -> Option<DateRange> {
    let monday = find_latest_weekday(Weekday::Monday, today)?;
    if let Some(weekday) = parse_weekday(name) {
        let start = if offset == 0 { monday.yesterday().ok()? } else { today };
        let direction = if offset < 0 { -1 } else { 1 };
        return start.nth_weekday(direction, weekday).ok().map(DateRange::from_day);
    }
    // In "this may work", "may" is not a month.
    if let Some((month, month_count)) = parse_month_or_season(name)
        && (name.len() > 3 || offset != 0)
    {
        let length = Span::new().months(month_count);
        let build_in_year = |year| DateRange::from_span(Date::new(year, month, 1).ok()?, length);
        let mut occurrences = (-2..=1).filter_map(|years| build_in_year(today.year() + years));
        return match offset {
            ..0 => occurrences.rfind(|range| range.last < today),
            0 => occurrences.find(|range| range.last.year() == today.year()),
            _ => occurrences.find(|range| range.first > today),
        };
    }
    let (current_start, unit) = match name {
        "week" => (monday, Unit::Week),
        "weekend" => (monday.nth_weekday(1, Weekday::Saturday).ok()?, Unit::Week),
        "month" => (today.first_of_month(), Unit::Month),
        "year" => (today.first_of_year(), Unit::Year),
        _ => return None,
    };
    let length = if name == "weekend" { Span::new().days(2) } else { unit.to_span(1) };
    DateRange::from_span(current_start.checked_add(unit.to_span(offset)).ok()?, length)
}
