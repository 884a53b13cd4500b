//! Reads CIs in batches.
//!
//! CIs that are found together stay together. The first of them that is asked for its attributes
//! or relations loads those of all, so the number of statements follows the shape of a query and
//! not the size of its answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use tokio::sync::{Mutex, OnceCell};

use super::{Session, Source};
use crate::model::{Changeset, CiId, CiState, Direction, Edge, Error, LayerKey, Page, Result, Revision, View};

/// How many CIs a scan reads at a time.
const SCAN_STEP: usize = 5000;

#[derive(Clone)]
pub struct Ci {
    pub batch: Arc<Batch>,
    position: usize,
}

pub struct Batch {
    pub session: Arc<Session>,
    view: Arc<View>,
    ids: Vec<CiId>,
    states: OnceCell<Vec<CiState>>,
    changesets: OnceCell<HashMap<(LayerKey, Revision), Changeset>>,
    sources: OnceCell<HashMap<CiId, Vec<Source>>>,
    relations: Mutex<HashMap<RelationQuery, Arc<Vec<RelatedPage>>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RelationQuery {
    pub direction: Option<Direction>,
    pub predicate: Option<String>,
    pub after: Option<Edge>,
    pub limit: usize,
}

#[derive(Clone)]
pub struct RelatedPage {
    pub relations: Vec<RelationView>,
    pub total: usize,
}

#[derive(Clone)]
pub struct RelationView {
    pub edge: Edge,
    pub from: Ci,
    pub to: Ci,
    /// The layers that state it, in the view's order.
    pub layers: Vec<LayerKey>,
}

impl Session {
    /// The CI, if it is in the view. A merged CI's ID leads to the one that took its place.
    pub async fn ci(self: &Arc<Self>, view: Arc<View>, id: CiId) -> Result<Option<Ci>> {
        let reader = self.reader().await?;
        let mut members = reader.members_among(&view, &[id]).await?;
        if members.is_empty() {
            members = reader.members_among(&view, &self.current_ids(&view, vec![id]).await?).await?;
        }
        Ok(self.loaded_batch(view, members).pop())
    }

    /// Puts in place of each CI that was merged by the time of the view the one that took its place.
    pub async fn current_ids(&self, view: &View, mut ids: Vec<CiId>) -> Result<Vec<CiId>> {
        let current = self.reader().await?.ids_as_of(&ids, view.as_of).await?;
        ids.iter_mut().for_each(|id| *id = *current.get(id).unwrap_or(id));
        Ok(ids)
    }

    /// In order of ID.
    pub async fn cis(self: &Arc<Self>, view: Arc<View>, page: Page) -> Result<Vec<Ci>> {
        let mut members = Vec::new();
        let (mut after, mut step) = (page.after.map_or(Some(CiId::MIN), |key| Some(CiId(key))), page.limit.max(1));
        while let Some(start) = after.filter(|_| members.len() < page.limit) {
            after = self.scan(&view, start, step, &mut members).await?;
            step = (step * 4).min(SCAN_STEP);
        }
        members.truncate(page.limit);
        Ok(self.loaded_batch(view, members))
    }

    pub async fn count_cis(&self, view: &View) -> Result<usize> {
        let reader = self.reader().await?;
        if view.is_present() {
            reader.count_present_members(view).await
        } else {
            Ok(reader.all_members(view).await?.len())
        }
    }

    /// Shows all CIs of the view in order of ID, some thousands at a time.
    pub(super) async fn for_each_batch(&self, view: &View, mut visit: impl FnMut(Vec<(CiId, CiState)>)) -> Result<()> {
        let mut after = Some(CiId::MIN);
        while let Some(start) = after {
            let mut members = Vec::new();
            after = self.scan(view, start, SCAN_STEP, &mut members).await?;
            visit(members);
        }
        Ok(())
    }

