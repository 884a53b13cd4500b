//! Filters on CIs, and their order.

use std::ops::Bound::{Excluded, Included};

use async_graphql::{ID, InputObject, OneofObject};
use chrono::{DateTime, Utc};
use itertools::Itertools;
use stratigraph_model::{CiId, Code, Error, Result, fold_case};
use stratigraph_query::{self as query, Condition, Filter, Follow, Order, Selector};

use crate::graphql::enums::{CompareAs, Direction};

/// For the parts of an order, and the attributes of a grouping.
pub const MAX_SELECTORS: usize = 16;
/// This bounds their nesting too.
pub const MAX_CONDITIONS: usize = 100;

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
    Attribute(Box<AttributeFilter>),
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
    /// The fields that lead into a JSON value. A list stands for each of its items, unless the field is a position.
    path: Option<Vec<String>>,
    /// How `equals`, `in` and the bounds compare. By default each value compares by its type.
    compare_as: Option<CompareAs>,
    /// It is this, in any spelling of its type.
    equals: Option<String>,
    /// It is one of these.
    #[graphql(name = "in")]
    one_of: Option<Vec<String>>,
    /// Its canonical text contains this.
    contains: Option<String>,
    /// Its canonical text starts with this.
    starts_with: Option<String>,
    /// This regular expression finds something in its canonical text. It cannot have look-arounds or backreferences.
    matches: Option<String>,
    /// It is an IP address in this network, such as `10.0.0.0/8`.
    in_network: Option<String>,
    /// It is greater. Numbers compare as numbers, and times as times; a date is its start in UTC.
    gt: Option<String>,
    /// It is greater or equal.
    gte: Option<String>,
    /// It is less.
    lt: Option<String>,
    /// It is less or equal.
    lte: Option<String>,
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
    /// The fields that lead into a JSON value.
    path: Option<Vec<String>>,
    /// How the values compare. By default each compares by its type.
    compare_as: Option<CompareAs>,
    /// The order among the CIs that are equal by this one.
    then: Option<Box<CiOrder>>,
}

pub fn selector(name: String, path: Option<Vec<String>>, compare_as: Option<CompareAs>) -> Selector {
    Selector { name, path: path.unwrap_or_default(), compare_as: compare_as.map(Into::into), field: None }
}

pub fn too_many_conditions() -> Error {
    Error::new(Code::LimitExceeded, "a filter has at most 100 conditions; `in` and `ids` take long lists")
}

impl CiFilter {
    pub fn into_filter(self) -> Result<Filter> {
        self.convert(&mut 0).map_err(|error| error.at("where"))
    }

    fn convert(self, conditions: &mut usize) -> Result<Filter> {
        *conditions += 1;
        if *conditions > MAX_CONDITIONS {
            return Err(too_many_conditions());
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
            Self::Attribute(filter) => Filter::Attribute(Box::new((*filter).into())),
            Self::Relation(RelationFilter { predicate, direction, other }) => {
                let other = other.map(|other| convert(*other)).transpose()?.map(Box::new);
                Filter::Relation { follow: Follow { predicate, direction: direction.map(Into::into) }, other }
            }
            Self::Text(text) => Filter::Text(fold_case(&text)),
            Self::InLayer(id) => Filter::InLayer(id.0),
            Self::NotSeenSince(time) => Filter::NotSeenSince(time),
        })
    }
}

impl From<AttributeFilter> for query::AttributeFilter {
    fn from(input: AttributeFilter) -> Self {
        let conditions = [
            input.equals.map(|text| Condition::OneOf(vec![text])),
            input.one_of.map(Condition::OneOf),
            input.starts_with.map(Condition::StartsWith),
            input.contains.map(Condition::Contains),
            input.gt.map(Excluded).map(Condition::Above),
            input.gte.map(Included).map(Condition::Above),
            input.lt.map(Excluded).map(Condition::Below),
            input.lte.map(Included).map(Condition::Below),
            input.in_network.map(Condition::InNetwork),
            input.matches.map(Condition::Matches),
        ];
        Self {
            of: selector(input.name, input.path, input.compare_as),
            ignores_case: input.case_insensitive,
            conditions: conditions.into_iter().flatten().collect(),
        }
    }
}

impl CiOrder {
    pub fn into_parts(self) -> Result<Vec<Order>> {
        let mut parts = Vec::new();
        let mut next = Some(self);
        while let Some(Self { attribute, descending, path, compare_as, then }) = next {
            parts.push(Order { by: selector(attribute, path, compare_as), is_descending: descending });
            next = then.map(|then| *then);
        }
        match parts.len() {
            ..=MAX_SELECTORS => Ok(parts),
            _ => Err(Error::new(Code::LimitExceeded, format_args!("it has more than {MAX_SELECTORS} attributes"))
                .at("orderBy")),
        }
    }
}
