//! The sources in `examples/demo/company.yaml`, each of which can say what it knew some days ago.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};
use stratigraph_model::Result;
use stratigraph_sources::entities::Harvest;
use stratigraph_steps::{Consent, Entity, Integration, Job, Relationship, Run, Step};
use stratigraph_text::read_yaml;

#[derive(Deserialize)]
pub struct Source {
    pub layer: String,
    pub description: String,
    /// The attribute by which its entities join those of other sources.
    #[serde(rename = "match")]
    key: Option<String>,
    entities: Vec<Dated<Thing>>,
    #[serde(default)]
    relationships: Vec<Dated<Tie>>,
}

/// `since` and `until` are in days before now.
#[derive(Deserialize)]
struct Dated<T> {
    since: Option<u8>,
    until: Option<u8>,
    #[serde(default)]
    properties: Map<String, Value>,
    #[serde(flatten)]
    fact: T,
}

#[derive(Deserialize)]
struct Thing {
    #[serde(rename = "type")]
    kind: String,
    class: String,
    name: String,
    /// If its name is not its own.
    key: Option<String>,
}

/// Its ends are the keys of things.
#[derive(Deserialize)]
struct Tie {
    from: Vec<String>,
    predicate: String,
    to: String,
}

pub fn sources() -> Result<Vec<Arc<Source>>> {
    let all: Vec<Source> = read_yaml(include_str!("../../../examples/demo/company.yaml"))?;
    Ok(all.into_iter().map(Arc::new).collect())
}

impl Source {
    pub fn has_changed(&self, days_ago: u8) -> bool {
        self.entities.iter().any(|it| it.has_changed(days_ago))
            || self.relationships.iter().any(|it| it.has_changed(days_ago))
    }

    pub async fn harvest(self: &Arc<Self>, days_ago: u8) -> Result<Harvest> {
        let source = Arc::clone(self);
        let step = Step::new("all", move |job| {
            source.report(&job, days_ago);
            std::future::ready(Ok(()))
        });
        let step = self.entities.iter().fold(step, |step, it| step.entity(&it.fact.kind));
        let step = self.relationships.iter().fold(step, |step, it| step.predicate(&it.fact.predicate));
        Run::new(Arc::new(Integration::new(&self.layer).step(step)), &[])?.execute(Consent::default()).await
    }

    fn report(&self, job: &Job, days_ago: u8) {
        let mut ids = BTreeMap::new();
        for Dated { fact: thing, properties, .. } in self.entities.iter().filter(|it| it.holds(days_ago)) {
            let key = thing.key.as_ref().unwrap_or(&thing.name);
            ids.insert(key, (thing.kind.as_str(), key.as_str()));
            let entity = Entity::new(&thing.kind, key).class(&thing.class).name(&thing.name);
            let entity = self.key.iter().fold(entity, |entity, key| entity.matched_by(key));
            job.add_entity(entity.properties(properties.clone().into()));
        }
        for Dated { fact: tie, properties, .. } in self.relationships.iter().filter(|it| it.holds(days_ago)) {
            for (from, to) in tie.from.iter().filter_map(|from| ids.get(from).zip(ids.get(&tie.to))) {
                let plain = Relationship::new(*from, &tie.predicate, *to);
                job.relate(properties.iter().fold(plain, |made, (name, value)| made.property(name, value.clone())));
            }
        }
    }
}

impl<T> Dated<T> {
    fn holds(&self, days_ago: u8) -> bool {
        self.since.is_none_or(|since| days_ago <= since) && self.until.is_none_or(|until| days_ago > until)
    }

    fn has_changed(&self, days_ago: u8) -> bool {
        [self.since, self.until].contains(&Some(days_ago))
    }
}
