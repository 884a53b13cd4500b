//! Questions about a whole view.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    ALL_LAYERS, CiId, CiState, Direction, Edge, Error, Listing, Name, Offset, Page, Result, View, check_count,
};
use stratigraph_query::{AllDerived, FoundRelation, NameUse, StatedRelation, suspects};
use stratigraph_store::StatedEdge;

use crate::{Ci, RelationView, Viewer};

/// The attributes by which duplicates are found.
const MAX_COMPARED: usize = 100;

/// CIs that may be one thing.
pub struct Duplicates {
    /// What they share.
    pub values: Vec<String>,
    pub cis: Vec<Ci>,
}

impl Viewer {
    pub async fn attribute_names(&self, view: &View) -> Result<BTreeMap<Name, NameUse>> {
        let names =
            self.fold_graphs([view], HashMap::default(), |graphs, names, budget| graphs[0].count_names(names, budget));
        Ok(names.await?.into_iter().collect())
    }

    /// For each predicate, how many pairs of CIs it relates.
    pub async fn predicates(&self, view: &View) -> Result<BTreeMap<Name, usize>> {
        let derived = self.with_derived(view, AllDerived::count).await?.unwrap_or_default();
        self.fold_graphs([view], derived, |graphs, counts, _| {
            graphs[0].count_predicates(counts);
            Ok(())
        })
        .await
    }

    /// The visible attributes for which layers have different texts.
    pub async fn disagreements(
        self: &Arc<Self>,
        view: Arc<View>,
        names: Option<Vec<String>>,
        page: Page<Offset>,
    ) -> Result<Listing<(Ci, Name)>> {
        let names = names.map(|names| Arc::new(HashSet::from_iter(names)));
        let all = self.fold_graphs([&view], Vec::new(), move |graphs, all, budget| {
            graphs[0].find_disagreements(names.as_deref(), all, budget)
        });
        let wanted = page.of(all.await?.into_iter());
        let cis = self.batch_by_id(view, wanted.items.iter().map(|(ci, _)| *ci));
        Ok(wanted.map(|(ci, name)| (cis[&ci].clone(), name)))
    }

    /// The groups of CIs that share their values of all `names`. `only_suspects` leaves out those that are plainly
    /// different things.
    pub async fn duplicates(
        self: &Arc<Self>,
        view: Arc<View>,
        names: Vec<String>,
        only_suspects: bool,
        page: Page<Offset>,
    ) -> Result<Listing<Duplicates>> {
        if names.is_empty() {
            return Err(Error::invalid("name at least one").at("attributes"));
        }
        check_count(names.len(), MAX_COMPARED).map_err(|error| error.at("attributes"))?;
        let groups = self.fold_graphs([&view], HashMap::default(), move |graphs, groups, budget| {
            graphs[0].file_by_values(&names, groups, budget)
        });
        let groups = groups.await?.into_iter().filter(|(_, namesakes)| namesakes.len() > 1);
        let layers = self.layers().await?.iter();
        let sources = layers.filter(|layer| !layer.settings.is_manual).map(|layer| layer.key).collect_vec();
        let wanted = self.work(move |budget| {
            let mut found = Vec::new();
            for (values, namesakes) in groups {
                let cis = match only_suspects {
                    true => suspects(&namesakes, &sources, budget)?,
                    false => namesakes.iter().map(|it| it.ci).collect(),
                };
                found.extend((!cis.is_empty()).then_some((values, cis)));
            }
            Ok(page.of(found.into_iter().sorted()))
        });
        let wanted = wanted.await?;
        let cis = self.batch_by_id(view, wanted.items.iter().flat_map(|(_, ids)| ids.iter().copied()));
        Ok(wanted.map(|(values, ids)| Duplicates { values, cis: ids.iter().map(|id| cis[id].clone()).collect() }))
    }

    /// The CIs that a source made, and of which only manual layers still speak.
    pub async fn orphans(self: &Arc<Self>, page: Page<Offset>) -> Result<Listing<Ci>> {
        let reader = self.reader().await?;
        let layers = self.layers().await?;
        let [manual, sources] = [true, false].map(|wanted| {
            View::present(layers.iter().map(Arc::as_ref).filter(|layer| layer.settings.is_manual == wanted))
        });
        let corrected = reader.possible_members(&manual, CiId::MIN, i32::MAX as usize).await?;
        let mut orphans = reader.creators(&corrected).await?;
        // A layer that is neither is gone, or is hidden from this caller.
        let was_a_source = |layer| {
            sources.keys().contains(&layer) || self.session().may_read(ALL_LAYERS) && !manual.keys().contains(&layer)
        };
        orphans.retain(|_, creator| was_a_source(*creator));
        for (reported, _) in reader.members_among(&sources, &corrected).await? {
            orphans.remove(&reported);
        }
        let Listing { items: ids, total } = page.of(orphans.into_keys().sorted());
        Ok(Listing { items: self.batch(Arc::new(self.view(None, None).await?), ids, None), total })
    }

    /// The masks that hide relations to these CIs or from them, in manual layers.
    pub async fn relation_masks(&self, cis: &[CiId]) -> Result<Vec<StatedEdge>> {
        let layers = self.layers().await?.iter().map(Arc::as_ref);
        let manual = View::present(layers.filter(|layer| layer.settings.is_manual));
        let mut masks = Vec::new();
        for direction in [Direction::Outgoing, Direction::Incoming] {
            let stated = self.reader().await?.stated_edges(&manual, Some((cis, direction))).await?;
            masks.extend(stated.into_iter().filter(|it| it.edge.is_mask()));
        }
        masks.sort_by(|a, b| (&a.edge, a.layer).cmp(&(&b.edge, b.layer)));
        masks.dedup_by(|a, b| a.edge == b.edge && a.layer == b.layer);
        Ok(masks)
    }

    /// The relations that a source once stated, and that only manual layers still do. Most often a correction of an
    /// attribute keeps them alive.
    pub async fn orphaned_relations(self: &Arc<Self>, page: Page<Offset>) -> Result<Listing<RelationView>> {
        let reader = self.reader().await?;
        let (manual, sources): (Vec<_>, Vec<_>) = self.layers().await?.iter().partition(|it| it.settings.is_manual);
        let mut orphans: BTreeMap<Edge, CiState> = BTreeMap::new();
        let stated = reader.stated_edges(&View::present(manual.into_iter().map(Arc::as_ref)), None).await?;
        for StatedEdge { layer, edge, record } in stated.into_iter().filter(|it| !it.edge.is_mask()) {
            orphans.entry(edge).or_default().layers.push((layer, record));
        }

        let starts = orphans.keys().map(|edge| edge.from).dedup().collect_vec();
        let mut is_still_stated: HashMap<Edge, bool> = HashMap::default();
        for source in sources {
            for trail in reader.edge_trails(source, &starts).await?.iter().filter(|it| orphans.contains_key(&it.edge)) {
                *is_still_stated.entry(trail.edge.clone()).or_default() |= trail.present().is_some();
            }
        }
        orphans.retain(|edge, _| is_still_stated.get(edge) == Some(&false));

        let view = Arc::new(self.view(None, None).await?);
        let found = |(edge, mut state): (Edge, CiState)| {
            state.layers.sort_by_key(|(layer, _)| view.keys().position(|key| key == *layer));
            FoundRelation::from(StatedRelation { edge, state })
        };
        let Listing { items, total } = page.of(orphans.into_iter()).map(found);
        Ok(Listing { items: self.relation_batch(&view, items), total })
    }
}
