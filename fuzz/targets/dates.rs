//! Date detection never panics, and a parsed time round-trips through its text.

#![no_main]

use trilith::When;
use trilith::jiff::civil::Date;
use trilith::jiff::tz::{TimeZone, offset};
use trilith_core::text::dates;

libfuzzer_sys::fuzz_target!(|input: (i16, i8, i8, &str)| {
    let (year, month, day, text) = input;
    if let Ok(today) = Date::new(year, month, day) {
        dates::find_date_mentions(&dates::split_words(text), today);
    }
    if let Ok(time) = text.parse::<When>() {
        time.period(&TimeZone::fixed(offset(day % 24)));
        assert_eq!(time.to_string().parse::<When>().ok(), Some(time));
    }
});
