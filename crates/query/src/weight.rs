//! About how much memory a question takes, for those who keep or copy one.

use std::ops::Bound;

use super::{Condition, Filter, Search, Selector};

impl Search {
    pub fn bytes(&self) -> usize {
        let of_order: usize = self.order.iter().map(|order| order.by.bytes()).sum();
        of_order + self.filter.as_ref().map_or(0, Filter::bytes)
    }
}

impl Selector {
    pub fn bytes(&self) -> usize {
        let sources = self.field.iter().flat_map(|field| &field.sources);
        let of_field: usize =
            sources.map(|source| size_of_val(source) + source.name.len() + of_texts(&source.path)).sum();
        size_of::<Self>() + self.name.len() + of_texts(&self.path) + of_field
    }
}

impl Filter {
    pub fn bytes(&self) -> usize {
        let own = match self {
            Self::Ids(ids) => size_of_val(ids.as_slice()),
            Self::Attribute(filter) => filter.of.bytes() + filter.conditions.iter().map(of_condition).sum::<usize>(),
            Self::Text(text) | Self::InLayer(text) => text.len(),
            Self::Relation { follow, .. } => follow.predicate.as_ref().map_or(0, String::len),
            Self::And(_) | Self::Or(_) | Self::Not(_) | Self::NotSeenSince(_) => 0,
        };
        size_of::<Self>() + own + self.inner().iter().map(Self::bytes).sum::<usize>()
    }
}

fn of_condition(condition: &Condition) -> usize {
    use Condition::{Above, Below, Contains, InNetwork, Matches, OneOf, StartsWith};
    let own = match condition {
        OneOf(texts) => of_texts(texts),
        Contains(text) | StartsWith(text) | Matches(text) | InNetwork(text) => text.len(),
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
