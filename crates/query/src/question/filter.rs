//! Conditions on CIs. A kind's `where` is stored in this form, as JSON, so a field here is never renamed.

use std::borrow::Cow;
use std::ops::Bound::{self, Excluded, Included};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stratigraph_model::{CiId, Direction, Time};

use super::Clause;
use crate::kinds::spec::{OneOrMany, is_default};

/// Seen from a relation, the CI to which it leads.
pub const NODE: &str = "node";

/// A condition on a CI, as in the API's CIFilter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Where {
    And(Vec<Where>),
    Or(Vec<Where>),
    Not(Box<Where>),
    Attribute(Box<AttributeWhere>),
    Relation {
        #[serde(default, skip_serializing_if = "is_default")]
        predicate: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        direction: Option<Way>,
        #[serde(default, skip_serializing_if = "is_default")]
        other: Option<Box<Where>>,
    },
    Text(String),
    InLayer(String),
    #[serde(skip)]
    Ids(Vec<CiId>),
    #[serde(skip)]
    NotSeenSince(Time),
    /// One item of a field meets all the conditions. Without any, the field has a value.
    #[serde(skip)]
    Field {
        name: String,
        ignores_case: bool,
        conditions: Vec<Condition>,
    },
    /// A relation of the kind leads to a CI that passes.
    #[serde(skip)]
    Related {
        relation: String,
        other: Box<Where>,
    },
    /// One of the CI's relations passes. Within, a field is the relation's, and [`NODE`] leads to its other end.
    #[serde(skip)]
    Edge {
        relation: String,
        own: Box<Where>,
    },
    /// The CI goes down with this one.
    #[serde(skip)]
    ImpactOf(CiId),
    /// They speak of other related CIs than those of [`Question::clauses`](super::Question::clauses) do.
    #[serde(skip)]
    Clauses(Vec<Clause>),
}

/// As in the API's AttributeFilter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AttributeWhere {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<OneOrMany<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compare_as: Option<CompareAs>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub equals: Option<Scalar>,
    #[serde(default, rename = "in", skip_serializing_if = "is_default")]
    pub one_of: Option<Vec<Scalar>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub contains: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub starts_with: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub matches: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_network: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub gt: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub gte: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lt: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lte: Option<Scalar>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub case_insensitive: bool,
}

/// What one item of a value must be.
#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// Any item that is not blank will do, so an empty list fails.
    Anything,
    /// Its canonical text is this.
    Exactly(String),
    /// Any spelling of a value will do: `8.0` finds the Double `8`.
    OneOf(Vec<String>),
    Contains(String),
    StartsWith(String),
    /// A regular expression.
    Matches(String),
    /// A network, such as `10.0.0.0/8`.
    InNetwork(String),
    Above(Bound<String>),
    Below(Bound<String>),
}

/// The way in which a relation is followed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Way {
    Outgoing,
    Incoming,
}

/// How values compare, if not by their own types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum CompareAs {
    Number,
    Version,
    Date,
    Address,
}

/// A value as it was written, whether YAML would take it for text, a number or a boolean. So `5.10` is not `5.1`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Scalar(pub String);

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "number", "boolean"]})
    }
}

/// Every CI passes it.
impl Default for Where {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

impl Where {
    #[must_use]
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Whether it follows relations without naming a kind. Those may be links.
    pub fn has_relations(&self) -> bool {
        self.all().iter().any(|part| matches!(part, Self::Relation { .. } | Self::ImpactOf(_)))
    }

    /// It and all conditions within it.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = vec![self];
        let mut next = 0;
        while let Some(outer) = all.get(next).copied() {
            match outer {
                Self::And(parts) | Self::Or(parts) => all.extend(parts),
                Self::Not(inner)
                | Self::Relation { other: Some(inner), .. }
                | Self::Related { other: inner, .. }
                | Self::Edge { own: inner, .. } => {
                    all.push(inner);
                }
                _ => {}
            }
            next += 1;
        }
        all
    }
}

impl AttributeWhere {
    /// The cheap ones come first.
    pub fn conditions(&self) -> Vec<Condition> {
        let text = |scalar: &Option<Scalar>| scalar.clone().map(|Scalar(text)| text);
        let conditions = [
            text(&self.equals).map(|text| Condition::OneOf(vec![text])),
            self.one_of.as_ref().map(|all| Condition::OneOf(all.iter().map(|it| it.0.clone()).collect())),
            text(&self.starts_with).map(Condition::StartsWith),
            text(&self.contains).map(Condition::Contains),
            text(&self.gt).map(Excluded).map(Condition::Above),
            text(&self.gte).map(Included).map(Condition::Above),
            text(&self.lt).map(Excluded).map(Condition::Below),
            text(&self.lte).map(Included).map(Condition::Below),
            text(&self.in_network).map(Condition::InNetwork),
            text(&self.matches).map(Condition::Matches),
        ];
        conditions.into_iter().flatten().collect()
    }
}

impl Condition {
    pub(crate) fn is_bound(&self) -> bool {
        matches!(self, Self::Above(_) | Self::Below(_))
    }
}

impl From<Way> for Direction {
    fn from(way: Way) -> Self {
        match way {
            Way::Outgoing => Self::Outgoing,
            Way::Incoming => Self::Incoming,
        }
    }
}
