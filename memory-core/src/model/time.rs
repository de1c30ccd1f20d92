//! Times as records store them ([`Moment`]) and as callers specify them ([`When`]).

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, Timestamp, ZonedDateTime};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Error;

/// An instant with its local UTC offset, formatted as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    timestamp: Timestamp,
    offset: Offset,
}

impl Moment {
    /// Creates a moment with the offset that `zone` had at `timestamp`.
    pub fn in_zone(timestamp: Timestamp, zone: &TimeZone) -> Self {
        // RFC 3339 offsets have no seconds, but historical local mean times do.
        let exact = zone.to_offset(timestamp);
        let offset = Offset::from_seconds(exact.seconds() / 60 * 60).unwrap_or(exact);
        Self { timestamp, offset }
    }

    /// The instant.
    pub fn timestamp(self) -> Timestamp {
        self.timestamp
    }

    /// The offset from UTC.
    pub fn offset(self) -> Offset {
        self.offset
    }

    /// The local date and time.
    pub fn local(self) -> DateTime {
        self.offset.to_datetime(self.timestamp)
    }
}

impl From<Timestamp> for Moment {
    fn from(timestamp: Timestamp) -> Self {
        Self { timestamp, offset: Offset::UTC }
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.offset == Offset::UTC {
            return self.timestamp.fmt(f);
        }
        self.timestamp.display_with_offset(self.offset).fmt(f)
    }
}

impl FromStr for Moment {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse::<When>()?.0 {
            Precision::Exact(moment) => Ok(moment),
            _ => Err(Error::invalid("time", text, "add a UTC offset, as in 2024-03-14T09:30Z")),
        }
    }
}

super::serde_as_text!(Moment);

/// A time with a precision: a year, a month, a day or an instant.
///
/// A time without an offset is resolved in the user's time zone.
///
/// ```
/// # use trilith_core::When;
/// # use jiff::tz::TimeZone;
/// let march: When = "2024-03".parse()?;
/// let period = march.period(&TimeZone::UTC);
/// assert_eq!(period.start.to_string(), "2024-03-01T00:00:00Z");
/// assert_eq!(period.end.to_string(), "2024-04-01T00:00:00Z");
/// # Ok::<(), trilith_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct When(Precision);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Precision {
    Year(Date),
    Month(Date),
    Day(Date),
    Local(DateTime),
    Exact(Moment),
}

impl When {
    /// The instants that this time covers in `zone`. For an instant, the empty range that starts
    /// there.
    pub fn period(self, zone: &TimeZone) -> Range<Timestamp> {
        let (first, length) = match self.0 {
            Precision::Exact(moment) => return moment.timestamp..moment.timestamp,
            Precision::Local(time) => (time, Span::new()),
            Precision::Day(day) => (day.into(), Span::new().days(1)),
            Precision::Month(first) => (first.into(), Span::new().months(1)),
            Precision::Year(first) => (first.into(), Span::new().years(1)),
        };
        // `Timestamp`'s range is a day shorter than `Date`'s, and callers pass 9999-12-31 for
        // "never".
        let limit = if first.year() < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let to_instant = |time| zone.to_timestamp(time).unwrap_or(limit);
        to_instant(first)..first.checked_add(length).map_or(limit, to_instant)
    }

    /// Whether this time is the same instant in every time zone.
    pub fn has_offset(self) -> bool {
        matches!(self.0, Precision::Exact(_))
    }

    /// The first instant of this time in `zone`.
    pub fn start(self, zone: &TimeZone) -> Moment {
        match self.0 {
            Precision::Exact(moment) => moment,
            _ => Moment::in_zone(self.period(zone).start, zone),
        }
    }

    /// The last instant of this time in `zone`: "as of March" includes all of March.
    pub fn last(self, zone: &TimeZone) -> Timestamp {
        let Range { start, end } = self.period(zone);
        end.checked_sub(SignedDuration::from_micros(1)).map_or(start, |last| last.max(start))
    }

    /// Parses Unix time. The magnitude of `count` distinguishes seconds, milliseconds and
    /// microseconds.
    fn from_epoch(count: f64) -> Option<Self> {
        let micros_per_unit = match count {
            1e8..1e11 => 1e6,
            1e11..1e14 => 1e3,
            1e14..1e17 => 1.0,
            _ => return None,
        };
        Timestamp::from_microsecond((count * micros_per_unit).round() as i64).ok().map(Self::from)
    }

