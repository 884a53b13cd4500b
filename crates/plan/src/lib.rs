//! Works out what a write changes: `(snapshot, payload) -> plan`.
//!
//! An ingest takes two steps. [`place`] gives each candidate its CI. That tells which part of the layer a partial
//! ingest [needs](Placed::needs), and once that is loaded, [`Placed::plan`] decides what stays. If some
//! records [would move](Placed::restless_cis), [`place_with_moves`] comes in between.
//!
//! Nothing here does I/O, reads a clock, awaits or starts a thread. `docs/reference/ingest.md` states the rules.

mod covering;
mod decisions;
mod evidence;
mod fingerprint;
mod guards;
mod ingest;
mod issues;
mod key_notes;
mod moving;
mod open_issues;
mod placing;
mod prompts;
mod removal;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use covering::claims::{Claim, ClaimChanges, ClaimQuestions, Claimable, Description, OtherClaims};
pub use covering::covered::Observed;
pub use covering::edit::Edit;
pub use covering::needs::Needs;
pub use covering::patch::Patch;
pub use covering::seen::{SightingChanges, UnreadCis, Visit, sighting_changes};
pub use covering::stale::Stale;
pub use decisions::Decisions;
pub use fingerprint::Fingerprint;
use foldhash::{HashMap, HashSet};
pub use guards::Guards;
pub use ingest::{Placed, place, place_with_moves};
pub use key_notes::{KeyChanges, key_changes};
pub use moving::merge::Merge;
pub use moving::moves::{Moved, Moves, Side};
pub use moving::reconcile::{Doubt, KeyedLayer, Regrouping, reconcile};
pub use moving::revert::{LaterChange, later_moves, moves_back};
pub use moving::unmerge::Unmerge;
pub use open_issues::{IssueChanges, NewIssues, issue_changes};
pub use placing::foresight::{EarlierForesight, Foresight, Ingested};
pub use placing::join_notes::JoinNote;
pub use placing::outline::Outline;
pub use placing::reach::{
    Reach, few_sought_values, followed_predicates, identity_names, key_names, named_cis, needs_one_of,
};
pub use placing::second_look::{Move, Standing};
pub use prompts::{Prompt, PromptChanges, Prompts};
pub use removal::{LayerSize, Limit};
use stratigraph_model::{Candidate, CiId, CoinedNames, Content, Counts, Delta, Error, Examined, Issue, Name};

/// The layers as they stood before the ingest.
#[derive(Clone)]
pub struct Snapshot {
    /// The write layer: all of it, or for a partial ingest at least what the payload's [`Reach`] covers.
    pub stored: Content,
    pub has_whole_layer: bool,
    /// Of the write layer as it is in `stored`. It saves time, and changes no plan.
    pub foresight: Option<Arc<Foresight>>,
    pub read_layers: Vec<ReadLayer>,
    /// The CIs that the write layer removed and still remembers, as they last were.
    pub remembered: Content,
    /// What is known of the IDs that the payload names.
    pub named: HashMap<Name, NamedCi>,
    /// For each key, the values whose CIs were not loaded, as too many records have them.
    pub common_values: HashMap<Name, HashSet<Name>>,
    /// New CIs are numbered from here. It is above every existing ID.
    pub first_new: CiId,
    /// The attributes by which the write layer's ingests have been scoped.
    pub scope_attributes: BTreeSet<String>,
    pub coined_names: CoinedNames,
    /// For at least those of the write layer's CIs that the payload may find.
    pub prompts: Prompts,
}

#[derive(Clone)]
pub enum ReadLayer {
    /// The write layer.
    Own,
    /// At least what the payload's [`Reach`] covers.
    Source(Content),
    /// The same, of a layer that people write.
    Manual(Content),
}

impl Snapshot {
    /// The read layers other than the write layer.
    pub(crate) fn other_layers(&self) -> impl Iterator<Item = &Content> {
        self.read_layers.iter().filter_map(ReadLayer::content)
    }

    pub(crate) fn reads_itself(&self) -> bool {
        self.read_layers.iter().any(|layer| matches!(layer, ReadLayer::Own))
    }
}

impl ReadLayer {
    /// `None` for the write layer.
    pub(crate) fn content(&self) -> Option<&Content> {
        match self {
            Self::Own => None,
            Self::Source(content) | Self::Manual(content) => Some(content),
        }
    }
}

/// An ID that `byID` names.
#[derive(Clone, Copy, PartialEq)]
pub enum NamedCi {
    /// The CI exists, and has this ID now.
    Known(CiId),
    /// This database never had it, so a new CI may take it. An export from another database has such IDs.
    Vacant(CiId),
    /// The CI exists, but the caller may not know it.
    Hidden,
}

#[derive(Debug)]
pub struct Plan {
    pub delta: Delta,
    pub counts: Counts,
    /// All that the layer then holds, if all of it was loaded and the plan writes what the payload says.
    pub content: Option<Content>,
    /// One for each candidate.
    pub placements: Vec<Placement>,
    /// First those of the candidates that did not join, then the others.
    pub joins: Vec<JoinNote>,
    pub moves: Vec<Move>,
    pub prompts: PromptChanges,
    pub claims: ClaimChanges,
    pub issues: Vec<Issue>,
    pub examined: Examined,
    /// `None` if the ingest saw nothing, as its candidates do not find their CIs.
    pub visits: Option<Vec<Visit>>,
    pub unread_cis: UnreadCis,
    /// Why its run is partial, if it has a gap.
    pub shortfall: Option<String>,
    /// Empty unless the payload has an `observedAt`.
    pub observed: Observed,
    /// Why the guards do not let it be written.
    pub refusal: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Placement {
    pub outcome: Outcome,
    /// `None` when the candidate was dropped, or its new CI is not stored.
    pub ci: Option<CiId>,
    pub basis: Basis,
}

/// How a candidate came to its CI.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// The write layer has a record there already.
    Known,
    /// The CI is new or remembered, or there is none.
    Fresh,
    /// Its ID method found a CI of other layers.
    IdMethod,
    /// By the key at this position among its own.
    Key(usize),
}

impl Placement {
    pub fn matched_by<'a>(&self, candidate: &'a Candidate) -> Option<&'a str> {
        if let Basis::Key(position) = self.basis { candidate.keys.get(position).map(Name::as_str) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Matched,
    Created,
    Merged,
    Dropped,
}
