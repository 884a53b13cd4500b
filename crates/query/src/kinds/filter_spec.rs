//! A kind's `where`, which is written as a `CIFilter` is.

use std::ops::Bound::{Excluded, Included};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use stratigraph_model::{Direction, fold_case};

use super::spec::{OneOrMany, is_default};
use crate::{AttributeFilter, CompareAs, Condition, Filter, Follow, Selector};

/// A condition on a CI, as in the API's CIFilter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum FilterSpec {
    And(Vec<FilterSpec>),
    Or(Vec<FilterSpec>),
    Not(Box<FilterSpec>),
    Attribute(Box<AttributeSpec>),
    Relation {
        #[serde(default, skip_serializing_if = "is_default")]
        predicate: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        direction: Option<DirectionSpec>,
        #[serde(default, skip_serializing_if = "is_default")]
        other: Option<Box<FilterSpec>>,
    },
    Text(String),
    InLayer(String),
}

/// As in the API's AttributeFilter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AttributeSpec {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<OneOrMany<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub compare_as: Option<CompareAsSpec>,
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum DirectionSpec {
    Outgoing,
    Incoming,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum CompareAsSpec {
    Number,
    Version,
    Date,
    Address,
}

/// A value as it was written, whether YAML would take it for text, a number or a boolean. So `5.10` is not `5.1`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scalar(pub String);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self)
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": ["string", "number", "boolean"]})
    }
}

impl FilterSpec {
    pub fn to_filter(&self) -> Filter {
        match self {
            Self::And(parts) => Filter::And(parts.iter().map(Self::to_filter).collect()),
            Self::Or(parts) => Filter::Or(parts.iter().map(Self::to_filter).collect()),
            Self::Not(inner) => Filter::Not(Box::new(inner.to_filter())),
            Self::Attribute(spec) => Filter::Attribute(Box::new(spec.to_filter())),
            Self::Relation { predicate, direction, other } => Filter::Relation {
                follow: Follow { predicate: predicate.clone(), direction: direction.map(Into::into) },
                other: other.as_ref().map(|other| Box::new(other.to_filter())),
            },
            Self::Text(text) => Filter::Text(fold_case(text)),
            Self::InLayer(id) => Filter::InLayer(id.clone()),
        }
    }
}

impl AttributeSpec {
    fn to_filter(&self) -> AttributeFilter {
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
        let compare_as = self.compare_as.map(|way| match way {
            CompareAsSpec::Number => CompareAs::Number,
            CompareAsSpec::Version => CompareAs::Version,
            CompareAsSpec::Date => CompareAs::Date,
            CompareAsSpec::Address => CompareAs::Address,
        });
        let path = self.path.as_ref().map(OneOrMany::to_path).unwrap_or_default();
        AttributeFilter {
            of: Selector { path, compare_as, ..Selector::of(&self.name) },
            ignores_case: self.case_insensitive,
            conditions: conditions.into_iter().flatten().collect(),
        }
    }
}

impl From<DirectionSpec> for Direction {
    fn from(spec: DirectionSpec) -> Self {
        match spec {
            DirectionSpec::Outgoing => Self::Outgoing,
            DirectionSpec::Incoming => Self::Incoming,
        }
    }
}
