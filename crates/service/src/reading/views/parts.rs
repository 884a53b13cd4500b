//! Makes graphs of some CIs of a view, without the cache.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{Budget, CiId, CiState, Direction, Edge, LayerKey, Record, Result, View};
use stratigraph_query::{Follow, Graph, LayerContent, Needs};
use stratigraph_store::{StatedEdge, visible_edges};

use crate::Viewer;

/// Up to this many CIs are read by their IDs. For more, the whole view is loaded.
pub const FEW: usize = 2000;
/// Nor may they have more relations than this, in one step and direction. A few hosts can have a million packages.
pub(super) const FEW_RELATIONS: usize = 50_000;
/// How many CIs a stream reads at a time.
const STREAM_STEP: usize = 5000;

/// How far from some CIs a question looks.
pub struct Spread<'a> {
    pub follow: &'a [Follow],
    pub hops: usize,
    /// It need not look further once it has come here.
    pub goal: Option<CiId>,
}

/// What each layer says, while it is gathered.
#[derive(Default)]
struct Gathered {
    records: HashMap<LayerKey, Vec<(CiId, Record)>>,
    edges: HashMap<LayerKey, Vec<(Edge, Record)>>,
}

impl Viewer {
    /// These CIs and all that the spread reaches from them, unless those are more than a few.
    pub(crate) async fn neighbourhood(
        &self,
        view: &View,
        cis: &[CiId],
        spread: Spread<'_>,
    ) -> Result<Option<Arc<Graph>>> {
        let mut gathered = Gathered::default();
        let mut known: HashSet<CiId> = cis.iter().copied().collect();
        let mut frontier = cis.to_vec();
        let directions = directions_of(spread.follow);
        for _ in 0..spread.hops {
            if frontier.is_empty() || known.len() > FEW || spread.goal.is_some_and(|goal| known.contains(&goal)) {
                break;
            }
            let mut next = Vec::new();
            for direction in &directions {
                let stated = self.reader().await?.few_stated_edges(view, &frontier, *direction, FEW_RELATIONS).await?;
                let Some(stated) = stated else { return Ok(None) };
                for edge in visible_edges(view, &stated) {
                    let (_, other) = edge.ends(*direction);
                    let is_followed = spread.follow.iter().any(|follow| follow.takes(edge.predicate(), *direction));
                    next.extend((is_followed && known.insert(other)).then_some(other));
                }
                gathered.add_edges(stated);
            }
            frontier = next;
        }
        if known.len() > FEW {
            return Ok(None);
        }
        let cis = Vec::from_iter(known);
        gathered.add_states(&cis, self.reader().await?.states(view, &cis).await?);
        Ok(Some(gathered.into_graph(view.keys())))
    }

    /// A graph that has these CIs' relations, and no attributes.
    pub(crate) async fn relations_graph(&self, view: &View, cis: &[CiId], follow: &[Follow]) -> Result<Arc<Graph>> {
        let mut gathered = Gathered::default();
        for direction in directions_of(follow) {
            gathered.add_edges(self.reader().await?.stated_edges(view, Some((cis, direction))).await?);
        }
        Ok(gathered.into_graph(view.keys()))
    }

    /// Folds the views' graphs into `sum`. If one does not fit the cache, they come in parts, in order of ID. A part
    /// has the attributes and the outgoing relations of the same CIs in each view.
    pub(crate) async fn fold_graphs<T: Send + 'static, const N: usize>(
        &self,
        views: [&View; N],
        mut sum: T,
        add: impl Fn(&[Arc<Graph>], &mut T, &Budget) -> Result<()> + Clone + Send + 'static,
    ) -> Result<T> {
        let fold = |graphs: Vec<Arc<Graph>>, mut sum: T| {
            let add = add.clone();
            self.work(move |budget| add(&graphs, &mut sum, budget).map(|()| sum))
        };
        let mut wholes = Vec::new();
        for view in views {
            wholes.extend(self.whole_graph(view).await?);
        }
        if wholes.len() == N {
            return fold(wholes, sum).await;
        }
        drop(wholes);
        let together = View { layers: views.iter().flat_map(|view| view.layers.clone()).collect(), as_of: None };
        let mut after = CiId::MIN;
        loop {
            let cis = self.reader().await?.possible_members(&together, after, STREAM_STEP).await?;
            let Some(last) = cis.last() else { return Ok(sum) };
            after = *last;
            let mut parts = Vec::new();
            for view in views {
                let mut gathered = Gathered::default();
                self.gather(view, &cis, |_| {}, &mut gathered).await?;
                parts.push(gathered.into_graph(view.keys()));
            }
            sum = fold(parts, sum).await?;
        }
    }

    /// All CIs and relations of the view, with only the attributes that are needed.
    pub(super) async fn cut_down_graph(&self, view: &View, needs: Needs) -> Result<Arc<Graph>> {
        let mut gathered = Gathered::default();
        let mut after = CiId::MIN;
        loop {
            let cis = self.reader().await?.possible_members(view, after, STREAM_STEP).await?;
            let Some(last) = cis.last() else { break };
            after = *last;
            self.gather(view, &cis, |state| needs.cut_down(state), &mut gathered).await?;
        }
        let keys = view.keys().collect_vec();
        self.work(move |_| Ok(gathered.into_graph(keys))).await
    }

    async fn gather(
        &self,
        view: &View,
        cis: &[CiId],
        cut: impl Fn(&mut CiState),
        gathered: &mut Gathered,
    ) -> Result<()> {
        self.budget().check()?;
        let reader = self.reader().await?;
        let mut states = reader.states(view, cis).await?;
        states.iter_mut().for_each(cut);
        gathered.add_states(cis, states);
        gathered.add_edges(reader.stated_edges(view, Some((cis, Direction::Outgoing))).await?);
        Ok(())
    }
}

pub(super) fn directions_of(follow: &[Follow]) -> Vec<Direction> {
    follow.iter().flat_map(|follow| Direction::each(follow.direction)).unique().collect()
}

impl Gathered {
    fn add_states(&mut self, cis: &[CiId], states: Vec<CiState>) {
        for (ci, state) in cis.iter().zip(states) {
            state
                .layers
                .into_iter()
                .for_each(|(layer, record)| self.records.entry(layer).or_default().push((*ci, record)));
        }
    }

    fn add_edges(&mut self, stated: Vec<StatedEdge>) {
        for StatedEdge { layer, edge, record } in stated {
            self.edges.entry(layer).or_default().push((edge, record));
        }
    }

    fn into_graph(mut self, layers: impl IntoIterator<Item = LayerKey>) -> Arc<Graph> {
        let content = |layer: LayerKey| {
            let records = self.records.remove(&layer).unwrap_or_default();
            (layer, Arc::new(LayerContent::new(records, self.edges.remove(&layer).unwrap_or_default())))
        };
        Arc::new(Graph::new(layers.into_iter().map(content).collect()))
    }
}
