//! Binds questions, and asks the evaluator for the CIs that pass: in order, or in groups.

use std::sync::Arc;

use chrono::Utc;
use itertools::Itertools;
use stratigraph_model::{CiId, Error, Listing, Offset, Page, Result, Time, View};
use stratigraph_query::kinds::Kinds;
use stratigraph_query::question::Question;
use stratigraph_query::{CiCursor, Evaluation, Group, Plan, Probe, Setting};

use super::views::Answered;
use crate::{Ci, Viewer};

impl Viewer {
    /// The CIs that pass, each with its cursor.
    pub async fn search(
        self: &Arc<Self>,
        view: Arc<View>,
        question: &Question,
        page: Page<CiCursor>,
    ) -> Result<Listing<(CiCursor, Ci)>> {
        let plan = self.plan(&view, question).await?;
        let cut = move |plan: &Plan, evaluation: &Evaluation| evaluation.page(&plan.search, &page);
        let Answered { value: Listing { items: cursors, total }, loaded } = self.answer(&view, plan, cut).await?;
        let ids = cursors.iter().map(|cursor| cursor.ci).collect_vec();
        let states = (!loaded.is_cut_down).then(|| ids.iter().map(|ci| loaded.graph.state(*ci)).collect());
        Ok(Listing { items: cursors.into_iter().zip(self.batch(view, ids, states)).collect(), total })
    }

    /// The question has groups.
    pub async fn groups(&self, view: &View, question: &Question, page: Page<Offset>) -> Result<Listing<Group>> {
        let group = move |plan: &Plan, evaluation: &Evaluation| {
            let groups = plan.groups.as_ref().ok_or_else(|| Error::internal("a question has no groups"))?;
            evaluation.groups(&plan.search.filter, groups, page)
        };
        Ok(self.answer(view, self.plan(view, question).await?, group).await?.value)
    }

    pub async fn count_cis(&self, view: &View) -> Result<usize> {
        let count = |_: &Plan, evaluation: &Evaluation| Ok(evaluation.graph.ids().len());
        Ok(self.answer(view, self.plan(view, &Question::default()).await?, count).await?.value)
    }

    /// In order of ID.
    pub(crate) async fn passing(&self, view: &View, plan: Plan) -> Result<Vec<CiId>> {
        let ids = |plan: &Plan, evaluation: &Evaluation| {
            Ok(evaluation.passing(&plan.search.filter)?.into_iter().map(|ci| evaluation.graph.id(ci)).collect())
        };
        Ok(self.answer(view, plan, ids).await?.value)
    }

    /// For each of the probe's tests, the CIs that pass, in order of ID.
    pub(crate) async fn probe(&self, view: &View, probe: Probe) -> Result<Vec<Vec<CiId>>> {
        Ok(self.answer(view, probe, Probe::run).await?.value)
    }

    /// Binds a question of either API, and follows merged CIs' IDs.
    pub(crate) async fn plan(&self, view: &View, question: &Question) -> Result<Plan> {
        let setting = self.setting(view).await?;
        let mut plan = self.bind_table(question, setting).await?;
        for ids in plan.search.filter.id_lists() {
            *ids = self.current_ids(view, std::mem::take(ids)).await?;
        }
        Ok(plan)
    }

    /// What a binder must know of a view.
    pub async fn setting(&self, view: &View) -> Result<Setting> {
        Ok(Setting {
            layers: self.layers_of(view).await?,
            readable_layers: self.layers().await?.to_vec(),
            time: view.as_of.unwrap_or_else(|| self.now()),
            is_past: view.as_of.is_some(),
            ..Setting::default()
        })
    }

    /// A question without a kind and without relations saves the look at them.
    pub(super) async fn kinds_for(&self, question: &Question) -> Result<Arc<Kinds>> {
        if question.kind.is_some() || question.filter.has_relations() { self.kinds().await } else { Ok(Arc::default()) }
    }

    /// It is the same for all fields of a request.
    pub(crate) fn now(&self) -> Time {
        *self.at_hand.now.get_or_init(Utc::now)
    }
}
