//! What a layer holds, and the difference between two such states.

use std::hash::Hash;
use std::iter::Sum;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};

use super::{CiId, Edge, Finger, Record, Value};

/// What a layer can have a record of: a CI or a relation.
pub trait Recorded: Clone + Ord + Hash {}

impl Recorded for CiId {}
impl Recorded for Edge {}

/// No record here is empty. Their order means nothing. But a walk in the order of insertion is also one through
/// memory, and so is fast.
pub type Records<S = CiId> = IndexMap<S, Record, RandomState>;
pub type Edges = Records<Edge>;

/// A layer's attributes and relations, or some of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Content {
    pub records: Records,
    pub edges: Edges,
}

/// All that one write does to one layer. Every list is sorted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delta {
    pub created: Vec<CiId>,
    pub records: Vec<RecordChange>,
    pub edges: Vec<RecordChange<Edge>>,
}

/// What leads from one revision of a layer to another, forward or back. Both lists are sorted, and an empty record
/// means that the layer then has none.
#[derive(Clone, Default)]
pub struct LayerStep {
    pub records: Vec<(CiId, Record)>,
    pub edges: Vec<(Edge, Record)>,
}

/// The record of a CI or a relation in one layer, before and after. An empty record means none.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordChange<S = CiId> {
    pub subject: S,
    pub before: Record,
    pub after: Record,
}

/// The attributes are those of CIs. A relation counts once, however many attributes it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub cis_created: usize,
    pub attributes_added: usize,
    pub attributes_changed: usize,
    pub attributes_removed: usize,
    pub relations_added: usize,
    pub relations_changed: usize,
    pub relations_removed: usize,
}

pub enum Change<'a> {
    Attribute(&'a RecordChange, AttributeChange<'a>),
    Relation(&'a RecordChange<Edge>),
}

pub struct AttributeChange<'a> {
    pub name: &'a str,
    pub before: Option<Value<'a>>,
    pub after: Option<Value<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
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
        delta.records.iter().for_each(|change| change.apply(&mut self.records));
        delta.edges.iter().for_each(|change| change.apply(&mut self.edges));
    }

    /// Every CI that has attributes or relations here, with repeats.
    pub fn cis(&self) -> impl Iterator<Item = CiId> {
        self.records.keys().copied().chain(self.edges.keys().flat_map(|edge| [edge.from, edge.to]))
    }
}

impl Delta {
    /// How many CIs get their first attribute in the layer, and how many lose their last.
    pub fn arrivals_and_departures(&self) -> (usize, usize) {
        (count(&self.records, ChangeKind::Added), count(&self.records, ChangeKind::Removed))
    }

    /// The CIs that lose their last attribute in the layer.
    pub fn departures(&self) -> impl Iterator<Item = CiId> {
        self.records.iter().filter(|change| change.after.is_empty()).map(|change| change.subject)
    }

    /// The CIs whose attributes change, and those at which a changed relation starts. It has repeats.
    pub fn subjects(&self) -> impl Iterator<Item = CiId> {
        self.records.iter().map(|change| change.subject).chain(self.edges.iter().map(|change| change.subject.from))
    }

    /// What leads from the layer as it was to the layer after this.
    pub fn to_step(&self) -> LayerStep {
        LayerStep {
            records: self.records.iter().map(|change| (change.subject, change.after.clone())).collect(),
            edges: self.edges.iter().map(|change| (change.subject.clone(), change.after.clone())).collect(),
        }
    }

    /// What a removal limit counts: the attributes of CIs that go, and the relations that go or lose an attribute.
    pub fn losses(&self, counts: &Counts) -> usize {
        let changed = self.edges.iter().filter(|edge| edge.kind() == ChangeKind::Changed);
        counts.removed() + changed.filter(|edge| edge.changes().any(|it| it.after.is_none())).count()
    }

