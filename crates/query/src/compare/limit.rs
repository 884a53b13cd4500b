//! A value in a question, with which stored ones are compared.
//!
//! Not every pair compares. `n/a` is neither more nor less than 8, and to take it for either would pass for an answer.

use std::cmp::Ordering;

use foldhash::HashSet;
use stratigraph_model::{Error, Result, ValueType, quoted};

use super::shape::Shape;
use super::version::Version;
use super::{SortKey, TextOrder};
use crate::question::CompareAs;

/// A bound, in each form with which a value may be compared.
pub struct Limit<'a> {
    given: &'a str,
    /// As the question says to compare, if it does.
    told: Option<(CompareAs, SortKey)>,
    shape: Shape,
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

/// An item that cannot be compared with a bound.
#[derive(Clone, Copy)]
pub struct Misfit<'a> {
    item: &'a str,
    bound: &'a str,
    cause: Cause,
}

#[derive(Clone, Copy)]
enum Cause {
    ItemIsNo(CompareAs),
    BoundIsNo(CompareAs),
    ItemIsAmbiguous(CompareAs),
    OtherUnit,
}

impl<'a> Limit<'a> {
    pub fn new(given: &'a str, told: Option<CompareAs>) -> Result<Self> {
        Ok(Self {
            given,
            told: told.map(|way| read(given, way).map(|key| (way, key))).transpose()?,
            shape: Shape::of(given),
            natural: SortKey::natural(given),
            has_epoch: Version::has_epoch(given),
        })
    }

    /// How an item of a column whose text has that order compares with it. A blank one is missing, and gives `None`.
    pub fn compare(&self, kind: ValueType, item: &'a str, order: TextOrder) -> Result<Option<Ordering>, Misfit<'a>> {
        if item.trim().is_empty() {
            return Ok(None);
        }
        let compared = match (&self.told, CompareAs::of_type(kind)) {
            (Some((way, bound)), _) => self.compare_as(*way, item, bound),
            (None, Some(way)) => self.key_as(way).and_then(|bound| self.compare_as(way, item, bound)),
            (None, None) => self.compare_text(item, order),
        };
        compared.map(Some).map_err(|cause| Misfit { item, bound: self.given, cause })
    }

    /// Whether it can be compared with values of this type. With text it may be.
    pub fn suits(&self, kind: ValueType) -> bool {
        self.told.is_some() || CompareAs::of_type(kind).is_none_or(|way| self.key_as(way).is_ok())
    }

    fn key_as(&self, way: CompareAs) -> Result<&SortKey, Cause> {
        match (&self.shape, way) {
            (Shape::Amount { key, unit }, CompareAs::Number) if unit.is_empty() => Ok(key),
            (Shape::Date(key), CompareAs::Date) => Ok(key),
            _ => Err(Cause::BoundIsNo(way)),
        }
    }

    fn compare_as(&self, way: CompareAs, item: &str, bound: &SortKey) -> Result<Ordering, Cause> {
        let own = SortKey::read(item, way).ok_or(Cause::ItemIsNo(way))?;
        let own = if self.has_epoch { own } else { without_epoch(own) };
        Ok(own.cmp(bound))
    }

    /// The two compare as text only where neither looks like a number or a date that would then be misplaced.
    fn compare_text(&self, item: &str, order: TextOrder) -> Result<Ordering, Cause> {
        let as_text = || Ok(SortKey::natural(item).cmp(&self.natural));
        match (Shape::of(item), &self.shape) {
            (Shape::Amount { .. } | Shape::Version | Shape::Code, Shape::Amount { .. }) if order.has_versions => {
                as_text()
            }
            (Shape::Amount { key, unit }, Shape::Amount { key: bound, unit: wanted }) => match unit.as_str() {
                same if same == wanted => Ok(key.cmp(bound)),
                "" if order.way.is_some() => Err(Cause::BoundIsNo(CompareAs::Number)),
                _ => Err(Cause::OtherUnit),
            },
            (Shape::Date(key), Shape::Date(bound)) => Ok(key.cmp(bound)),
            // What a word gives must not depend on the order, which is not worked out for words alone.
            (Shape::Word, bound) => bound.way().map_or_else(as_text, |way| Err(Cause::ItemIsNo(way))),
            (_, Shape::Word) if order.has_words || order.way.is_none() => as_text(),
            (Shape::Ambiguous(way), _) => Err(Cause::ItemIsAmbiguous(way)),
            (own, Shape::Ambiguous(way)) => Err(Cause::BoundIsNo(own.way().unwrap_or(*way))),
            (_, bound) => match (order.way, bound.way()) {
                (Some(way), _) if bound.way() != Some(way) => Err(Cause::BoundIsNo(way)),
                (_, Some(way)) => Err(Cause::ItemIsNo(way)),
                _ => as_text(),
            },
        }
    }
}

impl Wanted {
    pub fn new(texts: &[String], way: CompareAs) -> Result<Self> {
        let mut wanted = Self::default();
        for text in texts {
            let is_of_any_epoch = way == CompareAs::Version && !Version::has_epoch(text);
            let keys = if is_of_any_epoch { &mut wanted.of_any_epoch } else { &mut wanted.keys };
            keys.insert(read(text, way)?);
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
        let (item, bound, column) = (quoted(self.item), quoted(self.bound), quoted(name));
        let way_out = "Correct it, or leave it out by another condition";
        let cannot = format!("the value {item} of {column} cannot be compared with {bound}");
        Error::invalid(match self.cause {
            Cause::ItemIsNo(way) => format!("{cannot}, as it is no {}. {way_out}", described(way)),
            Cause::OtherUnit => format!("{cannot}, as their units differ. {way_out}"),
            Cause::ItemIsAmbiguous(way) => two_meanings(self.item, name, way),
            Cause::BoundIsNo(way) => {
                let is_a_version = way == CompareAs::Number && matches!(Shape::of(self.bound), Shape::Version);
                let advice = if is_a_version { ". For versions, give a kind a field of that type" } else { "" };
                format!(
                    "{bound} is no {}, so it cannot be compared with the value {item} of {column}{advice}",
                    described(way)
                )
            }
        })
    }
}

/// Why this item of the column with that name has no place among numbers or dates, if that is because it has two.
pub fn ambiguity(item: &str, name: &str) -> Option<Error> {
    let Shape::Ambiguous(way) = Shape::of(item) else { return None };
    Some(Error::invalid(two_meanings(item, name, way)))
}

fn two_meanings(item: &str, name: &str, way: CompareAs) -> String {
    let types = if way == CompareAs::Date { "Date(%m/%d/%Y) or Date(%d/%m/%Y)" } else { "Double(.) or Double(,)" };
    format!(
        "the value {} of {} can be read in two ways. Ingest its column with the type {types}",
        quoted(item),
        quoted(name)
    )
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
        CompareAs::Number => "plain number",
        CompareAs::Version => "version, which starts with a digit",
        CompareAs::Address => "IP address",
        CompareAs::Date => "date or time such as 2027-03-01 or now-7d",
    }
}
