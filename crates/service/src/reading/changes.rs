//! Single changes, for showing: those of a stored changeset, and those of a report.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use chrono::TimeDelta;
use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{Change, ChangeKind, Changeset, CiId, Delta, Edge, OwnedValue, Page, Result, View};
use stratigraph_query::question::{Question, Where};

use crate::{Moment, Viewer};

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeItem {
    Attribute {
        kind: ChangeKind,
        ci: CiId,
        ci_name: Option<String>,
        name: String,
        before: Option<OwnedValue>,
        after: Option<OwnedValue>,
    },
    Relation {
        kind: ChangeKind,
        edge: Edge,
        from_name: Option<String>,
        to_name: Option<String>,
        attributes: Vec<ValueChange>,
    },
}

/// What happened to one attribute of a relation.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ValueChange {
    pub name: String,
    pub before: Option<OwnedValue>,
    pub after: Option<OwnedValue>,
}

/// A place among a changeset's changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeCursor {
    /// After so many changes of this CI's attributes.
    Attributes(CiId, usize),
    /// After so many changes of relations.
    Relations(usize),
}

/// Narrows a list of changes. What is not given does not narrow it.
#[derive(Clone, Default)]
pub struct ChangeFilter {
    /// Only the changes of these attributes. A relation counts if one of them is among its changes.
    pub attributes: Option<Vec<String>>,
    /// Only the changes of CIs that pass before them or after them.
    pub cis: Option<Where>,
    pub kinds: Option<Vec<ChangeKind>>,
    /// Only the changes of relations with these predicates.
    pub predicates: Option<Vec<String>>,
}

/// The part of a report's lists that is wanted. A dry run is stored nowhere, so it has no cursors.
#[derive(Clone, Copy)]
pub struct Excerpt {
    pub skip: usize,
    pub first: usize,
    /// Among the changes, what is removed comes before all else.
    pub removals_first: bool,
}

/// What a change is about.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeSubject {
    /// An attribute of CIs, by its name.
    Attribute(String),
    Predicate(String),
}

/// A CI that loses its last attribute in a layer.
pub struct Departure {
    pub ci: CiId,
    pub name: Option<String>,
}

/// A [`ChangeFilter`] whose CIs have been found.
pub(super) struct Selection {
    attributes: Option<HashSet<String>>,
    cis: Option<HashSet<CiId>>,
    kinds: Option<BTreeSet<ChangeKind>>,
    predicates: Option<HashSet<String>>,
}

/// A changeset's changes are read in batches, whose records have about this size together.
const BATCH_BYTES: usize = 2 << 20;
const MAX_BATCH: usize = 5000;
const MAX_RELATIONS_BATCH: usize = 100_000;

impl Viewer {
    /// Each change comes with the cursor that follows it.
    pub async fn changes(
        &self,
        changeset: &Changeset,
        filter: &ChangeFilter,
        page: Page<ChangeCursor>,
    ) -> Result<Vec<(ChangeCursor, ChangeItem)>> {
        let mut cursors = Vec::new();
        let mut items = Vec::new();
        self.for_each_change(changeset, filter, page, |cursor, change| {
            cursors.push(cursor);
            items.push(change.into());
        })
        .await?;
        self.add_names(items.iter_mut().collect()).await?;
        Ok(cursors.into_iter().zip(items).collect())
    }

    pub async fn count_changes(&self, changeset: &Changeset, filter: &ChangeFilter) -> Result<usize> {
        if filter.is_empty() {
            return Ok(changeset.counts.total());
        }
        let mut count = 0;
        self.for_each_change(changeset, filter, Page::ALL, |_, _| count += 1).await?;
        Ok(count)
    }

    /// How many changes of each kind the changeset has, for each attribute and each predicate.
    pub async fn tally_changes(&self, changeset: &Changeset) -> Result<BTreeMap<(ChangeSubject, ChangeKind), usize>> {
        let mut counts = BTreeMap::new();
        let count = |_, change: Change| {
            let subject = match &change {
                Change::Attribute(_, change) => ChangeSubject::Attribute(change.name.to_owned()),
                Change::Relation(change) => ChangeSubject::Predicate(change.subject.predicate().to_owned()),
            };
            *counts.entry((subject, change.kind())).or_default() += 1;
        };
        self.for_each_change(changeset, &ChangeFilter::default(), Page::ALL, count).await?;
        Ok(counts)
    }

