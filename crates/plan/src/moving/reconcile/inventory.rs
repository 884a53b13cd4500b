//! The records of all sources with their keys' values, and what people have decided about them.

use std::ops::Range;

use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;
use stratigraph_model::{CiId, KeyNotes, KeyRank, Layer, Name, Record, Records, Time, key_values, ranked_keys};

use crate::Decisions;

pub struct KeyedLayer {
    pub layer: Layer,
    pub records: Records,
    pub notes: KeyNotes,
}

/// One source's record.
pub struct Entry<'a> {
    /// The position of its layer.
    pub layer: usize,
    pub ci: CiId,
    pub record: &'a Record,
    pub keys: &'a [Name],
    since: Time,
    /// An ID method put it on a CI that other layers had.
    pub is_pinned: bool,
    /// It has no keys, or a person or an ID method put it on its CI. It goes wherever that ID goes.
    pub stays: bool,
    /// Its group keeps the CI's ID. Of each CI's records, one does.
    pub owns_its_id: bool,
    /// Positions in [`Inventory::values`], by key.
    pub values: SmallVec<[Held; 6]>,
}

#[derive(Clone, Copy)]
pub struct Held {
    pub value: u32,
    pub key: u16,
    /// The record was sent with it as a key. Any other value can only veto.
    pub is_sent: bool,
}

/// A value of a key, and the positions of the entries that have it, ascending.
pub struct SharedValue {
    pub key: u16,
    pub text: Name,
    /// The highest that a list of its senders gives its key. `None` if it has no sender.
    pub rank: Option<KeyRank>,
    pub senders: SmallVec<[usize; 4]>,
    /// Those that have it, but not as a key.
    pub bystanders: SmallVec<[usize; 2]>,
}

pub struct Inventory<'a> {
    pub layers: &'a [KeyedLayer],
    /// In the order of the alphabet. How strong one is depends on the records concerned.
    pub keys: Vec<&'a str>,
    /// By CI, and then oldest first.
    pub entries: Vec<Entry<'a>>,
    /// For each CI, the positions of its entries.
    pub cis: Vec<Range<usize>>,
    pub values: Vec<SharedValue>,
    pub decisions: &'a Decisions,
}

impl<'a> Inventory<'a> {
    pub fn of(layers: &'a [KeyedLayer], decisions: &'a Decisions) -> Self {
        let mut entries = Vec::new();
        for (position, keyed) in layers.iter().enumerate().filter(|(_, it)| !it.layer.settings.is_manual) {
            entries
                .extend(keyed.records.iter().map(|(ci, record)| Entry::new(keyed, position, *ci, record, decisions)));
        }
        entries.sort_unstable_by_key(|entry| (entry.ci, entry.since, layers[entry.layer].layer.key));
        let mut cis: Vec<Range<usize>> = Vec::new();
        for on_one_ci in entries.chunk_by_mut(|a, b| a.ci == b.ci) {
            let owner = on_one_ci.iter().position(|entry| entry.stays).unwrap_or(0);
            on_one_ci[owner].owns_its_id = true;
            let start = cis.last().map_or(0, |previous| previous.end);
            cis.push(start..start + on_one_ci.len());
        }
        let keys = layers.iter().flat_map(|it| it.layer.key_lists.iter().flatten()).map(Name::as_str);
        let keys = keys.sorted_unstable().dedup().collect_vec();
        let values = read_values(&mut entries, &keys);
        Self { layers, keys, entries, cis, values, decisions }
    }

    /// The values that several records have, and at least one was sent with, from the strongest on.
    pub fn sent_values(&self) -> impl Iterator<Item = &SharedValue> {
        let sent =
            self.values.iter().filter(|value| value.senders.len() + value.bystanders.len() > 1 && value.rank.is_some());
        sent.sorted_unstable_by_key(|value| (value.rank, value.key, &value.text))
    }

    /// Whether a manual layer has different values of one attribute for the two. A merge would lose one.
    pub fn clashing_corrections(&self, a: CiId, b: CiId) -> Option<usize> {
        self.layers.iter().position(|keyed| {
            let both = || keyed.records.get(&a).zip(keyed.records.get(&b));
            let clash =
                |(a, b): (&Record, &Record)| a.iter().any(|(name, it)| b.get(name).is_some_and(|other| other != it));
            keyed.layer.settings.is_manual && both().is_some_and(clash)
        })
    }
}

impl SharedValue {
    pub fn is_held_by(&self, entry: usize) -> bool {
        self.senders.binary_search(&entry).is_ok() || self.bystanders.binary_search(&entry).is_ok()
    }
}

impl<'a> Entry<'a> {
    fn new(keyed: &'a KeyedLayer, layer: usize, ci: CiId, record: &'a Record, decisions: &Decisions) -> Self {
        let note = keyed.notes.get(&ci);
        let since = note.map_or(Time::UNIX_EPOCH, |note| note.since);
        let keys = note.and_then(|note| keyed.layer.key_lists.get(note.list)).map_or(&[][..], Vec::as_slice);
        let is_pinned = note.is_some_and(|note| note.is_pinned);
        let stays = !decisions.may_move(ci, note);
        Self { layer, ci, record, keys, since, is_pinned, stays, owns_its_id: false, values: SmallVec::new() }
    }

    /// An order that does not depend on the CI where it is, and so is the same after a move.
    pub fn age(&self) -> (Time, usize, &str) {
        (self.since, self.layer, self.record.as_packed())
    }
}

fn read_values(entries: &mut [Entry], keys: &[&str]) -> Vec<SharedValue> {
    let mut values = Vec::new();
    for (key, name) in (0..=u16::MAX).zip(keys) {
        let mut positions: HashMap<Name, u32> = HashMap::default();
        for (position, entry) in entries.iter_mut().enumerate() {
            let rank = ranked_keys(entry.keys).find(|(_, each)| each == name).map(|(rank, _)| rank);
            let is_sent = rank.is_some();
            for text in key_values(entry.record, name) {
                let value = *positions.entry(text).or_insert_with_key(|text| {
                    let (senders, bystanders) = Default::default();
                    values.push(SharedValue { key, text: text.clone(), rank: None, senders, bystanders });
                    values.len() as u32 - 1
                });
                entry.values.push(Held { value, key, is_sent });
                let shared = &mut values[value as usize];
                shared.rank = shared.rank.into_iter().chain(rank).min();
                if is_sent { shared.senders.push(position) } else { shared.bystanders.push(position) }
            }
        }
    }
    values
}
