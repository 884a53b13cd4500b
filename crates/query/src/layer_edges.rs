//! One layer's relations at one revision, with its masks.
//!
//! A large layer has millions, of which a changeset touches few. So revisions share one sorted list, and each keeps
//! only how it differs from that.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::Edge;

/// The shared list is made anew once the differences are more than one in so many of its relations.
const MAX_DIFFERENT: usize = 8;

/// All lists are in order.
pub(super) struct LayerEdges {
    shared: Arc<Vec<Edge>>,
    shared_bytes: usize,
    /// Those of the shared list that this revision lacks.
    gone: Vec<Edge>,
    /// Those that it has besides.
    come: Vec<Edge>,
}

impl LayerEdges {
    pub fn new(mut edges: Vec<Edge>) -> Self {
        edges.sort();
        edges.dedup();
        edges.shrink_to_fit();
        let shared_bytes = edges.iter().map(bytes_of).sum();
        Self { shared: Arc::new(edges), shared_bytes, gone: Vec::new(), come: Vec::new() }
    }

    /// A relation that is in both lists was removed and added again.
    pub fn after(&self, mut gone: Vec<Edge>, mut come: Vec<Edge>) -> Self {
        gone.sort_unstable();
        come.sort_unstable();
        let removed = without(&gone, &come).cloned().collect_vec();
        let added = without(&come, &gone).cloned().collect_vec();
        let next = Self {
            shared: Arc::clone(&self.shared),
            shared_bytes: self.shared_bytes,
            gone: without(&self.gone, &added).merge(without(&removed, &self.come)).cloned().collect(),
            come: without(&self.come, &removed).merge(without(&added, &self.gone)).cloned().collect(),
        };
        match (next.gone.len() + next.come.len()) * MAX_DIFFERENT > next.shared.len() {
            true => Self::new(next.iter().cloned().collect()),
            false => next,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Edge> {
        without(&self.shared, &self.gone).chain(&self.come)
    }

    pub fn contains(&self, edge: &Edge) -> bool {
        let has = |list: &[Edge]| list.binary_search(edge).is_ok();
        has(&self.come) || has(&self.shared) && !has(&self.gone)
    }

    /// As if it shared nothing.
    pub fn bytes(&self) -> usize {
        self.shared_bytes + self.gone.iter().chain(&self.come).map(bytes_of).sum::<usize>()
    }
}

pub(super) fn bytes_of(edge: &Edge) -> usize {
    size_of::<Edge>() + if edge.predicate.is_heap_allocated() { edge.predicate.len() } else { 0 }
}

fn without<'a>(all: &'a [Edge], some: &'a [Edge]) -> impl Iterator<Item = &'a Edge> {
    all.iter().merge_join_by(some, |a, b| a.cmp(b)).filter_map(EitherOrBoth::just_left)
}
