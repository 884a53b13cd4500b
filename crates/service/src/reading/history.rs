//! One CI's history, and the difference between two views.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{
    Change, Changeset, CiId, DISPLAY_NAME, Delta, LayerKey, Listing, Offset, Page, RecordChange, Result, Revision,
    Time, View,
};

use super::changes::{ChangeFilter, Selection, named_items};
use crate::{ChangeItem, Viewer};

/// A place in a CI's history.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct HistoryCursor {
    /// Its number. The newest comes first.
    changeset: Reverse<i64>,
    /// Among that changeset's changes of the CI.
    position: usize,
}

pub struct HistoryEntry {
    pub cursor: HistoryCursor,
    pub changeset: Changeset,
    pub change: ChangeItem,
}

/// A CI whose ID now leads to another.
pub struct MergedCi {
    pub id: CiId,
    /// The last that it had.
    pub name: Option<String>,
    pub merged_at: Time,
}

/// Counts a CI's changes, which come in any order, and keeps only those of one page.
struct HistoryPage<'a> {
    changesets: &'a HashMap<(LayerKey, Revision), Changeset>,
    wanted: Page<HistoryCursor>,
    kept: BTreeMap<HistoryCursor, HistoryEntry>,
    /// For each changeset's number, how many of its changes have come.
    counts: HashMap<i64, usize>,
}

impl Viewer {
    /// The CI's changes, or one attribute's, newest first.
    pub async fn history(
        &self,
        view: &View,
        ci: CiId,
        attribute: Option<&str>,
        wanted: Page<HistoryCursor>,
    ) -> Result<Listing<HistoryEntry>> {
        let reader = self.reader().await?;
        let layers = self.layers().await?;
        let revisions = reader.revisions_of_ci(view, ci).await?;
        let of_edges = if attribute.is_none() { reader.edge_history(view, ci).await? } else { BTreeMap::new() };
        let is_kept =
            |(key, revision): &(LayerKey, Revision)| layers.iter().any(|it| it.key == *key && *revision > it.pruned);
        let all_revisions = revisions.iter().chain(of_edges.keys()).copied().filter(is_kept).collect();
        let changesets = reader.changesets_by_revision(all_revisions).await?;

        let mut page =
            HistoryPage { changesets: &changesets, wanted, kept: BTreeMap::new(), counts: HashMap::default() };
        let add_record = |revision, record: RecordChange| {
            let wanted = record.changes().filter(|change| attribute.is_none_or(|name| change.name == name));
            wanted.for_each(|change| page.add(revision, Change::Attribute(&record, change)));
        };
        reader.for_each_record_change(view, ci, &revisions, add_record).await?;
        for (revision, delta) in &of_edges {
            delta.changes().for_each(|change| page.add(*revision, change));
        }

        let total = page.counts.values().sum();
        let mut entries: Vec<HistoryEntry> = page.kept.into_values().collect();
        self.add_names(entries.iter_mut().map(|entry| &mut entry.change).collect()).await?;
        Ok(Listing { items: entries, total })
    }

    /// Each CI's name in the default view. A CI that has none there gets the last that any layer had for it.
    pub async fn last_names(&self, cis: Vec<CiId>) -> Result<Vec<Option<String>>> {
        let view = self.view(None, None).await?;
        let cis = self.current_ids(&view, cis).await?;
        let distinct = cis.iter().copied().unique().collect_vec();
        let states = self.reader().await?.states(&view, &distinct).await?;
        let mut names = HashMap::default();
        for (ci, state) in distinct.into_iter().zip(states) {
            let name = match state.display_name() {
                Some(name) => Some(name.to_owned()),
                None => self.former_name(&view, ci).await?,
            };
            names.insert(ci, name);
        }
        Ok(cis.iter().map(|ci| names[ci].clone()).collect())
    }

    /// The CIs that were merged into this one and still are, oldest first.
    pub async fn merged_cis(&self, into: CiId) -> Result<Vec<MergedCi>> {
        let view = self.view(None, None).await?;
        let mut merged = Vec::new();
        for merge in self.reader().await?.merges_into(into).await? {
            self.budget().check()?;
            // To a caller who may read none of its layers, that CI never was.
            if self.history(&view, merge.from, None, Page::first(1)).await?.total > 0 {
                let name = self.former_name(&view, merge.from).await?;
                merged.push(MergedCi { id: merge.from, name, merged_at: merge.merged_at });
            }
        }
        Ok(merged)
    }

    async fn former_name(&self, view: &View, ci: CiId) -> Result<Option<String>> {
        let newest = self.history(view, ci, Some(DISPLAY_NAME), Page::first(1)).await?;
        Ok(newest.items.into_iter().find_map(|entry| match entry.change {
            ChangeItem::Attribute { before, .. } => before?.values.into_iter().next(),
            ChangeItem::Relation { .. } => None,
        }))
    }

    /// What turns one view into the other.
    pub async fn diff(
        self: &Arc<Self>,
        [from, to]: [&View; 2],
        filter: &ChangeFilter,
        page: Page<Offset>,
    ) -> Result<Listing<ChangeItem>> {
        let selection = self.selection(filter, [from, to]).await?;
        // The present is loaded first, as the past is made from it.
        let delta = self.fold_graphs([to, from], Delta::default(), |graphs, delta, budget| {
            let Delta { records, edges, .. } = graphs[1].diff(&graphs[0], budget)?;
            delta.records.extend(records);
            delta.edges.extend(edges);
            Ok(())
        });
        let delta = delta.await?;
        let mut listing = self.work(move |_| Ok(page_of(&delta, &selection, page))).await?;
        self.add_names(listing.items.iter_mut().collect()).await?;
        Ok(listing)
    }
}

fn page_of(delta: &Delta, selection: &Selection, page: Page<Offset>) -> Listing<ChangeItem> {
    let selected = || delta.changes().filter(|change| selection.has(change));
    Listing { items: named_items(delta, selected().skip(page.offset()).take(page.limit)), total: selected().count() }
}

impl HistoryPage<'_> {
    fn add(&mut self, revision: (LayerKey, Revision), change: Change) {
        let Some(changeset) = self.changesets.get(&revision) else { return };
        let count = self.counts.entry(changeset.number).or_default();
        let cursor = HistoryCursor { changeset: Reverse(changeset.number), position: *count };
        *count += 1;
        let is_late_enough = self.wanted.after.is_none_or(|after| cursor > after);
        let has_room = self.kept.len() < self.wanted.limit;
        let is_early_enough = has_room || self.kept.last_key_value().is_some_and(|(last, _)| cursor < *last);
        if is_late_enough && is_early_enough {
            self.kept.insert(cursor, HistoryEntry { cursor, changeset: changeset.clone(), change: change.into() });
        }
        if self.kept.len() > self.wanted.limit {
            self.kept.pop_last();
        }
    }
}

impl fmt::Display for HistoryCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.changeset.0, self.position)
    }
}

impl FromStr for HistoryCursor {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (number, position) = text.split_once('.').unwrap_or_default();
        Ok(Self { changeset: Reverse(number.parse()?), position: position.parse()? })
    }
}
