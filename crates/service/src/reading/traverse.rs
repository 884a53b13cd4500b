//! Asks the evaluator where relations lead.

use std::sync::Arc;

use stratigraph_model::{CiId, Listing, Offset, Page, Result, View};
use stratigraph_query::question::{Question, Where};
use stratigraph_query::{Evaluation, Filter, Reached, Walk, WalkTask};

use super::views::Answered;
use crate::{Ci, RelationView, Viewer};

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
    ) -> Result<Listing<ReachedCi>> {
        let filter = self.plan(view, &Question::of(filter)).await?.search.filter;
        let reach = move |task: &WalkTask, evaluation: &Evaluation| evaluation.reach(&task.walk, &task.filter, page);
        let Answered { value: Listing { items, total }, loaded } =
            self.answer(view, WalkTask { walk, filter, goal: None }, reach).await?;
        let relations = self.relation_batch(view, &loaded.graph, items.iter().map(|it| it.via.clone()).collect());
        let nodes = items.into_iter().zip(relations).map(|(Reached { ci, depth, .. }, via)| ReachedCi {
            ci: if via.edge.to == ci { via.to.clone() } else { via.from.clone() },
            depth,
            via,
        });
        Ok(Listing { items: nodes.collect(), total })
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
        let Answered { value: path, loaded } = self.answer(view, task, find).await?;
        Ok(path.map(|path| self.relation_batch(view, &loaded.graph, path)))
    }
}
