//! About how much memory a question takes, for those who keep one. What is shared counts wherever it stands.

use std::ops::Bound;
use std::sync::Arc;

use crate::question::Condition;
use crate::{Filter, Origin, Reading, Related, Search, Selector, Stored, Ways};

impl Search {
    pub(crate) fn bytes(&self) -> usize {
        let of_order: usize = self.order.iter().map(|order| of_path(&order.by.path) + order.by.selector.bytes()).sum();
        of_order + self.filter.bytes()
    }
}

impl Stored {
    pub(crate) fn bytes(&self) -> usize {
        let of_origin = match &self.origin {
            Origin::Attribute(name) => name.len(),
            Origin::Field(field) | Origin::FieldOfRelation(field) => field
                .sources
                .iter()
                .map(|source| size_of_val(source) + source.name.len() + of_texts(&source.path))
                .sum(),
        };
        size_of::<Self>() + of_origin + of_texts(&self.path)
    }
}

impl Selector {
    /// Its peers are the filter of its kind, which counts where that stands.
    fn bytes(&self) -> usize {
        let of_reading = match &self.reading {
            Reading::Stored(stored) => stored.bytes(),
            Reading::Count(path) => of_path(path),
            Reading::LastSeen | Reading::Id => 0,
        };
        size_of::<Self>() + self.name.len() + of_reading
    }
}

impl Related {
    pub fn bytes(&self) -> usize {
        self.ways.bytes() + self.other.bytes()
    }
}

impl Ways {
    /// A link counts with the graph that keeps what it derives.
    fn bytes(&self) -> usize {
        let predicates = self.follow.iter().flat_map(|follow| &follow.predicate);
        size_of_val(&*self.follow) + predicates.map(String::len).sum::<usize>() + size_of_val(&*self.links)
    }
}

impl Filter {
    fn bytes(&self) -> usize {
        let held = match self {
            Self::And(_) | Self::Or(_) | Self::Not(_) | Self::Shared(_) => self.inner().iter().map(Self::bytes).sum(),
            Self::Ids(ids) => size_of_val(ids.as_slice()),
            Self::Value(filter) => filter.of.bytes() + filter.conditions.iter().map(of_condition).sum::<usize>(),
            Self::Text(text) => text.len(),
            Self::Relation(related) => related.bytes(),
            Self::ReachedBy(walk) => {
                walk.ways.bytes() + walk.impact.as_ref().map_or(0, |impact| size_of_val(&*impact.declared))
            }
            Self::InLayer(_) | Self::NotSeenSince(_) => 0,
        };
        size_of::<Self>() + held
    }
}

fn of_path(path: &[Arc<Related>]) -> usize {
    path.iter().map(|related| related.bytes()).sum()
}

fn of_condition(condition: &Condition) -> usize {
    use Condition::{Above, Anything, Below, Contains, Exactly, InNetwork, Matches, OneOf, StartsWith};
    let own = match condition {
        Anything => 0,
        OneOf(texts) => of_texts(texts),
        Exactly(text) | Contains(text) | StartsWith(text) | Matches(text) | InNetwork(text) => text.len(),
        Above(bound) | Below(bound) => match bound {
            Bound::Included(text) | Bound::Excluded(text) => text.len(),
            Bound::Unbounded => 0,
        },
    };
    size_of::<Condition>() + own
}

fn of_texts(texts: &[String]) -> usize {
    texts.iter().map(|text| size_of::<String>() + text.capacity().next_multiple_of(8)).sum()
}
