//! Tests one value against the conditions of an attribute filter.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Bound;

use foldhash::{HashMap, HashSet};
use ipnet::IpNet;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};
use stratigraph_model::{Code, Error, Result, Value, ValueType, canonical, fold_case, quoted};
use strum::VariantArray;

use super::{AttributeFilter, CompareAs, Condition, SortKey};

const MAX_PATTERN_BYTES: usize = 4096;
/// The time of a search is at worst this size times the text's.
const MAX_COMPILED_PATTERN_BYTES: usize = 1 << 20;

pub struct Matcher<'a> {
    filter: &'a AttributeFilter,
    tests: Vec<Test<'a>>,
}

enum Test<'a> {
    /// For each text, the types in which it is a canonical spelling of a wanted value.
    Spelled(HashMap<String, Vec<ValueType>>),
    EqualAs(CompareAs, HashSet<SortKey>),
    Contains(Cow<'a, str>),
    StartsWith(Cow<'a, str>),
    Matches(Regex),
    InNetwork(IpNet),
    Beyond(Limit<'a>),
}

/// A bound, in each form with which a value may be compared.
struct Limit<'a> {
    /// How a value that passes compares with it.
    side: Ordering,
    is_inclusive: bool,
    given: &'a str,
    text: Cow<'a, str>,
    number: Option<SortKey>,
    time: Option<SortKey>,
    /// As the filter says to compare, if it does.
    told: Option<SortKey>,
}

impl AttributeFilter {
    /// Finds a pattern, a network or a bound that cannot be read.
    pub fn check(&self) -> Result<()> {
        Matcher::new(self).map(drop)
    }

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
    pub fn new(filter: &'a AttributeFilter) -> Result<Self> {
        let test = |condition: &'a Condition| -> Result<Option<Test>> {
            Ok(Some(match (condition, filter.of.compare_as) {
                (Condition::OneOf(texts), None) => Test::Spelled(filter.spellings(texts)),
                (Condition::OneOf(texts), Some(way)) => {
                    Test::EqualAs(way, texts.iter().map(|text| read_as(text, way)).try_collect()?)
                }
                (Condition::Contains(part), _) => Test::Contains(filter.fold(part)),
                (Condition::StartsWith(start), _) => Test::StartsWith(filter.fold(start)),
                (Condition::Matches(pattern), _) => Test::Matches(compile(pattern, filter.ignores_case)?),
                (Condition::InNetwork(text), _) => Test::InNetwork(network(text)?),
                (Condition::Above(bound), _) => return Limit::test(filter, Ordering::Greater, bound),
                (Condition::Below(bound), _) => return Limit::test(filter, Ordering::Less, bound),
            }))
        };
        let tests = filter.conditions.iter().map(test).flatten_ok().try_collect();
        Ok(Self { filter, tests: tests.map_err(|error: Error| error.at(quoted(&filter.of.name)))? })
    }

    pub fn matches(&self, value: Value) -> bool {
        self.tests.is_empty() || value.items().any(|item| self.admits(value.kind, item))
    }

    /// A bound that cannot be compared with a value of any of these types, such as `8 GB` with numbers.
    pub fn unfit_bound(&self, kinds: &[ValueType]) -> Option<&str> {
        let mut limits =
            self.tests.iter().filter_map(|test| if let Test::Beyond(limit) = test { Some(limit) } else { None });
        let fits = |limit: &Limit, kind: ValueType| self.way(kind).is_none_or(|way| limit.key(way).is_some());
        limits.find(|limit| !kinds.is_empty() && !kinds.iter().any(|kind| fits(limit, *kind))).map(|limit| limit.given)
    }

    fn admits(&self, kind: ValueType, item: &str) -> bool {
        let folded = self.filter.fold(item);
        self.tests.iter().all(|test| match test {
            Test::Spelled(spellings) => spellings.get(&*folded).is_some_and(|kinds| kinds.contains(&kind)),
            Test::EqualAs(way, keys) => SortKey::read(item, *way).is_some_and(|key| keys.contains(&key)),
            Test::Contains(part) => folded.contains(&**part),
            Test::StartsWith(start) => folded.starts_with(&**start),
            Test::Matches(pattern) => pattern.is_match(item),
            Test::InNetwork(network) => address(item).is_some_and(|address| network.contains(&address)),
            Test::Beyond(limit) => {
                let order = match self.way(kind) {
                    Some(way) => SortKey::read(item, way).zip(limit.key(way)).map(|(own, bound)| own.cmp(bound)),
                    None => Some(folded.cmp(&limit.text)),
                };
                order == Some(limit.side) || limit.is_inclusive && order == Some(Ordering::Equal)
            }
        })
    }

    /// How a value of this type is compared, unless as text.
    fn way(&self, kind: ValueType) -> Option<CompareAs> {
        self.filter.of.compare_as.or(CompareAs::of_type(kind))
    }
}

