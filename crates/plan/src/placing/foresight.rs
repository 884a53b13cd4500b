//! Knows before an ingest which CI each candidate of the last one would find now.
//!
//! A source mostly sends what it sent before. So after a whole ingest, each of its ID methods is run on the layer as it
//! was left, and the answer is kept if it is exactly one CI. The next ingest takes that CI for a candidate that has the
//! same attributes and ID method, and whose method names the same CIs by their tempIDs. That is the same question to
//! the same layer, so the plan is the same as without foresight. Any other candidate is searched as usual.
//!
//! An answer lasts from one ingest to the next unless a CI that has changed may now be among its finds. Say that a
//! port is found by its host and by its name:
//!
//! ```text
//! intersect(ports of the CI 7, name = eth0)  ->  8
//! ```
//!
//! A new port `eth0` of another host stands in only one of the two lists, so this is not asked again.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use stratigraph_model::{Candidate, ChangeKind, CiId, Content, Delta, Finger, IdMethod, Record};

use super::index::{Eligibility, Index, Wanted};
use super::query::{Progress, Query, TempIdState};
use super::search::{allowed_steps, index_view};
use super::shapes::{Key, Shapes};
use crate::{Outline, Placement};

pub struct Foresight {
    candidates: Arc<Vec<Candidate>>,
    outline: Arc<Outline>,
    /// The digest of the shapes that `index` answers.
    shapes: u128,
    /// Of the layer alone.
    index: Index,
    /// One for each candidate.
    answers: Vec<Option<Answer>>,
}

struct Answer {
    query: Query,
    anchors: Anchors,
    /// The only CI that the query finds.
    ci: CiId,
}

/// The CIs of the candidates that an ID method names, in its order.
type Anchors = SmallVec<[CiId; 1]>;

/// A whole ingest that has been stored.
pub struct Ingested {
    pub candidates: Arc<Vec<Candidate>>,
    pub outline: Arc<Outline>,
    pub placements: Vec<Placement>,
    pub earlier: Option<EarlierForesight>,
}

/// The foresight that an ingest had.
pub struct EarlierForesight {
    pub foresight: Foresight,
    /// What that ingest has changed since.
    pub delta: Delta,
}

impl Ingested {
    /// About how much memory its foresight will take, beside the layer that it has left.
    pub fn bytes_beside(&self, layer: &Content) -> usize {
        // An answer, and a few entries in the index and the outline.
        const BYTES_PER_CANDIDATE: usize = 300;
        let mut finger = Finger::default();
        let mut bytes = size_of_val(self.outline.ends.as_slice());
        for (candidate, placement) in self.candidates.iter().zip(&self.placements) {
            bytes += BYTES_PER_CANDIDATE + candidate.bytes_without_record();
            let record = &candidate.attributes.valid;
            let stored = placement.ci.and_then(|ci| finger.get(&layer.records, &ci));
            if !stored.is_some_and(|stored| stored.shares_memory_with(record)) {
                bytes += record.as_packed().len();
            }
        }
        bytes
    }
}

impl EarlierForesight {
    /// With the answers that still hold in the layer. `None` if its index does not answer these shapes.
    fn brought_to(self, layer: &Content, shapes: &Shapes) -> Option<Foresight> {
        let Self { mut foresight, delta } = self;
        if foresight.shapes != shapes.digest() {
            return None;
        }
        foresight.follow(&delta, layer, shapes);
        Some(foresight)
    }
}

impl Foresight {
    /// `layer` is what the ingest has left.
    pub fn after(Ingested { candidates, outline, placements, earlier }: Ingested, layer: &Content) -> Self {
        let shapes = Shapes::of(&candidates);
        let mut earlier = earlier.and_then(|earlier| earlier.brought_to(layer, &shapes));
        let mut index = match &earlier {
            Some(earlier) => earlier.index.lend(),
            None => index_view(&shapes, &[layer]),
        };

        let named = HashMap::default();
        let mut progress =
            Progress { outline: &outline, named: &named, placements: Vec::with_capacity(placements.len()) };
        let mut answers = Vec::with_capacity(candidates.len());
        for (candidate, placement) in candidates.iter().zip(placements) {
            let mut answer = earlier.as_mut().and_then(|earlier| earlier.take_answer(candidate, &progress));
            if answer.is_none() && index.steps <= allowed_steps(candidates.len()) {
                answer = Answer::find(candidate, &progress, &mut index);
            }
            answers.push(answer);
            progress.placements.push(placement);
        }
        Self { shapes: shapes.digest(), index: index.lend(), answers, candidates: Arc::clone(&candidates), outline }
    }

    /// The index of the layer, if it answers these shapes.
    pub(super) fn index_for(&self, shapes: &Shapes) -> Option<Index> {
        (self.shapes == shapes.digest()).then(|| self.index.lend())
    }

    /// The only CI that the candidate's ID method finds in the layer, if that is known.
    pub(crate) fn target(&self, candidate: &Candidate, progress: &Progress) -> Option<CiId> {
        let position = self.position_of_answer(candidate, progress)?;
        self.answers[position].as_ref().map(|answer| answer.ci)
    }

