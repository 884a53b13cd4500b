//! The attributes that candidates have placed so far.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::Entry;
use stratigraph_model::{Candidate, CiId, Payload, Record, Value};

use crate::Placement;
use crate::covering::assertions::Assertions;

pub struct Draft<'a> {
    targets: IndexMap<CiId, Target<'a>, RandomState>,
}

pub struct Target<'a> {
    /// The first candidate that was placed here.
    pub owner: &'a Candidate,
    /// The attributes of all its candidates, once there is a second.
    pub merged: Option<BTreeMap<&'a str, Value<'a>>>,
}

impl<'a> Draft<'a> {
    pub fn with_capacity(targets: usize) -> Self {
        Self { targets: IndexMap::with_capacity_and_hasher(targets, RandomState::default()) }
    }

    pub fn get(&self, ci: CiId) -> Option<&Target<'a>> {
        self.targets.get(&ci)
    }

    /// Adds a candidate's attributes. Where an earlier one has the same name, that one wins.
    pub fn place(&mut self, ci: CiId, candidate: &'a Candidate) {
        match self.targets.entry(ci) {
            Entry::Vacant(slot) => _ = slot.insert(Target { owner: candidate, merged: None }),
            // A CI that one candidate describes and another removes stays.
            Entry::Occupied(mut slot) if slot.get().owner.is_removal => slot.get_mut().owner = candidate,
            Entry::Occupied(slot) => {
                let Target { owner, merged } = slot.into_mut();
                let merged = merged.get_or_insert_with(|| owner.attributes.valid.iter().collect());
                for (name, value) in candidate.attributes.valid.iter() {
                    merged.entry(name).or_insert(value);
                }
            }
        }
    }

    /// The attributes that the placed candidates give their CIs, and what they remove.
    pub fn assertions(&self, payload: &Payload, placements: &[Placement]) -> Assertions {
        let mut assertions = Assertions::default();
        assertions.records.reserve(self.targets.len());
        for (ci, target) in &self.targets {
            if target.owner.is_removal {
                assertions.removed_cis.insert(*ci);
            } else {
                assertions.records.insert(*ci, target.record());
            }
        }
        for (candidate, placement) in payload.cis.iter().zip(placements).filter(|_| payload.coverage.is_patch()) {
            let Some(ci) = placement.ci else { continue };
            assertions.removed_attributes.entry(ci).or_default().extend(candidate.attributes.nulls.iter().cloned());
        }
        assertions
    }
}

impl Target<'_> {
    pub fn has_attributes(&self) -> bool {
        let has_any = self.merged.as_ref().map_or(!self.owner.attributes.valid.is_empty(), |merged| !merged.is_empty());
        has_any && !self.owner.is_removal
    }

    fn record(&self) -> Record {
        match &self.merged {
            Some(merged) => Record::from_sorted(merged.iter().map(|(name, value)| (*name, *value))),
            None => self.owner.attributes.valid.clone(),
        }
    }
}
