//! What an ingest turned out to cover, now that its candidates have CIs.
//!
//! The removal limit, the issues, the last-seen times and `observedAt` all follow from that.
//!
//! Say that an ingest of the scope `north` has the host `vm-1` with an invalid `load`, and a source's issue "login".
//! The first issue's **concern** is that attribute of the CI, and the second's is the label `north`. The ingest has
//! **examined** the label and each of its CIs, so it resolves the older issues about those that did not recur. With an
//! `observedAt` it has **observed** the label, and fails if the label, one of its CIs or the layer was observed later.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{
    Candidate, CiId, Concern, Content, Delta, Edge, Examined, Extent, Name, Payload, Record, RemovalLimit, Time, Topic,
    topics_of,
};

use super::assertions::Assertions;
use super::cover::{Rewritten, owner};
use super::seen::{UnreadCis, Visit};
use crate::issues::Origin;
use crate::removal::Measure;
use crate::{Move, Placement};

/// An issue about no one CI is about each label or CI that its ingest covered. With more than this many,
/// it is about their set as one, which keeps the cost of an issue bounded.
const MAX_CONCERNS: usize = 100;

pub struct Covered<'a> {
    payload: &'a Payload,
    placements: &'a [Placement],
    assertions: &'a Assertions,
    stored: &'a Content,
    new: &'a Rewritten,
    /// For a scope, the CIs that have one of its labels before or after, and those that it removes.
    /// For a patch, those that it names. A whole ingest lists none.
    cis: HashSet<CiId>,
    /// The scope's labels, or the patch's CIs. Sorted.
    parts: Vec<Topic>,
    /// The one topic that stands for them all. It takes long to make of many.
    all_parts: OnceCell<Topic>,
    /// For each value under `keep`, its attribute.
    kept: HashMap<&'a str, &'a str>,
    /// The CIs that its records have moved away from.
    vacated: Vec<CiId>,
}

/// The topics of an ingest that has an `observedAt`.
#[derive(Debug, Default)]
pub struct Observed {
    /// None of these may have been observed later. `None` stands for all of the layer.
    pub checked: Option<Vec<Topic>>,
    /// These have now been observed at that time.
    pub stamped: Vec<Topic>,
}

impl<'a> Covered<'a> {
    pub fn new(
        payload: &'a Payload,
        placements: &'a [Placement],
        assertions: &'a Assertions,
        stored: &'a Content,
        new: &'a Rewritten,
    ) -> Self {
        let mut cis = HashSet::default();
        let mut parts = Vec::new();
        match &payload.coverage.extent {
            Extent::Whole => {}
            Extent::Scope(scope) => {
                let records = stored.records.iter().chain(&new.content.records);
                cis.extend(records.filter(|(_, record)| scope.covers(record)).map(|(ci, _)| *ci));
                cis.extend(stored.records.keys().filter(|ci| !new.content.records.contains_key(*ci)));
                parts.extend(scope.topics());
            }
            Extent::Patch => {
                cis.extend(assertions.records.keys().chain(&assertions.removed_cis));
                parts.extend(cis.iter().copied().map(Topic::ci));
            }
        }
        parts.sort_unstable();
        let kept = payload.coverage.kept_values().map(|(attribute, value)| (value, attribute));
        Self {
            all_parts: OnceCell::new(),
            payload,
            placements,
            assertions,
            stored,
            new,
            cis,
            parts,
            kept: kept.collect(),
            vacated: Vec::new(),
        }
    }

    /// What was noted about the CIs that its records have left is settled too.
    pub fn with_moves(mut self, moves: &[Move]) -> Self {
        self.vacated = moves.iter().map(|each| each.from).collect();
        self.vacated.retain(|ci| !self.new.content.records.contains_key(ci));
        self.cis.extend(&self.vacated);
        self
    }

    /// How much of the stored layer it covers, as far as the rule asks. Shared CIs do not count.
    /// The count of CIs may stop short of the true number, where more would not change the verdict.
    pub fn measure(&self, rule: RemovalLimit, delta: &Delta) -> Measure {
        // A thousand packages that stay must not hide that most hosts go, and an upgrade replaces many of them.
        let scope = self.payload.coverage.scope();
        let is_inside =
            |record: &Record| !record.is_empty() && !record.is_shared() && scope.is_none_or(|it| it.covers(record));
        let were_inside = delta.records.iter().filter(|change| is_inside(&change.before));
        let are_inside = delta.records.iter().filter(|change| is_inside(&change.after));
        let shrinkage = were_inside.clone().count().saturating_sub(are_inside.count());
        // Once there are twice as many as it shrinks by, it is clear that half are left.
        let cis = self.stored.records.values().filter(|record| is_inside(record)).take(2 * shrinkage).count();
        Measure {
            // Counting every attribute takes long, and only a percentage has use for it.
            content: if matches!(rule, RemovalLimit::Percent(_)) { self.content_size() } else { 0 },
            cis,
            cis_gone: were_inside.filter(|change| change.after.is_empty()).count(),
            cis_left: cis - shrinkage,
        }
    }

