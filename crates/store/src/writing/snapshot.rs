//! Loads what the planner needs to place a payload's candidates.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    Candidate, CiId, Content, Direction, Edge, Layer, LayerKey, MAX_HOLDERS, Name, Payload, Record, Time, View,
    key_index_name, key_values,
};
use stratigraph_plan::{NamedCi, Reach, ReadLayer, Snapshot, Standing, followed_predicates};

use super::lookup;
use crate::{Flow, Reader, Result, StatedEdge};

/// A longer chain of `byRelatedTempID` costs more round trips than a scan is worth.
const MAX_HOPS: usize = 8;
/// Up to this many CIs, look-ups are cheap whatever the size of the layers.
const ALWAYS_PARTIAL: usize = 1000;
/// How many times more a CI costs by look-up than in a scan.
const LOOKUP_COST: usize = 4;
/// So many attributes or relations cost about as much to read as a CI does.
const ITEMS_PER_CI: usize = 10;

pub struct SnapshotRequest<'a> {
    pub write_layer: &'a Layer,
    pub read_layers: &'a [Layer],
    pub payload: &'a Payload,
    pub named: &'a HashMap<Name, NamedCi>,
    pub first_new: CiId,
    /// It has the CIs that the write layer removed within this time.
    pub remember_days: u16,
    /// All of the write layer, if that is in memory already.
    pub cached_content: Option<Content>,
}

/// The loaded parts of some layers.
#[derive(Default)]
struct Parts {
    layers: HashMap<LayerKey, Content>,
    /// For each key, the values that so many records have that their CIs were left out.
    common_values: HashMap<Name, HashSet<Name>>,
}

/// The CIs that have the values which ID methods look for.
struct Hits {
    all: Vec<CiId>,
    /// Those from which ID methods may follow relations.
    anchors: Vec<CiId>,
}

impl Reader {
    pub async fn snapshot(&self, request: SnapshotRequest<'_>) -> Result<Snapshot> {
        let SnapshotRequest { write_layer, read_layers, payload, named, first_new, remember_days, cached_content } =
            request;
        let others = read_layers.iter().filter(|layer| layer.key != write_layer.key).collect_vec();
        let remembered = self.remembered(write_layer, remember_days, &payload.cis).await?;
        let named_cis =
            named.values().filter_map(|named| if let NamedCi::Known(ci) = named { Some(*ci) } else { None });
        let known: HashSet<CiId> = named_cis.chain(remembered.records.keys().copied()).collect();

        let can_find_scope = payload.coverage.scope().is_none_or(|scope| write_layer.can_look_up(&scope.attribute));
        let all = others.iter().copied().chain([write_layer]).collect_vec();
        let mut parts = None;
        let sent = payload.cis.len() + payload.relations.len() / ITEMS_PER_CI;
        if !payload.coverage.is_whole() && can_find_scope && is_worth_looking_up(sent, &all) {
            parts = self.reachable(&all, &payload.cis, known.clone()).await?;
        }
        let has_whole_layer = parts.is_none();
        let stored = match (&mut parts, cached_content) {
            (Some(parts), _) => parts.layers.remove(&write_layer.key).unwrap_or_default(),
            (None, Some(content)) => content,
            (None, None) => self.content(write_layer.key).await?,
        };
        if has_whole_layer && is_worth_looking_up(payload.cis.len() + stored.records.len(), &others) {
            // The write layer's CIs count as reached: another layer may override what identifies them.
            parts = self.reachable(&others, &payload.cis, known.into_iter().chain(stored.cis()).collect()).await?;
        }

        let mut loaded = Vec::new();
        for layer in read_layers {
            let content = match &mut parts {
                _ if layer.key == write_layer.key => None,
                Some(parts) => Some(parts.layers.remove(&layer.key).unwrap_or_default()),
                None => Some(self.content_to_match(layer, &payload.cis).await?),
            };
            let sort = if layer.settings.is_manual { ReadLayer::Manual } else { ReadLayer::Source };
            loaded.push(content.map_or(ReadLayer::Own, sort));
        }
        let loaded_cis = (!has_whole_layer).then(|| stored.records.keys().copied().collect_vec());
        Ok(Snapshot {
            prompts: self.prompts(write_layer, loaded_cis.as_deref()).await?,
            stored,
            has_whole_layer,
            foresight: None,
            read_layers: loaded,
            remembered,
            named: named.clone(),
            common_values: parts.map(|parts| parts.common_values).unwrap_or_default(),
            first_new,
            scope_attributes: write_layer.scope_attributes.clone(),
            coined_names: write_layer.coined_names.clone(),
        })
    }

