//! Reads CIs in batches.
//!
//! CIs that are found together stay together. The first of them that is asked for its attributes
//! or relations loads those of all, so the number of statements follows the shape of a query and
//! not the size of its answer.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Changeset, CiId, CiState, LayerKey, Listing, Page, Result, Scratch, View};
use stratigraph_query::{Related, RelationQuery};
use tokio::sync::{Mutex, OnceCell};

use super::origins::Origins;
use crate::{RelatedCi, RelationView, Source, Viewer};

/// How many CIs a scan reads at a time.
const SCAN_STEP: usize = 5000;
/// How many CIs' attributes are loaded before their memory is counted. It is more than a page has.
const MAX_LOADED: usize = 20_000;

#[derive(Clone)]
pub struct Ci {
    pub batch: Arc<Batch>,
    position: usize,
}

pub struct Batch {
    pub viewer: Arc<Viewer>,
    view: Arc<View>,
    ids: Vec<CiId>,
    states: OnceCell<Vec<CiState>>,
    origins: OnceCell<Origins<CiId>>,
    sources: OnceCell<HashMap<CiId, Vec<Source>>>,
    relations: Mutex<HashMap<RelationQuery, Arc<Vec<Listing<RelationView>>>>>,
    ends: Mutex<Vec<LoadedEnds>>,
    /// What all that has been loaded for it takes.
    memory: Scratch,
}

struct LoadedEnds {
    related: Arc<Related>,
    /// For each CI of the batch.
    ends: Vec<Arc<[RelatedCi]>>,
}

impl Viewer {
    /// The CI, if it is in the view. A merged CI's ID leads to the one that took its place.
    pub async fn ci(self: &Arc<Self>, view: Arc<View>, id: CiId) -> Result<Option<Ci>> {
        let member = self.member(&view, id).await?;
        Ok(self.loaded_batch(view, Vec::from_iter(member)).pop())
    }

    /// As [`Self::ci`], as its ID and its state.
    pub(super) async fn member(&self, view: &View, id: CiId) -> Result<Option<(CiId, CiState)>> {
        let reader = self.reader().await?;
        let mut members = reader.members_among(view, &[id]).await?;
        if members.is_empty() {
            members = reader.members_among(view, &self.current_ids(view, vec![id]).await?).await?;
        }
        Ok(members.pop())
    }

    /// Puts in place of each CI that was merged by the time of the view the one that took its place.
    pub async fn current_ids(&self, view: &View, mut ids: Vec<CiId>) -> Result<Vec<CiId>> {
        let current = self.reader().await?.ids_as_of(&ids, view.as_of).await?;
        ids.iter_mut().for_each(|id| *id = *current.get(id).unwrap_or(id));
        Ok(ids)
    }

    /// In order of ID.
    pub async fn cis(self: &Arc<Self>, view: Arc<View>, page: Page) -> Result<Vec<Ci>> {
        // The first page of the present is not worth loading a view for. No index orders the CIs of the past.
        let graph = if view.is_present() { self.cached_graph(&view).await? } else { self.whole_graph(&view).await? };
        if let Some(graph) = graph {
            let first = graph.ids().partition_point(|ci| Some(ci.0) <= page.after);
            return Ok(self.batch(view, graph.ids()[first..].iter().take(page.limit).copied().collect(), None));
        }
        let mut members = Vec::new();
        let mut after = page.after.map_or(Some(CiId::MIN), |key| Some(CiId(key)));
        let mut step = page.limit.max(1);
        while let Some(start) = after.filter(|_| members.len() < page.limit) {
            after = self.scan(&view, start, step, &mut members).await?;
            step = (step * 4).min(SCAN_STEP);
        }
        members.truncate(page.limit);
        Ok(self.loaded_batch(view, members))
    }

    /// Has each of `ids`, which may repeat.
    pub(crate) fn batch_by_id(self: &Arc<Self>, view: Arc<View>, ids: impl Iterator<Item = CiId>) -> HashMap<CiId, Ci> {
        self.batch(view, ids.unique().collect(), None).into_iter().map(|ci| (ci.id(), ci)).collect()
    }

    /// Looks at the next `step` CIs. Gives the last of them, unless there are no more.
    async fn scan(
        &self,
        view: &View,
        after: CiId,
        step: usize,
        members: &mut Vec<(CiId, CiState)>,
    ) -> Result<Option<CiId>> {
        let reader = self.reader().await?;
        let ids = reader.possible_members(view, after, step).await?;
        members.extend(reader.members_among(view, &ids).await?);
        Ok(ids.last().copied().filter(|_| ids.len() == step))
    }

