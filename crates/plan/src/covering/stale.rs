//! Finds what an expiry removes.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Content, Delta, Sightings, Time, Topic, topics_of};

use crate::Patch;

pub struct Stale {
    pub cis: Vec<CiId>,
    /// The topics that only those CIs had, such as the label of a retired agent.
    pub topics: HashSet<Topic>,
    pub delta: Delta,
}

impl Stale {
    /// `stored` is all of the layer, and `sightings` has all its times.
    pub fn find(stored: &Content, sightings: &Sightings, cutoff: Time) -> Self {
        // A CI without any time has never been covered by an ingest. Nothing is known of it, so it stays.
        let is_stale = |ci: &CiId| sightings.last_seen(*ci, &stored.record(*ci)).is_some_and(|last| last < cutoff);
        let (cis, staying): (Vec<CiId>, Vec<CiId>) = stored.cis().unique().partition(is_stale);
        let topics_of_all = |cis: &[CiId]| {
            let mut topics = HashSet::default();
            for ci in cis {
                topics.extend(topics_of(&sightings.scope_attributes, *ci, &stored.record(*ci)));
            }
            topics
        };
        let topics = &topics_of_all(&cis) - &topics_of_all(&staying);
        Self { delta: Patch::removing(cis.iter().copied()).plan(stored), cis, topics }
    }
}
