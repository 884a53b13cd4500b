//! All that a layer has ever said about one CI, and how to take values out of that for good.
//!
//! Say that `password` was added in revision 1 beside `name`, and changed alone in revision 2. Without it, the step
//! of revision 1 adds only `name`, and that of revision 2 is gone.

use super::{CiId, Counts, RecordChange, Revision, Stamped, Value};

pub struct Trail {
    pub ci: CiId,
    pub present: Stamped,
    /// Newest first.
    pub steps: Vec<TrailStep>,
}

pub struct TrailStep {
    pub revision: Revision,
    /// The attributes that it changed or removed, as they were.
    pub replaced: Stamped,
}

/// A time in which a CI had attributes in the layer, without a break.
#[derive(Clone, Copy)]
pub struct Stay {
    /// `None` if that is pruned.
    pub arrival: Option<Revision>,
    /// `None` if it still has them.
    pub departure: Option<Revision>,
}

impl Stay {
    /// Whether a value that this revision replaced was one of this stay.
    pub fn had_value_replaced_in(self, revision: Revision) -> bool {
        self.arrival < Some(revision) && self.departure.is_none_or(|departure| revision <= departure)
    }
}

/// A step as it is once some values were never there.
#[derive(Debug)]
pub struct MendedStep {
    pub ci: CiId,
    pub revision: Revision,
    pub replaced: Stamped,
    /// It leaves the CI without attributes.
    pub empties: bool,
    pub old_counts: Counts,
    /// If these are all 0, the step changes nothing any more.
    pub new_counts: Counts,
}

impl Trail {
    /// Each with the revision that replaced it. A mask is no value.
    pub fn past_values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (Revision, Value<'a>)> {
        let values = self.steps.iter().filter_map(move |step| Some((step.revision, step.replaced.record.get(name)?)));
        values.filter(|(_, value)| !value.is_mask())
    }

    /// Newest first.
    pub fn stays(&self) -> Vec<Stay> {
        let mut stays = Vec::new();
        let mut after = self.present.clone();
        let mut departure = None;
        for TrailStep { revision, replaced } in &self.steps {
            let before = after.undo(*revision, replaced);
            if after.record.is_empty() {
                departure = Some(*revision);
            } else if before.record.is_empty() {
                stays.push(Stay { arrival: Some(*revision), departure });
            }
            after = before;
        }
        stays.extend((!after.record.is_empty()).then_some(Stay { arrival: None, departure }));
        stays
    }

    /// The steps that differ without those of the attribute's [`Self::past_values`] that `goes` chooses.
    pub fn without(&self, name: &str, goes: impl Fn(Revision, Value) -> bool) -> Vec<MendedStep> {
        let counts = |before: &Stamped, after: &Stamped| -> Counts {
            let change = RecordChange { subject: self.ci, before: before.record.clone(), after: after.record.clone() };
            change.changes().map(|each| each.kind()).sum()
        };
        let mut mended = Vec::new();
        let mut old_after = self.present.clone();
        let mut new_after = self.present.clone();
        for TrailStep { revision, replaced } in &self.steps {
            let stays = |each: &str, value: Value| each != name || value.is_mask() || !goes(*revision, value);
            let staying: Stamped = replaced.iter().filter(|(each, value, _)| stays(each, *value)).collect();
            let old_before = old_after.undo(*revision, replaced);
            let new_before = new_after.undo(*revision, &staying);
            if old_after.record != new_after.record || staying.record != replaced.record {
                mended.push(MendedStep {
                    ci: self.ci,
                    revision: *revision,
                    replaced: staying,
                    empties: new_after.record.is_empty(),
                    old_counts: counts(&old_before, &old_after),
                    new_counts: counts(&new_before, &new_after),
                });
            }
            old_after = old_before;
            new_after = new_before;
        }
        mended
    }
}
