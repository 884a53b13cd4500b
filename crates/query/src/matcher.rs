//! Tests one value against the conditions of a filter.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Bound;

use foldhash::HashMap;
use ipnet::IpNet;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use stratigraph_model::{Code, Error, Result, Value, ValueType, canonical, fold_case, quoted};
use strum::VariantArray;

use crate::compare::{Limit, Misfit, SortKey, TextOrder, Wanted, address};
use crate::question::{CompareAs, Condition};
use crate::{Filter, ValueFilter};

const MAX_PATTERN_BYTES: usize = 4096;
/// The time of a search is at worst this size times the text's.
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;

pub struct Matcher<'a> {
    filter: &'a ValueFilter,
    tests: Vec<Test<'a>>,
}

enum Test<'a> {
    Anything,
    Exactly(&'a str),
    /// For each text, the types in which it is a canonical spelling of a wanted value.
    Spelled(HashMap<String, Vec<ValueType>>),
    EqualAs(CompareAs, Wanted),
    Contains(Cow<'a, str>),
    StartsWith(Cow<'a, str>),
    Matches(Regex),
    InNetwork(IpNet),
    Beyond {
        limit: Box<Limit<'a>>,
        /// How a value that passes compares with it.
        side: Ordering,
        is_inclusive: bool,
    },
}

impl Filter {
    /// Finds a pattern, a network or a bound that cannot be read.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Value(filter) => Matcher::new(filter).map(drop),
            _ => self.inner().iter().try_for_each(Self::check),
        }
    }
}

impl ValueFilter {
    /// The texts of which a matching CI must have one in lower case, if it is that kind of filter.
    pub fn wanted_texts(&self) -> Option<BTreeSet<String>> {
        let texts = self.conditions.iter().find_map(|condition| match condition {
            Condition::OneOf(texts) if self.of.plain_attribute().is_some() => Some(texts),
            _ => None,
        })?;
        let spellings: BTreeSet<String> = self.spellings(texts).into_keys().collect();
        // A folded sigma stands for either of its lower cases, so no one text is wanted.
        let is_ambiguous = self.ignores_case && spellings.iter().any(|text| text.contains('σ'));
        (!is_ambiguous).then_some(spellings)
    }

    fn spellings(&self, texts: &[String]) -> HashMap<String, Vec<ValueType>> {
        let mut spellings: HashMap<String, Vec<ValueType>> = HashMap::default();
        for (text, kind) in texts.iter().cartesian_product(ValueType::VARIANTS) {
            let spelling = match kind {
                ValueType::Yaml | ValueType::Image => Some(Cow::from(text)),
                _ => canonical(*kind, text).ok(),
            };
            spelling.inspect(|text| spellings.entry(self.fold(text).into_owned()).or_default().push(*kind));
        }
        spellings
    }

    fn fold<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.ignores_case { fold_case(text).into() } else { text.into() }
    }
}

impl<'a> Matcher<'a> {
    pub fn new(filter: &'a ValueFilter) -> Result<Self> {
        let tests = filter.conditions.iter().map(|condition| Test::new(filter, condition)).try_collect();
        Ok(Self { filter, tests: tests.map_err(|error: Error| error.at(quoted(&filter.of.name)))? })
    }

    /// `order` is that of the text in the value's column. It is a misfit only if nothing else decides.
    pub fn matches<'v>(&'v self, value: Value<'v>, order: TextOrder) -> Result<bool, Misfit<'v>> {
        let mut otherwise = Ok(self.tests.is_empty());
        for item in value.items() {
            match self.admits(value.kind, item, order) {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                misfit => otherwise = otherwise.and(misfit),
            }
        }
        otherwise
    }

    /// Whether its bounds can be compared with values of this type.
    pub fn suits(&self, kind: ValueType) -> bool {
        self.tests.iter().all(|test| if let Test::Beyond { limit, .. } = test { limit.suits(kind) } else { true })
    }

