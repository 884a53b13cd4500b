//! Unites records into groups, each of which is one thing.
//!
//! A group has at most one record of each layer, so all groups are small.

use itertools::Itertools;
use smallvec::SmallVec;
use stratigraph_model::{MAX_HOLDERS, ranked_keys};

use super::inventory::{Entry, Held, Inventory, SharedValue};
use crate::evidence::{Compared, Contradiction, contradiction, is_one_other_thing};

/// Positions of entries, or of groups.
pub type Positions = SmallVec<[usize; 4]>;

#[derive(Clone)]
pub struct Groups<'a> {
    pub inventory: &'a Inventory<'a>,
    /// For each entry, its group.
    group_of: Vec<usize>,
    /// For each group, its entries. One that went into another has none.
    members: Vec<Positions>,
}

/// Why two groups are not one thing.
pub enum Objection {
    /// Each has a record of the layer at this position.
    SameLayer(usize),
    Keys(Contradiction),
    PartedByHand,
    /// The manual layer at this position contradicts itself on them.
    Corrections(usize),
}

/// What speaks for two groups being one thing.
#[derive(Clone, Copy)]
pub enum Bond<'a> {
    Value(&'a SharedValue),
    /// They share a CI today. Any key that they were sent with and in which they differ outweighs that.
    Ci,
}

