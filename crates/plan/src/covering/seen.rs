//! Works out which last-seen times a write stores. [`Sightings`] explains how they are kept.

use std::collections::BTreeSet;

use itertools::Itertools;
use stratigraph_model::{
    ChangeKind, CiId, Content, Delta, Extent, Record, RecordChange, Sightings, Time, Topic, topics_of,
};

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
    /// The write reports it. Its attributes before tell which time it had, which may be later still.
    Now { before: Record },
    /// The write reports it as it was at this time.
    At { time: Time, before: Record },
    /// The latest of the times that these CIs had, each with its attributes before the write.
    AsBefore(Vec<(CiId, Record)>),
    /// It has left the layer.
    Gone,
}

#[derive(Debug, Default, PartialEq)]
pub struct SightingChanges {
    pub set: Vec<(Topic, Time)>,
    pub removed: Vec<Topic>,
}

/// The CIs that an ingest kept because its source could not read them. An expiry spares those.
#[derive(Debug, Default)]
pub struct UnreadCis {
    /// The CIs of which the ingest says whether they are unread. `None` stands for all of the layer.
    pub examined: Option<Vec<CiId>>,
    pub unread: Vec<CiId>,
}

impl Visit {
    /// Without a time of its own, it is seen at that of the write.
    pub fn reported(ci: CiId, before: Record, after: Record, seen_at: Option<Time>) -> Self {
        let time = match seen_at {
            Some(time) => LastSeen::At { time, before },
            None => LastSeen::Now { before },
        };
        Self { ci, record: after, time }
    }

    /// It keeps the time that it had, whatever happens to those of its layer and its labels.
    pub fn unreported(ci: CiId, before: Record, after: Record) -> Self {
        Self { ci, record: after, time: LastSeen::AsBefore(vec![(ci, before)]) }
    }

    pub fn merged(ci: CiId, record: Record, parts: Vec<(CiId, Record)>) -> Self {
        Self { ci, record, time: LastSeen::AsBefore(parts) }
    }

    pub fn gone(ci: CiId) -> Self {
        Self { ci, record: Record::default(), time: LastSeen::Gone }
    }

    /// Those of a write by hand. A CI that it brings into the layer counts as seen: the next expiry must not
    /// take away what a revert has just restored. `stored` has the attributes of the added relations' ends.
    pub fn by_hand(delta: &Delta, stored: &Content) -> Vec<Self> {
        let mut visits = Vec::new();
        for RecordChange { subject: ci, before, after } in &delta.records {
            visits.push(match (before.is_empty(), after.is_empty()) {
                (true, _) => Self::reported(*ci, Record::default(), after.clone(), None),
                (_, true) => Self::gone(*ci),
                _ => Self::unreported(*ci, before.clone(), after.clone()),
            });
        }
        let is_changed = |ci: &CiId| delta.records.binary_search_by_key(ci, |change| change.subject).is_ok();
        let ends = delta.edges_that_are(ChangeKind::Added).flat_map(|edge| [edge.from, edge.to]).unique();
        let without_attributes = ends.filter(|ci| !is_changed(ci) && !stored.records.contains_key(ci));
        visits.extend(without_attributes.map(|ci| Self::reported(ci, Record::default(), Record::default(), None)));
        visits
    }

    /// The CI, if it leaves the layer.
    pub fn departure(&self) -> Option<CiId> {
        matches!(self.time, LastSeen::Gone).then_some(self.ci)
    }

    /// The topics whose times [`sighting_changes`] needs for this visit.
    pub fn topics(&self, scope_attributes: &BTreeSet<String>) -> Vec<Topic> {
        let mut topics: Vec<Topic> = topics_of(scope_attributes, self.ci, &self.record).collect();
        match &self.time {
            LastSeen::Now { before } | LastSeen::At { before, .. } => {
                topics.extend(topics_of(scope_attributes, self.ci, before))
            }
            LastSeen::AsBefore(parts) => {
                topics.extend(parts.iter().flat_map(|(ci, record)| topics_of(scope_attributes, *ci, record)))
            }
            LastSeen::Gone => {}
        }
        topics
    }
}

/// `before` has all of the layer's times for a whole ingest, and otherwise those of the visits and the scope's labels.
///
/// `now` may be an old `observedAt`. No time ever goes back, or an expiry would remove what was reported today.
pub fn sighting_changes(before: &Sightings, extent: &Extent, visits: &[Visit], now: Time) -> SightingChanges {
    let mut after = before.clone();
    let covered = match extent {
        Extent::Whole => {
            after.times.retain(|_, time| *time > now);
            vec![Topic::LAYER]
        }
        Extent::Scope(scope) => scope.topics().collect(),
        Extent::Patch => Vec::new(),
    };
    for topic in covered {
        let time = after.times.entry(topic).or_insert(now);
        *time = now.max(*time);
    }
    for visit in visits {
        let shared = after.shared_time(&visit.record);
        let time = match &visit.time {
            LastSeen::Now { before: record } => before.last_seen(visit.ci, record).max(shared).max(Some(now)),
            LastSeen::At { time, before: record } => {
                // A new CI had no time, although its layer had one.
                let earlier = before.last_seen(visit.ci, record).filter(|_| !record.is_empty());
                earlier.max(Some(now.min(*time)))
            }
            LastSeen::AsBefore(parts) => parts.iter().filter_map(|(ci, record)| before.last_seen(*ci, record)).max(),
            LastSeen::Gone => None,
        };
        match time.filter(|time| Some(*time) != shared) {
            Some(time) => after.times.insert(Topic::ci(visit.ci), time),
            None => after.times.remove(&Topic::ci(visit.ci)),
        };
    }
    let set = after.times.iter().filter(|(topic, time)| before.times.get(topic) != Some(time));
    SightingChanges {
        set: set.map(|(topic, time)| (*topic, *time)).collect(),
        removed: before.times.keys().filter(|topic| !after.times.contains_key(topic)).copied().collect(),
    }
}