impl<'a> Limit<'a> {
    fn test(filter: &AttributeFilter, side: Ordering, bound: &'a Bound<String>) -> Result<Option<Test<'a>>> {
        let (Bound::Included(given) | Bound::Excluded(given)) = bound else { return Ok(None) };
        Ok(Some(Test::Beyond(Self {
            side,
            is_inclusive: matches!(bound, Bound::Included(_)),
            given,
            text: filter.fold(given),
            number: SortKey::read(given, CompareAs::Number),
            time: SortKey::read(given, CompareAs::Date),
            told: filter.of.compare_as.map(|way| read_as(given, way)).transpose()?,
        })))
    }

    fn key(&self, way: CompareAs) -> Option<&SortKey> {
        match way {
            CompareAs::Number => self.number.as_ref(),
            CompareAs::Date => self.time.as_ref(),
            CompareAs::Version | CompareAs::Address => self.told.as_ref(),
        }
    }
}

fn read_as(text: &str, way: CompareAs) -> Result<SortKey> {
    let wanted = match way {
        CompareAs::Number => "number",
        CompareAs::Version => "version, which starts with a digit",
        CompareAs::Address => "IP address",
        CompareAs::Date => "date or time, such as 2027-03-01",
    };
    SortKey::read(text, way).ok_or_else(|| Error::invalid(format_args!("{} is no {wanted}", quoted(text))))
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

/// Tools write an address with the length of its prefix, or with its zone.
pub(super) fn address(text: &str) -> Option<IpAddr> {
    let bare = text.trim().split(['/', '%']).next()?;
    bare.parse().ok().map(|address: IpAddr| address.to_canonical())
}

#[cfg(test)]
mod tests {
    use std::ops::Bound::*;

    use stratigraph_model::AttributesBuilder;

    use super::Condition::*;
    use super::ValueType::*;
    use super::*;

    fn check(
        compare_as: Option<CompareAs>,
        conditions: Vec<Condition>,
        kind: ValueType,
        items: &[&str],
    ) -> Result<bool> {
        let mut builder = AttributesBuilder::default();
        builder.add("a", kind, true, items);
        let mut filter = AttributeFilter { conditions, ..Default::default() };
        filter.of.compare_as = compare_as;
        Ok(Matcher::new(&filter)?.matches(builder.finish().valid.get("a").unwrap()))
    }

    #[test]
    fn values_compare_by_their_type_unless_told() {
        let above = |text: &str| Above(Excluded(text.to_owned()));
        let time = ["2025-01-01T00:30:00+01:00"];
        for (compare_as, conditions, kind, items, expected) in [
            (None, vec![above("2024-12-31")], DateTimeWithOffset, &time[..], true),
            (None, vec![above("2025-01-01")], DateTimeWithOffset, &time, false),
            (None, vec![above("soon")], DateTimeWithOffset, &time, false),
            (None, vec![above("9.5")], Integer, &["10"], true),
            (None, vec![above("9")], Text, &["10"], false),
            (Some(CompareAs::Number), vec![above("9")], Text, &["10"], true),
            (Some(CompareAs::Version), vec![above("5.9")], Text, &["5.10"], true),
            (Some(CompareAs::Date), vec![OneOf(vec!["2027-03-01".into()])], Text, &["1 Mar 2027"], true),
            (None, vec![Below(Included("2027-03-01".into()))], Date, &["2027-03-01"], true),
            (None, vec![above("1"), Below(Excluded("9".into()))], Integer, &["0", "10"], false),
            (None, vec![OneOf(vec!["8.0".into()])], Double, &["8"], true),
            (None, vec![OneOf(vec!["8.0".into()])], Text, &["8"], false),
            (None, vec![StartsWith("we".into()), Matches(r"-\d+$".into())], Text, &["web-12"], true),
            (None, vec![InNetwork("10.0.0.0/8".into())], Text, &["fe80::1%eth0", "10.1.2.3/24"], true),
            (None, vec![InNetwork("10.0.0.0/8".into())], Text, &["110.0.0.1", "10"], false),
        ] {
            assert_eq!(check(compare_as, conditions.clone(), kind, items), Ok(expected), "{conditions:?} {items:?}");
        }
        for condition in [Matches("(".into()), Matches("(a{999}){999}".into()), InNetwork("10/8".into()), above("x")] {
            assert!(check(Some(CompareAs::Version), vec![condition], Text, &[]).is_err());
        }
    }
}
