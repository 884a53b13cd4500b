//! Decides what stays in a layer. Every write that can remove something goes through [`rewrite`].
//!
//! Say that the layer has `a1` and `a2` with the label `a`, `b1` with `b`, and the package `ssl` with none:
//!
//! ```text
//! a1 uses ssl    a2 uses ssl    b1 calls a2
//! ```
//!
//! An ingest of the scope `a` then sends `a1` alone. `a2` goes, with both of its relations. `a1 uses ssl` is
//! covered and was not sent, so it goes. That was the last relation of `ssl`, which goes too. `b1` stays.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{CiId, Content, Edge, Extent, Finger, Record, Records, Scope};

use super::assertions::Assertions;
use super::fate::{Fate, Fates};
use super::say::{Say, Unread};

pub struct Rewritten {
    /// What takes the place of `stored`.
    pub content: Content,
    /// The CIs that stay although they are nobody's target.
    pub unreported: HashSet<CiId>,
    /// Those of them that stay only because their source could not read them.
    pub unread: HashSet<CiId>,
    /// The relations between shared CIs that the scope claims, and could not read.
    pub unread_claims: HashSet<Edge>,
    /// The relations of the write that belong to another scope, by their positions in [`Assertions::edges`].
    pub skipped: Vec<usize>,
}

/// `stored` is the layer, or at least the part of it that [`Needs`](crate::Needs) names.
pub fn rewrite(stored: &Content, assertions: &Assertions, extent: &Extent) -> Rewritten {
    let rules = Rules { stored, assertions, extent, fates: Fates::new(stored, assertions, extent) };
    let mut new = Rewritten {
        content: Content { records: assertions.records.clone(), edges: assertions.edges.clone() },
        unreported: HashSet::default(),
        unread: HashSet::default(),
        unread_claims: HashSet::default(),
        skipped: Vec::new(),
    };
    rules.settle_records(&mut new);
    rules.settle_edges(&mut new);
    if let Extent::Scope(scope) = extent {
        rules.remove_unused(scope, &mut new);
    }
    new
}

/// The label of the scope that covers a relation: that of its start, or else that of its end.
pub fn owner<'a>(scope: &Scope, records: &'a Records, edge: &Edge) -> Option<&'a str> {
    let label = |ci: CiId| scope.label_of(records.get(&ci)?);
    label(edge.from).or_else(|| label(edge.to))
}

struct Rules<'a> {
    stored: &'a Content,
    assertions: &'a Assertions,
    extent: &'a Extent,
    fates: Fates<'a>,
}

