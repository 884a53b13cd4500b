//! Keeps a write to a team's own CIs from harming those of others.
//!
//! These refusals name no CI, as the one that would be harmed may be in a layer that the caller cannot read.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CLASS, Code, Error, Layer, Result, TYPE, quoted};
use stratigraph_query::question::{Question, Where};
use stratigraph_query::{Follow, Namesakes, Probe, Severing, TakenValue, Test};

use super::Team;
use crate::writing::write::LayerPlan;

impl Team<'_> {
    pub(super) async fn check_side_effects(&self, plan: &LayerPlan) -> Result<()> {
        self.check_identities(plan).await?;
        self.check_links(plan).await?;
        self.check_far_ends(plan).await
    }

    /// If a team's host got the serial number of another's, a source could send that one's findings to the wrong host.
    async fn check_identities(&self, plan: &LayerPlan) -> Result<()> {
        let sought: HashSet<&str> =
            self.viewer.layers().await?.iter().flat_map(|layer| names_sought_in(layer)).collect();
        let Some(namesakes) = Namesakes::new(&plan.delta, |name| sought.contains(name)) else { return Ok(()) };
        let taken = self.viewer.answer(&self.view, namesakes, Namesakes::taken).await?.value;
        let others = self.others_among(taken.iter().map(|it| it.holder).collect(), Probe::before).await?;
        let others: HashSet<_> = others.into_iter().collect();
        let Some(TakenValue { attribute, value, .. }) = taken.iter().find(|it| others.contains(&it.holder)) else {
            return Ok(());
        };
        let (attribute, value) = (quoted(attribute), quoted(value));
        Err(forbidden(format!(
            "sources find CIs by {attribute}, and {value} is that of a CI which is not this token's"
        )))
    }

    /// If a team named its host like another's, the services that run on that one would no longer find it.
    async fn check_links(&self, plan: &LayerPlan) -> Result<()> {
        let ways = self.viewer.ways(&self.view, vec![Follow::default()]).await?;
        let Some(severing) = Severing::by_write(ways, plan.layer.key, &plan.delta) else { return Ok(()) };
        let starts = self.viewer.answer(&self.view, severing, Severing::starts).await?.value;
        if self.others_among(starts, Probe::before).await?.is_empty() {
            return Ok(());
        }
        let cause = "as its link finds another CI by a value that this write gives to a second one";
        Err(forbidden(format!("a CI that is not this token's would lose a relation, {cause}")))
    }

    /// A kind may go by relations. One that leads to another team's CI could then hide it, or make it this team's.
    async fn check_far_ends(&self, plan: &LayerPlan) -> Result<()> {
        let written: HashSet<_> = plan.delta.subjects().collect();
        let ends = plan.delta.edges.iter().map(|change| change.subject.to).filter(|end| !written.contains(end));
        let ends = self.others_among(ends.unique().collect(), Probe::before).await?;
        if ends.is_empty() {
            return Ok(());
        }
        let after_it = |tests| Probe::after(tests, plan.layer.key, &plan.delta);
        if self.others_among(ends.clone(), after_it).await?.len() < ends.len() {
            return Err(forbidden("a relation would make the CI at its other end this token's".to_owned()));
        }

        for kind in &self.viewer.kinds().await?.all {
            let kind = &kind.names.kind;
            let filter = self.viewer.plan(&self.view, &Question::of_kind(kind, Where::default())).await?.search.filter;
            if !filter.follows_relations() {
                continue;
            }
            let test = |cis| vec![Test { cis, filter: filter.clone() }];
            let members = self.viewer.probe(&self.view, Probe::before(test(ends.clone()))).await?.concat();
            let remaining = self.viewer.probe(&self.view, after_it(test(members.clone()))).await?.concat();
            if remaining.len() < members.len() {
                return Err(forbidden(format!("the CI at the other end of a relation would be no {kind} any more")));
            }
        }
        Ok(())
    }
}

/// The attributes by which ingests have looked for single CIs. Types and scopes are indexed too, and are for many.
fn names_sought_in(layer: &Layer) -> impl Iterator<Item = &str> {
    let keys = layer.key_lists.iter().flatten().map(|name| name.as_str());
    let names = layer.indexed_names.iter().map(String::as_str).chain(keys);
    names.filter(|name| ![TYPE, CLASS].contains(name) && !layer.scope_attributes.contains(*name))
}

fn forbidden(cause: String) -> Error {
    Error::new(Code::Forbidden, cause)
}
