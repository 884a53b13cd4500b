//! Asks the evaluator where relations lead.

use std::collections::BTreeMap;
use std::sync::Arc;

use stratigraph_model::{CiId, Code, Error, Listing, Offset, Page, Result, View, message};
use stratigraph_query::question::{Question, Where};
use stratigraph_query::{Dependent, Doubts, Evaluation, Filter, Reached, Walk, WalkTask};

use crate::{Ci, RelationView, Viewer};

/// A question about what goes down with a CI.
pub struct ImpactQuery {
    pub ci: CiId,
    /// It asks what the CI needs instead.
    pub seeks_dependencies: bool,
    pub depth: Option<usize>,
    pub assumed: BTreeMap<String, Dependent>,
    pub filter: Where,
}

pub struct Walked {
    pub reached: Listing<ReachedCi>,
    pub doubts: Doubts,
}

/// A CI that a walk came to.
pub struct ReachedCi {
    pub ci: Ci,
    pub depth: usize,
    pub via: RelationView,
}

impl Viewer {
    /// What the walk reaches and the filter passes.
    pub async fn reach(
        self: &Arc<Self>,
        view: &Arc<View>,
        walk: Walk,
        filter: Where,
        page: Page<Offset>,
    ) -> Result<Walked> {
        let filter = self.plan(view, &Question::of(filter)).await?.search.filter;
        let reach = move |task: &WalkTask, evaluation: &Evaluation| evaluation.reach(&task.walk, &task.filter, page);
        let walked = self.answer(view, WalkTask { walk, filter, goal: None }, reach).await?.value;
        let Listing { items, total } = walked.reached;
        let relations = self.relation_batch(view, items.iter().map(|it| it.via.clone()).collect());
        let nodes = items.into_iter().zip(relations).map(|(Reached { ci, depth, .. }, via)| ReachedCi {
            ci: if via.to.id() == ci { via.to.clone() } else { via.from.clone() },
            depth,
            via,
        });
        Ok(Walked { reached: Listing { items: nodes.collect(), total }, doubts: walked.doubts })
    }

    pub async fn impact(self: &Arc<Self>, view: &Arc<View>, query: ImpactQuery, page: Page<Offset>) -> Result<Walked> {
        let start = self.failing_ci(view, query.ci).await?;
        let binder = self.binder(view, self.kinds().await?).await?;
        let mut walk = binder.impact(start, query.seeks_dependencies, query.assumed)?;
        walk.depth = query.depth.unwrap_or(walk.depth);
        self.reach(view, walk, query.filter, page).await
    }

    /// Its ID in the view. That nothing depends on a CI which is not there would be a dangerous answer.
    pub(super) async fn failing_ci(&self, view: &View, ci: CiId) -> Result<CiId> {
        let missing = || Error::saying(Code::NotFound, message!["there is no CI ", ci, " in this view"]);
        Ok(self.member(view, ci).await?.ok_or_else(missing)?.0)
    }

    /// The relations from the walk's start to `goal`, in order, if it gets there.
    pub async fn shortest_path(
        self: &Arc<Self>,
        view: &Arc<View>,
        walk: Walk,
        goal: CiId,
    ) -> Result<Option<Vec<RelationView>>> {
        let goal = self.current_ids(view, vec![goal]).await?[0];
        let task = WalkTask { walk, filter: Filter::ALL, goal: Some(goal) };
        let find = move |task: &WalkTask, evaluation: &Evaluation| evaluation.shortest_path(&task.walk, goal);
        Ok(self.answer(view, task, find).await?.value.map(|path| self.relation_batch(view, path)))
    }
}
