//! The checks that stop a plan from being written.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{
    CiId, Code, Delta, Error, Issue, IssueKind, Message, Payload, RemovalLimit, Result, Setting, SourceKind, message,
    quoted,
};

use crate::issues::MAX_LISTED;
use crate::removal::{Limit, Measure};
use crate::{Placement, Plan};

#[derive(Default)]
pub struct Guards {
    pub write_layer: String,
    pub source: SourceKind,
    /// The layer's last ingest had this payload, and none of its layers has changed since.
    pub is_repeat: bool,
    pub strict: bool,
    /// Some candidate must get a CI.
    pub needs_a_ci: bool,
    /// All of these must hold.
    pub removal_limits: Vec<Limit>,
    pub dry_run: bool,
}

impl Guards {
    /// `covered` measures what the ingest covers.
    pub(crate) fn check(
        &self,
        plan: &Plan,
        payload: &Payload,
        covered: impl Fn(RemovalLimit) -> Measure,
    ) -> Result<()> {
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
        let whose = if payload.coverage.is_whole() { "the layer's" } else { "the covered" };
        let losses = plan.delta.losses(&plan.counts);
        for limit in self.removal_limits.iter().filter(|_| losses > 0) {
            let excess = match limit.of_layer {
                Some(size) => size.excess(limit.rule, &plan.delta),
                None => covered(limit.rule).excess(limit.rule, losses, whose),
            };
            if let Some(excess) = excess {
                let refusal = message!["this ingest ", excess, ". ", self.advice(payload)];
                return Err(Error::saying(Code::RemovalLimit, refusal));
            }
        }
        Ok(())
    }

    /// How to go on once, and what to do instead if the source is only a part.
    fn advice(&self, payload: &Payload) -> Message {
        let if_partial = "If it is only a part on purpose, ";
        let (once, better) = match self.source {
            // Its client has no way to pass a setting on.
            SourceKind::JupiterOne => (
                message!["the admin can set the layer's ", Setting::MaxRemovalPercent, " to 100 for the next job"],
                message![if_partial, "give it a layer of its own, or the sync mode PATCH"],
            ),
            SourceKind::Integration => (
                message!["run it once with ", Setting::MaxRemovalPercent, " 100"],
                message![if_partial, "such as one account, give the integration a scope"],
            ),
            _ => (
                message!["send it once with ", Setting::MaxRemovalPercent, " 100"],
                message![
                    if_partial,
                    "use ",
                    Setting::Scope,
                    " to replace that part, or ",
                    Setting::Patch,
                    " to only add and change"
                ],
            ),
        };
        let advice = message!["If the source is complete, ", once];
        if payload.coverage.is_whole() { message![advice, ". ", better] } else { advice }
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
