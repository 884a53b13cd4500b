//! The order of values.

use std::fmt;
use std::net::IpAddr;
use std::num::ParseIntError;
use std::str::FromStr;

use chrono::{DateTime, NaiveTime};
use stratigraph_model::{Value, ValueType, canonical, fold_case, parse_date};

use super::CompareAs;
use super::matcher::address;

/// How much of a text counts when CIs are put in order. It travels in cursors.
const SORTED_CHARACTERS: usize = 200;

/// Numbers come before times, and those before all other text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SortKey {
    Number(i128),
    Time(i128),
    Text(String),
}

impl SortKey {
    /// An array goes by its first item.
    pub fn of(value: Value, compare_as: Option<CompareAs>) -> Option<Self> {
        let item = value.items().next()?;
        match compare_as.or(CompareAs::of_type(value.kind)) {
            Some(compare_as) => Self::read(item, compare_as),
            None => Some(Self::Text(fold_case(&item.chars().take(SORTED_CHARACTERS).collect::<String>()))),
        }
    }

    /// `None` if the text is no such thing.
    pub fn read(text: &str, compare_as: CompareAs) -> Option<Self> {
        let text = text.trim();
        match compare_as {
            CompareAs::Number => number(text).map(Self::Number),
            CompareAs::Date => time(text).map(Self::Time),
            CompareAs::Version => version(text).map(Self::Text),
            CompareAs::Address => address(text).map(|address| match address {
                IpAddr::V4(short) => Self::Number(short.to_bits().into()),
                IpAddr::V6(long) => Self::Text(format!("{:032x}", long.to_bits())),
            }),
        }
    }
}

impl CompareAs {
    /// `None` for the types that compare as text.
    pub(super) fn of_type(kind: ValueType) -> Option<Self> {
        match kind {
            ValueType::Integer | ValueType::Double => Some(Self::Number),
            ValueType::DateTimeWithOffset | ValueType::Date => Some(Self::Date),
            _ => None,
        }
    }
}

/// An integer that sorts as the number does: the nearest double, and then what an Integer has beyond that.
fn number(text: &str) -> Option<i128> {
    let exact = text.parse::<i64>().ok();
    let nearest = exact.map(|whole| whole as f64).or_else(|| text.parse().ok()).filter(|it| it.is_finite())?;
    let magnitude = i128::from(nearest.abs().to_bits()) << 32;
    let beyond = exact.map_or(0, |exact| i128::from(exact) - nearest as i128);
    Some(if nearest < 0.0 { -magnitude } else { magnitude } + beyond)
}

/// In nanoseconds. A date, and a time without an offset, are in UTC.
fn time(text: &str) -> Option<i128> {
    let with_offset =
        |text: &str| DateTime::parse_from_rfc3339(&canonical(ValueType::DateTimeWithOffset, text).ok()?).ok();
    let midnight = || Some(parse_date(text).ok()?.and_time(NaiveTime::MIN).and_utc().fixed_offset());
    let time = with_offset(text).or_else(|| with_offset(&format!("{text}Z"))).or_else(midnight)?;
    Some(i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos()))
}

/// A text that sorts as dpkg sorts `[epoch:]version[-revision]`. A version starts with a digit, or with `v` and one.
fn version(text: &str) -> Option<String> {
    let text = text.strip_prefix(['v', 'V']).unwrap_or(text);
    if !text.starts_with(|first: char| first.is_ascii_digit()) || text.len() > SORTED_CHARACTERS {
        return None;
    }
    let has_epoch = |(epoch, _): &(&str, &str)| epoch.bytes().all(|byte| byte.is_ascii_digit());
    let (epoch, rest) = text.split_once(':').filter(has_epoch).unwrap_or(("", text));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    let mut key = String::new();
    [epoch, upstream, revision].into_iter().for_each(|part| push_version_part(&mut key, part));
    Some(key)
}

/// A part is runs of other characters and of digits in turn. In the former `~` comes before the run's end, then come
/// the letters, and then the rest. The latter compare as numbers, so each is written after its length.
fn push_version_part(key: &mut String, part: &str) {
    const TILDE: char = '!';
    const END: char = '#';
    let after_letters = |code: usize| char::from_u32(0x100 + code as u32).unwrap_or(char::MAX);
    let mut rest = part;
    loop {
        let (others, after) = rest.split_at(rest.find(|letter: char| letter.is_ascii_digit()).unwrap_or(rest.len()));
        let (digits, after) =
            after.split_at(after.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(after.len()));
        key.extend(others.bytes().map(|byte| match byte {
            b'~' => TILDE,
            letter if letter.is_ascii_alphabetic() => letter.into(),
            other => after_letters(other.into()),
        }));
        let digits = digits.trim_start_matches('0');
        key.extend([END, after_letters(digits.len())]);
        key.push_str(digits);
        rest = after;
        if rest.is_empty() {
            return key.push(END);
        }
    }
}

/// Its form in a cursor.
impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "n:{number}"),
            Self::Time(time) => write!(f, "t:{time}"),
            Self::Text(text) => write!(f, "s:{text}"),
        }
    }
}

impl FromStr for SortKey {
    type Err = Option<ParseIntError>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("n", number)) => Ok(Self::Number(number.parse()?)),
            Some(("t", time)) => Ok(Self::Time(time.parse()?)),
            Some(("s", text)) => Ok(Self::Text(text.to_owned())),
            _ => Err(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_ascending(compare_as: CompareAs, texts: &str) {
        let keys: Vec<_> =
            texts.split(" < ").map(|text| (SortKey::read(text, compare_as).expect(text), text)).collect();
        for pair in keys.windows(2) {
            assert!(pair[0].0 < pair[1].0, "{} < {}", pair[0].1, pair[1].1);
        }
    }

    #[test]
    fn numbers_sort_exactly() {
        let texts = "-1e300 < -9007199254740993 < -9007199254740992 < -0.5 < 0 < 1e-9 < 9 < 10 < 9007199254740992 < 9007199254740993";
        assert_ascending(CompareAs::Number, texts);
        assert_eq!(number("-0.0"), number("0"));
    }

    #[test]
    fn versions_sort_as_dpkg_does() {
        let texts = "1.0~~ < 1.0~rc1 < 1.0 < 1.0-1 < 1.0-1+b1 < 1.0a < 1.0+git < 1.0.0 < v1.2 < 5.9 < 5.10 < 5.10.0-28-amd64 < 1:0.1";
        assert_ascending(CompareAs::Version, texts);
        assert_eq!((version("0:1.01-0"), version("stable")), (version("1.1"), None));
    }

    #[test]
    fn dates_and_times_sort_together() {
        assert_ascending(CompareAs::Date, "2027-03-01T00:30:00+01:00 < 1.3.2027 < 2027-03-01 08:00:00 < 2 Mar 2027");
    }
}
