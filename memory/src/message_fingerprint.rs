//! Recognizing a forgotten message when it is imported again in another form.
//!
//! A message's id depends on its key, session and instant, all of which change between exports. So
//! forgetting also writes a tombstone for its fingerprint:
//!
//! ```text
//! forgotten   "yes", dated 14 Mar 09:30+00:00
//! blocked     "Yes" dated 04:30-05:00 (same instant), 09:30-05:00 (same local time) or 14 Mar
//! stored      "yes" dated 14 Mar 15:00+00:00, or sent after the erasure, or by another speaker
//! ```
//!
//! The first half of the tombstone's id is a hash of the words and the local day. The second half
//! is an [`Occurrence`], combined by XOR with more of that hash so that only the same words
//! can decode it.

use jiff::Timestamp;
use trilith_core::store::Snapshot;
use trilith_core::{Content, Digest, Kind, RecordId, Result, Space};

/// The resolution of a fingerprint's times. Exports drop, round or slightly shift the seconds.
const SECONDS_PER_STEP: i64 = 30;
const STEPS_PER_DAY: i64 = 24 * 3_600 / SECONDS_PER_STEP;
/// Every UTC offset is a multiple of 15 minutes.
const STEPS_PER_OFFSET_UNIT: i64 = 15 * 60 / SECONDS_PER_STEP;
/// The local days that one instant can have, relative to any one of them, the likeliest first.
const DAY_SHIFTS: [i64; 5] = [0, -1, 1, -2, 2];

/// A text within both limits is a short reply, which a person repeats many times a day.
const MAX_SHORT_REPLY_WORDS: usize = 2;
const MAX_SHORT_REPLY_BYTES: usize = 12;

/// The time of a message, in steps, and its speaker.
#[derive(Clone, Copy)]
struct Occurrence {
    local_day: i64,
    time_of_day: u16,
    utc_offset: i16,
    /// Part of the speaker's pseudonym, or 0 if the message has no speaker.
    speaker_tag: u32,
}

impl Occurrence {
    fn from_message(message: &Content) -> Self {
        let offset_seconds = i64::from(message.at.offset().seconds());
        let local_seconds = message.at.timestamp().as_second() + offset_seconds;
        let local_time = local_seconds.div_euclid(SECONDS_PER_STEP);
        Self {
            local_day: local_time.div_euclid(STEPS_PER_DAY),
            time_of_day: local_time.rem_euclid(STEPS_PER_DAY) as u16,
            utc_offset: (offset_seconds / SECONDS_PER_STEP) as i16,
            speaker_tag: message.get_person().map_or(0, |person| person.to_i64() as u32 | 1),
        }
    }

    fn from_bits(local_day: i64, bits: u64) -> Self {
        Self {
            local_day,
            time_of_day: (bits >> 48) as u16,
            utc_offset: (bits >> 32) as i16,
            speaker_tag: bits as u32,
        }
    }

    fn to_bits(self) -> u64 {
        u64::from(self.time_of_day) << 48
            | u64::from(self.utc_offset as u16) << 32
            | u64::from(self.speaker_tag)
    }

    fn to_local_time(self) -> i64 {
        self.local_day * STEPS_PER_DAY + i64::from(self.time_of_day)
    }

    fn to_instant(self) -> i64 {
        self.to_local_time() - i64::from(self.utc_offset)
    }

    fn matches_speaker(self, other: Self) -> bool {
        self.speaker_tag == other.speaker_tag || self.speaker_tag == 0 || other.speaker_tag == 0
    }

    /// Whether two exports could give one message these two times.
    ///
    /// A time that was converted to another zone and then lost its offset looks like a repetition,
    /// so it matches only if the text is not a short reply.
    fn matches_time(self, other: Self, is_short_reply: bool) -> bool {
        let distance = (self.to_instant() - other.to_instant()).abs();
        if distance <= 1 || (self.to_local_time() - other.to_local_time()).abs() <= 1 {
            return true;
        }
        // A date without a time is stored as its midnight.
        match [self, other].map(|occurrence| occurrence.time_of_day == 0) {
            [true, true] => false,
            [false, false] => {
                let is_zone_difference = (distance + 1) % STEPS_PER_OFFSET_UNIT <= 2;
                !is_short_reply && is_zone_difference && distance + 1 < STEPS_PER_DAY
            }
            _ => (self.local_day - other.local_day).abs() <= i64::from(!is_short_reply),
        }
    }
}