    fn content_size(&self) -> usize {
        let is_covered = |edge: &&Edge| match &self.payload.coverage.extent {
            Extent::Whole => true,
            _ if !self.new.content.edges.contains_key(*edge) => true,
            Extent::Scope(scope) => match owner(scope, &self.new.content.records, edge) {
                Some(label) => scope.contains(label),
                None => self.assertions.claims.relations.has(edge),
            },
            Extent::Patch => self.assertions.edges.contains_key(*edge),
        };
        let is_whole = self.payload.coverage.is_whole();
        let is_inside = |ci: &CiId| is_whole || self.cis.contains(ci) || self.assertions.claims.cis.has(ci);
        let records = self.stored.records.iter().filter(|(ci, _)| is_inside(ci));
        let attributes: usize = records.map(|(_, record)| record.iter().count()).sum();
        attributes + self.stored.edges.keys().filter(is_covered).count()
    }

    /// What an issue of this ingest is about.
    pub fn concerns(&self, origin: &Origin, subject: &str) -> Vec<Concern> {
        let own = match origin {
            Origin::Candidate { position, attribute } => self.concern_of_candidate(*position, attribute.as_deref()),
            Origin::Source => self.topic_named(subject).map(Concern::from),
            Origin::Payload => None,
        };
        match own {
            Some(concern) => vec![concern],
            None if self.payload.coverage.is_whole() => Vec::new(),
            None if (1..=MAX_CONCERNS).contains(&self.parts.len()) => {
                self.parts.iter().copied().map(Concern::from).collect()
            }
            None => vec![(*self.all_parts.get_or_init(|| Topic::set(&self.parts))).into()],
        }
    }

    fn concern_of_candidate(&self, position: usize, attribute: Option<&str>) -> Option<Concern> {
        let candidate = &self.payload.cis[position];
        let is_covered = |ci: &CiId| self.payload.coverage.is_whole() || self.cis.contains(ci);
        if let Some(ci) = self.placements[position].ci.filter(is_covered) {
            return Some(Concern { topic: Topic::ci(ci), attribute: attribute.map(Topic::attribute) });
        }
        match &self.payload.coverage.extent {
            Extent::Scope(scope) => {
                let label = scope.label_of(&candidate.attributes.valid).filter(|label| scope.contains(label))?;
                Some(Topic::label(&scope.attribute, label).into())
            }
            Extent::Whole | Extent::Patch => Some(Topic::name(&candidate.temp_id).into()),
        }
    }

    /// A source's issue whose subject is a label, or a value under `keep`, is about that alone. So the host that
    /// one scan could not reach is resolved by whichever scan next reaches it.
    fn topic_named(&self, subject: &str) -> Option<Topic> {
        let kept_by = self.kept.get(subject).copied();
        match &self.payload.coverage.extent {
            Extent::Whole => kept_by.map(|attribute| Topic::label(attribute, subject)),
            Extent::Scope(scope) => {
                // A source that failed before it learned its labels covers nothing, and no other scope speaks for it.
                let is_label = self.parts.is_empty() || scope.contains(subject) || kept_by == Some(&scope.attribute);
                is_label.then(|| Topic::label(&scope.attribute, subject))
            }
            Extent::Patch => kept_by.map(|_| Topic::name(subject)),
        }
    }

    pub fn examined(&self) -> Examined {
        // The empty set is what an ingest that covered nothing leaves its issues under.
        let mut topics = HashSet::from_iter([Topic::set(&self.parts), Topic::set(&[])]);
        let mut concerns = HashSet::default();
        match &self.payload.coverage.extent {
            Extent::Whole => return Examined::Everything,
            Extent::Scope(scope) => {
                let read = self.cis.iter().filter(|ci| !self.new.unreported.contains(ci));
                topics.extend(read.copied().map(Topic::ci).chain(scope.topics()));
                let own = self.payload.cis.iter().filter(|candidate| scope.covers(&candidate.attributes.valid));
                topics.extend(own.map(|candidate| Topic::name(&candidate.temp_id)));
            }
            Extent::Patch => {
                topics.extend(self.assertions.removed_cis.iter().chain(&self.vacated).copied().map(Topic::ci));
                for (candidate, placement) in self.payload.cis.iter().zip(self.placements) {
                    // An issue about a host that could not be read has its name, as it had no tempID.
                    let names = [candidate.temp_id.as_str()].into_iter();
                    topics.extend(names.chain(candidate.attributes.valid.display_name()).map(Topic::name));
                    let Some(topic) = placement.ci.map(Topic::ci) else { continue };
                    let attributes = given_names(candidate).map(|name| Some(Topic::attribute(name)));
                    concerns.extend(attributes.chain([None]).map(|attribute| Concern { topic, attribute }));
                }
            }
        }
        Examined::Part { topics, concerns }
    }

