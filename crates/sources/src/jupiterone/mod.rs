//! What a JupiterOne integration uploads, as one payload.

mod targets;
mod upload;

use std::collections::{BTreeMap, BTreeSet};

use stratigraph_model::{
    ALL_LAYERS, AttributesBuilder, Candidate, Coverage, Extent, IdMethod, NoTargetHandling, Payload, Relation, Result,
    SameTargetHandling, SourceIssue, check_count, quoted,
};

use self::targets::Targets;
pub use self::upload::Upload;
use self::upload::{Entity, MappingDirection, Relationship};
use super::entities::{self, Harvest, IDENTITY, KEY, SOURCE};

/// All entities are indexed once for each.
const MAX_DIFFERENT_FILTERS: usize = 200;

#[derive(Default)]
struct Job<'a> {
    layer: &'a str,
    is_patch: bool,
    entities: BTreeMap<String, Candidate>,
    targets: Targets,
    relations: Vec<Relation>,
    issues: BTreeMap<String, String>,
}

/// Joins a job's uploads, in whatever order they came. `partial_types` must not lose anything.
pub fn harvest(layer: &str, is_patch: bool, uploads: &[Vec<u8>], partial_types: &[String]) -> Result<Harvest> {
    let mut job = Job { layer, is_patch, ..Job::default() };
    let mut filters: BTreeSet<Vec<String>> = BTreeSet::new();
    for body in uploads {
        let upload = Upload::read(body, is_patch)?;
        filters.extend(upload.target_filters().flatten().map(|names| names.all().to_vec()));
        check_count(filters.len(), MAX_DIFFERENT_FILTERS).map_err(|error| error.at("the job's targetFilterKeys"))?;
        let Upload { entities, relationships, events, .. } = upload;
        entities.into_iter().for_each(|entity| job.add_entity(entity));
        relationships.into_iter().for_each(|relationship| job.add_relationship(relationship));
        for event in events.iter().filter(|event| event.is_problem()) {
            // What follows the bracket has an ID that differs from run to run.
            let subject = event.description.split(" (").next().unwrap_or_default();
            job.issues.insert(subject.to_owned(), event.description.clone());
        }
    }
    for kind in partial_types {
        let message = format!("The integration did not read all of {}, so none of it was removed.", quoted(kind));
        job.issues.insert(format!("partial {kind}"), message);
    }
    Ok(job.finish(partial_types))
}

impl Job<'_> {
    fn add_entity(&mut self, Entity { key, kind, rest }: Entity) {
        let mut attributes = rest.attributes(self.layer, kind.as_deref(), Some(&key));
        if self.is_patch {
            let nulls = rest.properties.iter().filter(|(name, value)| value.is_null() && !name.is_empty());
            nulls.for_each(|(name, _)| attributes.add_null(name));
        }
        let new = match kind {
            Some(_) => entities::candidate(&key, &IDENTITY, attributes),
            None => stored_entity(&key, attributes),
        };
        let earlier = self.entities.entry(key.clone()).or_insert_with(|| new.clone());
        // The same entity again is a retry.
        if *earlier != new {
            let message = format!("Two entities have the _key {}, and one was dropped.", quoted(&key));
            self.issues.insert(format!("repeated key {key}"), message);
        }
        if new.attributes.valid.packed() > earlier.attributes.valid.packed() {
            *earlier = new;
        }
    }

    fn add_relationship(&mut self, relationship: Relationship) {
        let mut attributes = AttributesBuilder::default();
        for (name, value) in relationship.own_properties() {
            if value.is_null() { attributes.add_null(name) } else { attributes.add_json(name, value) }
        }
        let key = entities::relation_key(relationship.telling_key().unwrap_or_default()).into_owned();
        let Relationship { kind, from, to, mapping, .. } = relationship;
        let (from, to) = match mapping {
            None => (from.unwrap_or_default(), to.unwrap_or_default()),
            Some(mapping) => {
                let target = self.targets.add(self.layer, &mapping, &kind);
                match mapping.relationship_direction {
                    MappingDirection::Forward => (mapping.source_entity_key, target),
                    MappingDirection::Reverse => (target, mapping.source_entity_key),
                }
            }
        };
        self.relations.push(entities::relation(&from, &kind, &to).with_details(&key, attributes.finish()));
    }

    fn finish(mut self, partial_types: &[String]) -> Harvest {
        self.sort_relations();
        if self.is_patch {
            self.add_stored_ends();
        }
        let others = (!self.targets.is_empty()).then_some(ALL_LAYERS);
        let read_layers = [self.layer].into_iter().chain(others).map(str::to_owned).collect();
        let mut cis: Vec<Candidate> = self.entities.into_values().collect();
        cis.extend(self.targets.into_candidates(&cis, partial_types));
        let source_issues =
            self.issues.into_iter().map(|(subject, message)| SourceIssue { subject, message }).collect();
        let gaps = entities::gaps(partial_types.iter().map(String::as_str));
        let coverage = Coverage { extent: if self.is_patch { Extent::Patch } else { Extent::Whole }, gaps };
        Harvest { payload: Payload { coverage, source_issues, ..Payload::new(cis, self.relations) }, read_layers }
    }

    /// The payload must not depend on the order of the uploads. Those with the same ends and key become one.
    fn sort_relations(&mut self) {
        fn identity(it: &Relation) -> (&str, &str, &str, Option<&str>) {
            (&it.from, &it.predicate, &it.to, it.key())
        }
        self.relations.sort_by(|a, b| identity(a).cmp(&identity(b)));
        self.relations.dedup_by(|later, first| {
            let is_repeat = identity(later) == identity(first);
            if let Some(added) = later.attributes().filter(|_| is_repeat) {
                let mut attributes = first.attributes().cloned().unwrap_or_default();
                if !attributes.combine(added) {
                    let subject = format!("{} {} {}", first.from, first.predicate, first.to);
                    let advice = "only one value is stored. Give each a _key of its own";
                    let message = format!("Two relationships {} differ in a property, and {advice}.", quoted(&subject));
                    self.issues.insert(format!("repeated relationship {subject}"), message);
                }
                *first = first.clone().with_details(later.key().unwrap_or_default(), attributes);
            }
            is_repeat
        });
    }

    /// A patch's relationships may join entities that earlier jobs have sent.
    fn add_stored_ends(&mut self) {
        for key in self.relations.iter().flat_map(|relation| [&relation.from, &relation.to]) {
            self.entities.entry(key.to_string()).or_insert_with(|| {
                let mut attributes = AttributesBuilder::default();
                attributes.add_text(SOURCE, self.layer);
                attributes.add_text(KEY, key);
                stored_entity(key, attributes)
            });
        }
    }
}

/// An entity that is known by its key alone, and so cannot be created.
fn stored_entity(key: &str, attributes: AttributesBuilder) -> Candidate {
    let candidate = Candidate::new(key, IdMethod::by(&[SOURCE, KEY]), attributes.finish());
    Candidate { no_target: NoTargetHandling::DropAndWarn, same_target: SameTargetHandling::DropAndWarn, ..candidate }
}
