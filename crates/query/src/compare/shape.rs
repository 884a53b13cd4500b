//! What a text without a type looks like.

use chrono::{Month, Weekday};
use stratigraph_model::{DateFault, parse_date};

use super::SortKey;
use crate::question::CompareAs;

const CURRENCIES: [char; 4] = ['$', '€', '£', '¥'];
/// Other units need a space before them, as `12a` is more likely a room than twelve amperes.
const TIGHT_UNITS: [&str; 11] = ["%", "kb", "mb", "gb", "tb", "pb", "kib", "mib", "gib", "tib", "pib"];

pub enum Shape {
    Blank,
    /// A number, perhaps with a unit: `8`, `12.5%`, `$900` or `16 GB`. The unit is in lower case.
    Amount {
        key: SortKey,
        unit: String,
    },
    Date(SortKey),
    /// It could be either of two numbers, as `1,500` could, or of two dates, as `03/01/2027` could.
    Ambiguous(CompareAs),
    /// It starts with three numbers that have points between them.
    Version,
    /// Any other text that starts with a digit.
    Code,
    /// Any other text, such as `n/a` or `web-1`.
    Word,
}

impl Shape {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        let Some(first) = text.chars().next() else { return Self::Blank };
        if first.is_alphabetic() && !starts_like_a_date(text) {
            return Self::Word;
        }
        let other = match first.is_ascii_digit() {
            true if looks_like_a_version(text) => Self::Version,
            true => Self::Code,
            false => Self::Word,
        };
        Self::amount(text).or_else(|| Self::date(text)).unwrap_or(other)
    }

    fn amount(text: &str) -> Option<Self> {
        let after_currency = text.strip_prefix(CURRENCIES).unwrap_or(text);
        let number = after_currency.trim_end_matches(|letter: char| !letter.is_ascii_digit());
        let (before, after) = (&text[..text.len() - after_currency.len()], &after_currency[number.len()..]);
        let is_unit = after.is_empty()
            || after.starts_with(char::is_whitespace)
            || after.starts_with(CURRENCIES)
            || TIGHT_UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(after));
        if !is_unit {
            return None;
        }
        let read = |number: &str| SortKey::read(number, CompareAs::Number);
        match read(number) {
            Some(key) => Some(Self::Amount { key, unit: [before, after.trim()].concat().to_lowercase() }),
            None if number.contains(',') => {
                read(&number.replacen(',', ".", 1)).map(|_| Self::Ambiguous(CompareAs::Number))
            }
            None => None,
        }
    }

    fn date(text: &str) -> Option<Self> {
        let ambiguous = || (parse_date(text) == Err(DateFault::Ambiguous)).then_some(Self::Ambiguous(CompareAs::Date));
        SortKey::read(text, CompareAs::Date).map(Self::Date).or_else(ambiguous)
    }

    /// How it could compare, other than as text.
    pub fn way(&self) -> Option<CompareAs> {
        match self {
            Self::Amount { .. } => Some(CompareAs::Number),
            Self::Date(_) => Some(CompareAs::Date),
            Self::Ambiguous(way) => Some(*way),
            _ => None,
        }
    }

    pub fn into_key(self) -> Option<SortKey> {
        match self {
            Self::Amount { key, .. } | Self::Date(key) => Some(key),
            _ => None,
        }
    }
}

fn starts_like_a_date(text: &str) -> bool {
    text.get(..3).is_some_and(|start| start.parse::<Month>().is_ok() || start.parse::<Weekday>().is_ok())
}

/// A date such as `1.3.2027` does too.
pub fn looks_like_a_version(text: &str) -> bool {
    let mut parts = text.splitn(3, '.');
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    parts.by_ref().take(2).all(is_number)
        && parts.next().is_some_and(|it| it.starts_with(|first: char| first.is_ascii_digit()))
}
