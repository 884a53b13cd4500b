//! When a server does something by itself.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use chrono::Timelike;
use stratigraph_model::{Error, Time};

/// A cron expression, in UTC.
#[derive(Clone)]
pub struct Schedule(croner::Cron);

impl Schedule {
    /// When it is next due.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        self.0.find_next_occurrence(&time.with_nanosecond(0)?, false).ok()
    }

    /// The first time that it was due after the start of the span, up to its end.
    pub fn slot_in(&self, span: &Range<Time>) -> Option<Time> {
        self.next_after(span.start).filter(|slot| *slot <= span.end)
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self).map_err(Error::invalid)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}
