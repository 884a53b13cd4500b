//! The bodies that the client sends.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use stratigraph_model::{AttributesBuilder, Budget, Error, Result, check_count, quoted, refuse_ignored_guard};
use stratigraph_text::{decode, read_json};

use crate::entities::Header;
use crate::measure::Tree;
use crate::mend::mend_json;

const MAX_TARGET_FILTERS: usize = 16;

/// The body of one request to a job.
#[derive(Deserialize)]
pub struct Upload {
    #[serde(default)]
    pub entities: Vec<Entity>,
    #[serde(default)]
    pub relationships: Vec<Relationship>,
    #[serde(default)]
    pub events: Vec<Event>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Entity {
    #[serde(rename = "_key")]
    pub key: String,
    /// A patch may leave it out, and then only changes an entity that is there.
    #[serde(rename = "_type")]
    pub kind: Option<String>,
    #[serde(flatten)]
    pub rest: Description,
}

#[derive(Deserialize)]
pub struct Description {
    #[serde(rename = "_class")]
    pub class: Option<OneOrMany>,
    #[serde(rename = "displayName")]
    pub name: Option<Value>,
    #[serde(rename = "_rawData")]
    _raw_data: Option<IgnoredAny>,
    #[serde(flatten)]
    pub properties: Map<String, Value>,
}

#[derive(Deserialize)]
pub struct Relationship {
    #[serde(rename = "_key", default)]
    key: Value,
    #[serde(rename = "_class", default)]
    class: Value,
    #[serde(rename = "_type")]
    pub kind: String,
    #[serde(rename = "_fromEntityKey")]
    pub from: Option<String>,
    #[serde(rename = "_toEntityKey")]
    pub to: Option<String>,
    #[serde(rename = "_mapping")]
    pub mapping: Option<Mapping>,
    #[serde(flatten)]
    pub properties: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Mapping {
    pub source_entity_key: String,
    pub relationship_direction: MappingDirection,
    pub target_entity: Target,
    pub target_filter_keys: Option<Vec<OneOrMany>>,
    pub skip_target_creation: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum MappingDirection {
    Forward,
    Reverse,
}

#[derive(Deserialize)]
pub struct Target {
    #[serde(rename = "_key")]
    pub key: Option<String>,
    #[serde(rename = "_type")]
    pub kind: Option<String>,
    #[serde(flatten)]
    pub rest: Description,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
pub struct Event {
    pub name: String,
    #[serde(default)]
    pub description: String,
}

impl Upload {
    /// For a body that has just come, and has not been measured yet.
    pub fn read_within(body: &[u8], is_patch: bool, budget: &Budget) -> Result<Self> {
        let json = decode(body)?;
        budget.spend(Tree::of_json(&json).bytes())?;
        let upload = Self::parse(&json, is_patch)?;
        // Each filter gets its own copies of the target's values.
        for filters in upload.target_filters() {
            check_count(filters.len(), MAX_TARGET_FILTERS).map_err(|error| error.at("targetFilterKeys"))?;
        }
        Ok(upload)
    }

    /// Those of each mapped relationship.
    pub fn target_filters(&self) -> impl Iterator<Item = &[OneOrMany]> {
        self.relationships.iter().filter_map(|it| it.mapping.as_ref()?.target_filter_keys.as_deref())
    }

    pub fn read(body: &[u8], is_patch: bool) -> Result<Self> {
        Self::parse(&decode(body)?, is_patch)
    }

    fn parse(json: &str, is_patch: bool) -> Result<Self> {
        let upload: Self = read_json(&mend_json(json), PhantomData)?;
        upload.refuse_lost_lists()?;
        let lacks_type = |entity: &Entity| entity.kind.as_ref().map_or(!is_patch, String::is_empty);
        if let Some(i) = upload.entities.iter().position(|it| it.key.is_empty() || lacks_type(it)) {
            return Err(Error::invalid("its _key or _type is missing or empty").at(format_args!("entities[{i}]")));
        }
        if let Some(i) = upload.relationships.iter().position(|it| is_patch && it.mapping.is_some()) {
            return Err(Error::invalid("it needs the sync mode DIFF").at(format_args!("relationships[{i}]._mapping")));
        }
        let is_whole =
            |it: &Relationship| !it.kind.is_empty() && (it.mapping.is_some() || it.from.is_some() && it.to.is_some());
        match upload.relationships.iter().position(|it| !is_whole(it)) {
            Some(i) => {
                Err(Error::invalid("it needs a _type, and either _fromEntityKey and _toEntityKey or a _mapping")
                    .at(format_args!("relationships[{i}]")))
            }
            None => Ok(upload),
        }
    }

    /// A list under a name that we do not know would be ignored, and the job would then remove all that is in it.
    fn refuse_lost_lists(&self) -> Result<()> {
        let is_empty = self.entities.is_empty() && self.relationships.is_empty() && self.events.is_empty();
        let is_suspect =
            |name: &&String| is_empty || refuse_ignored_guard(name, &["entities", "relationships"]).is_err();
        match self.unknown.keys().find(is_suspect) {
            Some(name) => Err(Error::invalid(format_args!(
                "the field {} is unknown; an upload has entities, relationships or events",
                quoted(name)
            ))),
            None => Ok(()),
        }
    }

    /// Whether it has anything that the job's ingest needs.
    pub fn matters(&self) -> bool {
        !self.entities.is_empty() || !self.relationships.is_empty() || self.events.iter().any(Event::is_problem)
    }
}

impl Description {
    pub fn attributes(&self, source: &str, kind: Option<&str>, key: Option<&str>) -> AttributesBuilder {
        let classes = self.class.as_ref().map_or(&[][..], OneOrMany::all);
        let header =
            Header { source, scope: None, kind, key, classes, name: self.name.as_ref().and_then(Value::as_str) };
        let mut attributes = header.attributes(self.properties.iter().filter(|(name, _)| *name != "_source"));
        self.name.as_ref().inspect(|name| attributes.add_json("displayName", name));
        attributes
    }
}

impl Relationship {
    /// Without those that describe it to JupiterOne itself.
    pub fn own_properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.properties.iter().filter(|(name, _)| !name.is_empty() && !name.starts_with('_') && *name != "displayName")
    }

    /// Every relationship has a `_key`. It is kept only where it tells properties apart, so that two sources which
    /// say the same of two CIs state one relation. The one that the SDK makes by itself says no more than the ends do.
    pub fn telling_key(&self) -> Option<&str> {
        let key = self.key.as_str().filter(|_| self.own_properties().next().is_some())?;
        let made_by_sdk = || {
            let class = self.class.as_str()?.to_lowercase();
            Some(format!("{}|{class}|{}", self.from.as_ref()?, self.to.as_ref()?))
        };
        (made_by_sdk().as_deref() != Some(key)).then_some(key)
    }
}

impl OneOrMany {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(all) => all,
        }
    }
}

impl Event {
    pub fn is_problem(&self) -> bool {
        self.name.ends_with("_failure") || ["warn", "error"].iter().any(|level| self.name.starts_with(level))
    }
}