impl Rules<'_> {
    fn settle_records(&self, new: &mut Rewritten) {
        let records = &mut new.content.records;
        let mut finger = Finger::default();
        for (ci, old) in &self.stored.records {
            if let Some(sent) = finger.get_mut(records, ci) {
                self.add_what_stays(*ci, old, sent);
                continue;
            }
            let fate = self.fates.of(*ci, old);
            let staying = match fate {
                Fate::Goes => continue,
                Fate::Claimed => self.assertions.claims.cis.without_its_own(ci, old),
                Fate::Outside | Fate::Unread | Fate::Unlisted => old.clone(),
            };
            records.insert(*ci, staying);
            new.unreported.insert(*ci);
            new.unread.extend((fate == Fate::Unread).then_some(*ci));
        }
        records.retain(|_, record| !record.is_empty());
    }

    /// Adds to a target's `record` those of its `old` attributes that stay.
    fn add_what_stays(&self, ci: CiId, old: &Record, record: &mut Record) {
        let Assertions { gaps, claims, removed_attributes, .. } = self.assertions;
        let usual = || match self.extent.replaces(record) {
            true => Say::Replaces,
            false => Say::patch(removed_attributes.get(&ci)),
        };
        let say = claims.say_on_ci(ci, record).unwrap_or_else(usual);
        let unread = Unread { is_all: gaps.is_marked(old), names: gaps.attributes.get(&ci) };
        say.complete(record, old, unread);
    }

    /// As [`Self::add_what_stays`], for a relation.
    fn restate(&self, edge: &Edge, old: &Record, record: &mut Record, records: &Records) {
        let Assertions { gaps, claims, removed_edge_attributes, .. } = self.assertions;
        // A write replaces the attributes of exactly those relations that it would remove if it lacked them.
        let is_covered = self.covers(edge, records);
        let usual = || if is_covered { Say::Replaces } else { Say::patch(removed_edge_attributes.get(edge)) };
        let say = claims.say_on_relation(edge, record, &self.assertions.records).unwrap_or_else(usual);
        let is_all = is_covered && self.is_unread(edge, records);
        say.complete(record, old, Unread { is_all, names: gaps.edge_attributes.get(edge) });
    }

    fn settle_edges(&self, new: &mut Rewritten) {
        let Content { records, edges } = &mut new.content;
        if let Extent::Scope(scope) = self.extent {
            let is_foreign = |edge: &Edge| owner(scope, records, edge).is_some_and(|label| !scope.contains(label));
            new.skipped = edges.keys().positions(is_foreign).collect();
            edges.retain(|edge, _| !is_foreign(edge));
        }
        let mut finger = Finger::default();
        for (edge, old) in &self.stored.edges {
            if let Some(sent) = finger.get_mut(edges, edge) {
                if sent != old {
                    self.restate(edge, old, sent, records);
                }
                continue;
            }
            let fate = self.fate_of(edge, records);
            let staying = match fate {
                Fate::Goes => continue,
                Fate::Claimed => self.assertions.claims.relations.without_its_own(edge, old),
                Fate::Outside | Fate::Unread | Fate::Unlisted => old.clone(),
            };
            let is_unread = fate == Fate::Unread;
            if is_unread && self.assertions.claims.relations.has(edge) {
                new.unread_claims.insert(edge.clone());
            }
            edges.insert(edge.clone(), staying);
            for ci in [edge.from, edge.to].into_iter().filter(|ci| !self.is_target(*ci)) {
                new.unreported.insert(ci);
                new.unread.extend(is_unread.then_some(ci));
            }
        }
    }

    /// What becomes of a stored relation, unless the write has it. `records` are the new ones: labels count as they are
    /// after the write.
    fn fate_of(&self, edge: &Edge, records: &Records) -> Fate {
        match () {
            () if !self.covers(edge, records) => Fate::Outside,
            () if self.is_unread(edge, records) => Fate::Unread,
            () if self.is_among_unlisted(edge) => Fate::Unlisted,
            () if self.is_claimed_by_others(edge, records) => Fate::Claimed,
            () => self.fates.holding(self.stored, edge).unwrap_or(Fate::Goes),
        }
    }

    fn covers(&self, edge: &Edge, records: &Records) -> bool {
        let mut ends = [edge.from, edge.to].into_iter();
        match self.extent {
            Extent::Whole => true,
            Extent::Scope(scope) => {
                let is_removed = |ci: CiId| self.is_emptied(ci, records) && !self.is_target(ci);
                let is_claimed = || self.assertions.claims.relations.has(edge);
                ends.any(is_removed)
                    || owner(scope, records, edge).map_or_else(is_claimed, |label| scope.contains(label))
            }
            Extent::Patch => {
                let is_removed = |ci: CiId| self.assertions.removed_cis.contains(&ci) && !self.is_named_by_gap(ci);
                ends.any(is_removed) || self.assertions.removed_edges.contains(edge)
            }
        }
    }

    /// Whether a gap keeps the relation.
    fn is_unread(&self, edge: &Edge, records: &Records) -> bool {
        let ends = [edge.from, edge.to];
        let was_not_listed =
            self.assertions.gaps.include(edge) || ends.iter().any(|ci| self.fates.is_unread_child(*ci));
        let has_both_ends = || !ends.iter().any(|ci| self.is_emptied(*ci, records));
        let is_among_kept_cis = ends.iter().all(|ci| self.is_named_by_gap(*ci));
        let has_a_doubtful_end = self.fates.may_be_any_ci() && !ends.iter().all(|ci| self.is_target(*ci));
        was_not_listed && has_both_ends() || is_among_kept_cis || has_a_doubtful_end
    }

    fn is_claimed_by_others(&self, edge: &Edge, records: &Records) -> bool {
        let has_both_ends = || !self.is_emptied(edge.from, records) && !self.is_emptied(edge.to, records);
        let claims = &self.assertions.claims.relations;
        claims.has(edge) && claims.others_have(edge) && has_both_ends()
    }

    fn is_among_unlisted(&self, edge: &Edge) -> bool {
        let is_unlisted =
            |ci: CiId| !self.is_target(ci) && self.fates.of(ci, &self.stored.record(ci)) == Fate::Unlisted;
        self.assertions.gaps.unlisted_by.is_some() && is_unlisted(edge.from) && is_unlisted(edge.to)
    }

    fn is_target(&self, ci: CiId) -> bool {
        self.assertions.records.contains_key(&ci)
    }

    fn is_named_by_gap(&self, ci: CiId) -> bool {
        let gaps = &self.assertions.gaps;
        gaps.has_marks() && self.stored.records.get(&ci).is_some_and(|record| gaps.is_marked(record))
    }

    fn is_emptied(&self, ci: CiId, records: &Records) -> bool {
        self.stored.records.contains_key(&ci) && !records.contains_key(&ci)
    }

    /// No scope covers a CI without a label, so it would stay for ever. It goes with its last relation, unless it is
    /// shared and so goes with its last claim.
    fn remove_unused(&self, scope: &Scope, new: &mut Rewritten) {
        let Content { records, edges } = &mut new.content;
        let removed = self.stored.edges.keys().filter(|edge| !edges.contains_key(*edge));
        let mut unused: HashSet<CiId> = removed.flat_map(|edge| [edge.from, edge.to]).collect();
        for edge in edges.keys() {
            unused.remove(&edge.from);
            unused.remove(&edge.to);
        }
        for ci in unused {
            let has_an_owner = records.get(&ci).is_some_and(|it| scope.label_of(it).is_some() || it.is_shared());
            if !has_an_owner && !self.is_target(ci) && !self.is_named_by_gap(ci) {
                records.swap_remove(&ci);
                new.unreported.remove(&ci);
            }
        }
    }
}
