//! Filters on CIs, and their order.

use async_graphql::{ID, InputObject, OneofObject};
use chrono::{DateTime, Utc};
use itertools::Itertools;
use stratigraph_model::{CiId, Code, Result};
use stratigraph_query::kinds::spec::OneOrMany;
use stratigraph_query::question::{AttributeWhere, Order, Scalar, Subject, Way, Where};

use crate::graphql::enums::{CompareAs, Direction};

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
    /// It is greater. Numbers compare as numbers, and times as times; a date is its start in UTC, and `now-7d` is a
    /// time. Text compares as `orderBy` sorts it.
    gt: Option<String>,
    /// It is greater or equal.
    gte: Option<String>,
    /// It is less.
    lt: Option<String>,
    /// It is less or equal.
    lte: Option<String>,
    /// Compares text in lower case, as the bounds always do.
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

/// An order by value: numbers, then times, then text. Text sorts as numbers or as dates if all of the attribute's texts
/// are such, and else in any letter case, with runs of digits as numbers. CIs without the attribute come last.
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

pub fn subject(name: String, path: Option<Vec<String>>, compare_as: Option<CompareAs>) -> Subject {
    Subject::Attribute { name, path: path.unwrap_or_default(), compare_as: compare_as.map(Into::into) }
}

impl CiFilter {
    pub fn parse(self) -> Result<Where> {
        self.convert().map_err(|error| error.at("where"))
    }

    fn convert(self) -> Result<Where> {
        Ok(match self {
            Self::And(parts) => Where::And(parts.into_iter().map(Self::convert).try_collect()?),
            Self::Or(parts) => Where::Or(parts.into_iter().map(Self::convert).try_collect()?),
            Self::Not(inner) => inner.convert()?.negated(),
            Self::Ids(ids) => {
                let parsed = ids.iter().map(|id| id.parse::<CiId>());
                Where::Ids(
                    parsed.filter(|id| !id.as_ref().is_err_and(|error| error.code == Code::NotFound)).try_collect()?,
                )
            }
            Self::Attribute(filter) => Where::Attribute(Box::new((*filter).into())),
            Self::Relation(RelationFilter { predicate, direction, other }) => Where::Relation {
                predicate,
                direction: direction.map(|it| if it == Direction::Outgoing { Way::Outgoing } else { Way::Incoming }),
                other: other.map(|other| other.convert()).transpose()?.map(Box::new),
            },
            Self::Text(text) => Where::Text(text),
            Self::InLayer(id) => Where::InLayer(id.0),
            Self::NotSeenSince(time) => Where::NotSeenSince(time),
        })
    }
}

impl From<AttributeFilter> for AttributeWhere {
    fn from(input: AttributeFilter) -> Self {
        Self {
            name: input.name,
            path: input.path.map(OneOrMany::Many),
            compare_as: input.compare_as.map(Into::into),
            equals: input.equals.map(Scalar),
            one_of: input.one_of.map(|all| all.into_iter().map(Scalar).collect()),
            contains: input.contains.map(Scalar),
            starts_with: input.starts_with.map(Scalar),
            matches: input.matches.map(Scalar),
            in_network: input.in_network.map(Scalar),
            gt: input.gt.map(Scalar),
            gte: input.gte.map(Scalar),
            lt: input.lt.map(Scalar),
            lte: input.lte.map(Scalar),
            case_insensitive: input.case_insensitive,
        }
    }
}

impl CiOrder {
    pub fn into_parts(self) -> Vec<Order<Subject>> {
        let mut parts = Vec::new();
        let mut next = Some(self);
        while let Some(Self { attribute, descending, path, compare_as, then }) = next {
            parts.push(Order { by: subject(attribute, path, compare_as), is_descending: descending });
            next = then.map(|then| *then);
        }
        parts
    }
}
