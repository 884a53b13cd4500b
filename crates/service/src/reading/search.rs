//! Asks the evaluator for the CIs of a view that pass a filter: in order, or in groups.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use stratigraph_model::{Cause, CiId, Direction, Error, Layer, Listing, Offset, OwnedValue, Page, Result, View};
use stratigraph_query::{CiCursor, Evaluation, Filter, Follow, Group, Grouping, Projection, Search};

use super::views::{FEW, Loaded, Spread};
use crate::administration::layers::find;
use crate::{Ci, Viewer};

impl Viewer {
    /// The CIs that pass, each with its cursor.
    pub async fn search(
        self: &Arc<Self>,
        view: Arc<View>,
        mut search: Search,
        page: Page<CiCursor>,
    ) -> Result<Listing<(CiCursor, Ci)>> {
        self.prepare_filter(&view, search.filter.as_mut()).await?;
        let projection = Projection::of(search.filter.as_ref(), search.order.iter().map(|order| &order.by));
        let search = Arc::new(search);
        let asked = Arc::clone(&search);
        let cut = move |evaluation: &Evaluation| evaluation.page(&asked, &page);
        let (Listing { items: cursors, total }, loaded) =
            self.ask(&view, search.filter.as_ref(), projection, cut).await?;
        let ids = cursors.iter().map(|cursor| cursor.ci).collect_vec();
        let states = (!loaded.is_cut_down).then(|| ids.iter().map(|ci| loaded.graph.state(*ci)).collect());
        Ok(Listing { items: cursors.into_iter().zip(self.batch(view, ids, states)).collect(), total })
    }

    pub async fn groups(
        &self,
        view: &View,
        mut grouping: Grouping,
        page: Page<Offset>,
    ) -> Result<Listing<Group<OwnedValue>>> {
        self.prepare_filter(view, grouping.filter.as_mut()).await?;
        let filter = grouping.all_conditions();
        let projection =
            Projection::of(filter.as_ref(), grouping.by.iter().map(|key| &key.selector).chain(&grouping.of));
        let groups = move |evaluation: &Evaluation| evaluation.groups(&grouping, page);
        Ok(self.ask(view, filter.as_ref(), projection, groups).await?.0)
    }

    pub async fn count_cis(&self, view: &View) -> Result<usize> {
        Ok(self.load_all(view, None, Projection::default()).await?.graph.ids().len())
    }

    /// In order.
    pub(crate) async fn passing(&self, view: &View, mut filter: Filter) -> Result<Vec<CiId>> {
        self.prepare_filter(view, Some(&mut filter)).await?;
        let asked = filter.clone();
        let ids = move |it: &Evaluation| Ok(it.passing(Some(&asked))?.into_iter().map(|ci| it.graph.id(ci)).collect());
        Ok(self.ask(view, Some(&filter), Projection::of(Some(&filter), []), ids).await?.0)
    }

    /// Refuses what the view cannot answer, and follows merged CIs' IDs.
    pub(super) async fn prepare_filter(&self, view: &View, filter: Option<&mut Filter>) -> Result<()> {
        let Some(filter) = filter else { return Ok(()) };
        if view.as_of.is_some() && filter.asks_when_seen() {
            return Err(
                Error::invalid("notSeenSince cannot be used with asOf, as last-seen times have no history").at("where")
            );
        }
        for part in filter.all() {
            if let Filter::InLayer(id) = part
                && let key = find(self.layers().await?, id)?.key
                && !view.keys().contains(&key)
            {
                return Err(Error::invalid(format_args!("inLayer names {id}, which is not among the view's layers"))
                    .at("where"));
            }
        }
        for ids in filter.id_lists() {
            *ids = self.current_ids(view, std::mem::take(ids)).await?;
        }
        Ok(())
    }

    async fn ask<T: Send + 'static>(
        &self,
        view: &View,
        filter: Option<&Filter>,
        projection: Projection,
        answer: impl Fn(&Evaluation) -> Result<T> + Clone + Send + 'static,
    ) -> Result<(T, Loaded)> {
        if let Some(few) = self.load_few(view, filter).await? {
            match self.evaluate(view, &few, filter, answer.clone()).await {
                // Whether a bound fits any value of an attribute depends on the other CIs too.
                Err(error) if error.cause == Cause::IncomparableBound => {}
                outcome => return Ok((outcome?, few)),
            }
        }
        let loaded = self.load_all(view, filter, projection).await?;
        Ok((self.evaluate(view, &loaded, filter, answer).await?, loaded))
    }

    /// The few CIs that may pass, if IDs or an index can tell them. So a look-up never loads a layer.
    async fn load_few(&self, view: &View, filter: Option<&Filter>) -> Result<Option<Loaded>> {
        let Some(filter) = filter else { return Ok(None) };
        if self.cached_graph(view).await?.is_some() {
            return Ok(None);
        }
        let layers = self.layers_of(view).await?;
        let layers = layers.iter().map(Arc::as_ref).collect_vec();
        let Some(mut cis) = self.candidates(view, &layers, filter).await? else { return Ok(None) };
        cis.sort_unstable();
        cis.dedup();

        let follow = [Follow::default()];
        let spread = |hops| Spread { follow: &follow, hops, goal: None };
        let mut graph = self.neighbourhood(view, &cis, spread(filter.hops())).await?;
        // A CI without a visible attribute is in the view if it has a relation.
        let lacks_some = graph.as_ref().is_some_and(|graph| cis.iter().any(|ci| graph.position(*ci).is_none()));
        if lacks_some && filter.hops() == 0 {
            graph = self.neighbourhood(view, &cis, spread(1)).await?;
        }
        Ok(graph.map(|graph| Loaded { graph, among: Some(cis), is_cut_down: false }))
    }

    /// A few CIs, among which are all that pass. The index knows only the present.
    fn candidates<'a>(
        &'a self,
        view: &'a View,
        layers: &'a [&Layer],
        filter: &'a Filter,
    ) -> BoxFuture<'a, Result<Option<Vec<CiId>>>> {
        async move {
            match filter {
                Filter::Ids(ids) => Ok(Some(ids.clone())),
                Filter::Attribute(filter) => {
                    match filter.of.plain_attribute().zip(filter.wanted_texts()).filter(|_| view.is_present()) {
                        Some((name, texts)) => {
                            Ok(self.reader().await?.cis_that_may_have(layers, name, &texts, FEW).await?)
                        }
                        None => Ok(None),
                    }
                }
                Filter::And(parts) => {
                    for part in parts {
                        if let Some(cis) = self.candidates(view, layers, part).await? {
                            return Ok(Some(cis));
                        }
                    }
                    Ok(None)
                }
                Filter::Or(parts) => {
                    let mut all = Vec::new();
                    for part in parts {
                        let Some(cis) = self.candidates(view, layers, part).await? else { return Ok(None) };
                        all.extend(cis);
                    }
                    Ok(Some(all))
                }
                Filter::Relation { follow, other: Some(other) } => {
                    let Some(others) = self.candidates(view, layers, other).await? else { return Ok(None) };
                    let mut all = Vec::new();
                    for direction in Direction::each(follow.direction) {
                        let edges = self.reader().await?.edges(view, &others, direction.reversed()).await?;
                        let followed = edges.iter().filter(|edge| follow.takes(&edge.predicate, direction));
                        all.extend(followed.map(|edge| edge.ends(direction).0));
                    }
                    Ok(Some(all))
                }
                _ => Ok(None),
            }
            .map(|cis| cis.filter(|cis| cis.len() <= FEW))
        }
        .boxed()
    }
}