/// The hash of a text on one local day.
struct DayHash {
    id_prefix: u64,
    mask: u64,
}

impl DayHash {
    fn new(words: &str, local_day: i64) -> Self {
        let parts: [&[u8]; 3] = [b"fingerprint", words.as_bytes(), &local_day.to_le_bytes()];
        let hash = u128::from_be_bytes(Digest::from_parts(parts).to_bytes());
        Self { id_prefix: (hash >> 64) as u64, mask: hash as u64 }
    }

    fn build_id(&self, suffix: u64) -> [u8; 16] {
        (u128::from(self.id_prefix) << 64 | u128::from(suffix)).to_be_bytes()
    }
}

/// The id of the tombstone that blocks copies of `message`.
pub(crate) fn compute_fingerprint(space: &Space, message: &Content) -> RecordId {
    let occurrence = Occurrence::from_message(message);
    let hash = DayHash::new(&normalize_words(space, &message.text), occurrence.local_day);
    RecordId::from_bytes(hash.build_id(occurrence.to_bits() ^ hash.mask))
}

/// The id of the tombstone that marks `space` as having fingerprints. Without it, a check is one lookup.
pub(crate) fn compute_marker(space: &Space) -> RecordId {
    RecordId::from_key(space, Kind::Fingerprint, "")
}

/// Whether any message of `space` has been forgotten.
pub(crate) fn has_fingerprints(snapshot: &Snapshot<'_>, space: &Space) -> Result<bool> {
    Ok(snapshot.find_erasure(compute_marker(space))?.is_some())
}

/// Whether `message`, which came with its own time, is a copy of a forgotten one.
pub(crate) fn is_forgotten_message(
    snapshot: &Snapshot<'_>,
    space: &Space,
    message: &Content,
    now: Timestamp,
) -> Result<bool> {
    Ok(has_fingerprints(snapshot, space)? && matches_fingerprint(snapshot, space, message, now)?)
}

/// [`is_forgotten_message`] for a caller that has already checked [`has_fingerprints`].
pub(crate) fn matches_fingerprint(
    snapshot: &Snapshot<'_>,
    space: &Space,
    message: &Content,
    now: Timestamp,
) -> Result<bool> {
    let sent_at = message.at.timestamp();
    let occurrence = Occurrence::from_message(message);
    let words = normalize_words(space, &message.text);
    let is_short_reply = is_short_reply(&message.text);
    let mut select = snapshot
        .connection()
        .prepare_cached("SELECT id, tick FROM tombstones WHERE id BETWEEN ? AND ?")?;
    for local_day in DAY_SHIFTS.map(|shift| occurrence.local_day + shift) {
        let hash = DayHash::new(&words, local_day);
        let mut rows = select.query([hash.build_id(0), hash.build_id(u64::MAX)])?;
        while let Some(row) = rows.next()? {
            let (id, erasure_tick): ([u8; 16], i64) = row.try_into()?;
            let forgotten =
                Occurrence::from_bits(local_day, u128::from_be_bytes(id) as u64 ^ hash.mask);
            let is_after_erasure = erasure_tick < sent_at.as_microsecond() && sent_at <= now;
            if !is_after_erasure
                && forgotten.matches_speaker(occurrence)
                && forgotten.matches_time(occurrence, is_short_reply)
            {
                // A stored message with the same words is another message, and stays.
                return Ok(snapshot.find_record(message.id(space))?.is_none());
            }
        }
    }
    Ok(false)
}

fn is_short_reply(text: &str) -> bool {
    let words = text.split_whitespace();
    words.clone().count() <= MAX_SHORT_REPLY_WORDS
        && words.map(str::len).sum::<usize>() <= MAX_SHORT_REPLY_BYTES
}

/// `text` without case or white space, which exports change, after the name of its space.
fn normalize_words(space: &Space, text: &str) -> String {
    let mut words = format!("{space}\n");
    words.extend(trilith_core::text::normalize_text(text).split_whitespace());
    words
}
