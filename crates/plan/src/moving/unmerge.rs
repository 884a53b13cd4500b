//! Takes back out of a CI what a merge brought into it, as that is now.

use std::collections::BTreeMap;

use itertools::Itertools;
use stratigraph_model::{CiId, Content, Delta, Edge, KeyNotes, Record, RecordMove, Value};

use super::moves::{Moved, Moves};
use crate::{KeyChanges, Needs, Visit};

#[derive(Clone, Copy)]
pub struct Unmerge {
    /// The CI that went, and now comes back.
    pub from: CiId,
    /// The CI to which its ID leads now.
    pub into: CiId,
}

/// The attributes of the two CIs, or of a relation of each.
struct Pair {
    from: Record,
    into: Record,
}

impl Unmerge {
    pub fn needs(self) -> Needs {
        Moves::one(self.into, self.from).needs()
    }

    /// `reconcile` never puts two records of a source together, but it may move either to a third CI as it merges.
    /// So only a record that really arrived can go back. `after` is the one that the merge left on the surviving CI.
    pub fn narrow_to_arrival(self, before: &mut Content, after: &Record) {
        match before.records.get(&self.from) {
            Some(record) if record == after => {
                before.records.retain(|ci, _| *ci == self.from);
                before.edges.retain(|edge, _| edge.from == self.from || edge.to == self.from);
            }
            Some(_) => *before = Content::default(),
            None => {}
        }
    }

    /// `before` has what the layer said about the two just before the merge, under today's IDs.
    pub fn plan(self, before: &Content, stored: &Content, notes: &KeyNotes) -> Moved {
        let was = Pair { from: before.record(self.from), into: before.record(self.into) };
        let moves_whole = !was.from.is_empty() && was.into.is_empty();
        let merged = stored.record(self.into);
        let parted =
            if moves_whole { Pair { from: merged.clone(), into: Record::default() } } else { was.divide(&merged) };

        let mut new = Content::default();
        let records = [(self.from, &parted.from), (self.into, &parted.into)].into_iter();
        new.records.extend(records.filter(|(_, record)| !record.is_empty()).map(|(ci, record)| (ci, record.clone())));
        let merge = Moves::one(self.from, self.into);
        let way_back = Moves::one(self.into, self.from);
        let originals = before.edges.iter().into_group_map_by(|(edge, _)| merge.edge(edge));
        for (edge, merged) in &stored.edges {
            let Some(originals) = originals.get(edge) else {
                // It came after the merge, and so goes where the layer's record goes.
                new.edges.insert(if moves_whole { way_back.edge(edge) } else { edge.clone() }, merged.clone());
                continue;
            };
            new.edges.extend(part_relation(edge, merged, originals));
        }

        let visit = |ci: CiId| match new.cis().contains(&ci) {
            true => Visit::merged(ci, new.record(ci), vec![(self.into, merged.clone())]),
            false => Visit::gone(ci),
        };
        let note = notes.get(&self.into).filter(|_| !parted.from.is_empty());
        let keys = KeyChanges { set: Vec::from_iter(note.map(|note| (self.from, *note))), removed: Vec::new() };
        let moves = vec![RecordMove { is_whole: moves_whole, ..RecordMove::whole(self.into, self.from) }];
        Moved { delta: Delta::between(stored, &new), visits: vec![visit(self.from), visit(self.into)], keys, moves }
    }
}

/// The `originals` are the relations that the merge has made into this one. They get its attributes as CIs do.
fn part_relation(edge: &Edge, merged: &Record, originals: &[(&Edge, &Record)]) -> Vec<(Edge, Record)> {
    // What is new since the merge goes to the one that has not moved, or else to any one.
    let mut originals = originals.iter().copied().sorted_by_key(|(original, _)| (*original != edge, *original));
    let Some((keeper, of_keeper)) = originals.next() else { return Vec::new() };
    let mut kept = merged.clone();
    let mut parts = Vec::new();
    for (original, record) in originals {
        let pair = Pair { from: record.clone(), into: of_keeper.clone() };
        parts.push((original.clone(), pair.divide(merged).from));
        kept = pair.divide(&kept).into;
    }
    parts.push((keeper.clone(), kept));
    parts
}

impl Pair {
    /// Each attribute goes to the CI that had it. Where both had it, each gets its own value back, unless it has
    /// been changed since.
    fn divide(&self, merged: &Record) -> Self {
        let mut from = BTreeMap::<&str, Value>::new();
        let mut into = BTreeMap::<&str, Value>::new();
        for (name, now) in merged.iter() {
            match (self.from.get(name), self.into.get(name)) {
                (None, _) => _ = into.insert(name, now),
                (Some(_), None) => _ = from.insert(name, now),
                (Some(of_from), Some(of_into)) => {
                    from.insert(name, of_from);
                    into.insert(name, if now == of_from { of_into } else { now });
                }
            }
        }
        Self { from: Record::from_sorted(from), into: Record::from_sorted(into) }
    }
}
