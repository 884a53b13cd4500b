//! Looks at the records of all layers together, and works out which belong on one CI.
//!
//! [`Inventory`] lists the records, and [`Groups`] unites them. Here each group gets its CI.

mod explain;
mod groups;
mod inventory;

use stratigraph_model::CiId;

pub use self::explain::{Doubt, Regrouping};
use self::groups::Groups;
use self::inventory::Inventory;
pub use self::inventory::KeyedLayer;
use crate::{Decisions, Moves};

#[derive(Default)]
pub struct Reconciliation {
    /// One for each layer.
    pub moves: Vec<Moves>,
    /// For each ID that goes, the one to which it will lead.
    pub merges: Moves,
    /// The CIs that gain a record, or are new.
    pub regroupings: Vec<Regrouping>,
    pub doubts: Vec<Doubt>,
}

/// New CIs are numbered from `first_new`.
pub fn reconcile(layers: &[KeyedLayer], decisions: &Decisions, first_new: CiId) -> Reconciliation {
    let inventory = Inventory::of(layers, decisions);
    let groups = Groups::of(&inventory);

    let mut plan = Reconciliation { moves: vec![Moves::default(); layers.len()], ..Reconciliation::default() };
    let mut next_ci = first_new;
    for (group, members) in groups.all() {
        let entries = || members.iter().map(|member| &inventory.entries[*member]);
        let owners = || entries().filter(|entry| entry.owns_its_id);
        // The oldest ID, but first one with records that are to stay.
        let kept = owners().min_by_key(|entry| (!entry.stays, entry.ci)).map(|entry| entry.ci);
        let home = kept.unwrap_or(next_ci);
        if kept.is_none() {
            next_ci = next_ci.plus(1);
        }
        plan.merges.0.extend(owners().filter(|entry| entry.ci != home).map(|entry| (entry.ci, home)));
        for entry in entries().filter(|entry| entry.ci != home) {
            plan.moves[entry.layer].0.insert(entry.ci, home);
        }
        if entries().any(|entry| entry.ci != home) {
            plan.regroupings.push(explain::regrouping(&groups, group, home, kept.is_none()));
        }
    }
    // Corrections, and relations to a CI on which their layer has no record, follow the ID.
    for moves in &mut plan.moves {
        plan.merges.0.iter().for_each(|(from, into)| _ = moves.0.entry(*from).or_insert(*into));
    }
    plan.regroupings.sort_by_key(|regrouping| regrouping.ci);
    plan.doubts = explain::doubts(&groups);
    plan
}