    fn admits<'v>(&'v self, kind: ValueType, item: &'v str, order: TextOrder) -> Result<bool, Misfit<'v>> {
        let folded = self.filter.fold(item);
        let mut otherwise = Ok(true);
        for test in &self.tests {
            let passes = match test {
                Test::Anything => Ok(!item.trim().is_empty()),
                Test::Exactly(text) => Ok(item == *text),
                Test::Spelled(spellings) => Ok(spellings.get(&*folded).is_some_and(|kinds| kinds.contains(&kind))),
                Test::EqualAs(way, keys) => Ok(SortKey::read(item, *way).is_some_and(|key| keys.has(key))),
                Test::Contains(part) => Ok(folded.contains(&**part)),
                Test::StartsWith(start) => Ok(folded.starts_with(&**start)),
                Test::Matches(pattern) => Ok(pattern.is_match(item)),
                Test::InNetwork(network) => Ok(address(item).is_some_and(|address| network.contains(&address))),
                Test::Beyond { limit, side, is_inclusive } => limit
                    .compare(kind, item, order)
                    .map(|found| found == Some(*side) || *is_inclusive && found == Some(Ordering::Equal)),
            };
            match passes {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                misfit => otherwise = otherwise.and(misfit),
            }
        }
        otherwise
    }
}

impl<'a> Test<'a> {
    fn new(filter: &ValueFilter, condition: &'a Condition) -> Result<Self> {
        let told = filter.of.compare_as;
        let beyond = |side, bound: &'a Bound<String>| {
            let (Bound::Included(given) | Bound::Excluded(given)) = bound else { return Ok(Self::Anything) };
            let is_inclusive = matches!(bound, Bound::Included(_));
            Limit::new(given, told).map(|limit| Self::Beyond { limit: Box::new(limit), side, is_inclusive })
        };
        Ok(match (condition, told) {
            (Condition::Anything, _) => Self::Anything,
            (Condition::Exactly(text), _) => Self::Exactly(text),
            (Condition::OneOf(texts), None) => Self::Spelled(filter.spellings(texts)),
            (Condition::OneOf(texts), Some(way)) => Self::EqualAs(way, Wanted::new(texts, way)?),
            (Condition::Contains(part), _) => Self::Contains(filter.fold(part)),
            (Condition::StartsWith(start), _) => Self::StartsWith(filter.fold(start)),
            (Condition::Matches(pattern), _) => Self::Matches(compile(pattern, filter.ignores_case)?),
            (Condition::InNetwork(text), _) => Self::InNetwork(network(text)?),
            (Condition::Above(bound), _) => beyond(Ordering::Greater, bound)?,
            (Condition::Below(bound), _) => beyond(Ordering::Less, bound)?,
        })
    }
}

pub fn compile(pattern: &str, ignores_case: bool) -> Result<Regex> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(
            Error::new(Code::LimitExceeded, format_args!("it is longer than {MAX_PATTERN_BYTES} bytes")).at("matches")
        );
    }
    let regex =
        RegexBuilder::new(pattern).case_insensitive(ignores_case).size_limit(MAX_COMPILED_PATTERN_BYTES).build();
    regex.map_err(|error| Error::invalid(error).at("matches"))
}

/// A bare address is the network of that address alone.
fn network(text: &str) -> Result<IpNet> {
    let network = text.trim().parse().ok().or_else(|| text.trim().parse::<IpAddr>().ok().map(IpNet::from));
    network.ok_or_else(|| {
        Error::invalid(format_args!("{} is no network, such as 10.0.0.0/8", quoted(text))).at("inNetwork")
    })
}

#[cfg(test)]
mod tests {
    use std::ops::Bound::*;

    use stratigraph_model::AttributesBuilder;

    use super::Condition::*;
    use super::ValueType::*;
    use super::*;
    use crate::{Reading, Selector};

    /// `None` for a misfit.
    fn check(
        compare_as: Option<CompareAs>,
        conditions: Vec<Condition>,
        kind: ValueType,
        items: &[&str],
    ) -> Result<Option<bool>> {
        let mut builder = AttributesBuilder::default();
        builder.add("a", kind, true, items);
        let record = builder.finish().valid;
        let value = record.get("a").unwrap();
        let of = Selector { name: "a".into(), reading: Reading::Id, compare_as, peers: None };
        let filter = ValueFilter { of, ignores_case: false, conditions };
        let order = TextOrder::of([value].into_iter()).unwrap_or_default();
        Ok(Matcher::new(&filter)?.matches(value, order).ok())
    }

