//! Moves all that a layer says about one CI onto another.

use itertools::Itertools;
use stratigraph_model::{CiId, Code, Content, Error, KeyNotes, RecordChange, Result, Setting, Value, message, quoted};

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
        let [from, into] = [self.from, self.into].map(|ci| stored.record(ci));
        if self.prefer.is_none() {
            check_agreement(layer, &RecordChange { ci: self.into, before: from, after: into })?;
        }
        Ok(Moves::one(self.from, self.into).plan_preferring(self.prefer.unwrap_or(Side::Into), stored, notes))
    }
}

fn check_agreement(layer: &str, both: &RecordChange) -> Result<()> {
    let show = |value: Value| if value.is_mask() { "a mask".to_owned() } else { quoted(&value.items().join(", ")) };
    let conflicts = both
        .changes()
        .filter_map(|it| Some(format!("{} is {} and {}", quoted(it.name), show(it.before?), show(it.after?))));
    match conflicts.take(MAX_LISTED).join("; ") {
        listed if listed.is_empty() => Ok(()),
        listed => {
            let fault = format!("the layer {layer} describes both CIs, and differently: {listed}");
            Err(Error::saying(Code::Conflict, message![fault, ". Say with ", Setting::Prefer, " whose values stay"]))
        }
    }
}
