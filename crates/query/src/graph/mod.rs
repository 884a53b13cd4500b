//! A view in memory: its CIs by position, what each layer says about them, and their visible relations.
//!
//! Say that the view is `fixes` over `scan`, and has the CIs 17, 40 and 41. They get the positions 0, 1 and 2. A set
//! of CIs is then a sorted list of positions, and an attribute is a column with one entry for each position.

mod after;
mod passages;
mod stated;
mod ties;

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{CiId, CiState, Edge, LayerKey, Record, for_each_visible_edge, has_visible_attribute};

use self::passages::Passages;
pub use self::stated::StatedRelation;
pub(crate) use self::ties::{NamedTie, Taken, Tie, Ties};
use super::LayerContent;
use super::links::KeptLinks;
use super::memo::Memo;

/// A CI's place in a graph. Positions ascend as IDs do.
pub type Position = u32;

pub struct Graph {
    /// In the view's order.
    layers: Vec<(LayerKey, Arc<LayerContent>)>,
    /// The CIs that have a visible attribute or relation.
    ids: Vec<CiId>,
    /// Where each CI's rows start, and where the last one's end.
    starts: Vec<u32>,
    /// By CI, and then highest layer first.
    rows: Vec<Row>,
    /// Its stored relations.
    pub(super) ties: Arc<Ties>,
    passages: Arc<OnceLock<Passages>>,
    pub(super) links: KeptLinks,
    pub(super) memo: Memo,
}

/// Where a record is.
#[derive(Clone, Copy)]
struct Row {
    layer: u32,
    record: u32,
}

impl Graph {
    pub fn new(layers: Vec<(LayerKey, Arc<LayerContent>)>) -> Self {
        let mut edges: Vec<&Edge> = Vec::new();
        for_each_visible_edge(layers.iter().map(|(_, content)| content.edges().iter()), |_, edge, _| edges.push(edge));
        let described = described_in(&layers);
        let mut ids = with_attributes(&described, &layers);
        let ties = Arc::new(tie(&mut ids, &edges));
        Self::of_parts(layers, described, ids, ties)
    }

    fn of_parts(
        layers: Vec<(LayerKey, Arc<LayerContent>)>,
        described: Vec<(CiId, Row)>,
        ids: Vec<CiId>,
        ties: Arc<Ties>,
    ) -> Self {
        let mut starts = Vec::with_capacity(ids.len() + 1);
        let mut rows = Vec::with_capacity(described.len());
        let mut described = described.into_iter().peekable();
        for id in &ids {
            starts.push(rows.len() as u32);
            let up_to_it = described.peeking_take_while(|(ci, _)| ci <= id);
            rows.extend(up_to_it.filter(|(ci, _)| ci == id).map(|(_, row)| row));
        }
        starts.push(rows.len() as u32);
        Self {
            layers,
            ids,
            starts,
            rows,
            ties,
            passages: Arc::default(),
            links: KeptLinks::default(),
            memo: Memo::default(),
        }
    }

    pub fn ids(&self) -> &[CiId] {
        &self.ids
    }

    pub fn id(&self, position: Position) -> CiId {
        self.ids[position as usize]
    }

    pub fn position(&self, ci: CiId) -> Option<Position> {
        self.ids.binary_search(&ci).ok().map(|position| position as Position)
    }

    pub fn positions(&self) -> std::ops::Range<Position> {
        0..self.ids.len() as Position
    }

    /// For each position, whether it is one of these.
    pub(super) fn marks(&self, cis: &[Position]) -> Vec<bool> {
        let mut marks = vec![false; self.ids.len()];
        cis.iter().for_each(|ci| marks[*ci as usize] = true);
        marks
    }

    pub fn layers(&self) -> &[(LayerKey, Arc<LayerContent>)] {
        &self.layers
    }

    /// The CI's records, highest layer first.
    pub fn records(&self, position: Position) -> impl ExactSizeIterator<Item = &Record> + Clone {
        self.rows_of(position).iter().map(|row| row.in_layers(&self.layers))
    }

    /// As [`Self::records`], each with its layer.
    pub fn layered_records(&self, position: Position) -> impl Iterator<Item = (LayerKey, &Record)> {
        self.rows_of(position).iter().map(|row| (self.layers[row.layer as usize].0, row.in_layers(&self.layers)))
    }

    /// It is empty for a CI that is not in the graph.
    pub fn state(&self, ci: CiId) -> CiState {
        let records = self.position(ci).into_iter().flat_map(|position| self.layered_records(position));
        CiState { layers: records.map(|(layer, record)| (layer, record.clone())).collect() }
    }

    /// The memory that it takes besides its layers.
    pub fn own_bytes(&self) -> usize {
        size_of_val(&*self.ids)
            + size_of_val(&*self.starts)
            + size_of_val(&*self.rows)
            + self.ties.bytes()
            + self.passages.get().map_or(0, Passages::bytes)
            + self.links.bytes()
            + self.memo.bytes()
    }

    /// Frees its columns, its links and its kept answers, which are made again when they are needed.
    pub fn forget_answers(&self) {
        self.memo.clear();
        self.links.clear();
    }

    fn rows_of(&self, position: Position) -> &[Row] {
        &self.rows[self.starts[position as usize] as usize..self.starts[position as usize + 1] as usize]
    }
}

impl Row {
    fn in_layers(self, layers: &[(LayerKey, Arc<LayerContent>)]) -> &Record {
        &layers[self.layer as usize].1.records()[self.record as usize].1
    }
}

/// Where each record is: by CI, and then highest layer first.
fn described_in(layers: &[(LayerKey, Arc<LayerContent>)]) -> Vec<(CiId, Row)> {
    let mut described: Vec<(CiId, Row)> = Vec::new();
    for (layer, (_, content)) in (0..).zip(layers) {
        described.extend((0..).zip(content.records()).map(|(record, (ci, _))| (*ci, Row { layer, record })));
    }
    // A stable sort keeps the layers' order, and merges their sorted runs.
    described.sort_by_key(|(ci, _)| *ci);
    described
}

/// The CIs that have a visible attribute, in order.
fn with_attributes(described: &[(CiId, Row)], layers: &[(LayerKey, Arc<LayerContent>)]) -> Vec<CiId> {
    let stacks = described.chunk_by(|a, b| a.0 == b.0);
    let shown = stacks.filter(|stack| has_visible_attribute(stack.iter().map(|(_, row)| row.in_layers(layers))));
    shown.map(|stack| stack[0].0).collect()
}

/// Adds to `ids` the CIs that are in the view only by their relations.
fn tie(ids: &mut Vec<CiId>, edges: &[&Edge]) -> Ties {
    loop {
        let needed = if edges.is_empty() { &[] } else { ids.as_slice() };
        let positions: HashMap<CiId, Position> = needed.iter().copied().zip(0..).collect();
        if let Some(ties) = Ties::new(edges, &positions) {
            return ties;
        }
        ids.extend(edges.iter().flat_map(|edge| [edge.from, edge.to]).filter(|end| !positions.contains_key(end)));
        ids.sort();
        ids.dedup();
    }
}