    /// Each relation is given with the layers that state it. All their ends make one batch.
    pub(super) fn relation_batch(
        self: &Arc<Self>,
        view: &Arc<View>,
        edges: Vec<(Edge, Vec<LayerKey>)>,
    ) -> Vec<RelationView> {
        let ends = self.batch_by_id(Arc::clone(view), edges.iter().flat_map(|(edge, _)| [edge.from, edge.to]));
        let relation = |(edge, layers): (Edge, Vec<LayerKey>)| {
            let layers = view.keys().filter(|key| layers.contains(key)).collect();
            RelationView { from: ends[&edge.from].clone(), to: ends[&edge.to].clone(), edge, layers }
        };
        edges.into_iter().map(relation).collect()
    }

    /// Has each of `ids`, which may repeat.
    pub(super) fn batch_by_id(self: &Arc<Self>, view: Arc<View>, ids: impl Iterator<Item = CiId>) -> HashMap<CiId, Ci> {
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
    pub(super) fn batch(self: &Arc<Self>, view: Arc<View>, ids: Vec<CiId>, states: Option<Vec<CiState>>) -> Vec<Ci> {
        let batch = Arc::new(Batch {
            session: Arc::clone(self),
            view,
            ids,
            states: OnceCell::new_with(states),
            changesets: OnceCell::new(),
            sources: OnceCell::new(),
            relations: Mutex::default(),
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

    /// The view's layers that have attributes or relations of it, in the view's order.
    pub async fn sources(&self) -> Result<&[Source]> {
        let Batch { session, view, ids, sources, .. } = &*self.batch;
        let sources = sources.get_or_try_init(|| session.sources(view, ids)).await?;
        Ok(sources.get(&self.id()).map_or(&[], Vec::as_slice))
    }

    /// In order of `from`, predicate and `to`.
    pub async fn relations(&self, query: RelationQuery) -> Result<RelatedPage> {
        let mut loaded = self.batch.relations.lock().await;
        if let Some(pages) = loaded.get(&query) {
            return Ok(pages[self.position].clone());
        }
        let pages = self.batch.load_relations(&query).await?;
        Ok(loaded.entry(query).or_insert(Arc::new(pages))[self.position].clone())
    }
}

impl Batch {
    /// The changeset that wrote one of the batch's attributes.
    pub async fn changeset(&self, layer: LayerKey, revision: Revision) -> Result<Changeset> {
        let load = async || {
            let rows = self.states().await?.iter().flat_map(|state| &state.layers);
            let revisions = rows.flat_map(|(layer, row)| row.revisions.iter().map(|revision| (*layer, *revision)));
            let revisions = revisions.dedup().collect_vec();
            self.session.reader().await?.changesets_by_revision(revisions).await
        };
        let changeset = self.changesets.get_or_try_init(load).await?.get(&(layer, revision)).cloned();
        changeset.ok_or_else(|| Error::internal("an attribute's changeset is missing"))
    }

    async fn states(&self) -> Result<&Vec<CiState>> {
        self.states.get_or_try_init(async || self.session.reader().await?.states(&self.view, &self.ids).await).await
    }

    /// One page for each CI. All ends on those pages make the next batch.
    async fn load_relations(&self, query: &RelationQuery) -> Result<Vec<RelatedPage>> {
        let mut by_ci: HashMap<CiId, BTreeMap<Edge, Vec<LayerKey>>> = HashMap::default();
        for direction in Direction::each(query.direction) {
            for (edge, layer) in self.session.reader().await?.edges(&self.view, &self.ids, direction).await? {
                if query.predicate.as_ref().is_none_or(|wanted| edge.predicate == wanted) {
                    by_ci.entry(edge.ends(direction).0).or_default().entry(edge).or_default().push(layer);
                }
            }
        }
        let page_of = |ci| {
            let all = by_ci.remove(ci).unwrap_or_default();
            let total = all.len();
            let later = all.into_iter().filter(|(edge, _)| query.after.as_ref().is_none_or(|after| edge > after));
            (later.take(query.limit).collect_vec(), total)
        };
        let pages = self.ids.iter().map(page_of).collect_vec();

        let all = pages.iter().flat_map(|(page, _)| page.iter().cloned()).collect();
        let mut relations = self.session.relation_batch(&self.view, all).into_iter();
        let page = |(page, total): &(Vec<_>, usize)| RelatedPage {
            relations: relations.by_ref().take(page.len()).collect(),
            total: *total,
        };
        Ok(pages.iter().map(page).collect())
    }
}
