//! Keeps a revert from undoing what was merged or parted after its changeset.
//!
//! Say that an ingest removed a host, whose CI was later merged into another. The revert of that ingest brings the
//! host's record back, but onto the CI to which its ID leads now.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{ChangeCause, CiId, Content, Delta, KeyNotes, RecordMove};

use crate::Moves;

/// One of a layer's changesets after the one that is reverted.
pub struct LaterChange {
    pub cause: ChangeCause,
    pub moves: Vec<RecordMove>,
}

/// Where the changes of identity since then have led each CI. `changes` are oldest first. `merged` has the later merges
/// that still hold, also those that did not concern the layer at the time.
pub fn later_moves(changes: &[LaterChange], merged: &Moves) -> Moves {
    let mut all = Moves::default();
    for LaterChange { cause, moves } in changes {
        let is_followed = |each: &&RecordMove| match cause {
            ChangeCause::Merge => merged.0.contains_key(&each.from),
            ChangeCause::Split | ChangeCause::Unmerge | ChangeCause::Reconcile | ChangeCause::Revert => each.is_whole,
            // An ingest's moves are undone with the rest of it.
            ChangeCause::Ingest | ChangeCause::Edit | ChangeCause::Expiry | ChangeCause::Erasure => false,
        };
        all.continue_with(&Moves(moves.iter().filter(is_followed).map(|each| (each.from, each.to)).collect()));
    }
    all.continue_with(merged);
    all
}

/// The moves of the revert of a merge or the like, which had these `moves`.
pub fn moves_back(moves: &[RecordMove], revert: &Delta) -> Vec<RecordMove> {
    let left: HashSet<CiId> = revert.departures().chain(moves.iter().map(|each| each.from)).collect();
    let back =
        |each: &RecordMove| RecordMove { is_whole: left.contains(&each.to), ..RecordMove::whole(each.to, each.from) };
    moves.iter().map(back).unique_by(|each| each.from).collect()
}

impl Moves {
    /// `way_back` would turn `now`, which is all of the layer, into what it was. The result has these moves made.
    pub fn after(&self, now: &Content, way_back: &Delta) -> Delta {
        let mut then = now.clone();
        then.apply(way_back);
        then.apply(&self.plan(&then, &KeyNotes::default()).delta);
        Delta::between(now, &then)
    }

    fn continue_with(&mut self, next: &Self) {
        if next.0.is_empty() {
            return;
        }
        self.0.values_mut().for_each(|ci| *ci = next.destination(*ci));
        next.0.iter().for_each(|(from, to)| _ = self.0.entry(*from).or_insert(*to));
        self.0.retain(|from, to| from != to);
    }
}
