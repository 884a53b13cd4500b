//! Works out what a write changes: `(snapshot, payload) -> plan`.
//!
//! Nothing here does I/O, reads a clock or awaits. `docs/ingest.md` states the rules.

mod draft;
mod edit;
mod guards;
mod index;
mod issues;
mod keep;
mod merge;
mod place;
mod query;
mod reach;
mod relate;
mod search;
mod shapes;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};

pub use edit::Edit;
pub use guards::{Fingerprint, Guards};
pub use merge::{Merge, Side};
pub use reach::{Reach, identity_names, named_cis};

use crate::model::{CiId, Content, Delta, Issue, Name, Payload, Result};

/// The layers as they stood before the ingest.
pub struct Snapshot {
    /// All of the write layer.
    pub stored: Content,
    pub read_layers: Vec<ReadLayer>,
    /// The CIs that the write layer removed and still remembers, as they last were.
    pub remembered: Content,
    /// The CIs that exist among those which the payload names by ID.
    pub named: HashMap<Name, CiId>,
    /// New CIs are numbered from here. It is above every existing ID.
    pub first_new: CiId,
}

pub enum ReadLayer {
    /// The write layer.
    Own,
    /// At least what the payload's [`Reach`] covers.
    Other(Content),
}

#[derive(Debug)]
pub struct Plan {
    pub delta: Delta,
    /// One for each candidate.
    pub placements: Vec<Placement>,
    pub issues: Vec<Issue>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub outcome: Outcome,
    /// `None` when the candidate was dropped, or its new CI is not stored.
    pub ci: Option<CiId>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Matched,
    Created,
    Merged,
    Dropped,
}

/// Plans the ingest of a checked payload. Ties go to the lowest CI ID, so reruns choose alike.
pub fn plan(snapshot: &Snapshot, payload: &Payload, guards: &Guards) -> Result<Plan> {
    let mut issues = issues::Issues::default();
    let placed = place::place_all(snapshot, payload, &mut issues)?;
    let edges = relate::relate(&payload.relations, &placed.roster, &mut issues)?;
    let mut content = Content { records: placed.draft.records(&snapshot.stored), edges };
    keep::keep(&mut content, &snapshot.stored, &payload.keep, |ci| placed.spares(ci));
    payload.source_issues.iter().for_each(|issue| issues.source_problem(issue));

    let mut delta = Delta::between(&snapshot.stored, &content);
    let used = delta.records.iter().map(|change| change.ci).chain(delta.added.iter().flat_map(|e| [e.from, e.to]));
    delta.created = used.filter(|ci| *ci >= snapshot.first_new).collect::<HashSet<_>>().into_iter().collect();
    delta.created.sort_unstable();

    let mut plan = Plan { delta, placements: placed.roster.placements, issues: issues.into_vec() };
    guards.apply(&mut plan, &snapshot.stored, payload)?;
    let created: HashSet<CiId> = plan.delta.created.iter().copied().filter(|_| !guards.dry_run).collect();
    plan.forget_cis(|ci| ci >= snapshot.first_new && !created.contains(&ci));
    Ok(plan)
}

impl Plan {
    /// Takes IDs that will name no CI out of the report.
    fn forget_cis(&mut self, is_unstored: impl Fn(CiId) -> bool) {
        for placement in &mut self.placements {
            placement.ci.take_if(|ci| is_unstored(*ci));
        }
        for issue in &mut self.issues {
            issue.cis.retain(|ci| !is_unstored(*ci));
        }
    }
}
