//! A payload's gaps, in terms of the CIs that its candidates found.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Edge, Name, Payload, Record, Unread};

use super::assertions::NamesOf;
use crate::Placement;
use crate::placing::targets::Targets;

/// Each field but one gathers a variant of [`Unread`].
#[derive(Default)]
pub struct Gaps {
    /// For each attribute, the values that name CIs.
    marks: HashMap<Name, HashSet<Name>>,
    pub has_any_ci: bool,
    pub unlisted_by: Option<Name>,
    predicates: HashSet<Name>,
    pub attributes: NamesOf<CiId>,
    /// The attributes of relations that are invalid, or were not read.
    pub edge_attributes: NamesOf<Edge>,
    relations: HashSet<(CiId, Name)>,
    /// For a CI, the predicates that lead to its children.
    pub children: HashMap<CiId, BTreeSet<Name>>,
}

impl Gaps {
    /// Those that the payload lists, and those that its faults leave.
    pub fn of(payload: &Payload, targets: &Targets) -> Self {
        let placements = &targets.progress.placements;
        let mut gaps = Self::default();
        for gap in &payload.coverage.gaps {
            gaps.add(&gap.part, placements);
        }
        for (candidate, each) in payload.cis.iter().enumerate() {
            for name in each.attributes.invalid_names() {
                gaps.add(&Unread::Attribute { candidate, name: name.into() }, placements);
            }
        }
        // The candidate that could not be identified may be any stored CI.
        if targets.identity_was_invalid {
            gaps.add(&Unread::AnyCi, placements);
        }
        gaps
    }

    /// The gaps of a candidate that was dropped concern no CI.
    pub fn add(&mut self, part: &Unread, placements: &[Placement]) {
        match part {
            Unread::Cis { attribute, values } => {
                self.marks.entry(attribute.clone()).or_default().extend(values.iter().cloned());
            }
            Unread::AnyCi => self.has_any_ci = true,
            Unread::Unlisted { attribute } => self.unlisted_by = Some(attribute.clone()),
            Unread::Predicate(predicate) => _ = self.predicates.insert(predicate.clone()),
            Unread::Attribute { candidate, name } => {
                let Some(ci) = placements[*candidate].ci else { return };
                self.attributes.entry(ci).or_default().insert(name.clone());
            }
            Unread::Relations { candidate, predicate } => {
                let Some(ci) = placements[*candidate].ci else { return };
                self.relations.insert((ci, predicate.clone()));
            }
            Unread::Children { candidate, predicate } => {
                let Some(ci) = placements[*candidate].ci else { return };
                self.relations.insert((ci, predicate.clone()));
                self.children.entry(ci).or_default().insert(predicate.clone());
            }
        }
    }

    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Whether one of them marks the CI that has these stored attributes.
    pub fn is_marked(&self, stored: &Record) -> bool {
        let is_marked = |name: &str, item: &str| self.marks.get(name).is_some_and(|values| values.contains(item));
        self.has_marks() && stored.iter().any(|(name, value)| value.items().any(|item| is_marked(name, item)))
    }

    /// Whether the relations of its sort were not read, everywhere or at one of its ends.
    pub fn include(&self, edge: &Edge) -> bool {
        let predicate = edge.predicate();
        let is_unread_at = |ci: CiId| self.relations.contains(&(ci, predicate.into()));
        let is_unread_at_an_end = !self.relations.is_empty() && (is_unread_at(edge.from) || is_unread_at(edge.to));
        self.predicates.contains(predicate) || is_unread_at_an_end
    }
}
