//! Lengths of time such as `7d`, and what is said with them: `now-7d`, and the times of a series.

use std::str::FromStr;

use chrono::{Datelike, Months, TimeDelta};
use stratigraph_model::{Code, Error, Result, Time, quoted};

const MAX_TIMES: usize = 1000;
const UNITS: &str = "h, d, w, m (months) or y";

/// Months differ in length, so they are kept apart.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Period {
    Hours(i64),
    Months(i64),
}

/// The times at which a question is asked again.
#[derive(Clone, Copy, Debug)]
pub struct Series {
    since: Period,
    every: Period,
    /// Its table has the last time first.
    pub is_descending: bool,
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal =
            || Error::invalid(format_args!("{} is no length of time, such as 30d; it ends in {UNITS}", quoted(text)));
        let unit = text.trim().trim_start_matches(|letter: char| letter.is_ascii_digit());
        let count: u32 = text.trim().strip_suffix(unit).and_then(|digits| digits.parse().ok()).ok_or_else(refusal)?;
        match (i64::from(count), unit.trim_start()) {
            (count, "h") => Ok(Self::Hours(count)),
            (count, "d") => Ok(Self::Hours(count * 24)),
            (count, "w") => Ok(Self::Hours(count * 24 * 7)),
            (count, "m") => Ok(Self::Months(count)),
            (count, "y") => Ok(Self::Months(count * 12)),
            _ => Err(refusal()),
        }
    }
}

impl Period {
    /// `time` with this added so many times. `None` outside the years of four digits.
    fn added_to(self, time: Time, times: i64) -> Option<Time> {
        let moved = match self {
            Self::Hours(hours) => time.checked_add_signed(TimeDelta::try_hours(hours * times)?),
            Self::Months(months) => {
                let distance = Months::new((months * times).unsigned_abs().try_into().ok()?);
                if times < 0 { time.checked_sub_months(distance) } else { time.checked_add_months(distance) }
            }
        };
        moved.filter(|time| (1000..=9999).contains(&time.year()))
    }
}

/// What `now`, `now-7d` or `now+1y` stands for. `None` for a text that does not try to be one of them.
pub fn relative_time(text: &str, now: Time) -> Option<Result<Time>> {
    let rest = text.trim().strip_prefix("now")?;
    let moved = |period: &str, times: i64| {
        let too_far = || Error::invalid(format_args!("{} is too far away", quoted(text)));
        period.parse::<Period>()?.added_to(now, times).ok_or_else(too_far)
    };
    match rest.trim_start().split_at_checked(1) {
        _ if rest.is_empty() => Some(Ok(now)),
        _ if !rest.contains(|letter: char| letter.is_ascii_digit()) => None,
        Some(("+", period)) => Some(moved(period, 1)),
        Some(("-", period)) => Some(moved(period, -1)),
        _ if rest.parse::<Period>().is_ok() => {
            Some(Err(Error::invalid(format_args!("{} lacks a + or a -; in a URL, write + as %2B", quoted(text)))))
        }
        _ => None,
    }
}

impl Series {
    pub(super) fn parse(since: Option<&str>, every: Option<&str>) -> Result<Option<Self>> {
        let Some(since) = since else {
            return every.map_or(Ok(None), |_| Err(Error::invalid("it needs since, such as 30d").at("every")));
        };
        let since = since.parse().map_err(|error: Error| error.at("since"))?;
        match every.unwrap_or("1d").parse().map_err(|error: Error| error.at("every"))? {
            Period::Hours(0) | Period::Months(0) => Err(Error::invalid("it is no time at all").at("every")),
            every => Ok(Some(Self { since, every, is_descending: false })),
        }
    }

    /// From `last` backwards.
    pub fn times(self, last: Time) -> Result<Vec<Time>> {
        let first = self.since.added_to(last, -1).ok_or_else(|| Error::invalid("it is too long ago").at("since"))?;
        let earlier = (0..).map_while(|steps: i64| self.every.added_to(last, -steps));
        let times: Vec<Time> = earlier.take_while(|time| *time >= first).take(MAX_TIMES + 1).collect();
        if times.len() > MAX_TIMES {
            let message = format!("a series has at most {MAX_TIMES} times; choose a longer step");
            return Err(Error::new(Code::LimitExceeded, message).at("every"));
        }
        Ok(times)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(text: &str) -> Time {
        format!("{text}T12:00:00Z").parse().unwrap()
    }

    #[test]
    fn a_relative_time_follows_the_calendar() {
        let now = day("2028-03-31");
        for (text, expected) in [
            ("now", "2028-03-31"),
            ("now-48h", "2028-03-29"),
            ("now - 1 w", "2028-03-24"),
            ("now-1m", "2028-02-29"),
            ("now+1y", "2029-03-31"),
        ] {
            assert_eq!(relative_time(text, now), Some(Ok(day(expected))), "{text}");
        }
        for text in ["now-7", "now+1.5d", "now 1y", "now-4000000000y", "now+99999999d"] {
            assert!(relative_time(text, now).unwrap().is_err(), "{text}");
        }
        assert_eq!((relative_time("nowhere", now), relative_time("now-playing", now)), (None, None));
    }

    #[test]
    fn a_series_ends_at_the_views_time() {
        let times = |since, every| Series::parse(Some(since), every)?.unwrap().times(day("2028-03-31"));
        assert_eq!(times("2m", Some("1m")).unwrap(), ["2028-03-31", "2028-02-29", "2028-01-31"].map(day));
        assert_eq!(times("10d", Some("1w")).unwrap(), ["2028-03-31", "2028-03-24"].map(day));
        assert_eq!(times("30d", None).unwrap().len(), 31);
        assert!(times("1y", Some("1h")).is_err() && times("1d", Some("0h")).is_err());
    }
}
