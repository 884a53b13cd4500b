//! One layer at one revision, or a part of it, in memory.

use std::sync::{Arc, OnceLock};

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{CiId, Edge, LayerStep, Record};

/// It never changes. Another revision is a new one, which shares the records that are the same.
pub struct LayerContent {
    /// In order of ID.
    records: Vec<(CiId, Record)>,
    /// In order, with the masks.
    edges: Arc<Vec<Edge>>,
    /// The CIs that have relations here and no record, in order.
    bare: OnceLock<Vec<CiId>>,
    bytes: usize,
}

impl LayerContent {
    pub fn new(mut records: Vec<(CiId, Record)>, mut edges: Vec<Edge>) -> Self {
        records.sort_by_key(|(ci, _)| *ci);
        records.shrink_to_fit();
        edges.sort();
        edges.dedup();
        edges.shrink_to_fit();
        Self::of_sorted(records, Arc::new(edges))
    }

    fn of_sorted(records: Vec<(CiId, Record)>, edges: Arc<Vec<Edge>>) -> Self {
        let of_records: usize = records.iter().map(|(_, record)| Self::bytes_of(record)).sum();
        let bytes = of_records + edges.iter().map(Self::bytes_of_edge).sum::<usize>();
        Self { records, edges, bare: OnceLock::new(), bytes }
    }

    pub fn after(&self, step: LayerStep) -> Self {
        let LayerStep { records: changed, mut gone, mut come } = step;
        let mut records = Vec::with_capacity(self.records.len() + changed.len());
        for pair in self.records.iter().merge_join_by(changed, |(ours, _), (theirs, _)| ours.cmp(theirs)) {
            match pair {
                EitherOrBoth::Left(same) => records.push(same.clone()),
                EitherOrBoth::Right(new) | EitherOrBoth::Both(_, new) => {
                    records.extend((!new.1.is_empty()).then_some(new))
                }
            }
        }
        if gone.is_empty() && come.is_empty() {
            return Self::of_sorted(records, Arc::clone(&self.edges));
        }
        gone.sort_unstable();
        come.sort_unstable();
        let mut edges = Vec::with_capacity(self.edges.len() + come.len());
        let pairs = self.edges.iter().merge_join_by(&gone, |ours, theirs| ours.cmp(theirs));
        edges.extend(pairs.filter_map(EitherOrBoth::just_left).cloned().merge(come));
        Self::of_sorted(records, Arc::new(edges))
    }

    pub fn records(&self) -> &[(CiId, Record)] {
        &self.records
    }

    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    pub fn record(&self, ci: CiId) -> Option<&Record> {
        let position = self.records.binary_search_by_key(&ci, |(each, _)| *each).ok()?;
        Some(&self.records[position].1)
    }

    /// Whether it has attributes or relations of the CI.
    pub(super) fn describes(&self, ci: CiId) -> bool {
        let find_bare = || {
            let ends = self.edges.iter().flat_map(|edge| [edge.from, edge.to]).sorted_unstable().dedup();
            ends.filter(|end| self.record(*end).is_none()).collect()
        };
        self.record(ci).is_some() || self.bare.get_or_init(find_bare).binary_search(&ci).is_ok()
    }

    /// The memory that it takes, as if it shared nothing.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The allocator rounds a size up by at most an eighth.
    pub fn bytes_of(record: &Record) -> usize {
        const REFERENCE_COUNTS: usize = 16;
        size_of::<(CiId, Record)>() + (record.as_packed().len() + REFERENCE_COUNTS) * 9 / 8
    }

    pub fn bytes_of_edge(edge: &Edge) -> usize {
        size_of::<Edge>() + if edge.predicate.is_heap_allocated() { edge.predicate.len() } else { 0 }
    }
}
