//! What people have decided about CIs by merging and parting them. Nothing automatic undoes that.

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, CiMerge, KeyNote, Time};

/// Under today's IDs.
#[derive(Default)]
pub struct Decisions {
    /// When a CI was last merged into, or parted from another, by hand.
    times: HashMap<CiId, Time>,
    /// In both orders.
    apart: HashSet<(CiId, CiId)>,
}

impl Decisions {
    /// `merges` are those that were made or undone by hand, with the IDs to which their two lead today.
    pub fn of(merges: &[CiMerge]) -> Self {
        let mut decisions = Self::default();
        for &CiMerge { from, into, merged_at, undone_at, .. } in merges {
            let time = undone_at.unwrap_or(merged_at);
            for ci in [from, into] {
                let latest = decisions.times.entry(ci).or_insert(time);
                *latest = time.max(*latest);
            }
            if from != into {
                decisions.apart.extend([(from, into), (into, from)]);
            }
        }
        decisions
    }

    pub fn are_apart(&self, a: CiId, b: CiId) -> bool {
        self.apart.contains(&(a, b))
    }

    /// Whether the record with this note may leave its CI. It may not if it has no keys, or if a person or an ID
    /// method put it there.
    pub fn may_move(&self, ci: CiId, note: Option<&KeyNote>) -> bool {
        note.is_some_and(|note| !note.is_pinned && self.times.get(&ci).is_none_or(|time| *time < note.since))
    }
}
