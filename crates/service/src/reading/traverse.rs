//! Asks the evaluator where relations lead.

use std::sync::Arc;

use stratigraph_model::{CiId, Listing, Offset, Page, Result, View};
use stratigraph_query::{Evaluation, Filter, Projection, Reached, Walk};

use super::views::{Loaded, Spread};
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
        mut filter: Option<Filter>,
        page: Page<Offset>,
    ) -> Result<Listing<ReachedCi>> {
        self.prepare_filter(view, filter.as_mut()).await?;
        let loaded = self.load_for_walk(view, &walk, filter.as_ref(), None).await?;
        let asked = filter.clone();
        let reach = move |evaluation: &Evaluation| evaluation.reach(&walk, asked.as_ref(), page);
        let Listing { items, total } = self.evaluate(view, &loaded, filter.as_ref(), reach).await?;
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
        let loaded = self.load_for_walk(view, &walk, None, Some(goal)).await?;
        let path = self.evaluate(view, &loaded, None, move |evaluation| evaluation.shortest_path(&walk, goal)).await?;
        Ok(path.map(|path| self.relation_batch(view, &loaded.graph, path)))
    }

    /// A short walk loads no layer.
    async fn load_for_walk(
        &self,
        view: &View,
        walk: &Walk,
        filter: Option<&Filter>,
        goal: Option<CiId>,
    ) -> Result<Loaded> {
        let looks_further = filter.is_some_and(|filter| filter.hops() > 0);
        if !looks_further && self.cached_graph(view).await?.is_none() {
            let spread = Spread { follow: &walk.follow, hops: walk.depth, goal };
            if let Some(graph) = self.neighbourhood(view, &[walk.start], spread).await? {
                return Ok(Loaded { graph, among: Some(vec![walk.start]), is_cut_down: false });
            }
        }
        self.load_all(view, filter, Projection::of(filter, [])).await
    }
}
