//! Finds out whether a task is about few CIs, and loads only those. So a look-up never loads a layer.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use stratigraph_model::{CiId, Edge, Layer, Result, View};
use stratigraph_query::{Filter, Focus, Follow, Leg, Ways};
use stratigraph_store::visible_edges;

use super::Loaded;
use super::parts::{FEW, FEW_RELATIONS, Spread, directions_of};
use crate::Viewer;

impl Viewer {
    /// The CIs in focus, and all that are up to `hops` relations beyond them. `None` if those are not few.
    pub(super) async fn load_few(&self, view: &View, focus: Focus<'_>, hops: usize) -> Result<Option<Loaded>> {
        match focus {
            Focus::Passing(filter) => self.load_passing(view, filter, hops).await,
            // What lies beyond them may be reached by other relations than they are.
            Focus::Around { cis, follow, hops: reach, goal } if hops == 0 => {
                let graph = self.neighbourhood(view, cis, Spread { follow, hops: reach, goal }).await?;
                Ok(graph.map(|graph| Loaded::few(graph, cis.to_vec())))
            }
            Focus::Around { .. } | Focus::All => Ok(None),
        }
    }

    async fn load_passing(&self, view: &View, filter: &Filter, hops: usize) -> Result<Option<Loaded>> {
        let layers = self.layers_of(view).await?;
        let layers = layers.iter().map(Arc::as_ref).collect_vec();
        let Some(mut cis) = self.candidates(view, &layers, filter).await? else { return Ok(None) };
        cis.sort_unstable();
        cis.dedup();

        let follow = [Follow::default()];
        let spread = |hops| Spread { follow: &follow, hops, goal: None };
        let mut graph = self.neighbourhood(view, &cis, spread(hops)).await?;
        // A CI without a visible attribute is in the view if it has a relation.
        let lacks_some = graph.as_ref().is_some_and(|graph| cis.iter().any(|ci| graph.position(*ci).is_none()));
        if lacks_some && hops == 0 {
            graph = self.neighbourhood(view, &cis, spread(1)).await?;
        }
        Ok(graph.map(|graph| Loaded::few(graph, cis)))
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
                Filter::Value(filter) => {
                    match filter.of.plain_attribute().zip(filter.wanted_texts()).filter(|_| view.is_present()) {
                        Some((name, texts)) => {
                            Ok(self.reader().await?.cis_that_may_have(layers, name, &texts, FEW).await?)
                        }
                        None => Ok(None),
                    }
                }
                Filter::Shared(inner) => self.candidates(view, layers, inner).await,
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
                Filter::Relation(related) => match self.candidates(view, layers, &related.other).await? {
                    // A relation stands for the CI to which it leads.
                    Some(others) if related.leg != Leg::ToEnd => self.related_to(view, &others, &related.ways).await,
                    others => Ok(others),
                },
                _ => Ok(None),
            }
            .map(|cis| cis.filter(|cis| cis.len() <= FEW))
        }
        .boxed()
    }

    /// The CIs from which those ways lead to one of the `others`, unless that takes many relations.
    async fn related_to(&self, view: &View, others: &[CiId], ways: &Ways) -> Result<Option<Vec<CiId>>> {
        let mut all = Vec::new();
        for direction in directions_of(&ways.follow) {
            let stated =
                self.reader().await?.few_stated_edges(view, others, direction.reversed(), FEW_RELATIONS).await?;
            let Some(stated) = stated else { return Ok(None) };
            let is_followed = |edge: &Edge| ways.follow.iter().any(|it| it.takes(edge.predicate(), direction));
            all.extend(visible_edges(view, &stated).into_iter().filter(is_followed).map(|edge| edge.ends(direction).0));
        }
        Ok(Some(all))
    }
}
