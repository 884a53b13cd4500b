//! Finds the stored children of the CIs whose source could not list them.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{CiId, Content, Edge, Extent, Name};

use super::assertions::Assertions;

/// The CIs that are nobody's target, and to which a candidate's `keepChildren` leads in any number of steps.
pub fn unread_children(stored: &Content, assertions: &Assertions, extent: &Extent) -> HashSet<CiId> {
    let mut children = HashSet::default();
    if assertions.unknown_children.is_empty() {
        return children;
    }
    // Any other CI stays anyway, or has its own say.
    let would_go = |ci: CiId| {
        let is_covered = match extent {
            Extent::Whole => true,
            Extent::Scope(scope) => scope.covers(&stored.record(ci)),
            Extent::Patch => false,
        };
        is_covered && !assertions.records.contains_key(&ci)
    };
    let leading: HashMap<CiId, Vec<&Edge>> =
        stored.edges.iter().filter(|edge| would_go(edge.to)).into_group_map_by(|edge| edge.from).into_iter().collect();

    // Parents with the same predicates share one walk, so a child that many have is visited once.
    let parents = assertions.unknown_children.iter().map(|(ci, predicates)| (predicates, *ci));
    for (predicates, mut open) in parents.into_group_map::<&BTreeSet<Name>, CiId>() {
        let mut reached = HashSet::default();
        while let Some(ci) = open.pop() {
            let edges = leading.get(&ci).into_iter().flatten().filter(|edge| predicates.contains(&edge.predicate));
            open.extend(edges.map(|edge| edge.to).filter(|child| reached.insert(*child)));
        }
        children.extend(reached);
    }
    children
}
