//! Finds the CIs at the other end of a link by their values.

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use ipnet::IpNet;
use itertools::Itertools;

use super::side::{LinkKey, LinkValue, SideValues, TextDigest};

pub(super) struct Index {
    pub values: Arc<SideValues>,
    /// One for each of the side's fields.
    texts: Vec<HashMap<TextDigest, Hit>>,
    networks: HashMap<IpNet, Hit>,
    /// Those that some network has, longest first. An inventory has few, so a look-up for each is quick.
    prefix_lengths: Vec<u8>,
}

/// The CIs that have one value.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    /// The last of them, as a place among the side's members.
    pub member: u32,
    pub count: u32,
    pub field: u16,
}

impl Index {
    pub fn new(values: Arc<SideValues>, fields: usize) -> Self {
        let text_count = values.values.iter().filter(|value| matches!(value.key, LinkKey::Text(_))).count();
        let with_room = |_| HashMap::with_capacity_and_hasher(text_count / fields, RandomState::default());
        let mut texts = (0..fields).map(with_room).collect_vec();
        let mut networks = HashMap::default();
        for value in &values.values {
            match value.key {
                LinkKey::Text(digest) => add(&mut texts[usize::from(value.field)], digest, value),
                LinkKey::Network(network) => add(&mut networks, network, value),
                LinkKey::Placeholder | LinkKey::NoAddress | LinkKey::Incomplete => {}
            }
        }
        let prefix_lengths = networks.keys().map(IpNet::prefix_len).unique().sorted_by_key(|it| Reverse(*it)).collect();
        Self { values, texts, networks, prefix_lengths }
    }

    /// In the first field in which any CI has it.
    pub fn with_text(&self, digest: TextDigest) -> Option<Hit> {
        self.texts.iter().find_map(|of_field| of_field.get(&digest)).copied()
    }

    /// For each network that has this one, smallest first.
    pub fn around(&self, network: IpNet) -> impl Iterator<Item = Hit> {
        let lengths = self.prefix_lengths.iter().filter(move |length| **length <= network.prefix_len());
        let wider = lengths.filter_map(move |length| IpNet::new(network.addr(), *length).ok());
        wider.filter_map(|wider| self.networks.get(&wider.trunc())).copied()
    }

    pub fn bytes(&self) -> usize {
        let of_texts: usize = self.texts.iter().map(|it| it.capacity() * size_of::<(TextDigest, Hit)>()).sum();
        self.values.bytes() + of_texts + self.networks.capacity() * size_of::<(IpNet, Hit)>()
    }
}

/// Values come in order of member, so a CI that has one twice counts once.
fn add<Key: Eq + Hash>(hits: &mut HashMap<Key, Hit>, key: Key, &LinkValue { member, field, .. }: &LinkValue) {
    let hit = hits.entry(key).or_insert(Hit { member, count: 1, field });
    if hit.member != member {
        *hit = Hit { member, count: hit.count + 1, field };
    }
}
