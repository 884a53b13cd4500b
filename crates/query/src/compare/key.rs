//! Keys that sort as their values do.

use std::borrow::Cow;
use std::net::IpAddr;

use chrono::{DateTime, NaiveTime};
use stratigraph_model::{Notation, ValueType, canonical, fold_case, parse_date};

use super::TextOrder;
use super::shape::Shape;
use super::text::push_number;
use super::version::Version;
use crate::question::CompareAs;

/// How much of an item counts when CIs are put in order, as it travels in cursors. A Double that is written in full
/// fits.
pub const MAX_SORTED_CHARACTERS: usize = 400;

/// Numbers come before times, and those before all other text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SortKey {
    Number(i128),
    Time(i128),
    Version(Box<Version>),
    Text(String),
}

impl SortKey {
    /// For an item of a column whose text has that order. `None` if it is blank, or not what it was said to be.
    pub(crate) fn of(kind: ValueType, item: &str, told: Option<CompareAs>, order: TextOrder) -> Option<Self> {
        let start = item.char_indices().nth(MAX_SORTED_CHARACTERS).map_or(item, |(end, _)| &item[..end]);
        if let Some(way) = told.or(CompareAs::of_type(kind)) {
            return Self::read(start, way);
        }
        let in_its_way = order.way.and_then(|_| Shape::of(start).into_key());
        in_its_way.or_else(|| (!start.trim().is_empty()).then(|| Self::natural(start)))
    }

    /// `None` if the text is no such thing.
    pub fn read(text: &str, compare_as: CompareAs) -> Option<Self> {
        let text = text.trim();
        match compare_as {
            CompareAs::Number => number(text).map(Self::Number),
            CompareAs::Date => time(text).map(Self::Time),
            CompareAs::Version => Version::read(text).map(Box::new).map(Self::Version),
            CompareAs::Address => address(text).map(|address| match address {
                IpAddr::V4(short) => Self::Number(short.to_bits().into()),
                IpAddr::V6(long) => Self::Text(format!("{:032x}", long.to_bits())),
            }),
        }
    }

    /// Whether it is of a word in a column of numbers or dates. Those come last in either direction.
    pub(crate) fn is_odd_one_in(&self, order: TextOrder) -> bool {
        order.way.is_some() && matches!(self, Self::Text(_))
    }

    /// Letter case does not count, and runs of digits count as numbers. So `web-9` is before `Web-10`.
    pub(super) fn natural(text: &str) -> Self {
        let folded = fold_case(text);
        let mut key = String::with_capacity(folded.len() + 4);
        let mut rest = folded.as_str();
        while let Some(start) = rest.find(|letter: char| letter.is_ascii_digit()) {
            key.push_str(&rest[..start]);
            // Beside other characters, a number stands where any digit would.
            key.push('0');
            rest = push_number(&mut key, &rest[start..]);
        }
        key.push_str(rest);
        Self::Text(key)
    }
}

impl CompareAs {
    /// `None` for the types that compare as text.
    pub(crate) fn of_type(kind: ValueType) -> Option<Self> {
        match kind {
            ValueType::Integer | ValueType::Double => Some(Self::Number),
            ValueType::DateTimeWithOffset | ValueType::Date => Some(Self::Date),
            _ => None,
        }
    }
}

/// A number as programs write it, from one as people do: `1,024.5` gives `1024.5`. `None` for other text, and for
/// `1,500`, which has two meanings.
pub fn plain_number(text: &str) -> Option<Cow<'_, str>> {
    if text.len() > MAX_SORTED_CHARACTERS {
        return None;
    }
    if let Ok(number) = text.parse::<f64>() {
        return number.is_finite().then_some(text.into());
    }
    // `3.10.100` is far more often a version than three million.
    let has_only_points = text.contains('.') && !text.contains([',', ' ', '\'']);
    let starts_like_one = text.starts_with(|first: char| first.is_ascii_digit() || "+-−".contains(first));
    if has_only_points || !starts_like_one {
        return None;
    }
    Notation::plain(ValueType::Double).convert(text).ok().map(Cow::from)
}

/// An integer that sorts as the number does: the nearest double, and then what an Integer has beyond that.
fn number(text: &str) -> Option<i128> {
    let exact = text.parse::<i64>().ok();
    let nearest = exact.map(|whole| whole as f64).or_else(|| plain_number(text)?.parse().ok())?;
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

/// Tools write an address with the length of its prefix, or with its zone.
pub fn address(text: &str) -> Option<IpAddr> {
    let bare = text.trim().split(['/', '%']).next()?;
    bare.parse().ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_ascending(key: impl Fn(&str) -> Option<SortKey>, texts: &str) {
        let keys: Vec<_> = texts.split(" < ").map(|text| (key(text).expect(text), text)).collect();
        for pair in keys.windows(2) {
            assert!(pair[0].0 < pair[1].0, "{} < {}", pair[0].1, pair[1].1);
        }
    }

    #[test]
    fn numbers_sort_exactly() {
        let texts = "-1e300 < -9007199254740993 < -9007199254740992 < -0.5 < 0 < 1e-9 < 1,5 < 9 < 10 < 1,024.0 < 2 048 \
                     < 9007199254740992 < 9007199254740993";
        assert_ascending(|text| SortKey::read(text, CompareAs::Number), texts);
        assert_eq!(number("-0.0"), number("0"));
        assert_eq!(["1,500", "3.10.100", "inf", "8 GB", ""].map(number), [None; 5]);
    }

    #[test]
    fn dates_and_times_sort_together() {
        let texts = "2027-03-01T00:30:00+01:00 < 1.3.2027 < 2027-03-01 08:00:00 < 2 Mar 2027";
        assert_ascending(|text| SortKey::read(text, CompareAs::Date), texts);
    }

    #[test]
    fn digits_in_text_count_as_numbers() {
        let texts = "1.8 < 1.9.2 < 1.10 < 8 GB < 016 GB < web < web-9 < Web-10 < web2 < web2a < weba";
        assert_ascending(|text| Some(SortKey::natural(text)), texts);
    }
}
