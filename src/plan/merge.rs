//! Moves all that a layer says about one CI onto another.

use itertools::Itertools;

use super::issues::MAX_LISTED;
use super::{Needs, Patch, Visit};
use crate::model::{CiId, Code, Content, Delta, Edge, Error, Record, RecordChange, Result, Value, quoted};

#[derive(Clone, Copy)]
pub struct Merge {
    pub from: CiId,
    pub into: CiId,
    /// Whose value stays where a layer has one for each.
    pub prefer: Option<Side>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    From,
    Into,
}

impl Merge {
    pub fn needs(self) -> Needs {
        Patch::removing([self.from, self.into]).needs()
    }

    /// `stored` holds all that the layer says about the two.
    pub fn plan(self, layer: &str, stored: &Content) -> Result<Delta> {
        let [from, into] = [self.from, self.into].map(|ci| stored.record(ci));
        let record = Record::overlay(if self.prefer == Some(Side::From) { [&from, &into] } else { [&into, &from] });
        if self.prefer.is_none() {
            check_agreement(layer, &RecordChange { ci: self.into, before: from, after: into })?;
        }
        let moved = |ci| if ci == self.from { self.into } else { ci };
        let edges = stored.edges.iter().map(|edge| Edge { from: moved(edge.from), to: moved(edge.to), ..edge.clone() });
        let mut patch = Patch::removing([self.from]);
        patch.said.records.insert(self.into, record);
        patch.said.edges.extend(edges);
        Ok(patch.plan(stored))
    }

    /// The CI that stays was last seen when either of the two was.
    pub fn visits(self, stored: &Content, delta: &Delta) -> Vec<Visit> {
        let parts = [self.from, self.into].into_iter().filter(|ci| stored.cis().contains(ci));
        let parts = parts.map(|ci| (ci, stored.record(ci))).collect();
        let change = delta.records.iter().find(|change| change.ci == self.into);
        let record = change.map_or_else(|| stored.record(self.into), |change| change.after.clone());
        vec![Visit::gone(self.from), Visit::merged(self.into, record, parts)]
    }
}

fn check_agreement(layer: &str, both: &RecordChange) -> Result<()> {
    let show = |value: Value| if value.is_mask() { "a mask".to_owned() } else { quoted(&value.items().join(", ")) };
    let conflicts = both
        .changes()
        .filter_map(|it| Some(format!("{} is {} and {}", quoted(it.name), show(it.before?), show(it.after?))));
    match conflicts.take(MAX_LISTED).join("; ") {
        listed if listed.is_empty() => Ok(()),
        listed => Err(Error::new(
            Code::Conflict,
            format_args!(
                "the layer {layer} describes both CIs, and differently: {listed}. Say with prefer whose values stay"
            ),
        )),
    }
}