    fn take_answer(&mut self, candidate: &Candidate, progress: &Progress) -> Option<Answer> {
        let position = self.position_of_answer(candidate, progress)?;
        self.answers[position].take()
    }

    /// `progress` has come up to the candidate.
    fn position_of_answer(&self, candidate: &Candidate, progress: &Progress) -> Option<usize> {
        // Most sources keep their order, which saves the search.
        let own = progress.placements.len();
        let has_stayed = self.candidates.get(own).is_some_and(|last| last.temp_id == candidate.temp_id);
        let position = if has_stayed { own } else { self.outline.position(&candidate.temp_id)? };

        let answer = self.answers[position].as_ref()?;
        let last = &self.candidates[position];
        let is_unchanged = last.attributes.valid == candidate.attributes.valid && last.id_method == candidate.id_method;
        (is_unchanged && anchors(&candidate.id_method, progress)? == answer.anchors).then_some(position)
    }

    /// Brings the index to the layer after the delta, and drops the answers that may no longer hold.
    fn follow(&mut self, delta: &Delta, layer: &Content, shapes: &Shapes) {
        let keys_of = |record: &Record| {
            let mut keys = Vec::new();
            shapes.keys_of_record(record, |key| keys.push(key));
            keys
        };
        // The CIs that join or leave a list, and all lists in which they stand before or after.
        let mut changed_cis = HashSet::default();
        let mut their_keys = HashSet::default();
        for change in &delta.records {
            let before = keys_of(&change.before);
            if before != keys_of(&change.after) {
                changed_cis.insert(change.subject);
                before.iter().for_each(|key| self.index.remove(*key, change.subject));
                their_keys.extend(before);
            }
        }
        for change in delta.edges.iter().filter(|change| change.kind() != ChangeKind::Changed) {
            for (key, ci) in shapes.entries_of_edge(&change.subject) {
                changed_cis.insert(ci);
                self.index.remove(key, ci);
                their_keys.insert(key);
            }
        }
        if changed_cis.is_empty() {
            return;
        }

        // All that those CIs have now is entered, as two relations with different keys give one entry.
        let by_attributes =
            changed_cis.iter().flat_map(|ci| keys_of(&layer.record(*ci)).into_iter().map(|key| (key, *ci)));
        let edges =
            layer.edges.keys().filter(|edge| changed_cis.contains(&edge.from) || changed_cis.contains(&edge.to));
        let by_relations =
            edges.flat_map(|edge| shapes.entries_of_edge(edge)).filter(|(_, ci)| changed_cis.contains(ci));
        for (key, ci) in by_attributes.chain(by_relations) {
            self.index.insert(key, ci);
            their_keys.insert(key);
        }
        for answer in &mut self.answers {
            answer.take_if(|answer| may_find(&answer.query, &their_keys));
        }
    }
}

impl Answer {
    fn find(candidate: &Candidate, progress: &Progress, index: &mut Index) -> Option<Self> {
        if !judges_each_ci_alone(&candidate.id_method) {
            return None;
        }
        let anchors = anchors(&candidate.id_method, progress)?;
        let query = Query::of(&candidate.id_method, &candidate.attributes, progress).ok()?;
        match index.find(&query, Wanted { eligibility: Eligibility::Any, limit: 2 }, &|_, _| true).as_slice() {
            [only] => Some(Self { query, anchors, ci: *only }),
            _ => None,
        }
    }
}

/// Whether it finds a CI by nothing but the lists in which that CI stands.
fn judges_each_ci_alone(method: &IdMethod) -> bool {
    match method {
        IdMethod::Attribute(..) | IdMethod::Data(..) | IdMethod::AttributeExists(_) => true,
        IdMethod::HasItem { .. } | IdMethod::Related { .. } => true,
        IdMethod::Union(parts) | IdMethod::Intersect(parts) => parts.iter().all(judges_each_ci_alone),
        IdMethod::Except(pair) => pair.iter().all(judges_each_ci_alone),
        IdMethod::TempId(_) | IdMethod::Ci(_) | IdMethod::InOtherLayers(_) | IdMethod::OnlyIfUnique(_) => false,
    }
}

/// Whether the query may find a CI that stands in no other lists than these.
fn may_find(query: &Query, keys: &HashSet<Key>) -> bool {
    match query {
        Query::Nothing => false,
        Query::List(key) => keys.contains(key),
        Query::Union(parts) => parts.iter().any(|part| may_find(part, keys)),
        Query::Intersect(parts) => parts.iter().all(|part| may_find(part, keys)),
        Query::Except(pair) => may_find(&pair[0], keys),
        Query::One(_) | Query::InOtherLayers(_) | Query::OnlyIfUnique(_) => true,
    }
}

/// `None` unless each of them has a CI.
fn anchors(method: &IdMethod, progress: &Progress) -> Option<Anchors> {
    let mut anchors = Some(Anchors::new());
    method.for_each_leaf(&mut |leaf| match leaf.temp_id().map(|temp_id| progress.state_of(temp_id)) {
        None => {}
        Some(TempIdState::Placed(ci)) => anchors.iter_mut().for_each(|anchors| anchors.push(ci)),
        Some(TempIdState::Unknown | TempIdState::Dropped) => anchors = None,
    });
    anchors
}
