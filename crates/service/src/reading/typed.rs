//! What the typed API needs beyond searches and groups: a kind's relations.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Result, View};
use stratigraph_query::{Evaluation, Projection, Related};

use super::views::{Loaded, Spread};
use crate::{Ci, Viewer};

impl Viewer {
    /// For each of `cis`, the CIs to which the relation leads, in order of ID. They make one batch.
    pub(crate) async fn ends(
        self: &Arc<Self>,
        view: &Arc<View>,
        cis: &[CiId],
        related: &Related,
    ) -> Result<Vec<Vec<Ci>>> {
        let conditions = related.clone().into_filter();
        let near = match self.cached_graph(view).await? {
            None if related.other.hops() == 0 => {
                self.neighbourhood(view, cis, Spread { follow: &related.follow, hops: 1, goal: None }).await?
            }
            cached => cached,
        };
        let loaded = match near {
            Some(graph) => Loaded::whole(graph),
            None => self.load_all(view, Some(&conditions), Projection::of(Some(&conditions), [])).await?,
        };
        let ids = cis.to_vec();
        let related = related.clone();
        let find_ends = move |evaluation: &Evaluation| {
            let graph = evaluation.graph;
            let positions = ids.iter().map(|ci| graph.position(*ci)).collect_vec();
            let mut ends = evaluation.ends(&positions.iter().flatten().copied().collect_vec(), &related)?.into_iter();
            let of_each = positions.iter().map(|position| position.and_then(|_| ends.next()).unwrap_or_default());
            Ok(of_each.map(|ends| ends.into_iter().map(|end| graph.id(end)).collect_vec()).collect_vec())
        };
        let ends = self.evaluate(view, &loaded, Some(&conditions), find_ends).await?;
        let batch = self.batch_by_id(Arc::clone(view), ends.iter().flatten().copied());
        Ok(ends.iter().map(|ends| ends.iter().map(|end| batch[end].clone()).collect()).collect())
    }
}
