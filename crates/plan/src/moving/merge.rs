//! Moves all that a layer says about one CI onto another.

use itertools::Itertools;
use stratigraph_model::{
    CiId, Code, Content, Error, KeyNotes, RecordChange, Recorded, Result, Setting, Value, message, quoted,
};

use crate::issues::MAX_LISTED;
use crate::{Moved, Moves, Needs, Side};

#[derive(Clone, Copy)]
pub struct Merge {
    pub from: CiId,
    pub into: CiId,
    /// Whose value stays where a layer has one for each.
    pub prefer: Option<Side>,
}

impl Merge {
    pub fn needs(self) -> Needs {
        Moves::one(self.from, self.into).needs()
    }

    /// `stored` holds all that the layer says about the two.
    pub fn plan(self, layer: &str, stored: &Content, notes: &KeyNotes) -> Result<Moved> {
        let moves = Moves::one(self.from, self.into);
        if self.prefer.is_none() {
            let [before, after] = [self.from, self.into].map(|ci| stored.record(ci));
            let of_cis = RecordChange { subject: self.into, before, after };
            // Two relations that become one agree if it does not matter which wins.
            let [of_from, of_into] = [Side::From, Side::Into].map(|winner| moves.edges(&stored.edges, winner));
            let of_edges = RecordChange::between(&of_from, &of_into);
            let of_edges = of_edges.iter().flat_map(|both| {
                conflicts(both).map(|conflict| format!("on a relation {}, {conflict}", both.subject.predicate()))
            });
            check_agreement(layer, conflicts(&of_cis).chain(of_edges))?;
        }
        Ok(moves.plan_preferring(self.prefer.unwrap_or(Side::Into), stored, notes))
    }
}

fn conflicts<S: Recorded>(both: &RecordChange<S>) -> impl Iterator<Item = String> {
    let show = |value: Value| if value.is_mask() { "a mask".to_owned() } else { quoted(&value.items().join(", ")) };
    both.changes()
        .filter_map(move |it| Some(format!("{} is {} and {}", quoted(it.name), show(it.before?), show(it.after?))))
}

fn check_agreement(layer: &str, conflicts: impl Iterator<Item = String>) -> Result<()> {
    match conflicts.take(MAX_LISTED).join("; ") {
        listed if listed.is_empty() => Ok(()),
        listed => {
            let fault = format!("the layer {layer} describes both CIs, and differently: {listed}");
            Err(Error::saying(Code::Conflict, message![fault, ". Say with ", Setting::Prefer, " whose values stay"]))
        }
    }
}
