//! One layer's relations at one revision, with its masks.
//!
//! A large layer has millions, of which a changeset touches few. So revisions share one sorted list, and each keeps
//! only how it differs from that.

use std::sync::Arc;

use itertools::{Either, EitherOrBoth, Itertools};
use stratigraph_model::{CiId, Edge, Record};

use crate::LayerContent;

/// The shared list is made anew once the differences are more than one in so many of its relations.
const MAX_DIFFERENT: usize = 8;

type Entry = (Edge, Record);

/// Both lists are in order.
pub(super) struct LayerEdges {
    shared: Arc<Vec<Entry>>,
    of_shared: Summary,
    /// They go before those of the shared list. One with an empty record is not there.
    different: Vec<Entry>,
    of_different: Summary,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    bytes: usize,
    has_masks: bool,
    has_details: bool,
}

impl LayerEdges {
    pub fn new(mut edges: Vec<Entry>) -> Self {
        edges.sort_by(|a, b| a.0.cmp(&b.0));
        edges.dedup_by(|a, b| a.0 == b.0);
        edges.shrink_to_fit();
        let of_shared = Summary::of(&edges);
        Self { shared: Arc::new(edges), of_shared, different: Vec::new(), of_different: Summary::default() }
    }

    /// `changed` is in order.
    pub fn after(&self, changed: &[Entry]) -> Self {
        let different = overlaid(&self.different, changed).cloned().collect_vec();
        let next = Self { shared: Arc::clone(&self.shared), of_different: Summary::of(&different), different, ..*self };
        match next.different.len() * MAX_DIFFERENT > next.shared.len() {
            true => Self::new(next.iter().map(|(edge, record)| (edge.clone(), record.clone())).collect()),
            false => next,
        }
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = (&Edge, &Record)> {
        present(&self.shared, &self.different)
    }

    /// The relations and masks with these ends and this predicate, whatever their keys.
    pub fn with_triple(&self, triple: (CiId, &str, CiId)) -> impl Iterator<Item = (&Edge, &Record)> + use<'_> {
        let [shared, different] = [&self.shared, &self.different].map(|all: &Vec<Entry>| {
            let rest = &all[all.partition_point(|(edge, _)| edge.triple() < triple)..];
            &rest[..rest.iter().take_while(|(edge, _)| edge.triple() == triple).count()]
        });
        present(shared, different)
    }

    pub fn shares_list_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.shared, &other.shared)
    }

    /// At least those that only one of the two has. It is quick if they share their list.
    pub fn may_differ<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Edge> {
        if self.shares_list_with(other) {
            let pairs = self.different.iter().merge_join_by(&other.different, |a, b| a.0.cmp(&b.0));
            let differing = pairs.filter(|pair| !matches!(pair, EitherOrBoth::Both(ours, theirs) if ours == theirs));
            return Either::Left(differing.map(|pair| &pair.into_left().0));
        }
        let pairs = self.iter().merge_join_by(other.iter(), |a, b| a.0.cmp(b.0));
        Either::Right(pairs.filter(|pair| !pair.is_both()).map(|pair| pair.into_left().0))
    }

    pub fn may_have_masks(&self) -> bool {
        self.of_shared.has_masks || self.of_different.has_masks
    }

    /// Whether some relation may have a key or an attribute.
    pub fn may_have_details(&self) -> bool {
        self.of_shared.has_details || self.of_different.has_details
    }

    /// As if it shared nothing.
    pub fn bytes(&self) -> usize {
        self.of_shared.bytes + self.of_different.bytes
    }

    /// What it takes in addition to the other.
    pub fn bytes_beside(&self, other: &Self) -> usize {
        if self.shares_list_with(other) { self.of_different.bytes } else { self.bytes() }
    }
}

impl Summary {
    fn of(edges: &[Entry]) -> Self {
        let mut summary = Self::default();
        for (edge, record) in edges {
            summary.bytes += LayerContent::bytes_of_edge(edge, record);
            summary.has_masks |= edge.is_mask();
            summary.has_details |= edge.key().is_some() || !record.is_empty() && !record.is_bare();
        }
        summary
    }
}

/// Where both have an edge, the `upper` counts.
fn overlaid<'a>(lower: &'a [Entry], upper: &'a [Entry]) -> impl Iterator<Item = &'a Entry> {
    lower.iter().merge_join_by(upper, |a, b| a.0.cmp(&b.0)).map(EitherOrBoth::into_right)
}

fn present<'a>(shared: &'a [Entry], different: &'a [Entry]) -> impl Iterator<Item = (&'a Edge, &'a Record)> {
    overlaid(shared, different).filter(|(_, record)| !record.is_empty()).map(|(edge, record)| (edge, record))
}