    /// All of a read layer's records, and those of its relations that the candidates' ID methods follow.
    async fn content_to_match(&self, layer: &Layer, candidates: &[Candidate]) -> Result<Content> {
        let mut content = Content { records: self.all_records(layer.key).await?, ..Content::default() };
        let predicates = followed_predicates(candidates);
        if !predicates.is_empty() {
            let take = |edges: Vec<(Edge, Record)>| {
                content.edges.extend(edges.into_iter().filter(|(edge, _)| predicates.contains(edge.predicate())));
                Flow::Continue(())
            };
            let _ = self.read_edges(layer.key, take).await?;
        }
        Ok(content)
    }

    /// For the CIs whose records an ingest would move.
    pub async fn standing(&self, write_layer: &Layer, read_layers: &[Layer], cis: &[CiId]) -> Result<Standing> {
        let mut read_notes = Vec::new();
        for layer in read_layers {
            read_notes.push(self.key_notes(layer, cis).await?);
        }
        let creators = self.creators(cis).await?.into_iter();
        Ok(Standing {
            own_cis: creators.filter(|(_, layer)| *layer == write_layer.key).map(|(ci, _)| ci).collect(),
            own_notes: self.key_notes(write_layer, cis).await?,
            read_notes,
            decisions: self.decisions().await?,
        })
    }

    /// All that the layer said about these CIs at that time.
    pub async fn part_as_of(&self, layer: &Layer, cis: &[CiId], time: Time) -> Result<Content> {
        let revision = self.revisions_after(time).await?.get(&layer.key).map_or(layer.revision, |next| next - 1);
        layer.check_kept(revision)?;
        let view = View::of_revision(layer.key, revision);
        let records = self.rows(&view, cis).await?.into_iter().map(|((_, ci), stamped)| (ci, stamped.record));
        let mut part = Content { records: records.collect(), ..Content::default() };
        for direction in Direction::each(None) {
            part.edges.extend(self.edges_of_layer(&view, Some((cis, direction))).await?);
        }
        Ok(part)
    }

    /// The parts of `layers` that the candidates can reach from their values and from the `known` CIs, or `None`
    /// if only a scan can tell.
    async fn reachable(
        &self,
        layers: &[&Layer],
        candidates: &[Candidate],
        known: HashSet<CiId>,
    ) -> Result<Option<Parts>> {
        let reach = Reach::of(candidates);
        let Some(hits) = self.probe(layers, &reach).await? else { return Ok(None) };

        let view = View::present(layers.iter().copied());
        let mut parts = Parts::default();
        let mut reached = known;
        let keys = candidates.iter().flat_map(|candidate| &candidate.keys).unique().collect_vec();
        if !keys.iter().all(|key| layers.iter().all(|layer| layer.can_look_up(&key_index_name(key)))) {
            return Ok(None);
        }
        let sent = candidates.iter().flat_map(|it| it.keys.iter().map(|key| (key, &it.attributes.valid)));
        let mut probed = HashSet::default();
        let by_keys = self.probe_keys(layers, sent.collect(), &mut probed, &mut parts).await?;
        reached.extend(hits.anchors.into_iter().chain(by_keys));
        let mut frontier = reached.iter().copied().collect_vec();
        for _ in 0..reach.depth {
            let known = std::mem::take(&mut frontier);
            for direction in reach.hops.iter().map(|(_, direction)| *direction).unique().collect_vec() {
                for StatedEdge { layer, edge, record } in self.stated_edges(&view, Some((&known, direction))).await? {
                    if reach.hops.contains(&(edge.predicate(), direction)) {
                        let (_, other) = edge.ends(direction);
                        frontier.extend(reached.insert(other).then_some(other));
                        parts.layers.entry(layer).or_default().edges.insert(edge, record);
                    }
                }
            }
        }
        reached.extend(hits.all);
        self.add_records(&view, reached.iter().copied().collect(), &mut parts).await?;

        // Whether a join is contradicted also depends on who else has the values of the CIs that were found.
        let found = parts.layers.values().flat_map(|layer| layer.records.values().cloned()).collect_vec();
        let stored = keys.iter().copied().cartesian_product(&found).collect();
        let mut rivals = self.probe_keys(layers, stored, &mut probed, &mut parts).await?;
        rivals.retain(|ci| reached.insert(*ci));
        self.add_records(&view, rivals, &mut parts).await?;
        Ok(Some(parts))
    }

