//! A kind as its file says it. It is stored in this form too, as JSON, so a field here is never renamed.
//!
//! Doc comments here are the descriptions in `kinds.schema.json`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::FieldType;
use crate::question::{Scalar, Way, Where};

/// Each kind by its name.
pub type Specs = IndexMap<String, KindSpec>;

/// Which CIs are of a kind, and what they have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KindSpec {
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// The name of its list in the API, if that is not its English plural.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plural: Option<String>,
    #[serde(rename = "where")]
    pub filter: Where,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: IndexMap<String, FieldSpec>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub relations: IndexMap<String, RelationSpec>,
    /// A CI that no source has seen for so many days is a finding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale_after_days: Option<u16>,
}

/// One typed value of a CI.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct FieldSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: FieldType,
    /// Whether it is a list of such values.
    #[serde(skip_serializing_if = "is_default")]
    pub list: bool,
    /// The attributes that it comes from. By default, the one with the field's name.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<OneOrMany<SourceSpec>>,
    /// The layers that know it best, best first. Manual layers stay on top.
    #[serde(skip_serializing_if = "is_default")]
    pub layers: Vec<String>,
    /// A CI without a value is a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// A value that another CI of the kind has too is a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub unique: bool,
    /// Any other value is a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub one_of: Option<Vec<Scalar>>,
    /// A value in which this regular expression finds nothing is a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub pattern: Option<String>,
    /// A lesser value is a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub min: Option<Scalar>,
    /// A greater value is a finding.
    #[serde(skip_serializing_if = "is_default")]
    pub max: Option<Scalar>,
}

/// An attribute's name, or the way to a value within it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected an attribute's name, or { name, path, times, divide }")]
pub enum SourceSpec {
    Name(String),
    Detailed {
        name: String,
        /// The fields that lead into a JSON value, as a list or with dots between them.
        #[serde(default, skip_serializing_if = "is_default")]
        path: Option<OneOrMany<String>>,
        /// A number is multiplied by this.
        #[serde(default, skip_serializing_if = "is_default")]
        times: Option<f64>,
        /// A number is divided by this.
        #[serde(default, skip_serializing_if = "is_default")]
        divide: Option<f64>,
    },
}

/// The CIs of some kind to which a CI is related.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RelationSpec {
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: Option<String>,
    pub predicate: OneOrMany<PredicateSpec>,
    /// The way in which its predicates are followed. By default OUTGOING.
    #[serde(default, skip_serializing_if = "is_default")]
    pub direction: Option<Way>,
    /// The kind to which it leads.
    pub kind: String,
    /// It leads to one CI, and not to a list. A second one is a finding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one: bool,
    /// A CI without it is a finding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required: bool,
    /// Derives it from values, beside the relations that sources state. It then has the first of its predicates.
    #[serde(default, skip_serializing_if = "is_default")]
    pub link: Option<LinkSpec>,
    /// Which of the two goes down with the other.
    #[serde(default, skip_serializing_if = "is_default")]
    pub impact: Option<ImpactSpec>,
    /// Typed values of the relation's own attributes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: IndexMap<String, FieldSpec>,
}

/// How a CI's values find the CIs to which it is related. It has from and to, or from and within, or all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LinkSpec {
    /// A field of this kind. Each item of a list counts.
    #[serde(skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// The characters that part its text into items, such as ",;".
    #[serde(skip_serializing_if = "is_default")]
    pub split: Option<String>,
    /// Fields of the other kind, which are tried in order.
    #[serde(skip_serializing_if = "is_default")]
    pub to: Option<OneOrMany<String>>,
    /// A field of the other kind that has networks. The smallest that has the address wins.
    #[serde(skip_serializing_if = "is_default")]
    pub within: Option<String>,
    /// For fields of this kind, the field of the other kind that each must equal.
    #[serde(skip_serializing_if = "is_default")]
    pub all: IndexMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ImpactSpec {
    /// A CI of this kind depends on the other end.
    Depends,
    /// The other end depends on a CI of this kind.
    Supports,
}

impl ImpactSpec {
    /// Whether a relation's start depends on its end, given whether the kind that says so is at its start.
    pub(crate) fn start_depends(self, is_start: bool) -> bool {
        (self == Self::Depends) == is_start
    }
}

/// A predicate, or one with a direction of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a predicate, or { name, direction }")]
pub enum PredicateSpec {
    Name(String),
    Directed { name: String, direction: Way },
}

/// One item, or a list of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a name, an object with a name and its known fields, or a list of those")]
#[schemars(rename = "OneOrMany{T}")]
pub enum OneOrMany<T> {
    Many(Vec<T>),
    One(T),
}

impl<T> OneOrMany<T> {
    pub fn all(&self) -> &[T] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(all) => all,
        }
    }
}

impl OneOrMany<String> {
    pub fn to_path(&self) -> Vec<String> {
        match self {
            Self::One(dotted) => dotted.split('.').map(str::to_owned).collect(),
            Self::Many(steps) => steps.clone(),
        }
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
