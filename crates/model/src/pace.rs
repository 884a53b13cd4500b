//! How often each part of a source runs, and so when it has gone silent. A source that has died reports no failure.

use chrono::TimeDelta;
use itertools::Itertools;

use super::{Extent, Name, Scope, Time, Topic};

const KEPT_PAUSES: usize = 9;
const LEAST_PATIENCE: TimeDelta = TimeDelta::hours(1);
/// For a part that has not run often enough to have a usual pause.
const FIRST_PATIENCE: TimeDelta = TimeDelta::days(2);

/// The runs of one part of a source.
#[derive(Clone, Debug, PartialEq)]
pub struct Pace {
    pub part: SourcePart,
    pub last_run_at: Time,
    /// Between its last runs, in seconds. The latest is first.
    pub pauses: Vec<i64>,
    /// Its last run ingested nothing.
    pub is_failing: bool,
}

/// What a source's runs cover.
#[derive(Clone, Debug, PartialEq)]
pub enum SourcePart {
    Whole,
    Label {
        attribute: Name,
        value: Name,
    },
    /// The runs of a scope that failed before they showed their labels.
    UnknownLabel {
        attribute: Name,
    },
    Patches,
}

impl SourcePart {
    pub fn all_of(extent: &Extent) -> Vec<Self> {
        match extent {
            Extent::Whole => vec![Self::Whole],
            Extent::Scope(Scope { attribute, values: None }) => {
                vec![Self::UnknownLabel { attribute: attribute.clone() }]
            }
            Extent::Scope(scope) => {
                scope.labels().map(|it| Self::Label { attribute: scope.attribute.clone(), value: it.into() }).collect()
            }
            Extent::Patch => vec![Self::Patches],
        }
    }

    pub fn is_known(&self) -> bool {
        !matches!(self, Self::UnknownLabel { .. })
    }

    pub fn topic(&self) -> Topic {
        match self {
            Self::Whole => Topic::LAYER,
            Self::Label { attribute, value } => Topic::label(attribute, value),
            Self::UnknownLabel { attribute } => Topic::attribute(attribute),
            Self::Patches => Topic::set(&[]),
        }
    }
}

impl Pace {
    pub fn new(part: SourcePart, first_run_at: Time) -> Self {
        Self { part, last_run_at: first_run_at, pauses: Vec::new(), is_failing: false }
    }

    /// A run that is older than the last says nothing of how the source is now.
    pub fn note_run(&mut self, time: Time, has_failed: bool) {
        if time > self.last_run_at {
            self.pauses.insert(0, (time - self.last_run_at).num_seconds());
            self.pauses.truncate(KEPT_PAUSES);
            self.last_run_at = time;
        } else if has_failed {
            return;
        }
        self.is_failing = has_failed;
    }

    /// Those of a layer's parts whose next run is overdue, longest first.
    pub fn silent(all: &[Self], now: Time) -> Vec<&Self> {
        let has_labels = all.iter().any(|pace| matches!(pace.part, SourcePart::Label { .. }));
        let is_expected_back = |pace: &&Self| match pace.part {
            SourcePart::Label { .. } => true,
            SourcePart::UnknownLabel { .. } => false,
            // One first load of everything may be followed by scopes alone.
            SourcePart::Whole => !has_labels || pace.usual_pause().is_some(),
            // Events come when they come, so they count only where there is nothing else to go by.
            SourcePart::Patches => all.len() == 1,
        };
        let overdue = all.iter().filter(is_expected_back).filter(|pace| now > pace.overdue_at());
        overdue.sorted_by_key(|pace| pace.last_run_at).collect()
    }

    pub fn overdue_at(&self) -> Time {
        self.last_run_at + self.usual_pause().map_or(FIRST_PATIENCE, |usual| (usual * 3).max(LEAST_PATIENCE))
    }

    fn usual_pause(&self) -> Option<TimeDelta> {
        let median = self.pauses.iter().sorted().nth(self.pauses.len() / 2)?;
        (self.pauses.len() >= 2).then(|| TimeDelta::seconds(*median))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(hour: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::hours(hour)
    }

    fn pace(part: SourcePart, hours: &[i64]) -> Pace {
        let mut pace = Pace::new(part, at(hours[0]));
        hours.iter().for_each(|hour| pace.note_run(at(*hour), false));
        pace
    }

    fn label(value: &str) -> SourcePart {
        SourcePart::Label { attribute: "site".into(), value: value.into() }
    }

    fn silent(all: &[Pace], hour: i64) -> Vec<SourcePart> {
        Pace::silent(all, at(hour)).into_iter().map(|pace| pace.part.clone()).collect()
    }

    #[test]
    fn each_scope_is_judged_by_its_own_pauses() {
        let all = [pace(label("hourly"), &[46, 47, 48]), pace(label("daily"), &[0, 24, 48]), pace(label("new"), &[48])];
        assert_eq!(silent(&all, 51), []);
        assert_eq!(silent(&all, 52), [label("hourly")]);
        assert_eq!(silent(&all, 97), [label("hourly"), label("new")]);
        assert_eq!(silent(&all, 121).len(), 3);
    }

    #[test]
    fn a_first_load_and_patches_are_not_expected_back_beside_other_runs() {
        let patches = pace(SourcePart::Patches, &[0, 1, 2]);
        assert_eq!(silent(&[pace(SourcePart::Whole, &[0]), patches.clone(), pace(label("a"), &[99])], 100), []);
        assert_eq!(silent(&[pace(SourcePart::Whole, &[0, 1, 2]), pace(label("a"), &[99])], 100), [SourcePart::Whole]);
        assert_eq!(silent(&[patches], 100), [SourcePart::Patches]);
    }

    #[test]
    fn a_late_failure_does_not_outweigh_a_later_success() {
        let mut pace = pace(SourcePart::Whole, &[5]);
        pace.note_run(at(4), true);
        assert!(!pace.is_failing);
        pace.note_run(at(6), true);
        assert!(pace.is_failing);
    }
}
