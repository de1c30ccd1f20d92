//! The wall clock with the user's time zone, and the hybrid logical clock that orders changes.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Moment, When};

/// A hybrid logical clock timestamp: a change's position in the total order that all hosts share.
///
/// `tick` is wall time in microseconds, raised above every tick seen so far, so a change always
/// follows those that its host had applied. `origin` identifies the store and breaks ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HlcTimestamp {
    /// The hybrid clock's reading.
    pub tick: i64,
    /// The store that made the change.
    pub origin: u32,
}

impl HlcTimestamp {
    /// Later than any change.
    pub(crate) const MAX: Self = Self { tick: i64::MAX, origin: u32::MAX };
}

/// The source of the current time, and the user's time zone.
#[derive(Clone)]
pub struct Clock {
    now: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    // Finding the system's zone reads files, which most commands never need.
    zone: Arc<OnceLock<TimeZone>>,
}

impl Default for Clock {
    fn default() -> Self {
        Self::new(Timestamp::now)
    }
}

impl Clock {
    /// Creates a clock that calls `now` for the time, in the system's time zone.
    pub fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self { now: Arc::new(now), zone: Arc::default() }
    }

    /// Sets the time zone.
    #[must_use]
    pub fn in_zone(self, zone: TimeZone) -> Self {
        Self { zone: Arc::new(zone.into()), ..self }
    }

    /// The current time.
    pub fn timestamp(&self) -> Timestamp {
        (self.now)()
    }

    /// The current time, with the user's UTC offset.
    pub fn now(&self) -> Moment {
        Moment::in_zone(self.timestamp(), self.zone())
    }

    /// The first instant of `time` in the user's zone, or the current time if `time` is `None`.
    pub fn resolve_or_now(&self, time: Option<When>) -> Moment {
        time.map_or_else(|| self.now(), |time| time.start(self.zone()))
    }

    /// The user's time zone.
    pub fn zone(&self) -> &TimeZone {
        self.zone.get_or_init(TimeZone::system)
    }
}
