//! What a layer holds, and the difference between two such states.

use std::iter::Sum;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use itertools::{EitherOrBoth, Itertools};

use super::{CiId, Direction, Name, Record, Value};

// The order of these means nothing. But a walk in the order of insertion is also one through memory, and so is fast.
pub type Records = IndexMap<CiId, Record, RandomState>;
pub type Edges = IndexSet<Edge, RandomState>;

/// A layer's attributes and relations, or some of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    /// No record here is empty.
    pub records: Records,
    pub edges: Edges,
}

/// A relation between two CIs, or a mask that hides one in lower layers.
///
/// A mask has a `!` before its predicate. So it is stored, compared and undone like any relation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub from: CiId,
    pub predicate: Name,
    pub to: CiId,
}

/// All that one write does to one layer. Every list is sorted.
#[derive(Debug, Default, PartialEq)]
pub struct Delta {
    pub created: Vec<CiId>,
    pub records: Vec<RecordChange>,
    pub added: Vec<Edge>,
    pub removed: Vec<Edge>,
}

/// What leads from one revision of a layer to another, forward or back.
#[derive(Default)]
pub struct LayerStep {
    /// In order of ID. An empty record means that the CI has none.
    pub records: Vec<(CiId, Record)>,
    pub gone: Vec<Edge>,
    pub come: Vec<Edge>,
}

/// One CI's attributes in one layer, before and after. An empty record means none.
#[derive(Debug, PartialEq)]
pub struct RecordChange {
    pub ci: CiId,
    pub before: Record,
    pub after: Record,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub cis_created: usize,
    pub attributes_added: usize,
    pub attributes_changed: usize,
    pub attributes_removed: usize,
    pub relations_added: usize,
    pub relations_removed: usize,
}

pub enum Change<'a> {
    Attribute(&'a RecordChange, AttributeChange<'a>),
    Relation(ChangeKind, &'a Edge),
}

pub struct AttributeChange<'a> {
    pub name: &'a str,
    pub before: Option<Value<'a>>,
    pub after: Option<Value<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ChangeKind {
    Added,
    Changed,
    Removed,
}

impl Content {
    /// Empty if the CI has no attribute here.
    pub fn record(&self, ci: CiId) -> Record {
        self.records.get(&ci).cloned().unwrap_or_default()
    }

    pub fn apply(&mut self, delta: &Delta) {
        for RecordChange { ci, after, .. } in &delta.records {
            self.records.swap_remove(ci);
            self.records.extend((!after.is_empty()).then(|| (*ci, after.clone())));
        }
        delta.removed.iter().for_each(|edge| _ = self.edges.swap_remove(edge));
        self.edges.extend(delta.added.iter().cloned());
    }

    /// Every CI that has attributes or relations here, with repeats.
    pub fn cis(&self) -> impl Iterator<Item = CiId> {
        self.records.keys().copied().chain(self.edges.iter().flat_map(|edge| [edge.from, edge.to]))
    }
}

impl Edge {
    pub fn is_mask(&self) -> bool {
        self.predicate.starts_with('!')
    }

    pub fn plain_predicate(&self) -> &str {
        self.predicate.trim_start_matches('!')
    }

    /// The mask that hides this relation.
    pub fn mask(&self) -> Self {
        Self { predicate: compact_str::format_compact!("!{}", self.plain_predicate()), ..*self }
    }

    /// The CI for which this relation has that direction, and the other one.
    pub fn ends(&self, direction: Direction) -> (CiId, CiId) {
        match direction {
            Direction::Outgoing => (self.from, self.to),
            Direction::Incoming => (self.to, self.from),
        }
    }
}

impl Delta {
    /// How many CIs get their first attribute in the layer, and how many lose their last.
    pub fn arrivals_and_departures(&self) -> (usize, usize) {
        let count = |test: fn(&RecordChange) -> bool| self.records.iter().filter(|change| test(change)).count();
        (count(|change| change.before.is_empty()), count(|change| change.after.is_empty()))
    }

    /// The CIs that lose their last attribute in the layer.
    pub fn departures(&self) -> impl Iterator<Item = CiId> {
        self.records.iter().filter(|change| change.after.is_empty()).map(|change| change.ci)
    }

