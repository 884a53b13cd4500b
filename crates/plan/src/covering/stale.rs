//! Finds what an expiry removes.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Content, Delta, Sightings, Time, Topic, topics_of};

use crate::{Claim, ClaimChanges, Patch};

pub struct Stale {
    pub cis: Vec<CiId>,
    /// How many others were not seen either, and stay because their source could not read them.
    pub spared: usize,
    /// The topics that only those CIs had, such as the label of a retired agent.
    pub topics: HashSet<Topic>,
    pub delta: Delta,
    /// Those of the scopes that have not been seen either are dropped.
    pub claims: ClaimChanges,
}

impl Stale {
    /// `stored` is all of the layer, and `sightings` has all its times. `unread` has the CIs and the labels that
    /// the source has tried to read, and could not. That says nothing against them, so they stay. `claims` are all
    /// of the layer's, each with its label.
    pub fn find(
        stored: &Content,
        sightings: &Sightings,
        claims: Vec<(Topic, Claim)>,
        cutoff: Time,
        unread: &HashSet<Topic>,
    ) -> Self {
        // A whole ingest has seen every label, and leaves one time for them all.
        let last_seen = |label: &Topic| sightings.times.get(label).max(sightings.times.get(&Topic::LAYER));
        let is_retired = |label: &Topic| !unread.contains(label) && last_seen(label).is_none_or(|last| *last < cutoff);
        let (dropped, holding): (Vec<_>, Vec<_>) = claims.into_iter().partition(|(label, _)| is_retired(label));
        let of_failing = holding.iter().filter(|(label, _)| unread.contains(label)).map(|(_, claim)| claim.topic());
        let protected = unread_cis(stored, sightings, &unread.iter().copied().chain(of_failing).collect());
        // A CI without any time has never been covered by an ingest. Nothing is known of it, so it stays.
        let is_stale = |ci: &CiId| sightings.last_seen(*ci, &stored.record(*ci)).is_some_and(|last| last < cutoff);
        let (cis, staying): (Vec<CiId>, Vec<CiId>) =
            stored.cis().unique().partition(|ci| is_stale(ci) && !protected.contains(ci));
        let spared = protected.iter().filter(|ci| is_stale(ci)).count();
        let topics_of_all = |cis: &[CiId]| {
            let mut topics = HashSet::default();
            for ci in cis {
                topics.extend(topics_of(&sightings.scope_attributes, *ci, &stored.record(*ci)));
            }
            topics
        };
        let topics = &topics_of_all(&cis) - &topics_of_all(&staying);
        let mut patch = Patch::removing(cis.iter().copied());
        let held: HashSet<Topic> = holding.iter().map(|(_, claim)| claim.topic()).collect();
        let mut outdated = Vec::new();
        for (_, claim) in &dropped {
            match (claim, held.contains(&claim.topic())) {
                (Claim::Relation(edge, _), false) => patch.remove_relation(edge.clone()),
                (Claim::Ci(_, last) | Claim::Relation(_, last), true) if !last.names.is_empty() => {
                    outdated.push(claim.topic());
                }
                _ => {}
            }
        }
        Self {
            delta: patch.plan(stored),
            cis,
            spared,
            topics,
            claims: ClaimChanges { set: Vec::new(), dropped, outdated },
        }
    }
}

fn unread_cis(stored: &Content, sightings: &Sightings, unread: &HashSet<Topic>) -> HashSet<CiId> {
    let scope_attributes = &sightings.scope_attributes;
    let is_unread = |ci: &CiId| topics_of(scope_attributes, *ci, &stored.record(*ci)).any(|it| unread.contains(&it));
    let named: HashSet<CiId> = stored.cis().filter(is_unread).collect();
    // What scopes share, such as a package, is seen only through the CIs that have it.
    let is_unlabelled = |ci: &CiId| {
        let record = stored.record(*ci);
        !scope_attributes.is_empty() && scope_attributes.iter().all(|name| record.scalar(name).is_none())
    };
    let ends = stored.edges.keys().map(|edge| [edge.from, edge.to]);
    let neighbours = ends.filter(|ends| ends.iter().any(|ci| named.contains(ci))).flatten();
    neighbours.filter(is_unlabelled).chain(named.iter().copied()).collect()
}
