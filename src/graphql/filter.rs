//! Filters on CIs, and their order.

use std::cmp::Ordering;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

use async_graphql::{ID, InputObject, OneofObject};
use chrono::{DateTime, Utc};
use itertools::Itertools;

use super::enums::Direction;
use crate::model::{self, CiId, Code, Error, Filter, Result, SortKey, fold_case};
use crate::service::{CiCursor, Order};

/// This bounds their nesting too.
const MAX_CONDITIONS: usize = 100;

/// A condition on a CI as the view shows it: overridden and masked values do not count.
#[derive(OneofObject)]
#[graphql(name = "CIFilter")]
pub enum CiFilter {
    /// All of these hold.
    And(Vec<CiFilter>),
    /// At least one of these holds.
    Or(Vec<CiFilter>),
    /// This does not hold.
    Not(Box<CiFilter>),
    /// The CI has one of these IDs.
    Ids(Vec<ID>),
    /// The CI has such an attribute.
    Attribute(AttributeFilter),
    /// The CI has such a relation.
    Relation(RelationFilter),
    /// Some value of the CI contains this text, in any letter case.
    Text(String),
    /// This layer of the view has attributes or relations of the CI.
    InLayer(ID),
    /// No layer of the view has seen the CI at this time or later. It cannot be used with `asOf`.
    NotSeenSince(DateTime<Utc>),
}

/// With only a name, the attribute exists. Otherwise its value, or one item of its array, meets all conditions.
#[derive(InputObject)]
pub struct AttributeFilter {
    /// The attribute's name.
    name: String,
    /// It is this, in any spelling of its type.
    equals: Option<String>,
    /// It is one of these.
    #[graphql(name = "in")]
    one_of: Option<Vec<String>>,
    /// Its canonical text contains this.
    contains: Option<String>,
    /// It is greater. Numbers compare as numbers, and times as times; a date is its start in UTC.
    gt: Option<String>,
    /// It is less.
    lt: Option<String>,
    /// Compares text in lower case.
    #[graphql(default)]
    case_insensitive: bool,
}

/// A relation that meets all the conditions which are given.
#[derive(InputObject)]
pub struct RelationFilter {
    /// What it says.
    predicate: Option<String>,
    /// Which way it points, seen from the CI.
    direction: Option<Direction>,
    /// A condition on the CI at its other end.
    other: Option<Box<CiFilter>>,
}

/// An order by value: numbers, then times, then text in any letter case. CIs without the attribute come last.
#[derive(InputObject)]
#[graphql(name = "CIOrder")]
pub struct CiOrder {
    /// The attribute's name. An array goes by its first item.
    attribute: String,
    /// Puts the greatest first.
    #[graphql(default)]
    descending: bool,
}

impl CiFilter {
    pub fn into_filter(self) -> Result<Filter> {
        self.convert(&mut 0).map_err(|error| error.at("where"))
    }

    fn convert(self, conditions: &mut usize) -> Result<Filter> {
        *conditions += 1;
        if *conditions > MAX_CONDITIONS {
            return Err(Error::new(
                Code::LimitExceeded,
                "a filter has at most 100 conditions; `in` and `ids` take long lists",
            ));
        }
        let mut convert = |inner: Self| inner.convert(conditions);
        Ok(match self {
            Self::And(parts) => Filter::And(parts.into_iter().map(convert).try_collect()?),
            Self::Or(parts) => Filter::Or(parts.into_iter().map(convert).try_collect()?),
            Self::Not(inner) => Filter::Not(Box::new(convert(*inner)?)),
            Self::Ids(ids) => {
                let parsed = ids.iter().map(|id| id.parse::<CiId>());
                Filter::Ids(
                    parsed.filter(|id| !id.as_ref().is_err_and(|error| error.code == Code::NotFound)).try_collect()?,
                )
            }
            Self::Attribute(filter) => Filter::Attribute(Box::new(filter.into())),
            Self::Relation(RelationFilter { predicate, direction, other }) => {
                let other = other.map(|other| convert(*other)).transpose()?.map(Box::new);
                Filter::Relation { predicate, direction: direction.map(Into::into), other }
            }
            Self::Text(text) => Filter::Text(fold_case(&text)),
            Self::InLayer(id) => Filter::InLayer(id.0),
            Self::NotSeenSince(time) => Filter::NotSeenSince(time),
        })
    }
}

impl From<AttributeFilter> for model::AttributeFilter {
    fn from(input: AttributeFilter) -> Self {
        let mut filter = Self::new(&input.name, input.case_insensitive);
        filter = input
            .equals
            .map(|text| vec![text])
            .iter()
            .chain(&input.one_of)
            .fold(filter, |filter, texts| filter.one_of(texts));
        filter = input.contains.iter().fold(filter, |filter, text| filter.containing(text));
        filter = input.gt.iter().fold(filter, |filter, text| filter.bounded(Ordering::Greater, text));
        input.lt.iter().fold(filter, |filter, text| filter.bounded(Ordering::Less, text))
    }
}

impl From<CiOrder> for Order {
    fn from(CiOrder { attribute, descending }: CiOrder) -> Self {
        Self { attribute, is_descending: descending }
    }
}

impl fmt::Display for CiCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.key {
            None => write!(f, "{}", self.ci.0),
            Some(SortKey::Number(number)) => write!(f, "{}:n:{number}", self.ci.0),
            Some(SortKey::Time(time)) => write!(f, "{}:t:{time}", self.ci.0),
            Some(SortKey::Text(text)) => write!(f, "{}:s:{text}", self.ci.0),
        }
    }
}

impl FromStr for CiCursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, ParseIntError> {
        let (ci, key) = match text.splitn(3, ':').collect_tuple() {
            Some((ci, "n", number)) => (ci, Some(SortKey::Number(number.parse()?))),
            Some((ci, "t", time)) => (ci, Some(SortKey::Time(time.parse()?))),
            Some((ci, "s", text)) => (ci, Some(SortKey::Text(text.to_owned()))),
            _ => (text, None),
        };
        Ok(Self { key, ci: CiId(ci.parse()?) })
    }
}
