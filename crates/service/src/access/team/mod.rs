//! Keeps a team's writes to its own CIs.
//!
//! A team is some conditions such as `Host:team=shop`. They are judged in the view of all layers, so that no CI
//! becomes the team's by being seen without the layer that says whose it is.

mod side_effects;

use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Code, Error, Layer, Result, View, message, quoted};
use stratigraph_query::kinds::TeamCondition;
use stratigraph_query::{Filter, Probe, Test};

use super::Viewer;
use crate::writing::write::LayerPlan;

pub(crate) struct Team<'a> {
    only: &'a [String],
    /// It reads all layers.
    viewer: Viewer,
    view: View,
    /// The team's CIs pass it.
    filter: Filter,
}

impl<'a> Team<'a> {
    /// It judges at the moment that `viewer` reads.
    pub async fn new(only: &'a [String], viewer: &Viewer) -> Result<Self> {
        let viewer = viewer.of_all_layers().await?;
        let view = viewer.view(None, None).await?;
        let kinds = viewer.kinds().await?;
        let mut filters = Vec::new();
        let mut unfit = None;
        for text in only {
            let bind = async || {
                let question = text.parse::<TeamCondition>()?.question(&kinds)?;
                let filter = viewer.plan(&view, &question).await?.search.filter;
                filter.check().map(|()| filter)
            };
            match bind().await {
                Ok(filter) => filters.push(filter),
                // A condition that the kinds no longer fit allows nothing, and the others still hold.
                Err(error) if error.code == Code::InvalidInput => {
                    unfit = unfit.or(Some(error.at(format_args!("the condition {}", quoted(text)))));
                }
                Err(error) => return Err(error),
            }
        }
        match unfit {
            Some(error) if filters.is_empty() => Err(error),
            _ => Ok(Self { only, viewer, view, filter: Filter::Or(filters) }),
        }
    }

    /// Each CI that the plan changes must be the team's before it. A new one must be the team's afterwards.
    pub async fn check(&self, plan: &LayerPlan) -> Result<()> {
        let changed = plan.delta.subjects().chain(plan.delta.created.iter().copied()).unique().collect_vec();
        let others = self.others_among(changed, Probe::before).await?;
        let new = self.new_among(&others, plan).await?;
        let conditions = listed(self.only);
        if let Some(ci) = others.iter().find(|ci| !new.contains(ci)) {
            let fault = format!("this token changes only the CIs that pass {conditions}, and the CI ");
            let has_own_change = plan.delta.records.iter().any(|record| record.subject == *ci);
            let rule = if has_own_change { "" } else { "; a relation belongs to the CI at which it starts" };
            return Err(Error::saying(Code::Forbidden, message![fault, *ci, " does not", rule]));
        }
        let after_it = |tests| Probe::after(tests, plan.layer.key, &plan.delta);
        if !self.others_among(others, after_it).await?.is_empty() {
            let fault = format!("a new CI of this token must pass {conditions}, and this one would not");
            return Err(Error::new(Code::Forbidden, fault));
        }
        self.check_side_effects(plan).await
    }

    /// How many of the CIs that the plan changes are not the team's afterwards.
    pub async fn count_handed_over(&self, plan: &LayerPlan) -> Result<usize> {
        let after_it = |tests| Probe::after(tests, plan.layer.key, &plan.delta);
        Ok(self.others_among(plan.delta.subjects().unique().collect(), after_it).await?.len())
    }

    /// Those that are not the team's.
    async fn others_among(&self, mut cis: Vec<CiId>, probe: impl FnOnce(Vec<Test>) -> Probe) -> Result<Vec<CiId>> {
        if !cis.is_empty() {
            let test = Test { cis: cis.clone(), filter: self.filter.clone() };
            let own = self.viewer.probe(&self.view, probe(vec![test])).await?.concat();
            cis.retain(|ci| own.binary_search(ci).is_err());
        }
        Ok(cis)
    }

    /// Those that the plan creates, or that a revert brings back from nothing.
    ///
    /// An edit cannot revive a CI. Its source may bring it back, and the team would then have taken it over.
    async fn new_among(&self, cis: &[CiId], plan: &LayerPlan) -> Result<HashSet<CiId>> {
        if plan.undoes.is_none() {
            return Ok(plan.delta.created.iter().copied().collect());
        }
        let states = self.viewer.reader().await?.states(&self.view, cis).await?;
        Ok(cis.iter().zip(states).filter(|(_, state)| state.layers.is_empty()).map(|(ci, _)| *ci).collect())
    }
}

impl Viewer {
    /// The layers in which the caller may change this CI.
    pub async fn layers_to_edit(&self, ci: CiId) -> Result<Vec<Arc<Layer>>> {
        let current = self.current_ids(&View::default(), vec![ci]).await?;
        let mut editable = Vec::new();
        for layer in self.layers().await? {
            let Some(only) = self.session().caller().conditions_for(&layer.id) else { continue };
            let is_its_own = async || -> Result<bool> {
                let others = Team::new(&only, self).await?.others_among(current.clone(), Probe::before).await?;
                Ok(others.is_empty() && self.may_know(Some(ci)).await?)
            };
            let may_edit = only.is_empty()
                || match is_its_own().await {
                    // A condition that the kinds no longer fit allows nothing, and a write says why.
                    Err(error) if error.code == Code::InvalidInput => false,
                    verdict => verdict?,
                };
            editable.extend(may_edit.then(|| Arc::clone(layer)));
        }
        Ok(editable)
    }
}

/// For a message.
pub(super) fn listed(only: &[String]) -> String {
    only.iter().map(|text| quoted(text)).join(" or ")
}
