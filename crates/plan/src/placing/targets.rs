//! The result of one pass over a payload's candidates.

use foldhash::HashSet;
use stratigraph_model::{CiId, Payload, Topic};

use super::draft::Draft;
use super::join_notes::Joins;
use super::query::Progress;
use crate::covering::assertions::Assertions;
use crate::covering::gaps::Gaps;

pub struct Targets<'a> {
    pub progress: Progress<'a>,
    pub draft: Draft<'a>,
    /// A candidate was dropped because a value that identifies it is invalid, or was not read.
    pub identity_was_invalid: bool,
    /// For each candidate, the topic of what its ID method looks for. Empty unless `observedAt` needs them.
    pub identities: Vec<Option<Topic>>,
    /// The positions of the candidates that have keys, and whose ID methods found nothing. Ascending.
    pub unmatched: Vec<usize>,
    pub joins: Joins,
    /// The CIs that those candidates have joined.
    pub joined: HashSet<CiId>,
}

impl Targets<'_> {
    /// All that the placed candidates say about their CIs.
    pub fn assertions(&self, payload: &Payload) -> Assertions {
        Assertions { gaps: Gaps::of(payload, self), ..self.draft.assertions(payload, &self.progress.placements) }
    }
}
