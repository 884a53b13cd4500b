//! Why a candidate joined a CI by its keys, or did not.

use foldhash::HashMap;
use stratigraph_model::{Candidate, CiId, Name, quoted};

use crate::evidence::Contradiction;

/// For the position of each candidate whose keys found anything: its CI, or else the strongest reason against.
pub type Joins = HashMap<usize, JoinNote>;

#[derive(Clone, Debug)]
pub struct JoinNote {
    /// The candidate's position in the payload.
    pub position: usize,
    /// The position, among the candidate's keys, of the one that found the CI.
    pub key: usize,
    pub value: Name,
    pub ci: CiId,
    pub ci_name: Option<Name>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Joined,
    /// Another candidate has the value too.
    SharedInPayload,
    /// Another CI has it too, and nothing rules either out.
    Several,
    Contradicted(Contradiction),
    Taken,
}

impl JoinNote {
    pub fn is_joined(&self) -> bool {
        self.verdict == Verdict::Joined
    }

    pub(crate) fn is_contradicted(&self) -> bool {
        matches!(self.verdict, Verdict::Contradicted(_))
    }

    pub fn describe(&self, candidates: &[Candidate]) -> String {
        let candidate = &candidates[self.position];
        let name = quoted(candidate.name());
        let ci = self.ci_name.as_ref().map_or(self.ci.to_string(), |name| format!("{} ({})", quoted(name), self.ci));
        let evidence = format!("by the {} {}", candidate.keys[self.key], quoted(&self.value));
        let objection = match &self.verdict {
            Verdict::Joined => return format!("{name} joins {ci} {evidence}."),
            Verdict::SharedInPayload => "another candidate has that value too".to_owned(),
            Verdict::Several => "another CI fits as well".to_owned(),
            Verdict::Contradicted(contradiction) => contradiction.to_string(),
            Verdict::Taken => "this layer has another record for that CI".to_owned(),
        };
        format!("{name} does not join {ci} {evidence}, as {objection}.")
    }
}
