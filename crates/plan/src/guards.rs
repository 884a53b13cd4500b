//! The checks that stop a plan from being written.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{
    CiId, Code, Counts, Delta, Error, Issue, IssueKind, Message, Payload, Result, Setting, message, quoted,
};

use crate::issues::MAX_LISTED;
use crate::{Placement, Plan};

#[derive(Default)]
pub struct Guards {
    pub write_layer: String,
    /// The layer's last ingest had this payload, and none of its layers has changed since.
    pub is_repeat: bool,
    pub strict: bool,
    /// No CI at all is far more often an error page or a wrong folder than an empty inventory.
    pub needs_a_ci: bool,
    /// All of these must hold.
    pub removal_limits: Vec<RemovalLimit>,
    pub dry_run: bool,
}

#[derive(Clone, Copy)]
pub enum RemovalLimit {
    /// The request's: a share of what the write covers.
    OfCovered { percent: f64 },
    /// The layer's setting: a share of its `size`, in attributes and relations.
    OfLayer { percent: f64, size: usize },
}

impl Guards {
    /// `covered_size` counts the stored attributes and relations that the ingest covers.
    pub(crate) fn check(&self, plan: &Plan, payload: &Payload, covered_size: impl Fn() -> usize) -> Result<()> {
        if self.needs_a_ci && plan.placements.iter().all(|placement| placement.ci.is_none()) {
            let cause = plan.issues.first().map(|issue| message![issue.message.clone(), "\nSo "]).unwrap_or_default();
            let fault = message![cause, "the input yields no CI; if that is right, use ", Setting::AllowEmpty];
            return Err(Error::saying(Code::InvalidInput, fault));
        }
        if self.strict && !plan.issues.is_empty() {
            let listed = Message::join(plan.issues.iter().take(MAX_LISTED).map(|issue| issue.message.clone()), "\n  ");
            let heading = format!("a strict ingest allows no issue, and this has {}:\n  ", plan.issues.len());
            return Err(Error::saying(Code::Strict, message![heading, listed]));
        }
        let refusal = |excess: String| {
            let advice =
                message!["If the source is complete, send it again with a higher ", Setting::MaxRemovalPercent];
            Error::saying(Code::RemovalLimit, message!["this ingest ", excess, ". ", advice])
        };
        for limit in self.removal_limits.iter().filter(|_| plan.counts.removed() > 0) {
            let checked = match *limit {
                RemovalLimit::OfLayer { percent, size } => check_removals(&plan.counts, percent, size, "the layer's"),
                RemovalLimit::OfCovered { percent } => {
                    let whose = if payload.coverage.is_whole() { "the layer's" } else { "the covered" };
                    check_removals(&plan.counts, percent, covered_size(), whose)
                }
            };
            checked.map_err(refusal)?;
        }
        Ok(())
    }

    pub(crate) fn unstable_identity(&self, delta: &Delta, payload: &Payload, placements: &[Placement]) -> Issue {
        let touched: HashSet<CiId> = delta.cis().collect();
        let concerned = (payload.cis.iter().zip(placements))
            .filter(|(_, placement)| placement.ci.is_none_or(|ci| touched.contains(&ci)))
            .sorted_by_key(|(_, placement)| placement.ci.is_none())
            .take(MAX_LISTED)
            .collect_vec();
        Issue {
            kind: IssueKind::UnstableIdentity,
            subject: self.write_layer.clone(),
            message: format!(
                "This payload repeats the last one but would change the layer again, so nothing was written. Its \
                 candidates do not find their own CIs, among them {}. Most likely an ID method uses a value or a \
                 relation that the payload does not write: write it, or match by something else.",
                concerned.iter().map(|(candidate, _)| quoted(&candidate.temp_id)).join(", ")
            )
            .into(),
            cis: concerned.iter().filter_map(|(_, placement)| placement.ci).unique().collect(),
            concerns: Vec::new(),
        }
    }
}

/// Says by how much a write passes the limit, if it does. The words follow a subject, such as "this ingest".
pub fn check_removals(counts: &Counts, percent: f64, size: usize, whose: &str) -> Result<(), String> {
    let removed = counts.removed();
    if removed as f64 * 100.0 <= percent * size as f64 {
        return Ok(());
    }
    let share = removed as f64 * 100.0 / size as f64;
    Err(format!(
        "would remove {removed} of {whose} {size} attributes and relations ({share:.1}%), and the limit is {percent}%"
    ))
}