    /// The relations to which this happens.
    pub fn edges_that_are(&self, kind: ChangeKind) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |change| change.kind() == kind).map(|change| &change.subject)
    }

    /// What turns `old` into `new`. The caller knows which CIs are `created`.
    pub fn between(old: &Content, new: &Content) -> Self {
        Self {
            created: Vec::new(),
            records: RecordChange::between(&old.records, &new.records),
            edges: RecordChange::between(&old.edges, &new.edges),
        }
    }

    /// Every CI whose attributes or relations change, with repeats.
    pub fn cis(&self) -> impl Iterator<Item = CiId> {
        let ends = self.edges.iter().flat_map(|change| [change.subject.from, change.subject.to]);
        self.records.iter().map(|change| change.subject).chain(ends)
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.edges.is_empty()
    }

    /// Attributes by CI and name, then the relations that are added or changed, then the removed ones.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let attributes = self.records.iter().flat_map(|record| record.changes().map(|c| Change::Attribute(record, c)));
        let written = self.edges.iter().filter(|change| !change.after.is_empty());
        let removed = self.edges.iter().filter(|change| change.after.is_empty());
        attributes.chain(written.chain(removed).map(Change::Relation))
    }

    pub fn counts(&self) -> Counts {
        // All attributes of a new record are added, which needs no comparing.
        let (new, known): (Vec<_>, Vec<_>) = self.records.iter().partition(|change| change.before.is_empty());
        let of_new: usize = new.iter().map(|change| change.after.iter().count()).sum();
        let of_known: Counts = known.into_iter().flat_map(RecordChange::changes).map(|change| change.kind()).sum();
        Counts {
            cis_created: self.created.len(),
            attributes_added: of_new + of_known.attributes_added,
            relations_added: count(&self.edges, ChangeKind::Added),
            relations_changed: count(&self.edges, ChangeKind::Changed),
            relations_removed: count(&self.edges, ChangeKind::Removed),
            ..of_known
        }
    }
}

fn count<S: Recorded>(changes: &[RecordChange<S>], kind: ChangeKind) -> usize {
    changes.iter().filter(|change| change.kind() == kind).count()
}

impl<S: Recorded> RecordChange<S> {
    /// A change for each subject whose record differs, in the order of the subjects.
    pub fn between(old: &Records<S>, new: &Records<S>) -> Vec<Self> {
        let mut changes = Vec::new();
        let mut finger = Finger::default();
        for (subject, after) in new {
            let before = finger.get(old, subject);
            if before != Some(after) {
                let before = before.cloned().unwrap_or_default();
                changes.push(Self { subject: subject.clone(), before, after: after.clone() });
            }
        }
        // The sizes tell how many are gone, so the search can stop at the last of them. Most often there is none.
        let removed_count = old.len() + count(&changes, ChangeKind::Added) - new.len();
        let mut finger = Finger::default();
        for (subject, before) in
            old.iter().filter(|(subject, _)| finger.get(new, subject).is_none()).take(removed_count)
        {
            changes.push(Self { subject: subject.clone(), before: before.clone(), after: Record::default() });
        }
        changes.sort_unstable_by(|a, b| a.subject.cmp(&b.subject));
        changes
    }

    /// What happens to the record as a whole.
    pub fn kind(&self) -> ChangeKind {
        ChangeKind::of(!self.before.is_empty(), !self.after.is_empty())
    }

    /// The attributes that differ, in order of name.
    pub fn changes(&self) -> impl Iterator<Item = AttributeChange<'_>> {
        let pairs = self.before.attributes().merge_join_by(self.after.attributes(), |old, new| old.0.cmp(new.0));
        pairs.filter_map(|pair| {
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

    fn apply(&self, records: &mut Records<S>) {
        records.swap_remove(&self.subject);
        records.extend((!self.after.is_empty()).then(|| (self.subject.clone(), self.after.clone())));
    }
}

impl Change<'_> {
    pub fn kind(&self) -> ChangeKind {
        match self {
            Self::Attribute(_, change) => change.kind(),
            Self::Relation(change) => change.kind(),
        }
    }
}

impl AttributeChange<'_> {
    pub fn kind(&self) -> ChangeKind {
        ChangeKind::of(self.before.is_some(), self.after.is_some())
    }
}

impl ChangeKind {
    fn of(was_there: bool, is_there: bool) -> Self {
        match (was_there, is_there) {
            (false, _) => Self::Added,
            (_, false) => Self::Removed,
            _ => Self::Changed,
        }
    }
}

impl Counts {
    /// The number of changes. Creating a CI is not one by itself.
    pub fn total(&self) -> usize {
        self.of_attributes() + self.relations_added + self.relations_changed + self.relations_removed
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
