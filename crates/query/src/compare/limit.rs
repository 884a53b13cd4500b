//! A value in a question, with which stored ones are compared.
//!
//! Not every pair compares. `n/a` is neither more nor less than 8, and to take it for either would pass for an answer.

use std::cmp::Ordering;

use foldhash::HashSet;
use stratigraph_model::{Error, Result, ValueType, quoted};

use super::version::Version;
use super::{SortKey, TextOrder};
use crate::question::CompareAs;

/// A bound, in each form with which a value may be compared.
pub struct Limit<'a> {
    given: &'a str,
    /// As the question says to compare, if it does.
    told: Option<(CompareAs, SortKey)>,
    number: Option<SortKey>,
    time: Option<SortKey>,
    natural: SortKey,
    has_epoch: bool,
}

/// The values of which an item must equal one.
#[derive(Default)]
pub struct Wanted {
    keys: HashSet<SortKey>,
    /// The versions that were written without an epoch.
    of_any_epoch: HashSet<SortKey>,
}

/// An item that cannot be compared with a bound, because one of the two is not what the other needs.
#[derive(Clone, Copy)]
pub struct Misfit<'a> {
    item: &'a str,
    bound: &'a str,
    needed: CompareAs,
    is_the_bound: bool,
}

impl<'a> Limit<'a> {
    pub fn new(given: &'a str, told: Option<CompareAs>) -> Result<Self> {
        Ok(Self {
            given,
            told: told.map(|way| read(given, way).map(|key| (way, key))).transpose()?,
            number: SortKey::read(given, CompareAs::Number),
            time: SortKey::read(given, CompareAs::Date),
            natural: SortKey::natural(given),
            has_epoch: Version::has_epoch(given),
        })
    }

    /// How an item of a column whose text has that order compares with it. A blank one is no number or date, but none
    /// that would matter either, so it gives `None`.
    pub fn compare(&self, kind: ValueType, item: &'a str, order: TextOrder) -> Result<Option<Ordering>, Misfit<'a>> {
        let misfit = |needed, is_the_bound| Misfit { item, bound: self.given, needed, is_the_bound };
        let Some(way) = self.way(kind, item, order) else {
            return Ok(Some(SortKey::natural(item).cmp(&self.natural)));
        };
        if item.trim().is_empty() {
            return Ok(None);
        }
        let own = SortKey::read(item, way).ok_or(misfit(way, false))?;
        let own = if self.has_epoch { own } else { without_epoch(own) };
        Ok(Some(own.cmp(self.key(way).ok_or(misfit(way, true))?)))
    }

    /// How the two compare, unless as text.
    fn way(&self, kind: ValueType, item: &str, order: TextOrder) -> Option<CompareAs> {
        if let Some(way) = self.told.as_ref().map(|(way, _)| *way).or(CompareAs::of_type(kind)) {
            return Some(way);
        }
        let has_digit = item.bytes().any(|byte| byte.is_ascii_digit());
        // `1.9.2` and `16 GB` have a place among numbers as text does, but `1,500` would come before 2.
        let starts_as_a_number = item.starts_with(|first: char| first.is_ascii_digit()) && !item.contains(',');
        match order.compare_as() {
            Some(way) if has_digit => Some(way),
            _ if self.time.is_some() => Some(CompareAs::Date),
            _ if self.number.is_some() && !starts_as_a_number => Some(CompareAs::Number),
            _ => None,
        }
    }

    fn key(&self, way: CompareAs) -> Option<&SortKey> {
        match way {
            CompareAs::Number => self.number.as_ref(),
            CompareAs::Date => self.time.as_ref(),
            CompareAs::Version | CompareAs::Address => self.told.as_ref().map(|(_, key)| key),
        }
    }
}

impl Wanted {
    pub fn new(texts: &[String], way: CompareAs) -> Result<Self> {
        let mut wanted = Self::default();
        for text in texts {
            let is_of_any_epoch = way == CompareAs::Version && !Version::has_epoch(text);
            if is_of_any_epoch { &mut wanted.of_any_epoch } else { &mut wanted.keys }.insert(read(text, way)?);
        }
        Ok(wanted)
    }

    pub fn has(&self, key: SortKey) -> bool {
        self.keys.contains(&key) || self.of_any_epoch.contains(&without_epoch(key))
    }
}

impl Misfit<'_> {
    /// `name` is that of the column.
    pub fn into_error(self, name: &str) -> Error {
        let (item, bound, needed) = (quoted(self.item), quoted(self.bound), described(self.needed));
        let cause = match self.is_the_bound {
            true => format!("the bound is no {needed}. For versions, give a kind a field of that type"),
            false => format!("the value is no {needed}. Correct it, or leave it out by another condition"),
        };
        Error::invalid(format_args!("the value {item} of {} cannot be compared with {bound}, as {cause}", quoted(name)))
    }
}

/// An epoch counts only if the question has one too. An advisory says 1.1.1 where the package says 1:1.0.2, which
/// would otherwise pass for newer.
fn without_epoch(mut key: SortKey) -> SortKey {
    if let SortKey::Version(version) = &mut key {
        version.drop_epoch();
    }
    key
}

fn read(text: &str, way: CompareAs) -> Result<SortKey> {
    SortKey::read(text, way).ok_or_else(|| Error::invalid(format_args!("{} is no {}", quoted(text), described(way))))
}

fn described(way: CompareAs) -> &'static str {
    match way {
        CompareAs::Number => "number",
        CompareAs::Version => "version, which starts with a digit",
        CompareAs::Address => "IP address",
        CompareAs::Date => "date or time, such as 2027-03-01 or now-7d",
    }
}
