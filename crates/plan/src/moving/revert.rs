//! Keeps a revert from undoing what was merged or parted after its changeset.
//!
//! Say that an ingest removed a host, whose CI was later merged into another. The revert of that ingest brings the
//! host's record back, but onto the CI to which its ID leads now.

use foldhash::HashSet;
use stratigraph_model::{ChangeCause, Changeset, Content, Delta, KeyNotes, RecordMove};

use crate::Moves;

/// One of a layer's changesets after the one that is reverted.
pub struct LaterChange {
    pub changeset: Changeset,
    pub moves: Vec<RecordMove>,
}

/// The changes of identity that a revert follows, oldest first.
pub struct LaterMoves(Vec<Moves>);

impl LaterMoves {
    /// `changes` are newest first. `merged` has the later merges that still hold, also those that did not concern the
    /// layer at the time.
    pub fn new(changes: &[LaterChange], merged: Moves) -> Self {
        let mut undone = HashSet::default();
        let mut steps = Vec::new();
        for LaterChange { changeset, moves } in changes {
            if undone.contains(&changeset.number) {
                continue;
            }
            undone.extend(changeset.undoes);
            let is_followed = |each: &&RecordMove| match changeset.cause {
                Some(ChangeCause::Merge) => merged.0.contains_key(&each.from),
                Some(ChangeCause::Split | ChangeCause::Unmerge | ChangeCause::Reconcile) => each.is_whole,
                // An ingest's moves go with the rest of it.
                _ => false,
            };
            steps.push(Moves(moves.iter().filter(is_followed).map(|each| (each.from, each.to)).collect()));
        }
        steps.reverse();
        steps.push(merged);
        steps.retain(|moves| !moves.0.is_empty());
        Self(steps)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `way_back` would turn `now`, which is all of the layer, into what it was.
    pub fn follow(&self, now: &Content, way_back: &Delta) -> Delta {
        let mut then = now.clone();
        then.apply(way_back);
        for moves in &self.0 {
            then.apply(&moves.plan(&then, &KeyNotes::default()).delta);
        }
        Delta::between(now, &then)
    }
}
