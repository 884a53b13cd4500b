//! The attributes that candidates have placed so far.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::model::{Candidate, CiId, Content, Record, Records, Value};

pub struct Draft<'a> {
    targets: IndexMap<CiId, Target<'a>, RandomState>,
    /// Attributes that were given with an invalid value.
    invalid: Vec<(CiId, &'a str)>,
}

pub struct Target<'a> {
    /// The first candidate that was placed here.
    pub owner: &'a Candidate,
    /// The attributes of all its candidates, once there is a second.
    pub merged: Option<BTreeMap<&'a str, Value<'a>>>,
}

impl<'a> Draft<'a> {
    pub fn with_capacity(targets: usize) -> Self {
        Self { targets: IndexMap::with_capacity_and_hasher(targets, RandomState::default()), invalid: Vec::new() }
    }

    pub fn get(&self, ci: CiId) -> Option<&Target<'a>> {
        self.targets.get(&ci)
    }

    /// Adds a candidate's attributes. Where an earlier one has the same name, that one wins.
    pub fn place(&mut self, ci: CiId, candidate: &'a Candidate) {
        self.invalid.extend(candidate.attributes.invalid_names().map(|name| (ci, name)));
        match self.targets.entry(ci) {
            Entry::Vacant(slot) => _ = slot.insert(Target { owner: candidate, merged: None }),
            Entry::Occupied(slot) => {
                let Target { owner, merged } = slot.into_mut();
                let merged = merged.get_or_insert_with(|| owner.attributes.valid.iter().collect());
                for (name, value) in candidate.attributes.valid.iter() {
                    merged.entry(name).or_insert(value);
                }
            }
        }
    }

    /// The targets' new records. An attribute that was given as invalid keeps its stored value.
    pub fn records(&self, stored: &Content) -> Records {
        let mut records: Records = self.targets.iter().map(|(ci, it)| (*ci, it.record())).collect();
        let mut invalid = self.invalid.clone();
        invalid.sort_unstable();
        for names in invalid.chunk_by(|a, b| a.0 == b.0) {
            let ci = names[0].0;
            if let (Some(old), Some(new)) = (stored.records.get(&ci), records.get_mut(&ci)) {
                let kept = Record::from_sorted(old.iter().filter(|(name, _)| names.binary_search(&(ci, name)).is_ok()));
                *new = Record::overlay([&*new, &kept]);
            }
        }
        records.retain(|_, record| !record.is_empty());
        records
    }
}

impl Target<'_> {
    pub fn has_attributes(&self) -> bool {
        self.merged.as_ref().map_or(!self.owner.attributes.valid.is_empty(), |merged| !merged.is_empty())
    }

    fn record(&self) -> Record {
        match &self.merged {
            Some(merged) => Record::from_sorted(merged.iter().map(|(name, value)| (*name, *value))),
            None => self.owner.attributes.valid.clone(),
        }
    }
}
