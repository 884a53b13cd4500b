//! Loads what the planner needs.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Reader, lookup};
use crate::model::{Candidate, CiId, Content, Delta, Direction, Layer, LayerKey, Name, Result, Revision, View};
use crate::plan::{Reach, ReadLayer, Snapshot};

/// A longer chain of `byRelatedTempID` costs more round trips than a scan is worth.
const MAX_HOPS: usize = 8;
/// Up to this many CIs, look-ups are cheap whatever the size of the layers.
const ALWAYS_PARTIAL: usize = 1000;
/// How many times more a CI costs by look-up than in a scan.
const LOOKUP_COST: usize = 4;

impl Reader {
    pub async fn snapshot(
        &self,
        write_layer: &Layer,
        read_layers: &[Layer],
        candidates: &[Candidate],
        named: HashMap<Name, CiId>,
        first_new: CiId,
    ) -> Result<Snapshot> {
        let stored = self.content(write_layer.key).await?;
        let others = read_layers.iter().filter(|layer| layer.key != write_layer.key).collect_vec();
        let remembered = self.remembered(write_layer, &stored).await?;
        let known = named.values().chain(remembered.records.keys()).copied().collect();
        let mut parts = self.reachable(&others, &stored, candidates, known).await?;
        let mut loaded = Vec::new();
        for layer in read_layers {
            loaded.push(match &mut parts {
                _ if layer.key == write_layer.key => ReadLayer::Own,
                Some(parts) => ReadLayer::Other(parts.remove(&layer.key).unwrap_or_default()),
                None => ReadLayer::Other(self.content(layer.key).await?),
            });
        }
        Ok(Snapshot { stored, read_layers: loaded, remembered, named, first_new })
    }

    /// All that a layer holds now.
    pub async fn content(&self, layer: LayerKey) -> Result<Content> {
        Ok(Content { records: self.all_records(layer).await?, edges: self.edges_of_layer(layer).await? })
    }

    /// The attributes of these CIs in a layer, and their relations and masks that point the given ways.
    pub async fn content_of(&self, layer: &Layer, cis: &[CiId], direction: Option<Direction>) -> Result<Content> {
        let (view, mut content) = (View::present([layer]), Content::default());
        content.records.extend(self.rows(&view, cis).await?.into_iter().map(|((_, ci), stamped)| (ci, stamped.record)));
        for direction in Direction::each(direction) {
            content
                .edges
                .extend(self.stated_edges(&view, Some((cis, direction))).await?.into_iter().map(|(edge, _)| edge));
        }
        Ok(content)
    }

    /// What would put the layer back as it was after that revision.
    pub async fn way_back(&self, layer: &Layer, revision: Revision) -> Result<Delta> {
        let (now, then) = (View::present([layer]), View::of_revision(layer.key, revision));
        let changed = self.changed_since(&then).await?;
        let content = async |view: &View| -> Result<Content> {
            let records =
                self.rows(view, &changed).await?.into_iter().map(|((_, ci), stamped)| (ci, stamped.record)).collect();
            Ok(Content {
                records,
                edges: self.stated_edges(view, None).await?.into_iter().map(|(edge, _)| edge).collect(),
            })
        };
        Ok(Delta::between(&content(&now).await?, &content(&then).await?))
    }

    /// The parts of `layers` that the candidates can reach, or `None` if it is better to scan them.
    ///
    /// The write layer's CIs count as reached: another layer may override what identifies them.
    async fn reachable(
        &self,
        layers: &[&Layer],
        stored: &Content,
        candidates: &[Candidate],
        mut reached: HashSet<CiId>,
    ) -> Result<Option<HashMap<LayerKey, Content>>> {
        let wanted = candidates.len() + stored.records.len();
        let size: usize = layers.iter().map(|layer| layer.size).sum();
        if layers.is_empty() || (wanted > ALWAYS_PARTIAL && wanted * LOOKUP_COST > size) {
            return Ok(None);
        }
        let reach = Reach::of(candidates);
        let Some(found) = self.probe(layers, &reach).await? else { return Ok(None) };

        let view = View::present(layers.iter().copied());
        let mut parts: HashMap<LayerKey, Content> = HashMap::default();
        reached.extend(stored.cis().chain(found));
        let mut frontier = reached.iter().copied().collect_vec();
        for _ in 0..reach.depth {
            let known = std::mem::take(&mut frontier);
            for direction in reach.hops.iter().map(|(_, direction)| *direction).unique().collect_vec() {
                for (edge, layer) in self.stated_edges(&view, Some((&known, direction))).await? {
                    if reach.hops.contains(&(edge.plain_predicate(), direction)) {
                        let (_, other) = edge.ends(direction);
                        frontier.extend(reached.insert(other).then_some(other));
                        parts.entry(layer).or_default().edges.insert(edge);
                    }
                }
            }
        }
        for ((layer, ci), stamped) in self.rows(&view, &reached.into_iter().collect_vec()).await? {
            parts.entry(layer).or_default().records.insert(ci, stamped.record);
        }
        Ok(Some(parts))
    }

    /// The CIs that have the values which the ID methods look for, or `None` if only a scan can tell.
    async fn probe(&self, layers: &[&Layer], reach: &Reach<'_>) -> Result<Option<Vec<CiId>>> {
        if reach.depth > MAX_HOPS {
            return Ok(None);
        }
        let keys = layers.iter().map(|layer| layer.key).collect_vec();
        let is_indexed = |name: &str| layers.iter().all(|layer| layer.size == 0 || layer.indexed_names.contains(name));
        let probes = reach.probes().into_iter().filter(|(name, _)| is_indexed(name));
        let hits = self.count_hits(&keys, probes.map(|(name, item)| lookup::hash(name, item)).collect_vec()).await?;
        let Some(chosen) = reach.choose(&|(name, item)| hits.get(&lookup::hash(name, item)).copied()) else {
            return Ok(None);
        };
        let hashes = chosen.into_iter().map(|(name, item)| lookup::hash(name, item)).unique().collect_vec();
        self.look_up(&keys, hashes).await.map(Some)
    }
}
