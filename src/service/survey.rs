//! Questions about a whole view.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::{Ci, Session};
use crate::model::{CiId, Name, Result, Statement, ValueType, View};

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
}
