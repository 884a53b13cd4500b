//! The records of all sources with their keys' values, and what people have decided about them.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smallvec::SmallVec;
use stratigraph_model::{CiId, CiMerge, KeyNotes, Layer, Name, Record, Records, Time, key_values, strongest_first};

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
    /// Positions in [`Inventory::values`], those of the strongest key first.
    pub values: SmallVec<[Held; 6]>,
}

#[derive(Clone, Copy)]
pub struct Held {
    pub value: u32,
    pub key: u16,
    /// The record was sent with it as a key. Any other value can only veto.
    pub is_sent: bool,
}

/// A value of a key, and the positions of the entries that have it.
pub struct SharedValue {
    pub key: u16,
    pub text: Name,
    pub senders: SmallVec<[usize; 4]>,
    /// One that has it, but not as a key.
    pub bystander: Option<usize>,
}

pub struct Inventory<'a> {
    pub layers: &'a [KeyedLayer],
    /// Strongest first.
    pub keys: Vec<&'a str>,
    /// By CI, and then oldest first.
    pub entries: Vec<Entry<'a>>,
    /// For each CI, the positions of its entries.
    pub cis: Vec<Range<usize>>,
    pub values: Vec<SharedValue>,
    /// The pairs of CIs that a person has parted, in both orders.
    pub apart: HashSet<(CiId, CiId)>,
}

/// What people have decided, under today's IDs.
#[derive(Default)]
struct Decisions {
    /// When a CI was last merged into, or parted from another, by hand.
    times: HashMap<CiId, Time>,
    apart: HashSet<(CiId, CiId)>,
}

impl<'a> Inventory<'a> {
    pub fn of(layers: &'a [KeyedLayer], merges: &[CiMerge]) -> Self {
        let decisions = Decisions::of(merges);
        let mut entries = Vec::new();
        for (position, keyed) in layers.iter().enumerate().filter(|(_, it)| !it.layer.settings.is_manual) {
            entries
                .extend(keyed.records.iter().map(|(ci, record)| Entry::new(keyed, position, *ci, record, &decisions)));
        }
        entries.sort_unstable_by_key(|entry| (entry.ci, entry.since, layers[entry.layer].layer.key));
        let mut cis: Vec<Range<usize>> = Vec::new();
        for on_one_ci in entries.chunk_by_mut(|a, b| a.ci == b.ci) {
            let owner = on_one_ci.iter().position(|entry| entry.stays).unwrap_or(0);
            on_one_ci[owner].owns_its_id = true;
            let start = cis.last().map_or(0, |previous| previous.end);
            cis.push(start..start + on_one_ci.len());
        }
        let keys = strongest_first(entries.iter().map(|entry| entry.keys).dedup());
        let values = read_values(&mut entries, &keys);
        Self { layers, keys, entries, cis, values, apart: decisions.apart }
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

impl<'a> Entry<'a> {
    fn new(keyed: &'a KeyedLayer, layer: usize, ci: CiId, record: &'a Record, decisions: &Decisions) -> Self {
        let note = keyed.notes.get(&ci);
        let since = note.map_or(Time::UNIX_EPOCH, |note| note.since);
        let keys = note.and_then(|note| keyed.layer.key_lists.get(note.list)).map_or(&[][..], Vec::as_slice);
        let was_decided = decisions.times.get(&ci).is_some_and(|time| since <= *time);
        let is_pinned = note.is_some_and(|note| note.is_pinned);
        let stays = note.is_none() || is_pinned || was_decided;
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
            let is_sent = entry.keys.iter().any(|each| each == name);
            for text in key_values(entry.record, name) {
                let value = *positions.entry(text).or_insert_with_key(|text| {
                    values.push(SharedValue { key, text: text.clone(), senders: SmallVec::new(), bystander: None });
                    values.len() as u32 - 1
                });
                entry.values.push(Held { value, key, is_sent });
                let shared = &mut values[value as usize];
                if is_sent {
                    shared.senders.push(position)
                } else {
                    shared.bystander = shared.bystander.or(Some(position))
                }
            }
        }
    }
    values
}

impl Decisions {
    fn of(merges: &[CiMerge]) -> Self {
        let holding = merges.iter().filter(|merge| merge.undone_at.is_none());
        let leads_to: HashMap<CiId, CiId> = holding.map(|merge| (merge.from, merge.into)).collect();
        // The bound ends a circle in damaged data.
        let current = |ci: CiId| {
            std::iter::successors(Some(ci), |ci| leads_to.get(ci).copied())
                .take(leads_to.len() + 1)
                .last()
                .unwrap_or(ci)
        };
        let mut decisions = Self::default();
        for merge in merges.iter().filter(|merge| merge.undone_at.is_some() || !merge.is_reconciled) {
            let from = current(merge.from);
            let into = current(merge.into);
            let time = merge.undone_at.unwrap_or(merge.merged_at);
            for ci in [from, into] {
                let latest = decisions.times.entry(ci).or_insert(time);
                *latest = time.max(*latest);
            }
            if from != into {
                decisions.apart.extend([(from, into), (into, from)]);
            }
        }
        decisions
    }
}