    #[test]
    fn values_compare_by_their_type_unless_told() {
        let above = |text: &str| Above(Excluded(text.to_owned()));
        let below = |text: &str| Below(Excluded(text.to_owned()));
        let time = ["2025-01-01T00:30:00+01:00"];
        let version = Some(CompareAs::Version);
        for (compare_as, conditions, kind, items, expected) in [
            (None, vec![above("2024-12-31")], DateTimeWithOffset, &time[..], Some(true)),
            (None, vec![above("2025-01-01")], DateTimeWithOffset, &time, Some(false)),
            (None, vec![above("soon")], DateTimeWithOffset, &time, None),
            (None, vec![above("9.5")], Integer, &["10"], Some(true)),
            (None, vec![above("9")], Text, &["10"], Some(true)),
            (None, vec![above("1.3")], Text, &["1.25", " "], Some(false)),
            (None, vec![above("1.9")], Text, &["1.10", "1.2.3"], Some(true)),
            (None, vec![above("1.9.2")], Text, &["1.10"], None),
            (None, vec![above("8")], Text, &["4", "n/a"], None),
            (None, vec![above("8")], Text, &["n/a", "16"], Some(true)),
            (None, vec![above("8"), Contains("1".into())], Text, &["n/a"], Some(false)),
            (None, vec![above("600")], Text, &["512", "1,500"], None),
            (None, vec![below("2028-01-01")], Text, &["1 June 2028"], Some(false)),
            (None, vec![below("2028-01-01")], Text, &["03/01/2027"], None),
            (None, vec![above("1.3"), below("1.4")], Text, &["1.25", "1.5", "8 (was 4)"], None),
            (
                None,
                vec![above("1.3"), StartsWith("1.".into())],
                Text,
                &["1.25", "TBD 2027", "1,500", "8a"],
                Some(false),
            ),
            (None, vec![above("12.3%")], Text, &["12.25%"], Some(false)),
            (None, vec![above("$100")], Text, &["$1,200.50"], Some(true)),
            (None, vec![above("600 GB")], Text, &["1 TB"], None),
            (None, vec![above("m")], Text, &["8", "16"], None),
            (None, vec![above("m")], Text, &["8", "db"], Some(false)),
            (None, vec![above("WEB-9")], Text, &["web-10"], Some(true)),
            (version, vec![above("5.9")], Text, &["5.10"], Some(true)),
            (version, vec![above("5.9")], Text, &["stable"], None),
            (version, vec![below("1.1.1")], Text, &["1:1.0.2k-19"], Some(true)),
            (version, vec![below("0:1.1.1")], Text, &["1:1.0.2k-19"], Some(false)),
            (version, vec![OneOf(vec!["1.0-1".into()])], Text, &["2:1.0-1"], Some(true)),
            (version, vec![OneOf(vec!["0:1.0-1".into()])], Text, &["2:1.0-1"], Some(false)),
            (Some(CompareAs::Date), vec![OneOf(vec!["2027-03-01".into()])], Text, &["1 Mar 2027"], Some(true)),
            (None, vec![Below(Included("2027-03-01".into()))], Date, &["2027-03-01"], Some(true)),
            (None, vec![above("1"), below("9")], Integer, &["0", "10"], Some(false)),
            (None, vec![OneOf(vec!["8.0".into()])], Double, &["8"], Some(true)),
            (None, vec![OneOf(vec!["8.0".into()])], Text, &["8"], Some(false)),
            (None, vec![StartsWith("we".into()), Matches(r"-\d+$".into())], Text, &["web-12"], Some(true)),
            (None, vec![InNetwork("10.0.0.0/8".into())], Text, &["fe80::1%eth0", "10.1.2.3/24"], Some(true)),
            (None, vec![InNetwork("10.0.0.0/8".into())], Text, &["110.0.0.1", "10"], Some(false)),
        ] {
            assert_eq!(check(compare_as, conditions.clone(), kind, items), Ok(expected), "{conditions:?} {items:?}");
        }
        for condition in [Matches("(".into()), Matches("(a{999}){999}".into()), InNetwork("10/8".into()), above("x")] {
            assert!(check(version, vec![condition], Text, &[]).is_err());
        }
    }
}
