//! What a person should know before a correction is stored, although it is allowed.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Delta, Result};
use stratigraph_query::kinds::{Examination, Finding};
use stratigraph_query::question::Where;
use stratigraph_query::{After, Evaluation, Probe};

use super::Draft;

impl Draft<'_> {
    pub(super) async fn warnings(&self, delta: &Delta) -> Result<Vec<String>> {
        let cis = if self.is_new() { &delta.created } else { &self.cis };
        let mut warnings = Vec::from_iter(self.leaving_the_kind(cis, delta).await?);
        let mut by_field: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        for finding in self.new_findings(cis.clone(), delta).await? {
            by_field.entry(finding.field.clone().unwrap_or_default()).or_default().push(finding);
        }
        for (field, findings) in by_field {
            let concerned = counted_cis(findings.iter().map(|finding| finding.ci).unique().count());
            let example = findings.first().map(|finding| finding.message.as_str()).unwrap_or_default();
            warnings.push(format!("{concerned} would get a finding in {field}: {example}"));
        }
        Ok(warnings)
    }

    async fn leaving_the_kind(&self, cis: &[CiId], delta: &Delta) -> Result<Option<String>> {
        let kind = &self.kind.names.kind;
        let test = self.test(kind, Where::default(), cis.to_vec()).await?;
        let staying = self.viewer.probe(&self.view, Probe::after(vec![test], self.layer.key, delta)).await?.concat();
        let leaving = cis.len() - staying.len();
        Ok((leaving > 0).then(|| format!("{} would be no {kind} afterwards.", counted_cis(leaving))))
    }

    async fn new_findings(&self, cis: Vec<CiId>, delta: &Delta) -> Result<Vec<Finding>> {
        let binder = self.viewer.binder(&self.view, self.viewer.kinds().await?).await?;
        let examination = Examination::new(&binder, self.kind)?.without_staleness();
        let findings = move |examination: &Examination, evaluation: &Evaluation| {
            let mut found = Vec::new();
            examination.run_on(&cis, evaluation, |finding| found.push(finding)).map(|()| found)
        };
        let compare = move |planned: &After<Examination>, before: &Evaluation| {
            let key = |finding: &Finding| (finding.ci, finding.field.clone(), finding.message.clone());
            let known: HashSet<_> = findings(&planned.task, before)?.iter().map(key).collect();
            let mut afterwards = planned.run(before, &findings)?;
            afterwards.retain(|finding| !known.contains(&key(finding)));
            Ok(afterwards)
        };
        Ok(self.viewer.answer(&self.view, After::new(examination, self.layer.key, delta), compare).await?.value)
    }
}

pub(super) fn handing_over(count: usize) -> Option<String> {
    (count > 0).then(|| format!("{} would no longer be your team's, and you could not undo that.", counted_cis(count)))
}

fn counted_cis(count: usize) -> String {
    format!("{count} {}", if count == 1 { "CI" } else { "CIs" })
}