    fn loaded_batch(self: &Arc<Self>, view: Arc<View>, members: Vec<(CiId, CiState)>) -> Vec<Ci> {
        let (ids, states) = members.into_iter().unzip();
        self.batch(view, ids, Some(states))
    }

    /// `ids` has no repeats.
    pub(crate) fn batch(self: &Arc<Self>, view: Arc<View>, ids: Vec<CiId>, states: Option<Vec<CiState>>) -> Vec<Ci> {
        let batch = Arc::new(Batch {
            viewer: Arc::clone(self),
            view,
            ids,
            states: OnceCell::new_with(states),
            origins: OnceCell::new(),
            sources: OnceCell::new(),
            relations: Mutex::default(),
            ends: Mutex::default(),
            memory: self.budget().scratch(),
        });
        (0..batch.ids.len()).map(|position| Ci { batch: Arc::clone(&batch), position }).collect()
    }
}

impl Ci {
    pub fn id(&self) -> CiId {
        self.batch.ids[self.position]
    }

    pub async fn state(&self) -> Result<&CiState> {
        Ok(&self.batch.states().await?[self.position])
    }

    /// The changeset that wrote what a layer says about one of its attributes.
    pub async fn changeset(&self, layer: LayerKey, name: &str) -> Result<Changeset> {
        self.batch.origins.get_or_try_init(|| self.batch.load_origins()).await?.changeset(layer, self.id(), name)
    }

    /// The view's layers that have attributes or relations of it, in the view's order.
    pub async fn sources(&self) -> Result<&[Source]> {
        let Batch { viewer, view, ids, sources, .. } = &*self.batch;
        let sources = sources.get_or_try_init(|| viewer.sources(view, ids)).await?;
        Ok(sources.get(&self.id()).map_or(&[], Vec::as_slice))
    }

    /// The CIs to which a kind's relation leads, in order of ID. Those who ask with the same `Arc` share one load.
    pub async fn ends(&self, related: Arc<Related>) -> Result<Arc<[RelatedCi]>> {
        let Batch { viewer, view, ids, ends, memory, .. } = &*self.batch;
        let mut loaded = ends.lock().await;
        let place = loaded.iter().position(|each| Arc::ptr_eq(&each.related, &related)).unwrap_or(loaded.len());
        if place == loaded.len() {
            let of_all = Box::pin(viewer.ends(view, ids, &related)).await?;
            memory.spend(of_all.iter().map(|ends| size_of_val(ends) + size_of_val(&**ends)).sum())?;
            loaded.push(LoadedEnds { related, ends: of_all });
        }
        Ok(Arc::clone(&loaded[place].ends[self.position]))
    }

    /// Its state, if its batch has loaded those already.
    pub fn loaded_state(&self) -> Option<&CiState> {
        self.batch.states.get().map(|states| &states[self.position])
    }

    /// In order of `from`, predicate, `to` and key.
    pub async fn relations(&self, query: RelationQuery) -> Result<Listing<RelationView>> {
        let mut loaded = self.batch.relations.lock().await;
        if let Some(pages) = loaded.get(&query) {
            return Ok(pages[self.position].clone());
        }
        let pages = Box::pin(self.batch.load_relations(&query)).await?;
        Ok(loaded.entry(query).or_insert(Arc::new(pages))[self.position].clone())
    }
}

impl Batch {
    async fn states(&self) -> Result<&Vec<CiState>> {
        let load = async || match self.viewer.graph_at_hand(&self.view) {
            Some(graph) => Ok(self.ids.iter().map(|ci| graph.state(*ci)).collect()),
            None => self.load_states().await,
        };
        // Each field's future would otherwise have room for all that loading needs.
        match self.states.get() {
            Some(states) => Ok(states),
            None => Box::pin(self.states.get_or_try_init(load)).await,
        }
    }

    async fn load_states(&self) -> Result<Vec<CiState>> {
        let mut states = Vec::with_capacity(self.ids.len());
        for ids in self.ids.chunks(MAX_LOADED) {
            let more = self.viewer.reader().await?.states(&self.view, ids).await?;
            self.memory.borrow(more.iter().flat_map(CiState::records).map(|record| record.as_packed().len()).sum())?;
            states.extend(more);
        }
        Ok(states)
    }

    async fn load_origins(&self) -> Result<Origins<CiId>> {
        let reader = self.viewer.reader().await?;
        Origins::load(reader, reader.rows(&self.view, &self.ids).await?).await
    }

    async fn load_relations(&self, query: &RelationQuery) -> Result<Vec<Listing<RelationView>>> {
        let pages = self.viewer.relations_of(&self.view, &self.ids, query).await?;
        let count: usize = pages.iter().map(|page| page.items.len()).sum();
        self.memory.spend(count * RelationView::BYTES + size_of_val(pages.as_slice()))?;
        Ok(pages)
    }
}
