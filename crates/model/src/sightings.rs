//! When a layer's source last reported each CI.
//!
//! A time is stored for the layer and for each label, and for a CI only where it differs. Say that a whole
//! ingest ran on Monday, the account 1234 was sent on Tuesday, and `db-1` was patched on Wednesday. Three
//! times are stored. `db-1` has its own, the account's other CIs have Tuesday, and all the rest have Monday.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{CiId, Record, Time, Topic};

/// One layer's times, or those that are needed for some of its CIs.
#[derive(Clone, Debug, Default)]
pub struct Sightings {
    /// The attributes by which the layer's ingests have been scoped.
    pub scope_attributes: BTreeSet<String>,
    pub times: HashMap<Topic, Time>,
}

impl Sightings {
    /// `record` is the CI's in this layer. `None` if no ingest has ever covered it.
    pub fn last_seen(&self, ci: CiId, record: &Record) -> Option<Time> {
        self.times.get(&Topic::ci(ci)).copied().or_else(|| self.shared_time(record))
    }

    /// The time of a CI that has none of its own.
    pub fn shared_time(&self, record: &Record) -> Option<Time> {
        shared_topics(&self.scope_attributes, record).filter_map(|topic| self.times.get(&topic).copied()).max()
    }
}

/// All topics under which an ingest may have covered the CI: itself, its labels and the layer.
pub fn topics_of(scope_attributes: &BTreeSet<String>, ci: CiId, record: &Record) -> impl Iterator<Item = Topic> {
    shared_topics(scope_attributes, record).chain([Topic::ci(ci)])
}

fn shared_topics(scope_attributes: &BTreeSet<String>, record: &Record) -> impl Iterator<Item = Topic> {
    let labels = scope_attributes.iter().filter_map(|name| Some(Topic::label(name, record.scalar(name)?)));
    labels.chain([Topic::LAYER])
}
