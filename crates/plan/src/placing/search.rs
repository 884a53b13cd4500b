//! The places where a candidate looks for its CI. All but the view are indexed when first needed.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Content, EdgeNames, Payload, for_each_visible_edge, visible_record};

use super::draft::Draft;
use super::index::{Eligibility, Found, Index, Wanted};
use super::query::{Progress, Query};
use super::shapes::Shapes;
use crate::{ReadLayer, Snapshot};

#[derive(Clone, Copy)]
pub enum Place {
    /// The view of the read layers.
    View,
    /// The stored write layer alone.
    Stored,
    /// What this payload has placed so far.
    Placed,
    /// What the write layer removed not long ago.
    Remembered,
}

pub struct Search<'a> {
    snapshot: &'a Snapshot,
    payload: &'a Payload,
    shapes: Shapes<'a>,
    /// Remembered CIs that some candidate finds among the living, and that no other may take.
    reserved: HashSet<CiId>,
    view: Index,
    stored: Option<Index>,
    placed: Option<PlacedIndex>,
    remembered: Option<Index>,
}

struct PlacedIndex {
    index: Index,
    /// How many candidates it covers.
    candidates: usize,
    /// The relations that it does not cover yet. The next is last.
    waiting: Vec<WaitingRelation>,
}

/// A relation can be followed once both of its ends are placed. All its fields are positions in the payload.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WaitingRelation {
    later_end: usize,
    from: usize,
    to: usize,
    position: usize,
}

impl<'a> Search<'a> {
    pub fn new(snapshot: &'a Snapshot, payload: &'a Payload, reserved: HashSet<CiId>) -> Self {
        let shapes = Shapes::of(&payload.cis);
        let layers = snapshot.read_layers.iter().map(|layer| layer.content().unwrap_or(&snapshot.stored));
        let view = index_view(&shapes, &layers.collect_vec());
        Self { snapshot, payload, shapes, reserved, view, stored: None, placed: None, remembered: None }
    }

    /// The work of all searches so far.
    pub fn steps(&self) -> usize {
        let others = self.stored.iter().chain(&self.remembered).chain(self.placed.iter().map(|placed| &placed.index));
        self.view.steps + others.map(|index| index.steps).sum::<usize>()
    }

    /// Where to look, in order. A candidate that only adds to other layers' CIs goes when they go.
    pub fn places(&self, drops_when_not_found: bool) -> &'static [Place] {
        match self.snapshot.read_layers.as_slice() {
            [ReadLayer::Own] => &[Place::View, Place::Placed],
            _ if drops_when_not_found && !self.snapshot.reads_itself() => &[Place::View],
            _ => &[Place::View, Place::Stored, Place::Placed],
        }
    }

    pub fn find(&mut self, place: Place, query: &Query, wanted: Wanted, draft: &Draft, progress: &Progress) -> Found {
        let Snapshot { stored, remembered, .. } = self.snapshot;
        let index = match place {
            Place::View => &mut self.view,
            Place::Stored => self.stored.get_or_insert_with(|| index_view(&self.shapes, &[stored])),
            Place::Remembered => self.remembered.get_or_insert_with(|| index_view(&self.shapes, &[remembered])),
            Place::Placed => {
                let placed = self.placed.get_or_insert_with(|| PlacedIndex::new(&self.shapes, self.payload, progress));
                placed.catch_up(&self.shapes, self.payload, draft, progress);
                &mut placed.index
            }
        };
        let own = if matches!(place, Place::Remembered) { remembered } else { stored };
        let passes = |eligibility, ci| match eligibility {
            Eligibility::Any => true,
            Eligibility::Foreign => {
                !own.records.contains_key(&ci) && !draft.get(ci).is_some_and(|it| it.has_attributes())
            }
            Eligibility::Unclaimed => {
                own.records.contains_key(&ci) && draft.get(ci).is_none() && !self.reserved.contains(&ci)
            }
        };
        index.find(query, wanted, &passes)
    }
}

/// The view of the read layers without the write layer.
pub struct OtherLayers(Index);

impl OtherLayers {
    pub fn new(snapshot: &Snapshot, payload: &Payload) -> Self {
        Self(index_view(&Shapes::of(&payload.cis), &snapshot.other_layers().collect_vec()))
    }

    /// Whether the query finds a CI.
    pub fn have(&mut self, query: &Query) -> bool {
        let wanted = Wanted { eligibility: Eligibility::Any, limit: 1 };
        !self.0.find(query, wanted, &|_, _| true).is_empty()
    }
}

fn index_view(shapes: &Shapes, layers: &[&Content]) -> Index {
    let mut index = Index::default();
    let mut done: HashSet<CiId> = HashSet::default();
    for (position, layer) in layers.iter().enumerate() {
        for (ci, record) in layer.records.iter().filter(|(ci, _)| layers.len() == 1 || done.insert(**ci)) {
            let lower = layers[position + 1..].iter().filter_map(|layer| layer.records.get(ci));
            // A mask has no value to match, so a record that is alone can stand as it is.
            let merged = lower.clone().next().map(|_| visible_record([record].into_iter().chain(lower)));
            shapes.keys_of_record(merged.as_ref().unwrap_or(record), |key| index.insert(key, *ci));
        }
    }
    for_each_visible_edge(layers.iter().map(|layer| &layer.edges), |_, edge, _| {
        shapes.entries_of_edge(edge).for_each(|(key, ci)| index.insert(key, ci));
    });
    index
}

impl PlacedIndex {
    fn new(shapes: &Shapes, payload: &Payload, progress: &Progress) -> Self {
        let positions = progress.outline.ends.iter().enumerate().filter_map(|(position, ends)| {
            let from = ends[0]?;
            let to = ends[1]?;
            let relation = WaitingRelation { later_end: from.max(to), from, to, position };
            shapes.follows(&payload.relations[position].predicate).then_some(relation)
        });
        Self { index: Index::default(), candidates: 0, waiting: positions.sorted_unstable().rev().collect() }
    }

    fn catch_up(&mut self, shapes: &Shapes, payload: &Payload, draft: &Draft, progress: &Progress) {
        let placements = &progress.placements;
        for (candidate, placement) in payload.cis[self.candidates..].iter().zip(&placements[self.candidates..]) {
            let Some(ci) = placement.ci.filter(|_| !candidate.is_removal) else { continue };
            let record = &candidate.attributes.valid;
            match draft.get(ci).and_then(|target| target.merged.as_ref()) {
                None => shapes.keys_of_record(record, |key| self.index.insert(key, ci)),
                Some(merged) => record
                    .iter()
                    .flat_map(|(name, _)| shapes.keys_with(name, |name| merged.get(name).copied()))
                    .for_each(|key| self.index.insert(key, ci)),
            }
        }
        self.candidates = placements.len();

        let is_ready = |relation: &mut WaitingRelation| relation.later_end < placements.len();
        while let Some(WaitingRelation { from, to, position, .. }) = self.waiting.pop_if(is_ready) {
            let relation = &payload.relations[position];
            if let (Some(from), Some(to), false) = (placements[from].ci, placements[to].ci, relation.is_removal) {
                let edge = relation.between(from, to, &mut EdgeNames::default());
                shapes.entries_of_edge(&edge).for_each(|(key, ci)| self.index.insert(key, ci));
            }
        }
    }
}
