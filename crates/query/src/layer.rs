//! One layer at one revision, or a part of it, in memory.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use foldhash::HashSet;
use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{CiId, Edge, LayerStep, Record};

use crate::layer_edges::LayerEdges;

/// It never changes. Another revision is a new one, which shares the records that are the same.
pub struct LayerContent {
    /// In order of ID.
    records: Vec<(CiId, Record)>,
    edges: Arc<LayerEdges>,
    /// The CIs that have relations here and no record, in order.
    bare: OnceLock<Vec<CiId>>,
    bytes: usize,
    /// The last answer of [`Self::bytes_beside`], which the cache asks for again and again.
    last_measured: Mutex<Measurement>,
}

#[derive(Default)]
struct Measurement {
    beside: Weak<LayerContent>,
    bytes: usize,
}

impl LayerContent {
    pub fn new(mut records: Vec<(CiId, Record)>, edges: Vec<(Edge, Record)>) -> Self {
        records.sort_by_key(|(ci, _)| *ci);
        records.shrink_to_fit();
        Self::of_sorted(records, Arc::new(LayerEdges::new(edges)))
    }

    fn of_sorted(records: Vec<(CiId, Record)>, edges: Arc<LayerEdges>) -> Self {
        let of_records: usize = records.iter().map(|(_, record)| Self::bytes_of(record)).sum();
        let bytes = of_records + edges.bytes();
        Self { records, edges, bare: OnceLock::new(), bytes, last_measured: Mutex::default() }
    }

    pub fn after(&self, step: LayerStep) -> Self {
        let LayerStep { records: changed, edges } = step;
        let mut records = Vec::with_capacity(self.records.len() + changed.len());
        for pair in self.records.iter().merge_join_by(changed, |(ours, _), (theirs, _)| ours.cmp(theirs)) {
            match pair {
                EitherOrBoth::Left(same) => records.push(same.clone()),
                EitherOrBoth::Right(new) | EitherOrBoth::Both(_, new) => {
                    records.extend((!new.1.is_empty()).then_some(new))
                }
            }
        }
        if edges.is_empty() {
            return Self::of_sorted(records, Arc::clone(&self.edges));
        }
        Self::of_sorted(records, Arc::new(self.edges.after(&edges)))
    }

    pub fn records(&self) -> &[(CiId, Record)] {
        &self.records
    }

    pub(super) fn edges(&self) -> &LayerEdges {
        &self.edges
    }

    pub fn record(&self, ci: CiId) -> Option<&Record> {
        let position = self.records.binary_search_by_key(&ci, |(each, _)| *each).ok()?;
        Some(&self.records[position].1)
    }

    /// The CIs whose records differ in another revision.
    pub(super) fn changed_cis(&self, other: &Self) -> Vec<CiId> {
        if std::ptr::eq(self, other) {
            return Vec::new();
        }
        let pairs = self.records.iter().merge_join_by(&other.records, |(ours, _), (theirs, _)| ours.cmp(theirs));
        let differing = pairs.filter(|pair| !matches!(pair, EitherOrBoth::Both(ours, theirs) if ours.1 == theirs.1));
        differing.map(|pair| pair.into_left().0).collect()
    }

    /// Whether it has attributes or relations of the CI.
    pub(super) fn describes(&self, ci: CiId) -> bool {
        let find_bare = || {
            let ends: HashSet<CiId> = self.edges.iter().flat_map(|(edge, _)| [edge.from, edge.to]).collect();
            ends.into_iter().filter(|end| self.record(*end).is_none()).sorted_unstable().collect()
        };
        self.record(ci).is_some() || self.bare.get_or_init(find_bare).binary_search(&ci).is_ok()
    }

    /// The memory that it takes, as if it shared nothing.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The memory that it takes in addition to another revision.
    pub fn bytes_beside(&self, other: &Arc<Self>) -> usize {
        let mut last = self.last_measured.lock().unwrap_or_else(PoisonError::into_inner);
        if last.beside.as_ptr() != Arc::as_ptr(other) {
            let pairs = self.records.iter().merge_join_by(&other.records, |(ours, _), (theirs, _)| ours.cmp(theirs));
            let own = pairs.filter_map(|pair| match pair {
                EitherOrBoth::Both((_, ours), (_, theirs)) if ours.shares_memory_with(theirs) => None,
                pair => pair.left(),
            });
            let of_records: usize = own.map(|(_, record)| allocated_for(record)).sum();
            let bytes = size_of_val(&*self.records) + of_records + self.edges.bytes_beside(&other.edges);
            *last = Measurement { beside: Arc::downgrade(other), bytes };
        }
        last.bytes
    }

    pub fn bytes_of(record: &Record) -> usize {
        size_of::<(CiId, Record)>() + allocated_for(record)
    }

    pub fn bytes_of_edge(edge: &Edge, record: &Record) -> usize {
        edge.bytes() + size_of::<Record>() + if record.is_bare() { 0 } else { allocated_for(record) }
    }
}

/// The allocator rounds a size up by at most an eighth.
fn allocated_for(record: &Record) -> usize {
    const REFERENCE_COUNTS: usize = 16;
    (record.as_packed().len() + REFERENCE_COUNTS) * 9 / 8
}
