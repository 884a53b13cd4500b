//! A prompt is a note that a record is to get a [second look](crate::Move) at an ingest of its layer.
//!
//! One is raised when another record leaves its CI. One is also raised when the CI's keys find a newcomer and then
//! speak against it, as that often means that the CI mixes two things. That is only a doubt, so it waits for an ingest
//! that has some news: a source that sends the same again does not get a changeset for it.

use foldhash::{HashMap, HashSet};
use stratigraph_model::{Candidate, CiId, Delta, Payload};

use crate::placing::holders::about_to_be;
use crate::{JoinNote, Move, Placement, Snapshot};

/// A record that follows another prompts in turn, but only so far. So sources come to rest within as many rounds.
const MAX_DEPTH: Depth = 2;
const DOUBT: Depth = 0;

/// How many departures in a row have led to a prompt.
pub type Depth = u8;

/// The depth of the prompt on each CI.
#[derive(Clone, Debug, Default)]
pub struct Prompts(HashMap<CiId, Depth>);

#[derive(Debug, Default)]
pub struct PromptChanges {
    /// The write layer's own, which are dealt with.
    pub answered: Vec<CiId>,
    /// For the other layers that have records with keys on these CIs.
    pub raised: Prompts,
}

impl Prompts {
    /// Of two on one CI, a departure counts before a doubt, and then the least depth.
    pub fn add(&mut self, ci: CiId, depth: Depth) {
        let known = self.0.entry(ci).or_insert(depth);
        *known = std::cmp::min_by_key(*known, depth, |depth| (*depth == DOUBT, *depth));
    }

    pub fn iter(&self) -> impl Iterator<Item = (CiId, Depth)> {
        self.0.iter().map(|(ci, depth)| (*ci, *depth))
    }

    pub fn depth(&self, ci: CiId) -> Option<Depth> {
        self.0.get(&ci).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of the snapshot that this ingest follows.
    pub(crate) fn due(snapshot: &Snapshot, payload: &Payload, placements: &[Placement]) -> Self {
        let is_news = |(candidate, placement): (&Candidate, &Placement)| {
            let Some(ci) = placement.ci else { return false };
            let stored = snapshot.stored.record(ci);
            about_to_be(candidate, &stored, &payload.coverage.extent) != stored
        };
        let has_doubts = snapshot.prompts.iter().any(|(_, depth)| depth == DOUBT);
        let follows_doubts = has_doubts && payload.cis.iter().zip(placements).any(is_news);
        snapshot.prompts.iter().filter(|(_, depth)| follows_doubts || *depth != DOUBT).collect()
    }
}

impl FromIterator<(CiId, Depth)> for Prompts {
    fn from_iter<I: IntoIterator<Item = (CiId, Depth)>>(all: I) -> Self {
        let mut prompts = Self::default();
        all.into_iter().for_each(|(ci, depth)| prompts.add(ci, depth));
        prompts
    }
}

impl PromptChanges {
    /// Those of a write that only removes.
    pub fn of_removal(delta: &Delta) -> Self {
        Self { answered: delta.departures().collect(), raised: delta.departures().map(|ci| (ci, 1)).collect() }
    }

    /// `delta` is what the ingest does besides its `moves`. The `unreported` CIs stay, and have not been looked at.
    pub(crate) fn of_ingest(
        due: &Prompts,
        delta: &Delta,
        moves: &[Move],
        joins: &[JoinNote],
        unreported: &HashSet<CiId>,
    ) -> Self {
        let departures = delta.departures().map(|ci| (ci, 1));
        let depth_after = |each: &Move| due.depth(each.from).filter(|_| each.is_prompted).map_or(1, |depth| depth + 1);
        let vacated = moves.iter().map(|each| (each.from, depth_after(each))).filter(|(_, depth)| *depth <= MAX_DEPTH);
        // A candidate that is dropped comes anew each time.
        let doubts =
            joins.iter().filter(|note| note.is_contradicted() && !delta.is_empty()).map(|note| (note.ci, DOUBT));
        Self {
            answered: due.iter().map(|(ci, _)| ci).filter(|ci| !unreported.contains(ci)).collect(),
            raised: departures.chain(vacated).chain(doubts).collect(),
        }
    }
}