    async fn for_each_change(
        &self,
        changeset: &Changeset,
        filter: &ChangeFilter,
        page: Page<ChangeCursor>,
        mut visit: impl FnMut(ChangeCursor, Change),
    ) -> Result<()> {
        self.layer(changeset.layer).await?.check_kept(changeset.revision - 1)?;
        let selection = self.selection_in(changeset, filter).await?;
        let reader = self.reader().await?;
        let mut wanted = page.limit;
        let mut cursor = page.after.unwrap_or(ChangeCursor::Attributes(CiId::MIN, 0));
        // Nothing tells how large the records are but the first of them.
        let mut batch = 2;
        while let (ChangeCursor::Attributes(from, done), 1..) = (cursor, wanted) {
            let records = reader.record_changes(changeset, from, batch).await?;
            for record in &records {
                let changes = record.changes().map(|change| Change::Attribute(record, change)).enumerate();
                let unseen = changes.skip(if record.subject == from { done } else { 0 });
                for (position, change) in unseen.filter(|(_, change)| selection.has(change)).take(wanted) {
                    visit(ChangeCursor::Attributes(record.subject, position + 1), change);
                    wanted -= 1;
                }
            }
            cursor = match records.last().filter(|_| records.len() == batch) {
                Some(last) => ChangeCursor::Attributes(last.subject.plus(1), 0),
                None => ChangeCursor::Relations(0),
            };
            let bytes: usize = records.iter().map(|it| it.before.as_packed().len() + it.after.as_packed().len()).sum();
            batch = (BATCH_BYTES * batch / bytes.max(1)).clamp(1, selection.batch_for(wanted));
        }

        let has_relations = changeset.counts.total() > changeset.counts.of_attributes();
        let mut batch = selection.batch_for(wanted);
        while let (ChangeCursor::Relations(done), 1.., true) = (cursor, wanted, has_relations) {
            let edges = reader.edge_changes(changeset, filter.attributes.is_some(), done, batch).await?;
            let changes = edges.iter().map(Change::Relation).zip(done + 1..);
            for (change, position) in changes.filter(|(change, _)| selection.has(change)).take(wanted) {
                visit(ChangeCursor::Relations(position), change);
                wanted -= 1;
            }
            if edges.len() < batch {
                break;
            }
            cursor = ChangeCursor::Relations(done + batch);
            // The database sorts all of them for each batch.
            batch = (batch * 4).min(MAX_RELATIONS_BATCH);
        }
        Ok(())
    }

    /// A changeset's CIs are tested in the default view, just before it and just after it.
    async fn selection_in(&self, changeset: &Changeset, filter: &ChangeFilter) -> Result<Selection> {
        if filter.cis.is_none() {
            return self.selection(filter, []).await;
        }
        let before = self.view(None, Some(Moment::At(changeset.created_at - TimeDelta::microseconds(1)))).await?;
        let after = self.view(None, Some(Moment::At(changeset.created_at))).await?;
        self.selection(filter, [&before, &after]).await
    }

    /// It has the CIs that pass in any of the views.
    pub(super) async fn selection<const N: usize>(
        &self,
        filter: &ChangeFilter,
        views: [&View; N],
    ) -> Result<Selection> {
        let mut selection = Selection {
            attributes: filter.attributes.clone().map(HashSet::from_iter),
            cis: None,
            kinds: filter.kinds.clone().map(BTreeSet::from_iter),
            predicates: filter.predicates.clone().map(HashSet::from_iter),
        };
        for view in views.into_iter().rev() {
            if let Some(condition) = filter.cis.clone() {
                let passing = self.passing(view, self.plan(view, &Question::of(condition)).await?).await?;
                selection.cis.get_or_insert_default().extend(passing);
            }
        }
        Ok(selection)
    }

    /// Some changes of a write, which need not be stored. If it is, no failure here may hide that, so the names
    /// that other layers have for its CIs are left out if they cannot be read.
    pub async fn listed_changes(&self, delta: &Delta, excerpt: Excerpt) -> Vec<ChangeItem> {
        let goes_first = |change: &Change| excerpt.removals_first && change.kind() == ChangeKind::Removed;
        let removals = excerpt.removals_first.then(|| delta.changes().filter(goes_first)).into_iter().flatten();
        let all = removals.chain(delta.changes().filter(|change| !goes_first(change)));
        let mut items = named_items(delta, excerpt.of(all));
        self.add_names(items.iter_mut().collect()).await.ok();
        items
    }

    /// Where the changed layer has no name for a CI, takes today's from all layers.
    pub(super) async fn add_names(&self, items: Vec<&mut ChangeItem>) -> Result<()> {
        let unnamed = items.into_iter().flat_map(ChangeItem::unnamed_cis).collect_vec();
        let cis = unnamed.iter().map(|(ci, _)| *ci).sorted().dedup().collect_vec();
        if cis.is_empty() {
            return Ok(());
        }
        let states = self.reader().await?.states(&self.view(None, None).await?, &cis).await?;
        for (ci, name) in unnamed {
            *name = cis.binary_search(&ci).ok().and_then(|position| states[position].display_name()).map(label);
        }
        Ok(())
    }
}