    /// What turns `old` into `new`. The caller knows which CIs are `created`.
    pub fn between(old: &Content, new: &Content) -> Self {
        let added = new.edges.difference(&old.edges).cloned().sorted_unstable().collect_vec();
        // The sizes tell how many are gone, so the search can stop at the last of them. Most often there is none.
        let removed_count = old.edges.len() + added.len() - new.edges.len();
        let removed = old.edges.difference(&new.edges).take(removed_count);
        Self {
            created: Vec::new(),
            records: Self::record_changes(old, new),
            added,
            removed: removed.cloned().sorted_unstable().collect(),
        }
    }

    /// A change for each CI whose record differs, in the order of the CIs.
    fn record_changes(old: &Content, new: &Content) -> Vec<RecordChange> {
        let differing = new.records.iter().filter(|(ci, after)| old.records.get(*ci) != Some(after));
        let written = differing.map(|(ci, _)| *ci).collect_vec();

        // As with relations, the sizes tell when to stop looking for the CIs that have left.
        let arrived_count = written.iter().filter(|ci| !old.records.contains_key(*ci)).count();
        let departed_count = old.records.len() + arrived_count - new.records.len();
        let departed = old.records.keys().filter(|ci| !new.records.contains_key(*ci)).take(departed_count);

        let changed = written.iter().chain(departed).sorted_unstable();
        changed.map(|&ci| RecordChange { ci, before: old.record(ci), after: new.record(ci) }).collect()
    }

    /// Every CI whose attributes or relations change, with repeats.
    pub fn cis(&self) -> impl Iterator<Item = CiId> {
        let ends = self.added.iter().chain(&self.removed).flat_map(|edge| [edge.from, edge.to]);
        self.records.iter().map(|change| change.ci).chain(ends)
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.added.is_empty() && self.removed.is_empty()
    }

    /// Attributes by CI and name, then the added relations, then the removed ones.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let attributes = self.records.iter().flat_map(|record| record.changes().map(|c| Change::Attribute(record, c)));
        attributes
            .chain(self.added.iter().map(|edge| Change::Relation(ChangeKind::Added, edge)))
            .chain(self.removed.iter().map(|edge| Change::Relation(ChangeKind::Removed, edge)))
    }

    pub fn counts(&self) -> Counts {
        // All attributes of a new record are added, which needs no comparing.
        let (new, known): (Vec<_>, Vec<_>) = self.records.iter().partition(|change| change.before.is_empty());
        let of_new: usize = new.iter().map(|change| change.after.iter().count()).sum();
        let of_known: Counts = known.into_iter().flat_map(RecordChange::changes).map(|change| change.kind()).sum();
        Counts {
            cis_created: self.created.len(),
            attributes_added: of_new + of_known.attributes_added,
            relations_added: self.added.len(),
            relations_removed: self.removed.len(),
            ..of_known
        }
    }
}

impl RecordChange {
    /// The attributes that differ, in order of name.
    pub fn changes(&self) -> impl Iterator<Item = AttributeChange<'_>> {
        self.before.iter().merge_join_by(self.after.iter(), |old, new| old.0.cmp(new.0)).filter_map(|pair| {
            let (name, before, after) = match pair {
                EitherOrBoth::Both((name, old), (_, new)) => (name, Some(old), Some(new)),
                EitherOrBoth::Left((name, old)) => (name, Some(old), None),
                EitherOrBoth::Right((name, new)) => (name, None, Some(new)),
            };
            (before != after).then_some(AttributeChange { name, before, after })
        })
    }

    pub fn display_name(&self) -> Option<&str> {
        self.after.display_name().or_else(|| self.before.display_name())
    }
}

impl AttributeChange<'_> {
    pub fn kind(&self) -> ChangeKind {
        match (self.before, self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        }
    }
}

impl Counts {
    /// The number of changes. Creating a CI is not one by itself.
    pub fn total(&self) -> usize {
        self.of_attributes() + self.relations_added + self.relations_removed
    }

    pub fn added(&self) -> usize {
        self.attributes_added + self.relations_added
    }

    pub fn removed(&self) -> usize {
        self.attributes_removed + self.relations_removed
    }

    pub fn of_attributes(&self) -> usize {
        self.attributes_added + self.attributes_changed + self.attributes_removed
    }
}

/// Counts changes of attributes.
impl Sum<ChangeKind> for Counts {
    fn sum<I: Iterator<Item = ChangeKind>>(kinds: I) -> Self {
        let mut counts = Self::default();
        kinds.for_each(|kind| match kind {
            ChangeKind::Added => counts.attributes_added += 1,
            ChangeKind::Changed => counts.attributes_changed += 1,
            ChangeKind::Removed => counts.attributes_removed += 1,
        });
        counts
    }
}
