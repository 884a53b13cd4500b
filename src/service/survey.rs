//! Questions about a whole view.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::{Ci, Session};
use crate::model::{
    ALL_LAYERS, CiId, Error, Name, Record, Result, Statement, ValueType, View, fold_case, is_meaningless,
};

impl Session {
    /// For each attribute name, how many CIs show it and with which types.
    pub async fn attribute_names(&self, view: &View) -> Result<BTreeMap<Name, (usize, Vec<ValueType>)>> {
        let mut names = BTreeMap::<Name, (usize, Vec<ValueType>)>::new();
        for (name, value) in
            self.reader().await?.visible_records(view, None).await?.values().flat_map(|record| record.iter())
        {
            let (count, kinds) = names.entry(name.into()).or_default();
            *count += 1;
            if let Err(position) = kinds.binary_search_by_key(&(value.kind as u8), |kind| *kind as u8) {
                kinds.insert(position, value.kind);
            }
        }
        Ok(names)
    }

    /// For each predicate, how many relations have it.
    pub async fn predicates(&self, view: &View) -> Result<BTreeMap<Name, usize>> {
        let edges: HashSet<_> = self.reader().await?.all_edges(view).await?.into_iter().map(|(edge, _)| edge).collect();
        Ok(edges.into_iter().counts_by(|edge| edge.predicate).into_iter().collect())
    }

    /// A page of the visible attributes for which layers have different texts, and the number of all.
    pub async fn disagreements(
        self: &Arc<Self>,
        view: Arc<View>,
        names: Option<&[String]>,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<(Ci, Name)>, usize)> {
        let is_wanted = |name: &str| names.is_none_or(|names| names.iter().any(|each| each == name));
        let differ = |stack: &[Statement]| {
            stack
                .iter()
                .filter(|it| !it.value.is_mask())
                .tuple_windows()
                .any(|(a, b)| a.value.items().ne(b.value.items()))
        };
        let mut all = Vec::<(CiId, Name)>::new();
        self.for_each_batch(&view, |members| {
            for (ci, state) in members.iter().filter(|(_, state)| state.layers.len() > 1) {
                let stacks = state.attributes(is_wanted).into_iter();
                all.extend(stacks.filter(|(_, stack)| differ(stack)).map(|(name, _)| (*ci, name.into())));
            }
        })
        .await?;
        let page = || all.iter().skip(skip).take(limit);
        let cis = self.batch_by_id(view, page().map(|(ci, _)| *ci));
        Ok((page().map(|(ci, name)| (cis[ci].clone(), name.clone())).collect(), all.len()))
    }

    /// A page of the groups of CIs that share their values of all `names`, and the number of all groups.
    pub async fn duplicates(
        self: &Arc<Self>,
        view: Arc<View>,
        names: &[String],
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<(Vec<String>, Vec<Ci>)>, usize)> {
        if names.is_empty() {
            return Err(Error::invalid("attributes: name at least one"));
        }
        let values = |record: &Record| {
            let value = |name: &String| {
                record.get(name).filter(|it| !it.items().any(is_meaningless) && it.items().next().is_some())
            };
            names
                .iter()
                .map(|name| Some(fold_case(&value(name)?.items().map(str::trim).join(", "))))
                .collect::<Option<Vec<_>>>()
        };
        let records =
            self.reader().await?.visible_records(&view, Some(&names.iter().map(String::as_str).collect())).await?;
        let groups = records.iter().filter_map(|(ci, record)| Some((values(record)?, *ci))).into_group_map();
        let groups = groups.into_iter().filter(|(_, cis)| cis.len() > 1).sorted().collect_vec();
        let page = || groups.iter().skip(skip).take(limit);
        let cis = self.batch_by_id(view, page().flat_map(|(_, ids)| ids.iter().copied()));
        Ok((
            page()
                .map(|(values, ids)| (values.clone(), ids.iter().sorted().map(|id| cis[id].clone()).collect()))
                .collect(),
            groups.len(),
        ))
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
