mod foresight;
mod gaps;
mod join_oracle;
mod joins;
mod matching;
mod oracle;
mod partial;
mod placing;
mod properties;
mod relations;
mod removing;
mod scopes;
mod second_look;
mod shared;

use stratigraph_model::IssueKind;

use super::Plan;

impl Plan {
    fn kinds(&self) -> Vec<IssueKind> {
        self.issues.iter().map(|issue| issue.kind).collect()
    }

    /// Each candidate's CI, or 0.
    fn targets(&self) -> Vec<i64> {
        self.placements.iter().map(|placement| placement.ci.map_or(0, |ci| ci.0)).collect()
    }
}
