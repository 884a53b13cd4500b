//! One CI's history, and the difference between two views.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::changes::{ChangeFilter, Selection};
use super::{ChangeItem, Session};
use crate::model::{Change, Changeset, CiId, DISPLAY_NAME, Delta, LayerKey, RecordChange, Result, Revision, View};

/// A changeset's number, and a position among its changes of the CI.
pub type HistoryCursor = (i64, usize);

/// Counts a CI's changes, which come in any order, and keeps only those of one page.
struct HistoryPage<'a> {
    changesets: &'a HashMap<(LayerKey, Revision), Changeset>,
    after: Option<HistoryCursor>,
    limit: usize,
    /// Newest first.
    kept: BTreeMap<(Reverse<i64>, usize), (&'a Changeset, ChangeItem)>,
    /// For each changeset's number, how many of its changes have come.
    counts: HashMap<i64, usize>,
}

impl Session {
    /// A page of the CI's changes, or of one attribute's, newest first; and the number of all.
    pub async fn history(
        &self,
        view: &View,
        ci: CiId,
        attribute: Option<&str>,
        after: Option<HistoryCursor>,
        limit: usize,
    ) -> Result<(Vec<(HistoryCursor, Changeset, ChangeItem)>, usize)> {
        let reader = self.reader().await?;
        let layers = self.layers().await?;
        let revisions = reader.revisions_of_ci(view, ci).await?;
        let of_edges = if attribute.is_none() { reader.edge_history(view, ci).await? } else { BTreeMap::new() };
        let is_kept =
            |(key, revision): &(LayerKey, Revision)| layers.iter().any(|it| it.key == *key && *revision > it.pruned);
        let all_revisions = revisions.iter().chain(of_edges.keys()).copied().filter(is_kept).collect();
        let changesets = reader.changesets_by_revision(all_revisions).await?;

        let mut page =
            HistoryPage { changesets: &changesets, after, limit, kept: BTreeMap::new(), counts: HashMap::default() };
        let add_record = |revision, record: RecordChange| {
            let wanted = record.changes().filter(|change| attribute.is_none_or(|name| change.name == name));
            wanted.for_each(|change| page.add(revision, Change::Attribute(&record, change)));
        };
        reader.for_each_record_change(view, ci, &revisions, add_record).await?;
        for (revision, delta) in &of_edges {
            delta.changes().for_each(|change| page.add(*revision, change));
        }

        let total = page.counts.values().sum();
        let entries = page
            .kept
            .into_iter()
            .map(|((Reverse(number), position), (changeset, item))| ((number, position), changeset.clone(), item));
        let (cursors, changesets, mut items): (Vec<_>, Vec<_>, Vec<ChangeItem>) = entries.multiunzip();
        self.add_names(&mut items).await?;
        Ok((itertools::izip!(cursors, changesets, items).collect(), total))
    }

    /// Each CI's name in the default view. A CI that has none there gets the last that any layer had for it.
    pub async fn last_names(&self, cis: Vec<CiId>) -> Result<Vec<Option<String>>> {
        let view = self.view(None, None).await?;
        let cis = self.current_ids(&view, cis).await?;
        let mut names = Vec::new();
        for ci in cis {
            let state = self.reader().await?.states(&view, &[ci]).await?.pop().unwrap_or_default();
            names.push(match state.display_name() {
                Some(name) => Some(name.to_owned()),
                None => self.former_name(&view, ci).await?,
            });
        }
        Ok(names)
    }

    async fn former_name(&self, view: &View, ci: CiId) -> Result<Option<String>> {
        let (newest, _) = self.history(view, ci, Some(DISPLAY_NAME), None, 1).await?;
        Ok(newest.into_iter().find_map(|(_, _, change)| match change {
            ChangeItem::Attribute { before, .. } => before?.values.into_iter().next(),
            ChangeItem::Relation { .. } => None,
        }))
    }

    /// A page of what turns one view into the other, and the number of all such changes.
    pub async fn diff(
        self: &Arc<Self>,
        [from, to]: [&View; 2],
        filter: &ChangeFilter,
        skip: usize,
        limit: usize,
    ) -> Result<(Vec<ChangeItem>, usize)> {
        let selection = self.selection(filter, [from, to]).await?;
        // The present is loaded first, as the past is made from it.
        let delta = self.fold_graphs([to, from], Delta::default(), |graphs, delta, stop| {
            let Delta { records, added, removed, .. } = graphs[1].diff(&graphs[0], stop)?;
            delta.records.extend(records);
            delta.added.extend(added);
            delta.removed.extend(removed);
            Ok(())
        });
        let delta = delta.await?;
        let (mut items, total) = self.work(move |_| Ok(page_of(&delta, &selection, skip, limit))).await?;
        self.add_names(&mut items).await?;
        Ok((items, total))
    }
}

fn page_of(delta: &Delta, selection: &Selection, skip: usize, limit: usize) -> (Vec<ChangeItem>, usize) {
    let selected = || delta.changes().filter(|change| selection.has(change));
    (delta.named_items(selected().skip(skip).take(limit)), selected().count())
}

impl HistoryPage<'_> {
    fn add(&mut self, revision: (LayerKey, Revision), change: Change) {
        let Some(changeset) = self.changesets.get(&revision) else { return };
        let count = self.counts.entry(changeset.number).or_default();
        let rank = (Reverse(changeset.number), *count);
        *count += 1;
        let is_late_enough = self.after.is_none_or(|(number, position)| rank > (Reverse(number), position));
        let is_early_enough =
            self.kept.len() < self.limit || self.kept.last_key_value().is_some_and(|(last, _)| rank < *last);
        if is_late_enough && is_early_enough {
            self.kept.insert(rank, (changeset, change.into()));
        }
        if self.kept.len() > self.limit {
            self.kept.pop_last();
        }
    }
}
