//! Moments, as the journal holds them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::journal::Record;

/// Milliseconds since 1970, in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub u64);

impl Time {
    pub fn now() -> Self {
        Self(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64)
    }

    /// Zero if `earlier` is later, as it is when the clock was set back.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub fn after_secs(self, secs: u64) -> Self {
        Self(self.0.saturating_add(secs.saturating_mul(1000)))
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        let millis = i64::try_from(self.0).ok();
        millis.and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok()).unwrap_or(jiff::Timestamp::MAX)
    }
}

/// Adds up the time in which a process was at work on a run, from the journal alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub latest: Time,
    pub worked: Duration,
}

impl Clock {
    pub fn new(began: Time) -> Self {
        Self { latest: began, worked: Duration::ZERO }
    }

    pub fn pass(&mut self, record: &Record) {
        let at = record.at();
        if !matches!(record, Record::Resume { .. }) {
            self.worked = self.worked.saturating_add(at.since(self.latest));
        }
        self.latest = at;
    }
}
