//! Works out which last-seen times a write stores. [`Sightings`] explains how they are kept.

use std::collections::BTreeSet;

use crate::model::{CiId, Delta, Extent, Record, Sightings, Time, Topic, topics_of};

/// A CI that a write has touched or covered.
#[derive(Debug)]
pub struct Visit {
    ci: CiId,
    /// Its attributes after the write.
    record: Record,
    time: LastSeen,
}

#[derive(Debug)]
enum LastSeen {
    Now,
    /// The latest of the times that these CIs had, with these attributes. With none, it has left the layer.
    AsBefore(Vec<(CiId, Record)>),
}

#[derive(Debug, Default, PartialEq)]
pub struct SightingChanges {
    pub set: Vec<(Topic, Time)>,
    pub removed: Vec<Topic>,
}

impl Visit {
    pub fn reported(ci: CiId, record: Record) -> Self {
        Self { ci, record, time: LastSeen::Now }
    }

    /// It keeps the time that it had, whatever happens to those of its layer and its labels.
    pub fn unreported(ci: CiId, before: Record, after: Record) -> Self {
        Self::merged(ci, after, vec![(ci, before)])
    }

    pub fn merged(ci: CiId, record: Record, parts: Vec<(CiId, Record)>) -> Self {
        Self { ci, record, time: LastSeen::AsBefore(parts) }
    }

    pub fn gone(ci: CiId) -> Self {
        Self::merged(ci, Record::default(), Vec::new())
    }

    /// Those of a write by hand. A CI that it brings into the layer counts as seen: the next expiry must not
    /// take away what a revert has just restored.
    pub fn by_hand(delta: &Delta) -> Vec<Self> {
        let visits = delta.records.iter().map(|change| match (change.before.is_empty(), change.after.is_empty()) {
            (true, _) => Self::reported(change.ci, change.after.clone()),
            (_, true) => Self::gone(change.ci),
            _ => Self::unreported(change.ci, change.before.clone(), change.after.clone()),
        });
        visits.collect()
    }

    /// The topics whose times [`sighting_changes`] needs for this visit.
    pub fn topics(&self, scope_attributes: &BTreeSet<String>) -> Vec<Topic> {
        let mut topics: Vec<Topic> = topics_of(scope_attributes, self.ci, &self.record).collect();
        if let LastSeen::AsBefore(parts) = &self.time {
            topics.extend(parts.iter().flat_map(|(ci, record)| topics_of(scope_attributes, *ci, record)));
        }
        topics
    }
}

/// `before` has all of the layer's times for a whole ingest, and otherwise those that the visits name.
pub fn sighting_changes(before: &Sightings, extent: &Extent, visits: &[Visit], now: Time) -> SightingChanges {
    let mut after = before.clone();
    after.times.retain(|topic, _| !topic.is_ci());
    match extent {
        Extent::Whole => after.times = [(Topic::LAYER, now)].into_iter().collect(),
        Extent::Scope(scope) => after.times.extend(scope.labels().map(|it| (Topic::label(&scope.attribute, it), now))),
        Extent::Patch => {}
    }
    for visit in visits {
        let shared = after.shared_time(&visit.record);
        let time = match &visit.time {
            LastSeen::Now => shared.max(Some(now)),
            LastSeen::AsBefore(parts) => parts.iter().filter_map(|(ci, record)| before.last_seen(*ci, record)).max(),
        };
        if let Some(time) = time.filter(|time| Some(*time) != shared) {
            after.times.insert(Topic::ci(visit.ci), time);
        }
    }
    let set = after.times.iter().filter(|(topic, time)| before.times.get(topic) != Some(time));
    SightingChanges {
        set: set.map(|(topic, time)| (*topic, *time)).collect(),
        removed: before.times.keys().filter(|topic| !after.times.contains_key(topic)).copied().collect(),
    }
}
