//! The places where a candidate looks for its CI. All but the view are indexed when first needed.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{Candidate, CiId, Content, EdgeNames, Finger, Payload, for_each_visible_edge, visible_record};

use super::draft::Draft;
use super::index::{Eligibility, Found, Index, Wanted};
use super::query::{Progress, Query};
use super::shapes::Shapes;
use crate::{Foresight, Outcome, ReadLayer, Snapshot};

/// A search takes a few steps, but an `except` or an intersection of two long lists takes one for each of their CIs.
const STEPS_PER_CANDIDATE: usize = 1000;
const FREE_STEPS: usize = 20_000_000;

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
    /// Only if the view is the write layer alone.
    foresight: Option<&'a Foresight>,
    stored: Option<Index>,
    placed: Option<PlacedIndex>,
    remembered: Option<Index>,
}

/// It is searched only after the stored layer has had nothing. So unless a method has a negation, it can only find a CI
/// about which the payload says something new, and it leaves out the attributes of all others.
struct PlacedIndex {
    index: Index,
    /// How many candidates it covers.
    candidates: usize,
    /// The relations that it does not cover yet. The next is last.
    waiting: Vec<WaitingRelation>,
    edge_names: EdgeNames,
    /// The CIs whose attributes it has.
    entered: HashSet<CiId>,
    /// Where the last candidate's CI stands in the stored layer.
    in_stored: Finger,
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
        let reads_itself_alone = matches!(snapshot.read_layers.as_slice(), [ReadLayer::Own]);
        let foresight = snapshot.foresight.as_deref().filter(|_| reads_itself_alone && payload.coverage.is_whole());
        let kept_view = foresight.and_then(|foresight| foresight.index_for(&shapes));
        let view = kept_view.unwrap_or_else(|| index_view(&shapes, &layers.collect_vec()));
        Self { snapshot, payload, shapes, reserved, view, foresight, stored: None, placed: None, remembered: None }
    }

    /// The only CI that the candidate would find in the view, if that is known without a search.
    pub fn foreseen(&self, candidate: &Candidate, progress: &Progress) -> Option<CiId> {
        self.foresight?.target(candidate, progress)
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
                placed.catch_up(&self.shapes, self.payload, stored, draft, progress);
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

/// How much work the searches of so many candidates may be.
pub fn allowed_steps(candidates: usize) -> usize {
    FREE_STEPS + candidates * STEPS_PER_CANDIDATE
}

pub fn index_view(shapes: &Shapes, layers: &[&Content]) -> Index {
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
        let waiting = positions.sorted_unstable().rev().collect();
        Self {
            index: Index::default(),
            candidates: 0,
            waiting,
            edge_names: EdgeNames::default(),
            entered: HashSet::default(),
            in_stored: Finger::default(),
        }
    }

    fn catch_up(&mut self, shapes: &Shapes, payload: &Payload, stored: &Content, draft: &Draft, progress: &Progress) {
        let placements = &progress.placements;
        for (candidate, placement) in payload.cis[self.candidates..].iter().zip(&placements[self.candidates..]) {
            let Some(ci) = placement.ci.filter(|_| !candidate.is_removal) else { continue };
            let record = &candidate.attributes.valid;
            // A merged candidate adds to the attributes of another, so together they may differ from what is stored.
            let may_be_left_out = !shapes.has_negation && placement.outcome != Outcome::Merged;
            if may_be_left_out && self.in_stored.get(&stored.records, &ci) == Some(record) {
                continue;
            }
            self.enter(ci, shapes, draft);
            if let Some(merged) = draft.get(ci).and_then(|target| target.merged.as_ref()) {
                let keys = record.iter().flat_map(|(name, _)| shapes.keys_with(name, |name| merged.get(name).copied()));
                keys.for_each(|key| self.index.insert(key, ci));
            }
        }
        self.candidates = placements.len();

        let is_ready = |relation: &mut WaitingRelation| relation.later_end < placements.len();
        while let Some(WaitingRelation { from, to, position, .. }) = self.waiting.pop_if(is_ready) {
            let relation = &payload.relations[position];
            if let (Some(from), Some(to), false) = (placements[from].ci, placements[to].ci, relation.is_removal) {
                let edge = relation.between(from, to, &mut self.edge_names);
                shapes.entries_of_edge(&edge).for_each(|(key, ci)| self.index.insert(key, ci));
                // A new relation is something new about both of its CIs. A layer without records has left none out.
                if !stored.records.is_empty() && !stored.edges.contains_key(&edge) {
                    [from, to].into_iter().for_each(|ci| self.enter(ci, shapes, draft));
                }
            }
        }
    }

    /// Enters the attributes of the first candidate that describes the CI, unless they are in already.
    fn enter(&mut self, ci: CiId, shapes: &Shapes, draft: &Draft) {
        if let Some(target) = draft.get(ci).filter(|target| !target.owner.is_removal)
            && self.entered.insert(ci)
        {
            shapes.keys_of_record(&target.owner.attributes.valid, |key| self.index.insert(key, ci));
        }
    }
}
