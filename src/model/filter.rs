//! Conditions on CIs, and the order of values.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;

use chrono::{DateTime, NaiveDate, NaiveTime};
use foldhash::HashSet;
use strum::VariantArray;

use super::canonical::canonical;
use super::{CiId, Direction, Record, Time, Value, ValueType};

/// How much of a text counts when CIs are put in order. It travels in cursors.
const SORTED_CHARACTERS: usize = 200;

#[derive(Clone, Debug)]
pub enum Filter {
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    Ids(Vec<CiId>),
    Attribute(Box<AttributeFilter>),
    /// Some value contains this text, which has been through [`fold_case`].
    Text(String),
    Relation {
        predicate: Option<String>,
        direction: Option<Direction>,
        other: Option<Box<Filter>>,
    },
    /// The layer with this ID has attributes or relations of the CI.
    InLayer(String),
    NotSeenSince(Time),
}

/// One item of the attribute's value must meet all the conditions.
#[derive(Clone, Debug, Default)]
pub struct AttributeFilter {
    pub name: String,
    ignores_case: bool,
    /// Each set has the spellings that are allowed, for each type.
    one_of: Vec<HashSet<(ValueType, String)>>,
    contains: Option<String>,
    bounds: Vec<(Ordering, Bound)>,
}

#[derive(Clone, Debug)]
struct Bound {
    /// As the user wrote it.
    given: String,
    text: String,
    number: Option<i128>,
    time: Option<i128>,
}

/// Numbers come before times, and those before all other text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SortKey {
    Number(i128),
    Time(i128),
    Text(String),
}

impl Filter {
    /// The attributes that it looks at, or `None` if that is all.
    pub fn names(&self) -> Option<BTreeSet<&str>> {
        match self {
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().try_fold(BTreeSet::new(), |names, part| Some(&names | &part.names()?))
            }
            Self::Not(inner) | Self::Relation { other: Some(inner), .. } => inner.names(),
            Self::Attribute(filter) => Some([filter.name.as_str()].into()),
            Self::Ids(_) | Self::Relation { .. } | Self::InLayer(_) | Self::NotSeenSince(_) => Some(BTreeSet::new()),
            Self::Text(_) => None,
        }
    }
}

impl AttributeFilter {
    /// The attribute exists.
    pub fn new(name: &str, ignores_case: bool) -> Self {
        Self { name: name.to_owned(), ignores_case, ..Self::default() }
    }

    /// Any spelling of a value will do: `8.0` finds the Double `8`.
    pub fn one_of(mut self, texts: &[String]) -> Self {
        let spellings = texts.iter().flat_map(|text| ValueType::VARIANTS.iter().map(move |kind| (*kind, text)));
        let spellings = spellings.filter_map(|(kind, text)| match kind {
            ValueType::Yaml | ValueType::Image => Some((kind, self.fold(text).into_owned())),
            _ => Some((kind, self.fold(&canonical(kind, text).ok()?).into_owned())),
        });
        self.one_of.push(spellings.collect());
        self
    }

    pub fn containing(self, text: &str) -> Self {
        Self { contains: Some(self.fold(text).into_owned()), ..self }
    }

    /// An item must compare with `text` like this. A date stands for its start in UTC.
    pub fn bounded(mut self, side: Ordering, text: &str) -> Self {
        let midnight = || text.parse::<NaiveDate>().ok().map(|day| format!("{day}T{}Z", NaiveTime::MIN));
        let moment = canonical(ValueType::DateTimeWithOffset, text).ok().map(Cow::into_owned).or_else(midnight);
        let bound = Bound {
            given: text.to_owned(),
            text: self.fold(text).into_owned(),
            number: number(text.trim()),
            time: moment.and_then(|it| time(&it)),
        };
        self.bounds.push((side, bound));
        self
    }

    /// The texts of which a matching CI must have one in lower case, if it is that kind of filter.
    pub fn wanted_texts(&self) -> Option<BTreeSet<&str>> {
        let texts: BTreeSet<&str> = self.one_of.first()?.iter().map(|(_, text)| text.as_str()).collect();
        // A folded sigma stands for either of its lower cases, so no one text is wanted.
        let is_ambiguous = self.ignores_case && texts.iter().any(|text| text.contains('σ'));
        (!is_ambiguous).then_some(texts)
    }

    pub fn has_bounds(&self) -> bool {
        !self.bounds.is_empty()
    }

