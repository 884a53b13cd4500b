//! When a record leaves a CI, the others there get a [second look](crate::Move) at their layers' next ingests. A
//! prompt is the note of that.

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Delta};

use crate::Move;

/// A record that follows another prompts in turn, but only so far. So sources come to rest within as many rounds.
const MAX_DEPTH: Depth = 2;

/// How many departures in a row have led to a prompt, from 1.
pub type Depth = u8;

/// For each CI on which a layer's record is prompted, the least depth.
pub type Prompts = HashMap<CiId, Depth>;

#[derive(Debug, Default)]
pub struct PromptChanges {
    /// The write layer's own, which are dealt with.
    pub answered: Vec<CiId>,
    /// For the other layers that have records with keys on these CIs.
    pub raised: Prompts,
}

impl PromptChanges {
    /// Those of a write that only removes.
    pub fn of_removal(delta: &Delta) -> Self {
        Self { answered: delta.departures().collect(), raised: delta.departures().map(|ci| (ci, 1)).collect() }
    }

    /// `delta` is what the ingest does besides its `moves`. The `unreported` CIs stay, and have not been looked at.
    pub(crate) fn of_ingest(prompts: &Prompts, delta: &Delta, moves: &[Move], unreported: &HashSet<CiId>) -> Self {
        let mut raised = Self::of_removal(delta).raised;
        for each in moves {
            let depth = prompts.get(&each.from).filter(|_| each.is_prompted).map_or(1, |depth| depth + 1);
            raised.extend((depth <= MAX_DEPTH).then_some((each.from, depth)));
        }
        Self { answered: prompts.keys().copied().filter(|ci| !unreported.contains(ci)).collect(), raised }
    }
}
