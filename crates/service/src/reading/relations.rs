//! Reads relations in batches, as `cis.rs` reads CIs.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Changeset, CiId, Edge, LayerKey, Listing, Result, View};
use stratigraph_query::kinds::Kinds;
use stratigraph_query::{AllDerived, Binder, Evaluation, Follow, FoundRelation, RelationQuery, RelationsOf, Ways};
use tokio::sync::OnceCell;

use super::origins::Origins;
use super::views::Loaded;
use crate::{Ci, Viewer};

#[derive(Clone)]
pub struct RelationView {
    pub from: Ci,
    pub to: Ci,
    batch: Arc<RelationBatch>,
    position: usize,
}

struct RelationBatch {
    view: Arc<View>,
    relations: Vec<FoundRelation>,
    origins: OnceCell<Origins<Edge>>,
}

impl Viewer {
    /// The relations that are followed, with the links that may give such ones.
    pub async fn ways(&self, view: &View, follow: Vec<Follow>) -> Result<Ways> {
        match self.kinds().await? {
            kinds if kinds.has_links() => self.binder(view, kinds).await?.ways(follow),
            _ => Ok(Ways { follow, links: Vec::new() }),
        }
    }

    pub(crate) async fn binder(&self, view: &View, kinds: Arc<Kinds>) -> Result<Binder> {
        Ok(Binder::new(kinds, self.setting(view).await?))
    }

    /// Has `run` look at the relations that only links give. `None` if there is no link.
    pub(super) async fn with_derived<T: Send + 'static>(
        &self,
        view: &View,
        run: fn(&AllDerived, &Evaluation) -> Result<T>,
    ) -> Result<Option<T>> {
        let ways = self.ways(view, vec![Follow::default()]).await?;
        if ways.links.is_empty() {
            return Ok(None);
        }
        Ok(Some(self.answer(view, AllDerived(ways), run).await?.value))
    }

    /// One page for each CI. All ends on those pages make one batch.
    pub(super) async fn relations_of(
        self: &Arc<Self>,
        view: &Arc<View>,
        cis: &[CiId],
        query: &RelationQuery,
    ) -> Result<Vec<Listing<RelationView>>> {
        let task = RelationsOf { cis: cis.to_vec(), ways: self.ways(view, vec![query.follow.clone()]).await? };
        let page = query.page.clone();
        let pages = self.answer_about_relations(view, task, move |task, it| task.pages(it, &page)).await?;

        let sizes = pages.iter().map(|page| (page.items.len(), page.total)).collect_vec();
        let mut relations =
            self.relation_batch(view, pages.into_iter().flat_map(|page| page.items).collect()).into_iter();
        Ok(sizes
            .into_iter()
            .map(|(size, total)| Listing { items: relations.by_ref().take(size).collect(), total })
            .collect())
    }

    /// As [`Self::answer`]. But stored relations need no attribute of a CI, so no view is loaded for those.
    pub(super) async fn answer_about_relations<T: Send + 'static>(
        &self,
        view: &View,
        task: RelationsOf,
        run: impl Fn(&RelationsOf, &Evaluation) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        if !task.ways.links.is_empty() {
            return Ok(self.answer(view, task, run).await?.value);
        }
        let graph = match self.graph_at_hand(view) {
            Some(graph) => graph,
            None => self.relations_graph(view, &task.cis, &task.ways.follow).await?,
        };
        self.evaluate(view, &Loaded::whole(graph), false, move |evaluation| run(&task, evaluation)).await
    }

    /// All ends of the relations make one batch.
    pub(super) fn relation_batch(
        self: &Arc<Self>,
        view: &Arc<View>,
        relations: Vec<FoundRelation>,
    ) -> Vec<RelationView> {
        let ends = relations.iter().flat_map(|relation| [relation.edge.from, relation.edge.to]);
        let ends: HashMap<CiId, Ci> = self.batch_by_id(Arc::clone(view), ends);
        let batch = Arc::new(RelationBatch { view: Arc::clone(view), relations, origins: OnceCell::new() });
        let relation = |(position, FoundRelation { edge, .. }): (usize, &FoundRelation)| RelationView {
            from: ends[&edge.from].clone(),
            to: ends[&edge.to].clone(),
            batch: Arc::clone(&batch),
            position,
        };
        batch.relations.iter().enumerate().map(relation).collect()
    }
}

impl RelationView {
    /// The memory that it takes, with its share of its batch.
    pub(super) const BYTES: usize = size_of::<Self>() + size_of::<FoundRelation>();

    pub fn found(&self) -> &FoundRelation {
        &self.batch.relations[self.position]
    }

    /// The changeset that wrote what a layer says about one of its attributes.
    pub async fn changeset(&self, layer: LayerKey, name: &str) -> Result<Changeset> {
        let RelationBatch { view, relations, origins } = &*self.batch;
        let load = async || {
            let reader = self.from.batch.viewer.reader().await?;
            let starts = relations.iter().map(|relation| relation.edge.from).unique().collect_vec();
            Origins::load(reader, reader.stamped_edges(view, &starts).await?).await
        };
        origins.get_or_try_init(load).await?.changeset(layer, self.found().edge.clone(), name)
    }
}