    /// The CIs whose last-seen times may differ from those of their layer and labels.
    pub fn visits(&self) -> Vec<Visit> {
        let unreported = |ci: &CiId| Visit::unreported(*ci, self.stored.record(*ci), self.new.content.record(*ci));
        let placed = self.payload.cis.iter().zip(self.placements);
        let own_times: HashMap<CiId, Time> = placed.filter_map(|(it, at)| at.ci.zip(it.seen_at)).collect();
        let reported = |ci: &CiId| {
            Visit::reported(*ci, self.stored.record(*ci), self.new.content.record(*ci), own_times.get(ci).copied())
        };
        if self.payload.coverage.is_whole() {
            return self.new.unreported.iter().map(unreported).chain(own_times.keys().map(reported)).collect();
        }
        let reported = self.assertions.records.keys().map(reported);
        let others = self.cis.iter().filter(|ci| !self.assertions.records.contains_key(*ci));
        let others = others.map(|ci| if self.new.unreported.contains(ci) { unreported(ci) } else { Visit::gone(*ci) });
        reported.chain(others).collect()
    }

    pub fn unread_cis(&self) -> UnreadCis {
        let examined = self.cis.iter().chain(self.assertions.records.keys()).copied().unique();
        UnreadCis {
            examined: (!self.payload.coverage.is_whole()).then(|| examined.collect()),
            unread: self.new.unread.iter().copied().sorted_unstable().collect(),
        }
    }

    /// `identities` has, for each candidate, the topic of what its ID method looks for. A removal is stamped under
    /// that too, as a late ingest would not find the removed CI, and would make it anew.
    pub fn observed(&self, identities: &[Option<Topic>], scope_attributes: &BTreeSet<String>) -> Observed {
        let (cis, mut stamped) = match &self.payload.coverage.extent {
            Extent::Whole => return Observed { checked: None, stamped: vec![Topic::LAYER] },
            Extent::Scope(_) => (self.cis.clone(), self.parts.clone()),
            Extent::Patch => {
                let cis = self.patched_cis();
                let topics = cis.iter().copied().map(Topic::ci).collect();
                (cis, topics)
            }
        };
        let removals = self.payload.cis.iter().zip(identities).filter(|(candidate, _)| candidate.is_removal);
        stamped.extend(removals.filter_map(|(_, identity)| *identity));

        let mut checked = stamped.clone();
        checked.push(Topic::LAYER);
        for ci in &cis {
            checked.extend(topics_of(scope_attributes, *ci, &self.stored.record(*ci)));
            checked.extend(topics_of(scope_attributes, *ci, &self.new.content.record(*ci)));
        }
        let covered =
            self.placements.iter().zip(identities).filter(|(at, _)| at.ci.is_some_and(|ci| cis.contains(&ci)));
        checked.extend(covered.filter_map(|(_, identity)| *identity));
        Observed {
            checked: Some(checked.into_iter().unique().collect()),
            stamped: stamped.into_iter().unique().collect(),
        }
    }

    /// The CIs that a patch says something about. Many agents may name one hypervisor as the end of a relation,
    /// and their clocks must not make them each other's late retries.
    fn patched_cis(&self) -> HashSet<CiId> {
        let placed = self.payload.cis.iter().zip(self.placements).filter_map(|(it, at)| Some((it, at.ci?)));
        let described = placed.filter(|(candidate, ci)| {
            let mut identity: Vec<&str> = Vec::new();
            candidate.id_method.for_each_leaf(&mut |leaf| identity.extend(leaf.names()));
            let is_changed = self.stored.records.get(ci) != self.new.content.records.get(ci);
            is_changed || candidate.is_removal || given_names(candidate).any(|name| !identity.contains(&name))
        });
        let starts = self.assertions.edges.keys().chain(&self.assertions.removed_edges).map(|edge| edge.from);
        described.map(|(_, ci)| ci).chain(starts).collect()
    }
}

/// The attributes for which a candidate has a valid value, or null.
fn given_names(candidate: &Candidate) -> impl Iterator<Item = &str> {
    let attributes = &candidate.attributes;
    attributes.valid.iter().map(|(name, _)| name).chain(attributes.nulls.iter().map(Name::as_str))
}
