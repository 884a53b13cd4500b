//! Says what becomes of a stored CI that no candidate has found. Whoever needs to know if a CI would go asks here.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{CiId, Content, Edge, Extent, Name, Record};

use super::assertions::Assertions;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Goes,
    /// The write does not cover it.
    Outside,
    /// It is shared, and stays as another scope still reports it.
    Claimed,
    /// It stays, as its source could not read it.
    Unread,
    /// It stays, as its source passed it over and cannot say that it is gone.
    Unlisted,
}

pub struct Fates<'a> {
    extent: &'a Extent,
    assertions: &'a Assertions,
    /// Where there is a gap for what is not listed, the values that are.
    listed: HashSet<&'a str>,
    unread_children: HashSet<CiId>,
    /// The shared CIs that stay for a CI which the source could not read or passed over, each with that one's fate.
    held: HashMap<CiId, Fate>,
}

impl<'a> Fates<'a> {
    pub fn new(stored: &'a Content, assertions: &'a Assertions, extent: &'a Extent) -> Self {
        let listed = listed_values(stored, assertions);
        let mut fates =
            Self { extent, assertions, listed, unread_children: HashSet::default(), held: HashMap::default() };
        fates.unread_children = fates.find_unread_children(stored);
        let holds = |edge: &Edge| fates.holding(stored, edge).map(|fate| (edge.to, fate));
        fates.held = stored.edges.keys().filter_map(holds).collect();
        fates
    }

    /// If the relation leads to a shared CI from one that stays unseen, as from a host that is down to its package, that
    /// one's fate. Nothing says that it has lost the package, so both the relation and its end stay with it.
    pub fn holding(&self, stored: &Content, edge: &Edge) -> Option<Fate> {
        let gaps = &self.assertions.gaps;
        if gaps.unlisted_by.is_none() && !gaps.has_marks() || self.assertions.records.contains_key(&edge.from) {
            return None;
        }
        let start = stored.records.get(&edge.from).filter(|start| !start.is_shared())?;
        let leads_to_shared = stored.records.get(&edge.to).is_some_and(Record::is_shared);
        leads_to_shared.then(|| self.of(edge.from, start)).filter(|fate| matches!(fate, Fate::Unread | Fate::Unlisted))
    }

    /// `stored` has the CI's attributes in the layer.
    pub fn of(&self, ci: CiId, stored: &Record) -> Fate {
        let gaps = &self.assertions.gaps;
        let value = gaps.unlisted_by.as_ref().and_then(|attribute| stored.scalar(attribute));
        if !self.is_covered(ci, stored) {
            Fate::Outside
        } else if gaps.is_marked(stored) || self.is_unread_child(ci) || self.may_be_any_ci() {
            Fate::Unread
        } else if stored.is_shared() && self.assertions.claims.cis.others_have(&ci) {
            Fate::Claimed
        } else if value.is_some_and(|value| !self.listed.contains(value)) {
            Fate::Unlisted
        } else {
            self.held.get(&ci).copied().unwrap_or(Fate::Goes)
        }
    }

    pub fn is_unread_child(&self, ci: CiId) -> bool {
        self.unread_children.contains(&ci)
    }

    /// Whether what was not read may be any CI. A patch removes only what it names, and so has no such doubt.
    pub fn may_be_any_ci(&self) -> bool {
        self.assertions.gaps.has_any_ci && *self.extent != Extent::Patch
    }

    fn is_covered(&self, ci: CiId, stored: &Record) -> bool {
        match self.extent {
            Extent::Whole => true,
            Extent::Scope(scope) => scope.covers(stored) || stored.is_shared() && self.assertions.claims.cis.has(&ci),
            Extent::Patch => self.assertions.removed_cis.contains(&ci),
        }
    }

    /// The CIs that are nobody's target, and to which a gap's predicates lead in any number of steps.
    fn find_unread_children(&self, stored: &Content) -> HashSet<CiId> {
        let parents = &self.assertions.gaps.children;
        let mut children = HashSet::default();
        if parents.is_empty() || *self.extent == Extent::Patch {
            return children;
        }
        // Any other CI stays anyway, or has its own say.
        let is_at_stake =
            |ci: CiId| !self.assertions.records.contains_key(&ci) && self.is_covered(ci, &stored.record(ci));
        let leading = stored
            .edges
            .keys()
            .filter(|edge| !edge.is_mask() && is_at_stake(edge.to))
            .into_group_map_by(|edge| edge.from);
        let leading: HashMap<CiId, Vec<&Edge>> = leading.into_iter().collect();

        // Parents with the same predicates share one walk, so a child that many have is visited once.
        let parents = parents.iter().map(|(ci, predicates)| (predicates, *ci));
        for (predicates, mut open) in parents.into_group_map::<&BTreeSet<Name>, CiId>() {
            let mut reached = HashSet::default();
            while let Some(ci) = open.pop() {
                let edges = leading.get(&ci).into_iter().flatten().filter(|edge| predicates.contains(edge.predicate()));
                open.extend(edges.map(|edge| edge.to).filter(|child| reached.insert(*child)));
            }
            children.extend(reached);
        }
        children
    }
}

/// The targets' values, as sent and as stored. So a renamed host lists its old name too, and the parts that it no
/// longer has do not stay behind under that.
fn listed_values<'a>(stored: &'a Content, assertions: &'a Assertions) -> HashSet<&'a str> {
    let Some(attribute) = &assertions.gaps.unlisted_by else { return HashSet::default() };
    let records = assertions.records.iter().flat_map(|(ci, sent)| [Some(sent), stored.records.get(ci)]).flatten();
    records.filter_map(|record| record.scalar(attribute)).collect()
}
