//! Gets a whole view from the cache, or brings it there.

use std::sync::{Arc, PoisonError};

use futures_util::future::BoxFuture;
use itertools::Itertools;
use stratigraph_model::{CiId, Layer, LayerKey, Result, Revision, View};
use stratigraph_query::{Graph, LayerContent};
use stratigraph_store::{Flow, Span};

use super::cache::Version;
use crate::Viewer;

/// A CI that is read by its ID costs about this many times as much as one that is read with its whole layer.
const LOOKUP_COST: usize = 4;

impl Viewer {
    /// The view's graph, if this request has had it already.
    pub(crate) fn graph_at_hand(&self, view: &View) -> Option<Arc<Graph>> {
        let graphs = self.at_hand.graphs.lock().unwrap_or_else(PoisonError::into_inner);
        graphs.iter().find(|(layers, _)| *layers == view.layers).and_then(|(_, graph)| graph.upgrade())
    }

    /// The view's graph, if nothing must be loaded for it.
    pub(crate) async fn cached_graph(&self, view: &View) -> Result<Option<Arc<Graph>>> {
        if let Some(graph) = self.graph_at_hand(view) {
            return Ok(Some(graph));
        }
        let layers = self.layers_of(view).await?;
        let revisions = revisions_of(view, &layers);
        if !self.service().cache.may_have(&revisions) {
            return Ok(None);
        }
        let graph = self.service().cache.get(&Version::of_each(self.reader().await?, &revisions).await?);
        Ok(graph.inspect(|graph| self.keep_at_hand(view, graph)))
    }

    /// `None` if the view does not fit the cache.
    pub(crate) fn whole_graph<'a>(&'a self, view: &'a View) -> BoxFuture<'a, Result<Option<Arc<Graph>>>> {
        Box::pin(async move {
            if let Some(graph) = self.cached_graph(view).await? {
                return Ok(Some(graph));
            }
            let cache = &self.service().cache;
            let layers = self.layers_of(view).await?;
            let keys = view.keys().collect_vec();
            let size = layers.iter().map(|layer| layer.content_size).sum();
            let _loading = cache.lock_for_loading(&keys).await;
            // Another request may have done the work, or found it futile, while this one waited.
            let cached = self.cached_graph(view).await?;
            if cached.is_some() || !cache.may_fit(&keys, size) {
                return Ok(cached);
            }

            let versions = Version::of_each(self.reader().await?, &revisions_of(view, &layers)).await?;
            let mut contents: Vec<(LayerKey, Arc<LayerContent>)> = Vec::new();
            for (layer, version) in layers.iter().zip(&versions) {
                let held = contents.iter().map(|(_, content)| content.bytes()).sum();
                let Some(content) = self.content_at(layer, version.revision, held).await? else {
                    cache.note_too_large(keys, size);
                    return Ok(None);
                };
                contents.push((layer.key, content));
            }
            let cache = Arc::clone(cache);
            let build = move |_: &_| {
                let graph = Arc::new(match cache.last_used_of(&keys) {
                    Some(other) => other.with_revisions(contents),
                    None => Graph::new(contents),
                });
                if !cache.insert(versions, &graph) {
                    cache.note_too_large(keys, size);
                }
                Ok(graph)
            };
            let graph = self.work(build).await?;
            self.keep_at_hand(view, &graph);
            Ok(Some(graph))
        })
    }

    /// `None` if it does not fit beside the `held` bytes of the view's other layers.
    async fn content_at(&self, layer: &Layer, revision: Revision, held: usize) -> Result<Option<Arc<LayerContent>>> {
        if revision == 0 {
            return Ok(Some(Arc::new(LayerContent::new(Vec::new(), Vec::new()))));
        }
        if let Some((nearest, content)) = self.nearest_cached(layer, revision).await? {
            if nearest == revision {
                return Ok(Some(content));
            }
            let span = Span { layer, from: nearest, to: revision };
            let changed = self.reader().await?.changed_cis(span).await?;
            let is_cheaper_anew =
                revision == layer.revision && changed.len() * LOOKUP_COST > layer.size.max(super::FEW);
            if !is_cheaper_anew {
                return self.take_step(content, span, &changed).await.map(Some);
            }
        }
        let Some(present) = self.load_present(layer, held).await? else { return Ok(None) };
        if revision == layer.revision {
            return Ok(Some(present));
        }
        let span = Span { layer, from: layer.revision, to: revision };
        self.take_step(present, span, &self.reader().await?.changed_cis(span).await?).await.map(Some)
    }

    /// Only a revision that is in this request's snapshot, and whose later history is kept, leads to another.
    async fn nearest_cached(&self, layer: &Layer, revision: Revision) -> Result<Option<(Revision, Arc<LayerContent>)>> {
        let mut cached = self.service().cache.versions_of(layer.key);
        cached.retain(|(version, _)| (layer.pruned.max(1)..=layer.revision).contains(&version.revision));
        let revisions = cached.iter().map(|(version, _)| (layer, version.revision)).collect_vec();
        let real = Version::of_each(self.reader().await?, &revisions).await?;
        let usable = cached.into_iter().filter(|(version, _)| real.contains(version));
        Ok(usable.map(|(version, content)| (version.revision, content)).min_by_key(|(each, _)| each.abs_diff(revision)))
    }

    async fn take_step(
        &self,
        content: Arc<LayerContent>,
        span: Span<'_>,
        changed: &[CiId],
    ) -> Result<Arc<LayerContent>> {
        let step = self.reader().await?.step(span, changed).await?;
        self.work(move |_| Ok(Arc::new(content.after(step)))).await
    }

    /// It makes room as it goes, and gives up as soon as there is none.
    async fn load_present(&self, layer: &Layer, mut held: usize) -> Result<Option<Arc<LayerContent>>> {
        let reader = self.reader().await?;
        let mut admit = |bytes: usize| {
            held += bytes;
            if self.service().cache.make_room(held) { Flow::Continue(()) } else { Flow::Break(()) }
        };
        let mut records = Vec::with_capacity(layer.size);
        let take_records = |some: Vec<_>| {
            let bytes = some.iter().map(|(_, record)| LayerContent::bytes_of(record)).sum();
            records.extend(some);
            admit(bytes)
        };
        if reader.read_records(layer.key, take_records).await?.is_break() {
            return Ok(None);
        }
        let mut edges = Vec::new();
        let take_edges = |some: Vec<_>| {
            let bytes = some.iter().map(|(edge, record)| LayerContent::bytes_of_edge(edge, record)).sum();
            edges.extend(some);
            admit(bytes)
        };
        if reader.read_edges(layer.key, take_edges).await?.is_break() {
            return Ok(None);
        }
        self.work(move |_| Ok(Some(Arc::new(LayerContent::new(records, edges))))).await
    }

    /// The reference is weak, so that a request for many views holds no more than the cache does.
    fn keep_at_hand(&self, view: &View, graph: &Arc<Graph>) {
        let mut graphs = self.at_hand.graphs.lock().unwrap_or_else(PoisonError::into_inner);
        graphs.retain(|(layers, _)| *layers != view.layers);
        graphs.push((view.layers.clone(), Arc::downgrade(graph)));
    }
}

/// `layers` are those of the view.
fn revisions_of<'a>(view: &View, layers: &'a [Arc<Layer>]) -> Vec<(&'a Layer, Revision)> {
    view.layers.iter().zip(layers).map(|(it, layer)| (layer.as_ref(), it.past.unwrap_or(layer.revision))).collect()
}
