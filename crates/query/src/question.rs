//! What can be asked about CIs. These are plain data, so an answer can be kept under its question.

use std::ops::Bound;
use std::sync::Arc;

use stratigraph_model::{CiId, Direction, Time};

use super::Field;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub filter: Option<Filter>,
    /// Each decides between the CIs that are equal by those before it. The ID decides last.
    pub order: Vec<Order>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub by: Selector,
    pub is_descending: bool,
}

/// An attribute's visible value, a part of it, or a field of a kind; and how that compares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector {
    pub name: String,
    /// The fields that lead into a JSON value.
    pub path: Vec<String>,
    /// By default, each value compares by its own type.
    pub compare_as: Option<CompareAs>,
    /// If this is given, `name` is the field's, and serves only messages.
    pub field: Option<Arc<Field>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareAs {
    Number,
    Version,
    Date,
    Address,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    And(Vec<Filter>),
    Or(Vec<Filter>),
    Not(Box<Filter>),
    Ids(Vec<CiId>),
    Attribute(Box<AttributeFilter>),
    /// Some value contains this text, which has been through `fold_case`.
    Text(String),
    Relation {
        follow: Follow,
        other: Option<Box<Filter>>,
    },
    /// The layer with this ID has attributes or relations of the CI.
    InLayer(String),
    NotSeenSince(Time),
}

/// One item of the value must meet all the conditions. Without any, the value must exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AttributeFilter {
    pub of: Selector,
    pub ignores_case: bool,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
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

/// Some of a CI's relations. What is not given does not narrow them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Follow {
    pub predicate: Option<String>,
    pub direction: Option<Direction>,
}

impl Selector {
    pub fn of(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    /// The attributes that it reads.
    pub fn attributes(&self) -> Vec<&str> {
        match &self.field {
            Some(field) => field.sources.iter().map(|source| source.name.as_str()).collect(),
            None => vec![&self.name],
        }
    }

    /// The attribute whose stored text it is, if it is no more than that.
    pub fn plain_attribute(&self) -> Option<&str> {
        match (self.field.as_ref().map(|field| field.sources.as_slice()), self.compare_as) {
            (None, None) if self.path.is_empty() => Some(&self.name),
            (Some([only]), None) if only.path.is_empty() && self.field.as_ref()?.kind == super::FieldType::String => {
                Some(&only.name)
            }
            _ => None,
        }
    }
}

impl Follow {
    pub fn takes(&self, predicate: &str, direction: Direction) -> bool {
        self.direction.is_none_or(|wanted| wanted == direction)
            && self.predicate.as_ref().is_none_or(|wanted| wanted == predicate)
    }
}

impl Filter {
    /// The filters directly within it.
    pub fn inner(&self) -> &[Self] {
        match self {
            Self::And(parts) | Self::Or(parts) => parts,
            Self::Not(inner) | Self::Relation { other: Some(inner), .. } => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    /// It and all filters within it.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.inner().iter().flat_map(Self::all)).collect()
    }

    /// Puts `Or([])`, which no CI passes, in place of each [`Self::InLayer`] that names none of these layers.
    pub fn within(&mut self, layers: &[&str]) {
        match self {
            Self::InLayer(id) if !layers.contains(&id.as_str()) => *self = Self::Or(Vec::new()),
            Self::And(parts) | Self::Or(parts) => parts.iter_mut().for_each(|part| part.within(layers)),
            Self::Not(inner) | Self::Relation { other: Some(inner), .. } => inner.within(layers),
            _ => {}
        }
    }

    /// The lists of IDs within it.
    pub fn id_lists(&mut self) -> Vec<&mut Vec<CiId>> {
        match self {
            Self::Ids(ids) => vec![ids],
            Self::And(parts) | Self::Or(parts) => parts.iter_mut().flat_map(Self::id_lists).collect(),
            Self::Not(inner) | Self::Relation { other: Some(inner), .. } => inner.id_lists(),
            _ => Vec::new(),
        }
    }

    /// How many relations away from a CI it looks.
    pub fn hops(&self) -> usize {
        let own = matches!(self, Self::Relation { .. } | Self::InLayer(_) | Self::NotSeenSince(_));
        usize::from(own) + self.inner().iter().map(Self::hops).max().unwrap_or(0)
    }

    /// Last-seen times change without a changeset.
    pub fn asks_when_seen(&self) -> bool {
        self.all().into_iter().any(|part| matches!(part, Self::NotSeenSince(_)))
    }
}
