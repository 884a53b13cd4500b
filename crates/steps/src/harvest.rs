//! Makes the payload of what a run's steps have found, with a gap for all that they could not read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{
    ALL_LAYERS, Attributes, Candidate, Coverage, Gap, Mapping, Mappings, Name, Payload, Relation, SourceIssue,
    StepStatus, Time, Unread,
};
use stratigraph_sources::entities::{self, Harvest, temp_id};
use stratigraph_sources::secrets::Secrets;

use super::Step;
use super::job::{Found, RelationshipId, Shared, UnreadList};

impl Shared {
    /// The run's start is the payload's `observedAt`, so that a slow run cannot undo a later one.
    pub(super) fn harvest(&self, started_at: Time) -> Harvest {
        let integration = &self.integration;
        let mut found = self.found();
        let mut secrets = std::mem::take(&mut found.secrets);
        let (cis, mut mappings) = self.candidates(&mut found, &mut secrets);
        if found.consent.removes_missing_fields {
            mappings.confirm_missing();
        }
        let relations = found.take_relations();
        let coverage = Coverage { extent: integration.extent(), gaps: self.gaps(&found) };

        let issues = std::mem::take(&mut found.issues).into_iter();
        let mut source_issues = issues.map(|(subject, message)| SourceIssue { subject, message }).collect_vec();
        source_issues.extend(secrets.into_issue("To store one, list its name under the entity's storeSecrets"));

        let mut read_layers = vec![integration.layer.clone()];
        if cis.iter().any(|candidate| !candidate.keys.is_empty()) {
            read_layers.extend(integration.read_layers.clone().unwrap_or_else(|| vec![ALL_LAYERS.to_owned()]));
        }
        let observed_at = Some(started_at);
        let payload = Payload { coverage, mappings, observed_at, source_issues, ..Payload::new(cis, relations) };
        Harvest { payload, read_layers }
    }

    fn candidates(&self, found: &mut Found, secrets: &mut Secrets) -> (Vec<Candidate>, Mappings) {
        let integration = &self.integration;
        let mut candidates = Vec::new();
        let mut mappings: BTreeMap<Name, Mapping> = BTreeMap::new();
        for (kind, of_type) in std::mem::take(&mut found.entities) {
            // A step in Rust describes no mapping, and most often hands over its items as they came.
            let mut mapping = found.mappings.remove(&kind).unwrap_or_else(Mapping::of_all_fields);
            for (_, entity) in of_type.into_values().filter(|(_, entity)| !entity.is_transient) {
                let mut entity = Arc::unwrap_or_clone(entity);
                entity.account_for_its_fields(&mut mapping);
                entity.leave_out_secrets(secrets, &mut mapping);
                let lists = found.unread_lists.get(&temp_id(entity.id())).into_iter().flatten();
                let lists = lists.flat_map(|list| with_descendants(list, &integration.steps)).collect_vec();
                candidates.push(entity.candidate(&integration.layer, integration.scoping.label(), &lists));
            }
            mappings.insert(kind.into(), mapping);
        }
        (candidates, Mappings::new(entities::TYPE, mappings))
    }

    /// Those that concern more than one entity.
    fn gaps(&self, found: &Found) -> Vec<Gap> {
        let is_incomplete = |step: usize| {
            let has_failed = |step: &usize| found.failed_steps.contains(step);
            found.results[step].status == StepStatus::Disabled
                || has_failed(&step)
                || self.ancestors[step].iter().any(has_failed)
        };
        let steps = self.integration.steps.iter().enumerate();
        let declared = steps
            .flat_map(|(i, step)| step.entity_types.iter().chain(&step.relationship_types).map(move |kind| (i, kind)));
        let types = declared.chain(found.undeclared.iter().map(|(i, kind)| (*i, kind)));
        let mut gaps = entities::gaps(types.clone().filter(|(i, _)| is_incomplete(*i)).map(|(_, kind)| kind.as_str()));
        if self.integration.is_partial {
            let all = entities::gaps(types.map(|(_, kind)| kind.as_str()));
            gaps.extend(all.into_iter().map(|gap| Gap { is_intended: true, ..gap }));
        }
        gaps.extend(found.unread_predicates.iter().cloned().map(Unread::Predicate).map(Gap::from));
        gaps
    }
}

impl Found {
    fn take_relations(&mut self) -> Vec<Relation> {
        let relation = |(RelationshipId { from, predicate, to, key }, attributes): (_, Option<Box<Attributes>>)| {
            let mut attributes = attributes.map(|boxed| *boxed).unwrap_or_default();
            self.vanished_properties.get(&predicate).into_iter().flatten().for_each(|name| attributes.keep(name));
            entities::relation(&from, &predicate, &to).with_details(&key, attributes)
        };
        std::mem::take(&mut self.relationships).into_iter().map(relation).collect()
    }
}

/// Children that were not listed were not asked for their own children either, so those are unread too.
fn with_descendants(list: &UnreadList, steps: &[Step]) -> Vec<UnreadList> {
    let UnreadList::Children(predicate) = list else { return vec![list.clone()] };
    let all = || steps.iter().filter_map(|step| step.parentage.as_ref());
    let mut open = all().filter(|it| it.predicate == *predicate).collect_vec();
    // Steps may share a predicate, so it is the types that say where the walk has been.
    let mut types = BTreeSet::new();
    let mut predicates = BTreeSet::new();
    while let Some(parentage) = open.pop() {
        predicates.insert(&parentage.predicate);
        if types.insert(&parentage.child_type) {
            open.extend(all().filter(|it| it.parent_type == parentage.child_type));
        }
    }
    predicates.into_iter().cloned().map(UnreadList::Children).collect()
}