    async fn add_records(&self, view: &View, cis: Vec<CiId>, parts: &mut Parts) -> Result<()> {
        for ((layer, ci), stamped) in self.rows(view, &cis).await? {
            parts.layers.entry(layer).or_default().records.insert(ci, stamped.record);
        }
        Ok(())
    }

    /// The CIs that may have these records' values of these keys, other than the values that were `probed` before.
    /// Notes the common ones in `parts`.
    async fn probe_keys(
        &self,
        layers: &[&Layer],
        wanted: Vec<(&Name, &Record)>,
        probed: &mut HashSet<i64>,
        parts: &mut Parts,
    ) -> Result<Vec<CiId>> {
        let mut probes: HashMap<i64, (&Name, Name)> = HashMap::default();
        for (key, record) in wanted {
            let values = key_values(record, key).into_iter().map(|value| (lookup::hash(key, &value), (key, value)));
            probes.extend(values.filter(|(hash, _)| probed.insert(*hash)));
        }
        if probes.is_empty() {
            return Ok(Vec::new());
        }
        let layers = layers.iter().map(|layer| layer.key).collect_vec();
        let counts = self.count_hits(&layers, probes.keys().copied().collect()).await?;
        for (_, (key, value)) in probes.extract_if(|hash, _| counts.get(hash).is_some_and(|count| *count > MAX_HOLDERS))
        {
            parts.common_values.entry(key.clone()).or_default().insert(value);
        }
        self.look_up(&layers, probes.into_keys().collect()).await
    }

    async fn probe(&self, layers: &[&Layer], reach: &Reach<'_>) -> Result<Option<Hits>> {
        if reach.depth > MAX_HOPS {
            return Ok(None);
        }
        let keys = layers.iter().map(|layer| layer.key).collect_vec();
        let hash = |(name, item): (&str, &str)| lookup::hash(name, item);
        let probes = reach.probes().into_iter().filter(|(name, _)| layers.iter().all(|layer| layer.can_look_up(name)));
        let counts = self.count_hits(&keys, probes.map(hash).collect_vec()).await?;
        let cost = |probe: (&str, &str)| counts.get(&hash(probe)).copied();
        let Some((all, anchors)) = reach.choose(&cost).zip(reach.choose_anchors(&cost)) else { return Ok(None) };
        let [all, anchors] = [all, anchors].map(|probes| probes.into_iter().map(hash).unique().collect_vec());
        Ok(Some(Hits { all: self.look_up(&keys, all).await?, anchors: self.look_up(&keys, anchors).await? }))
    }
}

/// Whether looking `wanted` CIs up in the layers is cheaper than reading those whole.
pub fn is_worth_looking_up(wanted: usize, layers: &[&Layer]) -> bool {
    let size: usize = layers.iter().map(|layer| layer.size.max(layer.content_size / ITEMS_PER_CI)).sum();
    !layers.is_empty() && (wanted <= ALWAYS_PARTIAL || wanted * LOOKUP_COST <= size)
}