    /// A bound that cannot be compared with a value of any of these types, such as `8 GB` with numbers.
    pub fn unfit_bound(&self, kinds: &[ValueType]) -> Option<&str> {
        let fits = |bound: &Bound, kind: &ValueType| match kind {
            ValueType::Integer | ValueType::Double => bound.number.is_some(),
            ValueType::DateTimeWithOffset | ValueType::Date => bound.time.is_some(),
            _ => true,
        };
        let is_unfit = |bound: &&Bound| !kinds.is_empty() && !kinds.iter().any(|kind| fits(bound, kind));
        self.bounds.iter().map(|(_, bound)| bound).find(is_unfit).map(|bound| bound.given.as_str())
    }

    /// `visible` has no masks.
    pub fn matches(&self, visible: &Record) -> bool {
        let only_exists = self.one_of.is_empty() && self.contains.is_none() && self.bounds.is_empty();
        visible
            .get(&self.name)
            .is_some_and(|value| only_exists || value.items().any(|item| self.admits(value.kind, item)))
    }

    fn admits(&self, kind: ValueType, item: &str) -> bool {
        let folded = self.fold(item);
        let compare = |bound: &Bound| match kind {
            ValueType::Integer | ValueType::Double => Some(number(item)?.cmp(&bound.number?)),
            ValueType::DateTimeWithOffset | ValueType::Date => Some(time(item)?.cmp(&bound.time?)),
            _ => Some((*folded).cmp(&bound.text)),
        };
        self.one_of.iter().all(|allowed| allowed.contains(&(kind, folded.to_string())))
            && self.contains.as_ref().is_none_or(|part| folded.contains(part))
            && self.bounds.iter().all(|(side, bound)| compare(bound) == Some(*side))
    }

    fn fold<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.ignores_case { fold_case(text).into() } else { text.into() }
    }
}

impl SortKey {
    /// An array goes by its first item.
    pub fn of(value: Value) -> Option<Self> {
        let item = value.items().next()?;
        match value.kind {
            ValueType::Integer | ValueType::Double => number(item).map(Self::Number),
            ValueType::DateTimeWithOffset | ValueType::Date => time(item).map(Self::Time),
            _ => Some(Self::Text(fold_case(&item.chars().take(SORTED_CHARACTERS).collect::<String>()))),
        }
    }
}

/// The text in lower case, with one letter for both of Greek's small sigmas. Which of them a capital
/// becomes depends on what follows it, so a part of a word would otherwise not be found in the word.
pub fn fold_case(text: &str) -> String {
    let lower = text.to_lowercase();
    if lower.contains('ς') { lower.replace('ς', "σ") } else { lower }
}

/// An integer that sorts as the number does: the nearest double, and then what an Integer has beyond that.
fn number(text: &str) -> Option<i128> {
    let nearest = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
    let magnitude = i128::from(nearest.abs().to_bits()) << 32;
    let beyond = text.parse::<i64>().map_or(0, |exact| i128::from(exact) - nearest as i128);
    Some(if nearest < 0.0 { -magnitude } else { magnitude } + beyond)
}

fn time(text: &str) -> Option<i128> {
    let midnight = || text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc().fixed_offset());
    let time = DateTime::parse_from_rfc3339(text).or_else(|_| midnight()).ok()?;
    Some(i128::from(time.timestamp()) * 1_000_000_000 + i128::from(time.timestamp_subsec_nanos()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::AttributesBuilder;

    fn record(kind: ValueType, items: &[&str]) -> Record {
        let mut builder = AttributesBuilder::default();
        builder.add("a", kind, true, items);
        builder.finish().valid
    }

    #[test]
    fn numbers_sort_exactly() {
        let texts = [
            "-1e300",
            "-9007199254740993",
            "-9007199254740992",
            "-0.5",
            "0",
            "1e-9",
            "9",
            "10",
            "9007199254740992",
            "9007199254740993",
        ];
        assert!(texts.map(|text| number(text).unwrap()).is_sorted_by(|a, b| a < b));
        assert_eq!(number("-0.0"), number("0"));
    }

    #[test]
    fn values_compare_by_their_type() {
        let filter = || AttributeFilter::new("a", false);
        let above = |text| filter().bounded(Ordering::Greater, text);
        let time = record(ValueType::DateTimeWithOffset, &["2025-01-01T00:30:00+01:00"]);
        assert!(
            above("2024-12-31").matches(&time) && !above("2025-01-01").matches(&time) && !above("soon").matches(&time)
        );
        assert!(
            above("9.5").matches(&record(ValueType::Integer, &["10"]))
                && !above("9").matches(&record(ValueType::Text, &["10"]))
        );
        assert!(!above("1").bounded(Ordering::Less, "9").matches(&record(ValueType::Integer, &["0", "10"])));
        let eight = filter().one_of(&["8.0".to_owned()]);
        assert!(eight.matches(&record(ValueType::Double, &["8"])) && !eight.matches(&record(ValueType::Text, &["8"])));
    }
}
