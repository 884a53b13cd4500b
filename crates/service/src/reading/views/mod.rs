//! Brings views into memory for the evaluator in [`stratigraph_query`].
//!
//! A task says what it needs, and [`Viewer::answer`] gets it a graph in one of three ways. The answer, or the error, is
//! the same from each:
//!
//! 1. **The whole view**, from the cache, or loaded into it (`whole.rs`).
//! 2. **A few CIs** and their neighbours, if IDs or an index say which, and the view is not cached (`few.rs`).
//! 3. **A stream** of the view, cut down to the attributes that the question needs, if it does not fit the cache
//!    (`parts.rs`).

mod cache;
mod few;
mod parts;
mod whole;

use std::sync::Arc;

use stratigraph_model::{Budget, Cause, CiId, Layer, Result, Sightings, View, topics_of};
use stratigraph_query::{Evaluation, Graph, Needs, Position, Task};

pub use self::cache::{Cache, Leftover, Version, WrittenLayer};
pub use self::parts::FEW;
use super::SightingsAtHand;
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

pub struct Answered<T> {
    pub value: T,
    pub loaded: Loaded,
}

impl Loaded {
    pub fn whole(graph: Arc<Graph>) -> Self {
        Self { graph, among: None, is_cut_down: false }
    }

    fn few(graph: Arc<Graph>, cis: Vec<CiId>) -> Self {
        Self { graph, among: Some(cis), is_cut_down: false }
    }
}

impl Viewer {
    /// Loads what the task needs of the view, and has `run` answer it from that.
    pub(crate) async fn answer<T: Task, A: Send + 'static>(
        &self,
        view: &View,
        task: T,
        run: impl Fn(&T, &Evaluation) -> Result<A> + Send + Sync + 'static,
    ) -> Result<Answered<A>> {
        let needs = task.needs();
        let asks_when_seen = needs.asks_when_seen;
        let few = match needs.has_no_bounds || self.cached_graph(view).await?.is_some() {
            true => None,
            false => Box::pin(self.load_few(view, task.focus(), needs.hops)).await?,
        };
        let run = Arc::new(move |evaluation: &Evaluation| run(&task, evaluation));
        if let Some(loaded) = few {
            let run = Arc::clone(&run);
            match self.evaluate(view, &loaded, asks_when_seen, move |evaluation| run(evaluation)).await {
                Err(error) if error.cause == Cause::NeedsWholeView => {}
                outcome => return Ok(Answered { value: outcome?, loaded }),
            }
        }
        let loaded = self.load_all(view, needs).await?;
        let value = self.evaluate(view, &loaded, asks_when_seen, move |evaluation| run(evaluation)).await?;
        Ok(Answered { value, loaded })
    }

    /// All CIs of the view, with at least what is needed of them.
    pub(crate) async fn load_all(&self, view: &View, mut needs: Needs) -> Result<Loaded> {
        if let Some(graph) = self.whole_graph(view).await? {
            return Ok(Loaded::whole(graph));
        }
        if needs.asks_when_seen {
            let layers = self.layers_of(view).await?;
            needs.attributes.extend(layers.iter().flat_map(|layer| &layer.scope_attributes).cloned());
        }
        Ok(Loaded { graph: self.cut_down_graph(view, needs).await?, among: None, is_cut_down: true })
    }

    pub(super) async fn evaluate<T: Send + 'static>(
        &self,
        view: &View,
        loaded: &Loaded,
        asks_when_seen: bool,
        answer: impl FnOnce(&Evaluation) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let sightings = match asks_when_seen {
            true => self.sightings_for(view, &loaded.graph).await?,
            false => Arc::default(),
        };
        let Loaded { graph, among, .. } = loaded.clone();
        self.work(move |budget| {
            let positions =
                |cis: Vec<CiId>| -> Vec<Position> { cis.into_iter().filter_map(|ci| graph.position(ci)).collect() };
            let among = among.map(positions);
            answer(&Evaluation { graph: &graph, among: among.as_deref(), sightings: &sightings, budget })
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

    /// Of each layer, at least those of the graph's CIs.
    async fn sightings_for(&self, view: &View, graph: &Graph) -> Result<Arc<[Sightings]>> {
        if graph.ids().len() <= FEW {
            return self.load_sightings(view, Some(graph)).await;
        }
        let mut at_hand = self.at_hand.sightings.lock().await;
        if let Some(known) = at_hand.as_ref().filter(|known| known.layers == view.layers) {
            return Ok(Arc::clone(&known.times));
        }
        let times = self.load_sightings(view, None).await?;
        *at_hand = Some(SightingsAtHand { layers: view.layers.clone(), times: Arc::clone(&times) });
        Ok(times)
    }

    /// All of them, or those of the CIs in the graph.
    async fn load_sightings(&self, view: &View, graph: Option<&Graph>) -> Result<Arc<[Sightings]>> {
        let mut all = Vec::new();
        for (place, layer) in self.layers_of(view).await?.iter().enumerate() {
            let topics = graph.map(|graph| {
                let (_, content) = &graph.layers()[place];
                let topics_of_ci = |ci: &CiId| {
                    let record = content.record(*ci).cloned().unwrap_or_default();
                    topics_of(&layer.scope_attributes, *ci, &record).collect::<Vec<_>>()
                };
                graph.ids().iter().flat_map(topics_of_ci).collect()
            });
            all.push(match layer.settings.is_manual {
                true => Sightings::default(),
                false => self.reader().await?.sightings(layer, topics).await?,
            });
        }
        Ok(all.into())
    }
}
