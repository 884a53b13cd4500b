//! Questions about a whole view.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::{Ci, Session};
use crate::model::{ALL_LAYERS, CiId, Error, Name, Result, View};
use crate::query::NameUse;

impl Session {
    pub async fn attribute_names(&self, view: &View) -> Result<BTreeMap<Name, NameUse>> {
        let names =
            self.fold_graphs([view], HashMap::default(), |graphs, names, stop| graphs[0].count_names(names, stop));
        Ok(names.await?.into_iter().collect())
    }

    /// For each predicate, how many relations have it.
    pub async fn predicates(&self, view: &View) -> Result<BTreeMap<Name, usize>> {
        self.fold_graphs([view], BTreeMap::new(), |graphs, counts, _| {
            graphs[0].count_predicates(counts);
            Ok(())
        })
        .await
    }

    /// A page of the visible attributes for which layers have different texts, and the number of all.
    pub async fn disagreements(
        self: &Arc<Self>,
        view: Arc<View>,
        names: Option<Vec<String>>,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<(Ci, Name)>, usize)> {
        let all = self.fold_graphs([&view], Vec::new(), move |graphs, all, stop| {
            graphs[0].find_disagreements(names.as_deref(), all, stop)
        });
        let all = all.await?;
        let page = || all.iter().skip(skip).take(limit);
        let cis = self.batch_by_id(view, page().map(|(ci, _)| *ci));
        Ok((page().map(|(ci, name)| (cis[ci].clone(), name.clone())).collect(), all.len()))
    }

    /// A page of the groups of CIs that share their values of all `names`, and the number of all groups.
    pub async fn duplicates(
        self: &Arc<Self>,
        view: Arc<View>,
        names: Vec<String>,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<(Vec<String>, Vec<Ci>)>, usize)> {
        if names.is_empty() {
            return Err(Error::invalid("attributes: name at least one"));
        }
        let groups = self.fold_graphs([&view], HashMap::default(), move |graphs, groups, stop| {
            graphs[0].file_by_values(&names, groups, stop)
        });
        let groups = groups.await?.into_iter().filter(|(_, cis)| cis.len() > 1).sorted().collect_vec();
        let page = || groups.iter().skip(skip).take(limit);
        let cis = self.batch_by_id(view, page().flat_map(|(_, ids)| ids.iter().copied()));
        let group =
            |(values, ids): &(Vec<String>, Vec<CiId>)| (values.clone(), ids.iter().map(|id| cis[id].clone()).collect());
        Ok((page().map(group).collect(), groups.len()))
    }

    /// A page of the CIs that a source made, and of which only manual layers still speak; and the number of all.
    pub async fn orphans(self: &Arc<Self>, skip: usize, limit: usize) -> Result<(Vec<Ci>, usize)> {
        let (reader, layers) = (self.reader().await?, self.layers().await?);
        let [manual, sources] = [true, false].map(|wanted| {
            View::present(layers.iter().map(Arc::as_ref).filter(|layer| layer.settings.is_manual == wanted))
        });
        let corrected = reader.possible_members(&manual, CiId::MIN, i32::MAX as usize).await?;
        let mut orphans = reader.creators(&corrected).await?;
        // A layer that is neither is gone, or is hidden from this caller.
        let was_a_source =
            |layer| sources.keys().contains(&layer) || self.may_read(ALL_LAYERS) && !manual.keys().contains(&layer);
        orphans.retain(|_, creator| was_a_source(*creator));
        for (reported, _) in reader.members_among(&sources, &corrected).await? {
            orphans.remove(&reported);
        }
        let page = orphans.keys().copied().sorted().skip(skip).take(limit).collect();
        Ok((self.batch(Arc::new(self.view(None, None).await?), page, None), orphans.len()))
    }
}
