//! The per-record values that ranking reads without loading the record, in a 30-byte encoding.

use std::num::NonZeroU16;
use std::ops::Range;

use jiff::civil::date;

use crate::model::{Kind, Role};
use crate::sqlite::Column;
use crate::text::dates::DateRange;

const ENCODED_BYTES: usize = 30;
pub(super) const DOC_VALUES_COLUMN: Column = Column { id: 0, width: ENCODED_BYTES };

/// The ranking data of one searchable record. Names are stored as hashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DocValues {
    /// The record's time, or the start of a fact's validity, in microseconds since 1970.
    pub at: i64,
    /// The hash of the record's session or file, or 0.
    pub thread: u64,
    /// The [`compute_speaker_hash`](super::compute_speaker_hash) of the speaker or author, or 0.
    pub speaker: u32,
    /// The number of terms.
    pub length: u16,
    /// The record's kind.
    pub kind: Kind,
    /// Features of the text and of the speaker's role.
    pub flags: TextFlags,
    /// The first date that the text mentions.
    pub mentioned_days: Option<DayRange>,
}

/// A range of consecutive days, in six bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DayRange {
    /// Days since 1970.
    first: i32,
    length: NonZeroU16,
}

impl DayRange {
    /// Whether this range overlaps `requested`, and is less than eight times as long.
    pub fn matches_range(self, requested: Self) -> bool {
        let (own_days, requested_days) = (self.to_range(), requested.to_range());
        let overlaps = own_days.start < requested_days.end && requested_days.start < own_days.end;
        overlaps && self.length.get() / 8 < requested.length.get()
    }

    fn to_range(self) -> Range<i64> {
        let start = i64::from(self.first);
        start..start + i64::from(self.length.get())
    }
}

impl From<DateRange> for DayRange {
    fn from(days: DateRange) -> Self {
        let [first, last] = [days.first, days.last]
            .map(|day| (day.duration_since(date(1970, 1, 1)).as_hours() / 24) as i32);
        Self {
            first,
            length: NonZeroU16::MIN.saturating_add(u16::try_from(last - first).unwrap_or(u16::MAX)),
        }
    }
}

/// A bit set of features of a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextFlags(u8);

impl TextFlags {
    /// The message has [`Role::User`].
    pub const USER: Self = Self(1);
    /// The message has [`Role::Assistant`].
    pub const ASSISTANT: Self = Self(1 << 1);
    /// The text contains a question mark.
    pub const HAS_QUESTION: Self = Self(1 << 2);
    /// The text ends with a question mark.
    pub const ENDS_IN_QUESTION: Self = Self(1 << 3);
    /// The text mentions a time.
    pub const MENTIONS_TIME: Self = Self(1 << 4);
    /// The text mentions a number.
    pub const MENTIONS_NUMBER: Self = Self(1 << 5);
    /// The text contains a proper noun.
    pub const MENTIONS_NAME: Self = Self(1 << 6);

    /// Whether `flag` is in the set.
    pub fn contains(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }

    pub(super) fn insert_if(&mut self, present: bool, flag: Self) {
        self.0 |= if present { flag.0 } else { 0 };
    }

    pub(super) fn from_role(role: Role) -> Self {
        match role {
            Role::User => Self::USER,
            Role::Assistant => Self::ASSISTANT,
            Role::Person => Self::default(),
        }
    }
}

impl DocValues {
    pub(super) fn to_bytes(self) -> [u8; ENCODED_BYTES] {
        let mut bytes = [0; ENCODED_BYTES];
        bytes[..8].copy_from_slice(&self.at.to_le_bytes());
        bytes[8..16].copy_from_slice(&self.thread.to_le_bytes());
        bytes[16..20].copy_from_slice(&self.speaker.to_le_bytes());
        bytes[20..22].copy_from_slice(&self.length.to_le_bytes());
        bytes[22..24].copy_from_slice(&[self.kind as u8, self.flags.0]);
        if let Some(DayRange { first, length }) = self.mentioned_days {
            bytes[24..28].copy_from_slice(&first.to_le_bytes());
            bytes[28..].copy_from_slice(&length.get().to_le_bytes());
        }
        bytes
    }

    /// Returns `None` for a cleared value, whose kind is 0.
    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (at, bytes) = bytes.split_first_chunk()?;
        let (thread, bytes) = bytes.split_first_chunk()?;
        let (speaker, bytes) = bytes.split_first_chunk()?;
        let (length, bytes) = bytes.split_first_chunk()?;
        let &[kind, flags, first @ .., low, high] = bytes.first_chunk::<8>()?;
        let days = NonZeroU16::new(u16::from_le_bytes([low, high]));
        Some(Self {
            at: i64::from_le_bytes(*at),
            thread: u64::from_le_bytes(*thread),
            speaker: u32::from_le_bytes(*speaker),
            length: u16::from_le_bytes(*length),
            kind: Kind::from_number(kind)?,
            flags: TextFlags(flags),
            mentioned_days: days
                .map(|length| DayRange { first: i32::from_le_bytes(first), length }),
        })
    }
}