impl<'a> Groups<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let count = inventory.entries.len();
        let members = (0..count).map(|entry| Positions::from_slice(&[entry])).collect();
        let mut by_evidence = Self { inventory, group_of: (0..count).collect(), members };
        for on_one_ci in &inventory.cis {
            let staying = on_one_ci.clone().filter(|entry| inventory.entries[*entry].stays);
            by_evidence.unite(&staying.collect::<Positions>());
        }
        by_evidence.unite_by_values();

        // What is united for sharing a CI today must pass that test again once it has moved, or a second run would
        // part it. Each round can only part groups, so this ends.
        let mut groups = by_evidence.with_companions(inventory.cis.iter().map(|entries| entries.clone().collect()));
        loop {
            let again = by_evidence.with_companions(groups.all().map(|(_, members)| members.clone()));
            if again.all().count() == groups.all().count() {
                return groups;
            }
            groups = again;
        }
    }

    /// Each group, with its entries.
    pub fn all(&self) -> impl Iterator<Item = (usize, &Positions)> {
        self.members.iter().enumerate().filter(|(_, members)| !members.is_empty())
    }

    pub fn entries(&self, group: usize) -> impl Iterator<Item = &'a Entry<'a>> + Clone {
        self.members[group].iter().map(|member| &self.inventory.entries[*member])
    }

    pub fn group_of(&self, entry: usize) -> usize {
        self.group_of[entry]
    }

    /// The groups of these entries. One more than there are layers is enough to show that they cannot be one.
    pub fn groups_of(&self, entries: &[usize]) -> Positions {
        let mut groups = Positions::new();
        for group in entries.iter().map(|entry| self.group_of[*entry]) {
            if !groups.contains(&group) && groups.len() <= self.inventory.layers.len() {
                groups.push(group);
            }
        }
        groups
    }

    pub fn objection(&self, a: usize, b: usize, bond: Bond) -> Option<Objection> {
        let pairs = || self.entries(a).cartesian_product(self.entries(b));
        if let Some((entry, _)) = pairs().find(|(a, b)| a.layer == b.layer) {
            return Some(Objection::SameLayer(entry.layer));
        }
        for (a, b) in pairs().filter(|(a, b)| a.owns_its_id && b.owns_its_id) {
            if self.inventory.decisions.are_apart(a.ci, b.ci) {
                return Some(Objection::PartedByHand);
            }
            if let Some(layer) = self.inventory.clashing_corrections(a.ci, b.ci) {
                return Some(Objection::Corrections(layer));
            }
        }
        self.contradiction(a, b, bond).map(Objection::Keys)
    }

    pub fn contradiction(&self, a: usize, b: usize, bond: Bond) -> Option<Contradiction> {
        let names = &self.inventory.keys;
        let Bond::Value(value) = bond else {
            let agreements = self.agreements(a, b, |held| held.is_sent);
            let (key, _) = agreements.into_iter().find(|(_, agrees)| !agrees)?;
            return Some(Contradiction::Veto(names[usize::from(key)].into()));
        };
        let agreements = self.agreements(a, b, |held| held.key != value.key);
        if agreements.iter().all(|(_, agrees)| *agrees) {
            return None;
        }
        let others = agreements.into_iter().filter_map(|(key, agrees)| {
            let has_it = |entry: usize| self.inventory.entries[entry].values.iter().any(|held| held.key == key);
            let knows_it = |group: usize| self.members[group].iter().any(|it| value.is_held_by(*it) && has_it(*it));
            let is_first_hand = knows_it(a) && knows_it(b);
            let key = names[usize::from(key)];
            Some(Compared { key, is_stronger: self.outranks([a, b], key, value)?, agrees, is_first_hand })
        });
        contradiction(names[usize::from(value.key)], &others.collect_vec(), |key| self.has_rival([a, b], key))
    }

    /// For each key that both groups have, whether they share a value of it.
    fn agreements(&self, a: usize, b: usize, counts: impl Fn(&Held) -> bool) -> SmallVec<[(u16, bool); 8]> {
        let [ours, theirs] = [a, b].map(|group| {
            let held = self.entries(group).flat_map(|entry| &entry.values).filter(|held| counts(held));
            let mut values: SmallVec<[(u16, u32); 16]> = held.map(|held| (held.key, held.value)).collect();
            values.sort_unstable();
            values
        });
        let agreement = |of_one_key: &[(u16, u32)]| {
            let key = of_one_key[0].0;
            theirs.binary_search_by_key(&key, |(key, _)| *key).ok()?;
            Some((key, of_one_key.iter().any(|value| theirs.binary_search(value).is_ok())))
        };
        ours.chunk_by(|a, b| a.0 == b.0).filter_map(agreement).collect()
    }

    /// Whether a list of the groups' own records ranks the key above that of the value. `None` if none has the key.
    fn outranks(&self, groups: [usize; 2], key: &str, value: &SharedValue) -> Option<bool> {
        let found_by = self.inventory.keys[usize::from(value.key)];
        let says = |entry: &Entry| {
            let rank_of = |wanted: &str| ranked_keys(entry.keys).find(|(_, it)| *it == wanted).map(|(rank, _)| rank);
            let to_beat = rank_of(found_by).or(value.rank)?;
            rank_of(key).map(|rank| rank < to_beat)
        };
        groups.into_iter().flat_map(|group| self.entries(group)).filter_map(says).max()
    }

    fn has_rival(&self, groups: [usize; 2], key: &str) -> bool {
        let Inventory { keys, entries, values, .. } = self.inventory;
        let held = groups.into_iter().flat_map(|group| self.entries(group)).flat_map(|entry| &entry.values);
        held.filter(|held| keys[usize::from(held.key)] == key).any(|held| {
            let SharedValue { senders, bystanders, .. } = &values[held.value as usize];
            let others = senders.iter().chain(bystanders).filter(|other| !groups.contains(&self.group_of[**other]));
            is_one_other_thing(others.map(|other| entries[*other].layer))
        })
    }

    /// Whether two of these entries' groups share only values by which one of them fits a third group as well. An
    /// ingest would not have joined them, had it known of the third.
    fn are_in_doubt(&self, ours: &[usize], theirs: &[usize]) -> bool {
        let mut pairs = self.groups_of(ours).into_iter().cartesian_product(self.groups_of(theirs));
        pairs.any(|(a, b)| {
            let mut shared = self.shared_values(a, b).peekable();
            shared.peek().is_some() && shared.all(|value| self.has_other_fit(a, b, value))
        })
    }

    fn shared_values(&self, a: usize, b: usize) -> impl Iterator<Item = &'a SharedValue> {
        let sent = self.entries(a).flat_map(|entry| &entry.values).filter(|held| held.is_sent);
        let values = sent.map(|held| &self.inventory.values[held.value as usize]);
        let telling = values.filter(|value| value.senders.len() <= MAX_HOLDERS);
        telling.filter(move |value| value.senders.iter().any(|sender| self.group_of[*sender] == b))
    }

    /// Whether a third group has the value, and fits just one of the two. One that fits both is no rival.
    fn has_other_fit(&self, a: usize, b: usize, value: &SharedValue) -> bool {
        let fits = |own: usize, third: usize| self.objection(own, third, Bond::Value(value)).is_none();
        let mut thirds = self.groups_of(&value.senders).into_iter().filter(|third| ![a, b].contains(third));
        thirds.any(|third| fits(a, third) != fits(b, third))
    }

    /// What looked like another thing with a group's weaker value may turn out to be of that group. So a value that
    /// was refused is tried again, for as long as that unites any.
    fn unite_by_values(&mut self) {
        let mut open = self.inventory.sent_values().collect_vec();
        loop {
            let count = open.len();
            open.retain(|value| !self.unite_by(value));
            if open.len() == count {
                return;
            }
        }
    }

    /// Tells whether all who sent the value are one group afterwards.
    fn unite_by(&mut self, value: &SharedValue) -> bool {
        let groups = self.groups_of(&value.senders);
        let mut pairs = groups.iter().array_combinations();
        let are_one = pairs.all(|[a, b]| self.objection(*a, *b, Bond::Value(value)).is_none());
        if are_one {
            self.unite(&groups);
        }
        are_one
    }

    /// Also unites the groups that share a CI, as lack of evidence splits nothing.
    fn with_companions(&self, cis: impl Iterator<Item = Positions>) -> Self {
        let mut groups = self.clone();
        for mut entries in cis.filter(|entries| self.groups_of(entries).len() > 1) {
            entries.sort_unstable_by_key(|entry| self.inventory.entries[*entry].age());
            for [a, b] in entries.into_iter().array_combinations() {
                // The later record chose the earlier one by an ID method, which outweighs keys that differ.
                let is_pinned = self.inventory.entries[b].is_pinned;
                let is_overruled = |objection| is_pinned && matches!(objection, Objection::Keys(_));
                let a = groups.group_of[a];
                let b = groups.group_of[b];
                let is_in_doubt = || !is_pinned && self.are_in_doubt(&groups.members[a], &groups.members[b]);
                if a != b && groups.objection(a, b, Bond::Ci).is_none_or(is_overruled) && !is_in_doubt() {
                    groups.unite(&[a, b]);
                }
            }
        }
        groups
    }

    fn unite(&mut self, groups: &[usize]) {
        let Some((&first, others)) = groups.split_first() else { return };
        for other in others {
            let moved = std::mem::take(&mut self.members[*other]);
            moved.iter().for_each(|entry| self.group_of[*entry] = first);
            self.members[first].extend(moved);
        }
    }
}