    fn from_iso(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let Some(time) = pieces.time() else { return Some(pieces.date().into()) };
        let local = pieces.date().to_datetime(time);
        match (pieces.to_numeric_offset(), pieces.to_time_zone().ok()?) {
            (Some(offset), _) => {
                let timestamp = offset.to_timestamp(local).ok()?;
                Some(Moment::in_zone(timestamp, &TimeZone::fixed(offset)).into())
            }
            (None, Some(zone)) => Some(Self::from(local).start(&zone).into()),
            (None, None) => Some(local.into()),
        }
    }

    fn from_year_or_month(text: &str) -> Option<Self> {
        let (year, month) = match text.rsplit_once('-') {
            Some((year, month)) if !year.is_empty() => (year, Some(month)),
            _ => (text, None),
        };
        // A two-digit year could be of any century.
        if year.len() < 4 {
            return None;
        }
        let year = year.parse().ok()?;
        Some(Self(match month {
            Some(month) => Precision::Month(Date::new(year, month.parse().ok()?, 1).ok()?),
            None => Precision::Year(Date::new(year, 1, 1).ok()?),
        }))
    }
}

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        let advice = "write it as 2024, 2024-03, 2024-03-14, 2024-03-14T09:30+01:00 or Unix time";
        Self::from_iso(text)
            .or_else(|| Self::from_year_or_month(text))
            .or_else(|| Self::from_epoch(text.parse().ok()?))
            .or_else(|| jiff::fmt::rfc2822::parse(text).ok().map(Self::from))
            .ok_or_else(|| Error::invalid("time", text, advice))
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let format_year = |day: Date| match day.year() {
            year @ 0.. => format!("{year:04}"),
            year => format!("{year:05}"),
        };
        match self.0 {
            Precision::Year(first) => f.write_str(&format_year(first)),
            Precision::Month(first) => write!(f, "{}-{:02}", format_year(first), first.month()),
            Precision::Day(day) => day.fmt(f),
            Precision::Local(time) => time.fmt(f),
            Precision::Exact(moment) => moment.fmt(f),
        }
    }
}

impl Serialize for When {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}

impl From<Moment> for When {
    fn from(moment: Moment) -> Self {
        Self(Precision::Exact(moment))
    }
}

impl From<Timestamp> for When {
    fn from(timestamp: Timestamp) -> Self {
        Moment::from(timestamp).into()
    }
}

impl From<ZonedDateTime> for When {
    fn from(time: ZonedDateTime) -> Self {
        Moment::in_zone(time.timestamp(), time.time_zone()).into()
    }
}

impl From<DateTime> for When {
    fn from(time: DateTime) -> Self {
        Self(Precision::Local(time))
    }
}

impl From<Date> for When {
    fn from(day: Date) -> Self {
        Self(Precision::Day(day))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_offset_to_minutes_preserves_instant() -> Result<(), Error> {
        let moment: Moment = "2024-03-14T22:05-03:02:04".parse()?;
        assert_eq!(moment.to_string(), "2024-03-14T22:05:04-03:02");
        Ok(())
    }

    #[test]
    fn parses_every_format_of_one_instant() {
        let lisbon_summer = TimeZone::fixed(Offset::constant(1));
        for text in [
            "2024-06-14T08:30:00Z",
            "2024-06-14 09:30",
            " 2024-06-14t10:30+02:00 ",
            "Fri, 14 Jun 2024 08:30:00 +0000",
            "1718353800",
            "1718353800000",
            "1718353800.0",
        ] {
            let start = text.parse::<When>().unwrap().start(&lisbon_summer);
            assert_eq!(start.timestamp().to_string(), "2024-06-14T08:30:00Z", "{text}");
        }
    }

    #[test]
    fn display_preserves_precision() {
        for text in ["0360", "-0044", "-0044-03", "2024-03", "2024-03-14", "2024-03-14T09:30:00Z"] {
            assert_eq!(text.parse::<When>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn rejects_ambiguous_or_impossible_times() {
        for text in ["01/02/2024", "24", "03-14", "2024-13", "2024-02-30", "45000", "NaN", ""] {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
    }

    #[test]
    fn last_calendar_day_ends_at_max_timestamp() {
        let never = "9999-12-31".parse::<When>().unwrap();
        assert_eq!(never.period(&TimeZone::UTC).end, Timestamp::MAX);
    }
}
