//! Finds the fields that have vanished from a source. That is a renamed column or a lost right, and so a gap.
//!
//! Say that ten hosts are sent again, and eight of them have `owner` stored. If none of the ten has it now, and the
//! source's mapping does not explain why, the eight keep it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{
    Candidate, CiId, CoinedNames, Content, Delta, Mapping, Name, Payload, Record, RecordChange, Unread,
};

use crate::Placement;

/// Fewer records may well lose a value on the same day.
const LEAST_LOSSES: usize = 5;

pub struct Vanished {
    /// Empty for a source without types.
    pub kind: Name,
    pub name: Name,
    /// The positions of the candidates whose CIs would lose it.
    pub candidates: Vec<usize>,
}

pub struct Search<'a> {
    pub payload: &'a Payload,
    pub placements: &'a [Placement],
    pub stored: &'a Content,
    pub coined_names: &'a CoinedNames,
}

/// One attribute among the candidates of one type.
#[derive(Default)]
struct Tally {
    is_sent: bool,
    /// How many of those that are sent again give it as null.
    nulls: usize,
    losers: Vec<usize>,
}

impl Vanished {
    pub fn gaps(&self) -> impl Iterator<Item = Unread> {
        self.candidates.iter().map(|position| Unread::Attribute { candidate: *position, name: self.name.clone() })
    }
}

impl<'a> Search<'a> {
    /// `delta` is what the ingest would do without these gaps. Most remove little, and so cost nothing here.
    pub fn find(&self, delta: &Delta) -> Vec<Vanished> {
        let mappings = &self.payload.mappings;
        if mappings.by_type.is_empty() || self.payload.coverage.is_patch() {
            return Vec::new();
        }
        let staying = delta.records.iter().filter(|change| !change.after.is_empty());
        let losses: HashMap<CiId, Vec<&str>> =
            staying.map(|change| (change.subject, lost_names(change))).filter(|(_, names)| !names.is_empty()).collect();
        if losses.len() < LEAST_LOSSES {
            return Vec::new();
        }
        let kind_of = |position: &usize| {
            let record = &self.payload.cis[*position].attributes.valid;
            mappings.type_attribute.as_ref().and_then(|name| record.scalar(name)).unwrap_or_default()
        };
        let members = (0..self.payload.cis.len()).into_group_map_by(kind_of);
        let mut vanished = Vec::new();
        for (kind, mapping) in &mappings.by_type {
            let members = members.get(kind.as_str()).map_or(&[][..], Vec::as_slice);
            let found = self.among(members, mapping, &losses);
            vanished.extend(found.map(|(name, candidates)| Vanished { kind: kind.clone(), name, candidates }));
        }
        vanished
    }

    fn among(
        &self,
        members: &[usize],
        mapping: &Mapping,
        losses: &HashMap<CiId, Vec<&str>>,
    ) -> impl Iterator<Item = (Name, Vec<usize>)> {
        let mut tallies: BTreeMap<&str, Tally> = BTreeMap::new();
        for position in members {
            let lost = self.placements[*position].ci.and_then(|ci| losses.get(&ci));
            for name in lost.into_iter().flatten() {
                tallies.entry(name).or_default().losers.push(*position);
            }
        }
        let mut sent_again = 0;
        for position in members {
            let Candidate { attributes, .. } = &self.payload.cis[*position];
            for name in attributes.valid.iter().map(|(name, _)| name).chain(attributes.unknown_names()) {
                tallies.get_mut(name).into_iter().for_each(|tally| tally.is_sent = true);
            }
            if self.is_sent_again(*position, &attributes.valid) {
                sent_again += 1;
                for name in &attributes.nulls {
                    tallies.get_mut(name.as_str()).into_iter().for_each(|tally| tally.nulls += 1);
                }
            }
        }
        let has_types = self.payload.mappings.type_attribute.is_some();
        tallies.retain(|name, tally| {
            let peers = if has_types { sent_again } else { tally.nulls };
            let most_had_it = tally.losers.len() >= LEAST_LOSSES && tally.losers.len() * 2 > peers;
            most_had_it && !tally.is_sent && mapping.has_lost(name, self.coined_names)
        });
        tallies.into_iter().map(|(name, tally)| (name.into(), tally.losers))
    }

    fn is_sent_again(&self, position: usize, sent: &Record) -> bool {
        let is_covered = self.payload.coverage.scope().is_none_or(|scope| scope.covers(sent));
        is_covered && self.placements[position].ci.is_some_and(|ci| self.stored.records.contains_key(&ci))
    }
}

fn lost_names(change: &RecordChange) -> Vec<&str> {
    if change.before.is_empty() {
        return Vec::new();
    }
    change.changes().filter(|each| each.after.is_none()).map(|each| each.name).collect()
}
