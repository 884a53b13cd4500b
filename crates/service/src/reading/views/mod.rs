//! Brings views into memory for the evaluator in [`stratigraph_query`].
//!
//! A question gets its graph in one of three ways, and has the same answer from each:
//!
//! 1. **The whole view**, from the cache, or loaded into it (`whole.rs`).
//! 2. **A few CIs** and their neighbours, if IDs or an index say which, and the view is not cached (`parts.rs`).
//! 3. **A stream** of the view, cut down to the attributes that the question needs, if it does not fit the cache.

mod cache;
mod parts;
mod whole;

use std::sync::Arc;

use stratigraph_model::{Budget, CiId, Layer, Result, Sightings, View, topics_of};
use stratigraph_query::{Evaluation, Filter, Graph, Position, Projection};

pub use self::cache::{Cache, Version};
pub use self::parts::{FEW, Spread};
use crate::{Viewer, compute};

/// A graph, and how much of its view it has.
#[derive(Clone)]
pub struct Loaded {
    pub graph: Arc<Graph>,
    /// The CIs that the question is about, if the graph has only those and their neighbours.
    pub among: Option<Vec<CiId>>,
    /// Its records have only the attributes that the question needs.
    pub is_cut_down: bool,
}

impl Loaded {
    pub fn whole(graph: Arc<Graph>) -> Self {
        Self { graph, among: None, is_cut_down: false }
    }
}

impl Viewer {
    /// All CIs of the view, with at least what the question needs of them.
    pub(crate) async fn load_all(
        &self,
        view: &View,
        filter: Option<&Filter>,
        mut projection: Projection,
    ) -> Result<Loaded> {
        if let Some(graph) = self.whole_graph(view).await? {
            return Ok(Loaded::whole(graph));
        }
        if filter.is_some_and(Filter::asks_when_seen) {
            let layers = self.layers_of(view).await?;
            projection.names.extend(layers.iter().flat_map(|layer| &layer.scope_attributes).cloned());
        }
        Ok(Loaded { graph: self.cut_down_graph(view, projection).await?, among: None, is_cut_down: true })
    }

    /// Answers a question that has this filter, or none.
    pub(crate) async fn evaluate<T: Send + 'static>(
        &self,
        view: &View,
        loaded: &Loaded,
        filter: Option<&Filter>,
        answer: impl FnOnce(&Evaluation) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let layers = self.layers_of(view).await?;
        let layer_ids: Vec<String> = layers.iter().map(|layer| layer.id.clone()).collect();
        let sightings = match filter.is_some_and(Filter::asks_when_seen) {
            true => self.sightings_for(&layers, &loaded.graph).await?,
            false => Vec::new(),
        };
        let Loaded { graph, among, .. } = loaded.clone();
        self.work(move |budget| {
            let positions =
                |cis: Vec<CiId>| -> Vec<Position> { cis.into_iter().filter_map(|ci| graph.position(ci)).collect() };
            let among = among.map(positions);
            answer(&Evaluation {
                graph: &graph,
                among: among.as_deref(),
                layer_ids: &layer_ids,
                sightings: &sightings,
                budget,
            })
        })
        .await
    }

    /// Runs a request's heavy work on a thread of its own, one piece at a time.
    pub(crate) async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Budget) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let _turn = self.at_hand.turn_to_work.lock().await;
        let budget = self.budget().clone();
        budget.check()?;
        let cache = Arc::clone(&self.service().cache);
        compute(move || {
            let outcome = work(&budget);
            // It may have added columns to a cached graph.
            cache.make_room(0);
            outcome
        })
        .await
    }

    /// In the view's order.
    pub async fn layers_of(&self, view: &View) -> Result<Vec<Arc<Layer>>> {
        let mut layers = Vec::new();
        for key in view.keys() {
            layers.push(self.layer(key).await?);
        }
        Ok(layers)
    }

    async fn sightings_for(&self, layers: &[Arc<Layer>], graph: &Graph) -> Result<Vec<Sightings>> {
        let mut all = Vec::new();
        for (layer, (_, content)) in layers.iter().zip(graph.layers()) {
            let topics_of_ci = |ci: &CiId| {
                let record = content.record(*ci).cloned().unwrap_or_default();
                topics_of(&layer.scope_attributes, *ci, &record).collect::<Vec<_>>()
            };
            let topics = (graph.ids().len() <= FEW).then(|| graph.ids().iter().flat_map(topics_of_ci).collect());
            all.push(match layer.settings.is_manual {
                true => Sightings::default(),
                false => self.reader().await?.sightings(layer, topics).await?,
            });
        }
        Ok(all)
    }
}
