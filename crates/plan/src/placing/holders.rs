//! Who has which value of a key: among the CIs of the read layers, and among the payload's candidates.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use stratigraph_model::{Candidate, CiId, Extent, MAX_HOLDERS, Name, Payload, Record, Records, key_values};

use super::targets::Targets;
use crate::{Basis, Outcome, Snapshot};

#[derive(Default)]
pub struct Holders {
    /// Positions in the payload.
    pub candidates: SmallVec<[usize; 1]>,
    pub records: SmallVec<[Holding; 2]>,
}

#[derive(Clone, Copy)]
pub struct Holding {
    /// A position among the other layers. The write layer comes after them.
    pub layer: usize,
    pub ci: CiId,
}

pub struct KeyIndex<'a> {
    snapshot: &'a Snapshot,
    other_layers: Vec<&'a Records>,
    /// The write layer's records as they are about to be, so that no value which it has just replaced counts.
    own: Records,
    /// The candidates that stand for a thing of their own, each with its position.
    things: Vec<(usize, &'a Candidate)>,
    /// Most candidates join by their first key, so each key is indexed when it is first needed.
    by_key: HashMap<&'a str, OnceCell<HashMap<Name, Holders>>>,
}

impl<'a> KeyIndex<'a> {
    /// The write layer's records on the CIs of `leaving` are left out.
    pub fn new(snapshot: &'a Snapshot, payload: &'a Payload, placed: &Targets, leaving: &HashSet<CiId>) -> Self {
        let mut own = snapshot.stored.records.clone();
        let mut things = Vec::new();
        for (position, (candidate, placement)) in payload.cis.iter().zip(&placed.progress.placements).enumerate() {
            // One that was merged or dropped as the double of another is no rival to that.
            let is_its_own_thing = matches!(placement.outcome, Outcome::Matched | Outcome::Created)
                || placed.unmatched.binary_search(&position).is_ok();
            if !is_its_own_thing || candidate.is_removal {
                continue;
            }
            things.push((position, candidate));
            if let Some(record) =
                placement.ci.filter(|_| placement.basis == Basis::Known).and_then(|ci| own.get_mut(&ci))
            {
                *record = about_to_be(candidate, record, &payload.coverage.extent);
            }
        }
        own.retain(|ci, _| !leaving.contains(ci));
        let keys = payload.cis.iter().flat_map(|candidate| &candidate.keys);
        Self {
            snapshot,
            other_layers: snapshot.other_layers().map(|content| &content.records).collect(),
            own,
            things,
            by_key: keys.map(|key| (key.as_str(), OnceCell::new())).collect(),
        }
    }

    /// `None` for a value that nobody has, or so many that it tells nothing apart.
    pub fn holders(&self, key: &str, value: &str) -> Option<&Holders> {
        let is_common = self.snapshot.common_values.get(key).is_some_and(|common| common.contains(value));
        let holders = self.by_key.get(key)?.get_or_init(|| self.index(key)).get(value)?;
        (!is_common && holders.records.len() <= MAX_HOLDERS).then_some(holders)
    }

    pub fn records_of(&self, ci: CiId) -> impl Iterator<Item = &Record> + Clone {
        self.layers().filter_map(move |records| records.get(&ci))
    }

    pub fn is_in_other_layers(&self, ci: CiId) -> bool {
        self.other_layers.iter().any(|records| records.contains_key(&ci))
    }

    fn layers(&self) -> impl Iterator<Item = &Records> + Clone {
        self.other_layers.iter().copied().chain([&self.own])
    }

    fn index(&self, key: &str) -> HashMap<Name, Holders> {
        let mut index: HashMap<Name, Holders> = HashMap::default();
        for (layer, records) in self.layers().enumerate() {
            for (ci, record) in records {
                for value in key_values(record, key) {
                    index.entry(value).or_default().records.push(Holding { layer, ci: *ci });
                }
            }
        }
        // No record has the key, so nothing can be found by it, nor differ in it.
        if index.is_empty() {
            return index;
        }
        for (position, candidate) in self.things.iter().filter(|(_, it)| it.keys.iter().any(|each| each == key)) {
            for value in key_values(&candidate.attributes.valid, key) {
                index.entry(value).or_default().candidates.push(*position);
            }
        }
        index
    }
}

/// The candidate's attributes, with those of its `stored` ones that stay.
pub fn about_to_be(candidate: &Candidate, stored: &Record, extent: &Extent) -> Record {
    let sent = &candidate.attributes;
    if sent.valid == *stored {
        return stored.clone();
    }
    let is_replaced = extent.replaces(&sent.valid);
    let unknown: HashSet<&str> = sent.unknown_names().collect();
    let nulls: HashSet<&str> = sent.nulls.iter().map(Name::as_str).collect();
    let stays = |name: &str| unknown.contains(name) || !is_replaced && !nulls.contains(name);
    Record::overlay([&sent.valid, &stored.only(|name, _| stays(name))])
}

/// Whether the record shares a value of the key with one of the others. `None` unless both sides have the key.
pub fn agreement<'r>(record: &Record, others: impl Iterator<Item = &'r Record>, key: &str) -> Option<bool> {
    let ours: HashSet<Name> = key_values(record, key).into_iter().collect();
    let mut theirs = others.flat_map(|other| key_values(other, key)).peekable();
    (!ours.is_empty() && theirs.peek().is_some()).then(|| theirs.any(|value| ours.contains(&value)))
}
