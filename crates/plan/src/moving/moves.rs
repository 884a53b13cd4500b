//! Moves what one layer says about some CIs onto others, all at once.

use std::collections::BTreeMap;

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Content, Delta, Edge, Edges, KeyNotes, Record, RecordMove};

use crate::{KeyChanges, Move, Needs, Patch, Visit};

/// For each CI that the layer leaves, the one to which its attributes and relations go.
#[derive(Clone, Default)]
pub struct Moves(pub BTreeMap<CiId, CiId>);

/// What a change of identities does to one layer.
pub struct Moved {
    pub delta: Delta,
    pub visits: Vec<Visit>,
    pub keys: KeyChanges,
    pub moves: Vec<RecordMove>,
}

/// One of the two CIs of a move.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    From,
    Into,
}

impl Moves {
    pub fn one(from: CiId, to: CiId) -> Self {
        Self([(from, to)].into())
    }

    pub(crate) fn of(moves: &[Move]) -> Self {
        Self(moves.iter().map(|each| (each.from, each.to)).collect())
    }

    /// The layer after the moves, where each record that arrives takes the place of any that was there.
    pub(crate) fn relocate(&self, stored: &Content) -> Content {
        let mut records = stored.records.clone();
        let moving = self.0.iter().filter_map(|(from, to)| Some((*to, records.swap_remove(from)?))).collect_vec();
        records.extend(moving);
        Content { records, edges: self.edges(&stored.edges, Side::From) }
    }

    pub fn needs(&self) -> Needs {
        Patch::removing(self.0.iter().flat_map(|(from, to)| [*from, *to])).needs()
    }

    pub fn destination(&self, ci: CiId) -> CiId {
        self.0.get(&ci).copied().unwrap_or(ci)
    }

    pub fn edge(&self, edge: &Edge) -> Edge {
        Edge { from: self.destination(edge.from), to: self.destination(edge.to), ..edge.clone() }
    }

    /// The relations after the moves. Where two become one, that has the attributes of both, and the `winner`'s
    /// where they differ.
    pub fn edges(&self, stored: &Edges, winner: Side) -> Edges {
        let has_moved = |edge: &Edge| self.0.contains_key(&edge.from) || self.0.contains_key(&edge.to);
        let (mut moving, mut edges): (Edges, Edges) =
            stored.iter().map(|(edge, record)| (edge.clone(), record.clone())).partition(|(edge, _)| has_moved(edge));
        // The order in which they were loaded must not decide between two that both move.
        moving.sort_unstable_keys();
        for (edge, arriving) in moving {
            let record = edges.entry(self.edge(&edge)).or_insert_with(|| arriving.clone());
            if *record != arriving {
                *record =
                    Record::overlay(if winner == Side::From { [&arriving, &*record] } else { [&*record, &arriving] });
            }
        }
        edges
    }

    /// `stored` and `notes` have what [`Self::needs`] names. Where records meet, the one that was there wins.
    pub fn plan(&self, stored: &Content, notes: &KeyNotes) -> Moved {
        self.plan_preferring(Side::Into, stored, notes)
    }

    pub(crate) fn plan_preferring(&self, winner: Side, stored: &Content, notes: &KeyNotes) -> Moved {
        let described: HashSet<CiId> = stored.cis().collect();
        let moving = self.0.iter().filter(|(from, _)| described.contains(from));
        let mut sources: BTreeMap<CiId, Vec<CiId>> = BTreeMap::new();
        for (from, to) in moving.clone() {
            let stays = described.contains(to) && !self.0.contains_key(to);
            sources.entry(*to).or_insert_with(|| Vec::from_iter(stays.then_some(*to))).push(*from);
        }

        let mut new = Content { records: stored.records.clone(), edges: self.edges(&stored.edges, winner) };
        let moves = moving.clone().map(|(from, to)| RecordMove::whole(*from, *to)).collect();
        let mut visits = Vec::new();
        let mut keys = KeyChanges::default();
        for (from, _) in moving.filter(|(from, _)| !sources.contains_key(from)) {
            new.records.swap_remove(from);
            visits.push(Visit::gone(*from));
        }
        for (to, mut sources) in sources {
            if winner == Side::From {
                sources.reverse();
            }
            let parts = sources.iter().map(|ci| (*ci, stored.record(*ci))).collect_vec();
            let record = Record::overlay(parts.iter().map(|(_, record)| record));
            let note = parts.iter().find(|(_, record)| !record.is_empty()).and_then(|(ci, _)| notes.get(ci));
            match note {
                Some(note) => keys.set.push((to, *note)),
                None => keys.removed.extend(notes.contains_key(&to).then_some(to)),
            }
            new.records.swap_remove(&to);
            new.records.extend((!record.is_empty()).then(|| (to, record.clone())));
            visits.push(Visit::merged(to, record, parts));
        }
        Moved { delta: Delta::between(stored, &new), visits, keys, moves }
    }
}