impl ChangeFilter {
    fn is_empty(&self) -> bool {
        self.attributes.is_none() && self.cis.is_none() && self.kinds.is_none() && self.predicates.is_none()
    }
}

impl Excerpt {
    pub fn first(first: usize) -> Self {
        Self { skip: 0, first, removals_first: false }
    }

    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.skip).take(self.first)
    }
}

impl Departure {
    pub fn all_in(delta: &Delta) -> impl Iterator<Item = Self> {
        let emptied = delta.records.iter().filter(|change| change.kind() == ChangeKind::Removed);
        emptied.map(|change| Self { ci: change.subject, name: change.display_name().map(label) })
    }
}

impl Selection {
    pub(super) fn has(&self, change: &Change) -> bool {
        let has_ci = |ci: CiId| self.cis.as_ref().is_none_or(|cis| cis.contains(&ci));
        let names = self.attributes.as_ref();
        let predicates = self.predicates.as_ref();
        if self.kinds.as_ref().is_some_and(|kinds| !kinds.contains(&change.kind())) {
            return false;
        }
        match change {
            Change::Attribute(record, change) => {
                predicates.is_none() && has_ci(record.subject) && names.is_none_or(|it| it.contains(change.name))
            }
            Change::Relation(change) => {
                let has_one = |names: &HashSet<String>| change.changes().any(|it| names.contains(it.name));
                let has_predicate = predicates.is_none_or(|it| it.contains(change.subject.predicate()));
                has_predicate && (has_ci(change.subject.from) || has_ci(change.subject.to)) && names.is_none_or(has_one)
            }
        }
    }

    /// The most rows that it is worth reading at a time to find so many changes.
    fn batch_for(&self, wanted: usize) -> usize {
        let has_all =
            self.attributes.is_none() && self.cis.is_none() && self.kinds.is_none() && self.predicates.is_none();
        if has_all { wanted.clamp(1, MAX_BATCH) } else { MAX_BATCH }
    }
}

/// Some of the delta's changes, with the names that it has for their CIs.
pub(super) fn named_items<'a>(delta: &Delta, changes: impl Iterator<Item = Change<'a>>) -> Vec<ChangeItem> {
    let mut items = changes.map(ChangeItem::from).collect_vec();
    for (ci, name) in items.iter_mut().flat_map(ChangeItem::unnamed_cis) {
        let position = delta.records.binary_search_by_key(&ci, |change| change.subject).ok();
        *name = position.and_then(|position| delta.records[position].display_name()).map(label);
    }
    items
}

/// Each change has a copy of its CI's name, so a long one is cut.
fn label(name: &str) -> String {
    const MAX_BYTES: usize = 512;
    name[..name.floor_char_boundary(MAX_BYTES)].to_owned()
}

impl ChangeItem {
    fn unnamed_cis(&mut self) -> Vec<(CiId, &mut Option<String>)> {
        let mut names = match self {
            Self::Attribute { ci, ci_name, .. } => vec![(*ci, ci_name)],
            Self::Relation { edge, from_name, to_name, .. } => vec![(edge.from, from_name), (edge.to, to_name)],
        };
        names.retain(|(_, name)| name.is_none());
        names
    }
}

impl From<Change<'_>> for ChangeItem {
    fn from(change: Change) -> Self {
        match change {
            Change::Attribute(record, change) => Self::Attribute {
                kind: change.kind(),
                ci: record.subject,
                ci_name: record.display_name().map(label),
                name: change.name.to_owned(),
                before: change.before.map(OwnedValue::from),
                after: change.after.map(OwnedValue::from),
            },
            Change::Relation(change) => {
                let attributes = change.changes().map(|it| ValueChange {
                    name: it.name.to_owned(),
                    before: it.before.map(OwnedValue::from),
                    after: it.after.map(OwnedValue::from),
                });
                let (kind, edge) = (change.kind(), change.subject.clone());
                Self::Relation { kind, edge, from_name: None, to_name: None, attributes: attributes.collect() }
            }
        }
    }
}

impl fmt::Display for ChangeCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attributes(ci, done) => write!(f, "{}.{done}", ci.0),
            Self::Relations(done) => write!(f, "r.{done}"),
        }
    }
}

impl FromStr for ChangeCursor {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (place, done) = text.split_once('.').unwrap_or_default();
        let done = done.parse::<u32>()? as usize;
        Ok(if place == "r" { Self::Relations(done) } else { Self::Attributes(CiId(place.parse()?), done) })
    }
}
