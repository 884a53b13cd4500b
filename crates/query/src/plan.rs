//! A question whose names are bound to one view. This is all that the evaluator knows of it.
//!
//! These are plain data, so an answer can be kept under its [`Search`].

use std::sync::Arc;

use stratigraph_model::{CiId, Direction, Time};

use crate::question::{CompareAs, Condition, Groups, Order};
use crate::{Field, FieldType, Link, Walk};

#[derive(Clone, Debug)]
pub struct Plan {
    pub search: Search,
    pub columns: Vec<Term>,
    pub groups: Option<Groups<Term>>,
}

/// Which CIs, and in which order.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub filter: Filter,
    pub order: Vec<Order<Term>>,
}

/// A value of a CI, or of the CIs to which some relations lead from it.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub path: Vec<Arc<Related>>,
    pub selector: Selector,
}

/// A CI's own value, and how that compares.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    /// What the user called it, for headings and messages.
    pub name: String,
    pub reading: Reading,
    /// By default, each value compares by its own type.
    pub compare_as: Option<CompareAs>,
    /// The CIs whose values make up its column, if not all. Those values decide how text is ordered.
    pub peers: Option<Arc<Filter>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Stored(Stored),
    /// The number of CIs to which these relations lead.
    Count(Vec<Arc<Related>>),
    /// When any layer last saw the CI.
    LastSeen,
    Id,
}

/// A value that is in a CI's records, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stored {
    pub origin: Origin,
    /// The fields that lead into a JSON value.
    pub path: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Attribute(String),
    Field(Arc<Field>),
    /// Its path ends in [`Leg::ToRelation`].
    FieldOfRelation(Arc<Field>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    /// One that stands in many places, as that of a kind does.
    Shared(Arc<Filter>),
    Ids(Vec<CiId>),
    Value(Box<ValueFilter>),
    /// Some value contains this text, which has been through `fold_case`.
    Text(String),
    Relation(Box<Related>),
    /// The layer at this position of the view has attributes or relations of the CI.
    InLayer(usize),
    NotSeenSince(Time),
    /// The walk comes to the CI.
    ReachedBy(Box<Walk>),
}

/// One item of the value must meet all the conditions. Without any, the value must exist.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueFilter {
    pub of: Selector,
    pub ignores_case: bool,
    pub conditions: Vec<Condition>,
}

/// The CIs to which some of a CI's relations lead.
#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    /// Its name in a kind. With its leg, that tells two paths apart.
    pub name: String,
    pub leg: Leg,
    pub ways: Ways,
    /// What the CI at its other end must pass.
    pub other: Filter,
    /// Of several ends, a column shows the first.
    pub is_one: bool,
}

/// A question about a relation's own fields takes the way to a related CI in two parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Leg {
    Whole,
    /// From a CI to its relations, which then stand in the place of CIs.
    ToRelation,
    /// From such a relation on to the other CI.
    ToEnd,
}

/// The relations that are followed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ways {
    /// A relation counts if any of these takes it.
    pub follow: Vec<Follow>,
    /// Those that may derive such a relation.
    pub links: Vec<Arc<Link>>,
}

/// Some of a CI's relations. What is not given does not narrow them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Follow {
    pub predicate: Option<String>,
    pub direction: Option<Direction>,
}

impl Selector {
    pub(crate) fn is_stored(&self) -> bool {
        matches!(self.reading, Reading::Stored(_))
    }

    /// The attribute whose stored text it is, if it is no more than that.
    pub fn plain_attribute(&self) -> Option<&str> {
        let Reading::Stored(Stored { origin, path }) = &self.reading else { return None };
        let name = match origin {
            Origin::Attribute(name) => name,
            Origin::Field(field) => match field.sources.as_slice() {
                [only] if only.path.is_empty() && field.kind == FieldType::String => &only.name,
                _ => return None,
            },
            Origin::FieldOfRelation(_) => return None,
        };
        (path.is_empty() && self.compare_as.is_none()).then_some(name)
    }
}

impl Related {
    pub(crate) fn path_name(&self) -> (&str, Leg) {
        (&self.name, self.leg)
    }
}

impl Follow {
    pub fn takes(&self, predicate: &str, direction: Direction) -> bool {
        self.direction.is_none_or(|wanted| wanted == direction)
            && self.predicate.as_ref().is_none_or(|wanted| wanted == predicate)
    }
}

impl Filter {
    /// Every CI passes it.
    pub const ALL: Self = Self::And(Vec::new());
    pub const NONE: Self = Self::Or(Vec::new());

    #[must_use]
    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// The filters directly within it.
    pub(crate) fn inner(&self) -> &[Self] {
        match self {
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Not(inner) => std::slice::from_ref(inner),
            Self::Shared(inner) => std::slice::from_ref(inner),
            Self::Relation(related) => std::slice::from_ref(&related.other),
            _ => &[],
        }
    }

    /// The lists of IDs within it. A shared filter has none.
    pub fn id_lists(&mut self) -> Vec<&mut Vec<CiId>> {
        match self {
            Self::Ids(ids) => vec![ids],
            Self::And(parts) | Self::Or(parts) => parts.iter_mut().flat_map(Self::id_lists).collect(),
            Self::Not(inner) => inner.id_lists(),
            Self::Relation(related) => related.other.id_lists(),
            _ => Vec::new(),
        }
    }
}
