//! The checks that stop a plan from being written.

use std::hash::Hash;

use foldhash::HashSet;
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3Default;

use super::Plan;
use super::issues::MAX_LISTED;
use crate::model::{CiId, Code, Content, Delta, Error, Issue, IssueKind, Layer, Payload, Result, quoted};

#[derive(Default)]
pub struct Guards {
    pub write_layer: String,
    /// The layer's last ingest had this payload, and none of its layers has changed since.
    pub is_repeat: bool,
    pub strict: bool,
    /// No CI at all is far more often an error page or a wrong folder than an empty inventory.
    pub needs_a_ci: bool,
    pub max_removal_percent: Option<f64>,
    pub dry_run: bool,
}

/// A hash of all in a payload that decides what is written.
#[derive(Clone, Copy, Default)]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn of(payload: &Payload) -> Self {
        Self(hash((&payload.cis, &payload.relations, &payload.keep)))
    }

    /// Ties the payload to where the write layer and then the read layers stand.
    pub fn on<'a>(self, layers: impl IntoIterator<Item = &'a Layer>) -> u128 {
        hash((self.0, layers.into_iter().map(|layer| (layer.key, layer.revision)).collect_vec()))
    }
}

fn hash(value: impl Hash) -> u128 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

impl Guards {
    pub(super) fn apply(&self, plan: &mut Plan, stored: &Content, payload: &Payload) -> Result<()> {
        if self.needs_a_ci && plan.placements.iter().all(|placement| placement.ci.is_none()) {
            let cause = plan.issues.first().map(|issue| format!("{}\nSo ", issue.message)).unwrap_or_default();
            return Err(Error::invalid(format_args!(
                "{cause}the input yields no CI; if that is right, set allowEmpty"
            )));
        }
        if self.is_repeat && !plan.delta.is_empty() {
            plan.issues.push(self.unstable_identity(plan, payload));
            plan.delta = Delta::default();
        }
        if self.strict && !plan.issues.is_empty() {
            let listed = plan.issues.iter().take(MAX_LISTED).map(|issue| &issue.message).join("\n  ");
            let message = format!("a strict ingest allows no issue, and this has {}:\n  {listed}", plan.issues.len());
            return Err(Error::new(Code::Strict, message));
        }
        self.max_removal_percent.map_or(Ok(()), |limit| check_removals(&plan.delta, stored, limit))
    }

    fn unstable_identity(&self, plan: &Plan, payload: &Payload) -> Issue {
        let Delta { records, added, removed, .. } = &plan.delta;
        let ends = added.iter().chain(removed).flat_map(|edge| [edge.from, edge.to]);
        let touched: HashSet<CiId> = records.iter().map(|change| change.ci).chain(ends).collect();
        let concerned = (payload.cis.iter().zip(&plan.placements))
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
            ),
            cis: concerned.iter().filter_map(|(_, placement)| placement.ci).unique().collect(),
        }
    }
}

fn check_removals(delta: &Delta, stored: &Content, limit: f64) -> Result<()> {
    let counts = delta.counts();
    let removed = counts.attributes_removed + counts.relations_removed;
    let size = if removed == 0 { return Ok(()) } else { stored.size() };
    if removed as f64 * 100.0 <= limit * size as f64 {
        return Ok(());
    }
    let message = format!(
        "this ingest would remove {removed} of the layer's {size} attributes and relations ({:.1}%), and the limit is \
         {limit}%. If the source is complete, send it again with a higher maxRemovalPercent",
        removed as f64 * 100.0 / size as f64
    );
    Err(Error::new(Code::RemovalLimit, message))
}
