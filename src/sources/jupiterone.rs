//! What a JupiterOne integration uploads, as one payload.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::entities::{self, Header, MAPPED_BY};
use super::text::{decode, read_json};
use crate::model::{
    AttributesBuilder, Candidate, Error, IdMethod, NoTargetHandling, Payload, Relation, Result, SameTargetHandling,
    SourceIssue, ValueType, quoted,
};

/// The body of one request to a job.
#[derive(Deserialize)]
pub struct Upload {
    #[serde(default)]
    pub entities: Vec<Entity>,
    #[serde(default)]
    pub relationships: Vec<Relationship>,
    #[serde(default)]
    events: Vec<Event>,
}

#[derive(Deserialize)]
pub struct Entity {
    #[serde(rename = "_key")]
    key: String,
    #[serde(rename = "_type")]
    kind: String,
    #[serde(flatten)]
    rest: Description,
}

#[derive(Deserialize)]
struct Description {
    #[serde(rename = "_class")]
    class: Option<OneOrMany>,
    #[serde(rename = "displayName")]
    name: Option<Value>,
    #[serde(rename = "_rawData")]
    _raw_data: Option<serde::de::IgnoredAny>,
    #[serde(flatten)]
    properties: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct Relationship {
    #[serde(rename = "_type")]
    kind: String,
    #[serde(rename = "_fromEntityKey")]
    from: Option<String>,
    #[serde(rename = "_toEntityKey")]
    to: Option<String>,
    #[serde(rename = "_mapping")]
    mapping: Option<Mapping>,
    #[serde(flatten)]
    properties: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mapping {
    source_entity_key: String,
    relationship_direction: MappingDirection,
    target_entity: Target,
    target_filter_keys: Option<Vec<OneOrMany>>,
    skip_target_creation: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum MappingDirection {
    Forward,
    Reverse,
}

#[derive(Deserialize)]
struct Target {
    #[serde(rename = "_key")]
    key: Option<String>,
    #[serde(rename = "_type")]
    kind: Option<String>,
    #[serde(flatten)]
    rest: Description,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
struct Event {
    name: String,
    #[serde(default)]
    description: String,
}

impl Upload {
    pub fn read(body: &[u8]) -> Result<Self> {
        let upload: Self = read_json(&decode(body)?, PhantomData)?;
        if let Some(i) = upload.entities.iter().position(|it| it.key.is_empty() || it.kind.is_empty()) {
            return Err(Error::invalid(format_args!("entities[{i}]: its _key or _type is empty")));
        }
        let is_whole =
            |it: &Relationship| !it.kind.is_empty() && (it.mapping.is_some() || it.from.is_some() && it.to.is_some());
        match upload.relationships.iter().position(|it| !is_whole(it)) {
            Some(i) => Err(Error::invalid(format_args!(
                "relationships[{i}]: it needs a _type, and either _fromEntityKey and _toEntityKey or a _mapping"
            ))),
            None => Ok(upload),
        }
    }

    /// Whether it has anything that the job's ingest needs.
    pub fn matters(&self) -> bool {
        !self.entities.is_empty() || !self.relationships.is_empty() || self.events.iter().any(Event::is_failure)
    }
}

/// Joins a job's uploads, in whatever order they came. `partial_types` must not lose anything.
pub fn payload(layer: &str, uploads: &[Vec<u8>], partial_types: &[String]) -> Result<Payload> {
    let mut job = Job { layer, ..Job::default() };
    for body in uploads {
        let Upload { entities, relationships, events } = Upload::read(body)?;
        entities.into_iter().for_each(|entity| job.add_entity(entity));
        relationships.into_iter().for_each(|relationship| job.add_relationship(relationship));
        for event in events.iter().filter(|event| event.is_failure()) {
            // What follows the bracket has an ID that differs from run to run.
            let subject = event.description.split(" (").next().unwrap_or_default();
            job.issues.insert(subject.to_owned(), event.description.clone());
        }
    }
    for kind in partial_types {
        let message = format!("The integration did not read all of {}, so none of it was removed.", quoted(kind));
        job.issues.insert(format!("partial {kind}"), message);
    }
    Ok(Payload { keep: entities::keep(partial_types.iter().map(String::as_str)), ..job.into_payload() })
}

/// Only those are looked for in other layers.
pub fn has_mapped_targets(payload: &Payload) -> bool {
    payload.cis.last().is_some_and(|candidate| candidate.same_target == SameTargetHandling::Merge)
}

#[derive(Default)]
struct Job<'a> {
    layer: &'a str,
    entities: BTreeMap<String, Candidate>,
    /// The targets of mapped relationships by their tempIDs, each with those relationships' types.
    targets: BTreeMap<String, (MappedTarget, BTreeSet<String>)>,
    relations: Vec<Relation>,
    issues: BTreeMap<String, String>,
}

struct MappedTarget {
    method: IdMethod,
    no_target: NoTargetHandling,
    attributes: AttributesBuilder,
}

impl Job<'_> {
    fn add_entity(&mut self, Entity { key, kind, rest }: Entity) {
        let candidate = entities::candidate(&key, rest.attributes(self.layer, Some(&kind), Some(&key)));
        // The same entity again is a retry.
        if self.entities.get(&key).is_some_and(|earlier| *earlier != candidate) {
            let message = format!("Two entities have the _key {}, and one was dropped.", quoted(&key));
            self.issues.insert(format!("repeated key {key}"), message);
        }
        self.entities.entry(key).or_insert(candidate);
    }

    fn add_relationship(&mut self, Relationship { kind, from, to, mapping, properties }: Relationship) {
        if properties.iter().any(|(name, value)| !name.starts_with('_') && name != "displayName" && !value.is_null()) {
            let message = format!("Relationships of type {} have properties, which are not stored.", quoted(&kind));
            self.issues.insert(format!("properties of {kind}"), message);
        }
        let (from, to) = match mapping {
            None => (from.unwrap_or_default(), to.unwrap_or_default()),
            Some(mapping) => {
                let target = self.add_target(&mapping, &kind);
                match mapping.relationship_direction {
                    MappingDirection::Forward => (mapping.source_entity_key, target),
                    MappingDirection::Reverse => (target, mapping.source_entity_key),
                }
            }
        };
        self.relations.push(entities::relation(&from, &kind, &to));
    }

    /// Gives the target's tempID, which is the same for all relationships that seek it alike.
    fn add_target(&mut self, mapping: &Mapping, kind: &str) -> String {
        let target = &mapping.target_entity;
        let filters = match &mapping.target_filter_keys {
            Some(filters) => filters.iter().map(|names| names.all().iter().map(String::as_str).collect_vec()).collect(),
            None => vec![vec!["_type", "_key"]],
        };
        let sought =
            filters.iter().map(|names| names.iter().map(|name| (*name, target.get(name))).collect::<BTreeMap<_, _>>());
        let skips = mapping.skip_target_creation == Some(true);
        let temp_id = format!("{} {}", if skips { "existing target" } else { "target" }, json!(sought.collect_vec()));
        let mapped = MappedTarget {
            method: IdMethod::Union(filters.iter().map(|names| IdMethod::by(names)).collect()),
            no_target: if skips { NoTargetHandling::Drop } else { NoTargetHandling::CreateNew },
            attributes: target.rest.attributes(self.layer, target.kind.as_deref(), target.key.as_deref()),
        };
        self.targets.entry(temp_id.clone()).or_insert((mapped, BTreeSet::new())).1.insert(kind.to_owned());
        temp_id
    }

    fn into_payload(mut self) -> Payload {
        let targets = self.targets.into_iter().map(|(temp_id, (mut target, kinds))| {
            target.attributes.add(MAPPED_BY, ValueType::Text, kinds.len() > 1, &kinds.iter().collect_vec());
            let candidate = Candidate::new(&temp_id, target.method, target.attributes.finish());
            Candidate { same_target: SameTargetHandling::Merge, no_target: target.no_target, ..candidate }
        });
        self.relations.sort_by(|a, b| (&a.from, &a.predicate, &a.to).cmp(&(&b.from, &b.predicate, &b.to)));
        let source_issues =
            self.issues.into_iter().map(|(subject, message)| SourceIssue { subject, message }).collect();
        Payload { source_issues, ..Payload::new(self.entities.into_values().chain(targets).collect(), self.relations) }
    }
}

impl Description {
    fn attributes(&self, source: &str, kind: Option<&str>, key: Option<&str>) -> AttributesBuilder {
        let classes = self.class.as_ref().map_or(&[][..], OneOrMany::all);
        let header = Header { source, kind, key, classes, name: self.name.as_ref().and_then(Value::as_str) };
        let mut attributes = header.attributes(self.properties.iter().filter(|(name, _)| *name != "_source"));
        self.name.as_ref().inspect(|name| attributes.add_json("displayName", name));
        attributes
    }
}

impl Target {
    fn get(&self, name: &str) -> Value {
        match name {
            "_key" => json!(self.key),
            "_type" => json!(self.kind),
            "_class" => json!(self.rest.class.as_ref().map(OneOrMany::all)),
            "displayName" => json!(self.rest.name),
            _ => json!(self.rest.properties.get(name)),
        }
    }
}

impl OneOrMany {
    fn all(&self) -> &[String] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(all) => all,
        }
    }
}

impl Event {
    fn is_failure(&self) -> bool {
        self.name.ends_with("_failure")
    }
}
