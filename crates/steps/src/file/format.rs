//! The YAML file of an integration.
//!
//! Doc comments here are the descriptions in `integration.schema.json`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use stratigraph_model::{Error, Notation, Result};
use stratigraph_sources::entities::joined_key;
use stratigraph_sources::records::Item;

use super::inputs::InputSpec;
use super::route::Route;
use super::scope::ScopeSpec;
use crate::api::settings::{Paging, Path, Settings};
use crate::local::{CommandSpec, FileSpec};
use crate::template::Template;

/// An integration: steps that read a REST API, files or commands into one layer.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "Stratigraph integration")]
pub struct File {
    /// Its name, in a-z, 0-9, _ and -.
    #[schemars(with = "String")]
    pub id: Spanned<String>,
    /// What it reads, for people.
    pub description: Option<String>,
    /// The connector to run, in place of steps of its own. `stratigraph connectors` lists them.
    #[serde(rename = "use")]
    pub connector: Option<String>,
    /// A value or a list of values for each input.
    #[serde(default)]
    #[schemars(default = "BTreeMap::<String, String>::new")]
    pub with: BTreeMap<String, Templates>,
    /// The values that it takes. Each is `${name}` in a text, and `$inputs.name` in an expression.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, InputSpec>", default = "BTreeMap::<String, String>::new")]
    pub inputs: IndexMap<String, InputSpec>,
    /// Further inputs, each computed from the others by an expression.
    #[serde(default, rename = "let")]
    #[schemars(with = "BTreeMap<String, Path>", default = "BTreeMap::<String, String>::new")]
    pub derived: IndexMap<String, Path>,
    /// The layer that it replaces. By default its ID, with _ for -, or the name of its connector.
    #[schemars(with = "Option<String>")]
    pub layer: Option<Spanned<String>>,
    /// The part of the layer that it replaces, such as `${ACCOUNT}`. Each entity gets this as `_scope`.
    #[schemars(with = "Option<Template>")]
    pub scope: Option<Spanned<Template>>,
    /// In place of `scope`, for a scope that the source itself names.
    pub scope_from: Option<ScopeSpec>,
    /// The layers whose CIs its entities may join by `match`. By default all.
    pub read_layers: Option<Vec<String>>,
    /// When a server runs it, as a cron expression in UTC.
    #[schemars(with = "Option<String>")]
    pub schedule: Option<Spanned<String>>,
    /// A run is refused if a larger share of what it covers would be removed. By default the layer's setting counts.
    #[schemars(with = "Option<f64>", range(min = 0, max = 100))]
    pub max_removal_percent: Option<Spanned<f64>>,
    /// Lets a field that has vanished from every item go. By default its stored values stay, and the run is partial.
    #[serde(default)]
    pub remove_missing_fields: bool,
    /// Variables for its commands. On a server they get no others but PATH, HOME and the locale.
    #[schemars(with = "Option<BTreeMap<String, Template>>")]
    pub env: Option<Spanned<BTreeMap<String, Template>>>,
    /// Steps with `get` or `post` need it.
    #[schemars(with = "Option<Settings>")]
    pub api: Option<Spanned<Settings>>,
    /// Files and commands that steps name as their `source`. Of several under one name, the inputs choose one.
    #[serde(default)]
    #[schemars(default = "BTreeMap::<String, String>::new")]
    pub sources: BTreeMap<String, Vec<NamedSource>>,
    /// Each step has one pattern. Their order follows from the types that they use.
    #[serde(default)]
    #[schemars(with = "Vec<StepSpec>", default = "Vec::<String>::new")]
    pub steps: Vec<Spanned<StepSpec>>,
}

impl File {
    /// Whether it has an input of this name, be it given or computed.
    pub fn has_input(&self, name: &str) -> bool {
        self.inputs.contains_key(name) || self.derived.contains_key(name)
    }

    /// The connector's steps, with the settings of this file, which uses it.
    pub fn on_top_of(self, connector: Self) -> Result<Self> {
        let own_parts = [
            ("steps", !self.steps.is_empty()),
            ("sources", !self.sources.is_empty()),
            ("inputs", !self.inputs.is_empty()),
            ("let", !self.derived.is_empty()),
            ("api", self.api.is_some()),
            ("scope", self.scope.is_some()),
            ("scopeFrom", self.scope_from.is_some()),
        ];
        if let Some((name, _)) = own_parts.iter().find(|(_, is_given)| *is_given) {
            let advice =
                "a file with use has none of its own. To change a connector, copy it from stratigraph connectors";
            return Err(Error::invalid(advice).at(name));
        }
        let join = |mut all: Spanned<BTreeMap<_, _>>, own: Spanned<BTreeMap<_, _>>| {
            all.value.extend(own.value);
            Spanned { value: all.value, ..own }
        };
        Ok(Self {
            id: self.id,
            with: self.with,
            layer: self.layer.or(Some(connector.id)),
            read_layers: self.read_layers,
            schedule: self.schedule,
            max_removal_percent: self.max_removal_percent,
            remove_missing_fields: self.remove_missing_fields,
            env: connector.env.into_iter().chain(self.env).reduce(join),
            ..connector
        })
    }
}

/// A value, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an input's value is a text or a list of texts, so put a number in quotes")]
pub enum Templates {
    One(Template),
    Several(Vec<Template>),
}

impl Templates {
    pub fn all(&self) -> &[Template] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Several(all) => all,
        }
    }
}

/// A file or a command that several steps read.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedSource {
    /// It is read if this input is given.
    pub when: Option<String>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
}

/// One step, with exactly one of the five patterns.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StepSpec {
    /// Its name in commands and issues.
    pub id: String,
    /// Its name for people.
    pub name: Option<String>,
    /// Steps to wait for, besides those that make the types which it uses.
    #[serde(default)]
    pub depends_on: Vec<String>,
    pub singleton: Option<Singleton>,
    pub fetch_entities: Option<FetchEntities>,
    pub fetch_relationships: Option<FetchRelationships>,
    pub fetch_child_entities: Option<FetchChildEntities>,
    pub build_child_relationships: Option<BuildChildRelationships>,
}

/// Makes one entity from one object. Without a source, the inputs are that object.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Singleton {
    pub get: Option<Route>,
    /// In place of `get`, for an API that is asked by POST.
    pub post: Option<Route>,
    /// The JSON that `post` sends. With `forEach`, a text such as "{id}" stands for that value of the parent.
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// One of the file's `sources`.
    pub source: Option<String>,
    /// Where the object is in the reply. By default the reply itself.
    pub item: Option<Path>,
    pub entity: EntitySpec,
}

/// Makes an entity from each item of a list.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FetchEntities {
    /// Fetches a list for each entity of this type. The items are not its children, and have keys of their own.
    pub for_each: Option<String>,
    pub get: Option<Route>,
    /// In place of `get`, for an API that is asked by POST.
    pub post: Option<Route>,
    /// The JSON that `post` sends. With `forEach`, a text such as "{id}" stands for that value of the parent.
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// One of the file's `sources`.
    pub source: Option<String>,
    /// Where the list is, if not where `api.items` says.
    pub items: Option<Path>,
    /// Replaces `api.paging`.
    pub paging: Option<Paging>,
    /// Lets a file or a command give no such entity, and an API leave its list out.
    #[serde(default)]
    pub allow_empty: bool,
    pub entity: EntitySpec,
    pub parent: Option<Parent>,
}

/// Fetches a list for each entity of a type, and relates it to the entities that the items name.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FetchRelationships {
    /// The parents' type.
    pub for_each: String,
    pub get: Option<Route>,
    /// In place of `get`, for an API that is asked by POST.
    pub post: Option<Route>,
    /// The JSON that `post` sends. With `forEach`, a text such as "{id}" stands for that value of the parent.
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// One of the file's `sources`.
    pub source: Option<String>,
    /// Where the list is, if not where `api.items` says.
    pub items: Option<Path>,
    /// Replaces `api.paging`.
    pub paging: Option<Paging>,
    /// Takes a list that is missing for an empty one.
    #[serde(default)]
    pub allow_empty: bool,
    /// The relationship's verb, such as HAS.
    pub class: Option<String>,
    /// The relationship's predicate, in place of the one that is made of the types and the class.
    pub predicate: Option<String>,
    pub relation: Option<RelationSpec>,
    /// The entity that an item names. The relationship points to it.
    pub to: Option<Reference>,
    /// In place of `to`, for a relationship that points to the parent. With both, the parent is at neither end.
    pub from: Option<Reference>,
}

/// Fetches a list for each entity of a type, and makes a child from each item. With `items` alone, the list is in the
/// parent's own raw data.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FetchChildEntities {
    /// The parents' type.
    pub for_each: String,
    pub get: Option<Route>,
    /// In place of `get`, for an API that is asked by POST.
    pub post: Option<Route>,
    /// The JSON that `post` sends. With `forEach`, a text such as "{id}" stands for that value of the parent.
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// One of the file's `sources`.
    pub source: Option<String>,
    /// Where the list is, if not where `api.items` says.
    pub items: Option<Path>,
    /// Replaces `api.paging`.
    pub paging: Option<Paging>,
    /// Takes a list that is missing for an empty one, as a clean scan has none.
    #[serde(default)]
    pub allow_empty: bool,
    /// The verb of the relationship from parent to child, such as HAS.
    pub class: Option<String>,
    /// The relationship's predicate, in place of the one that is made of the types and the class.
    pub predicate: Option<String>,
    pub relation: Option<RelationSpec>,
    pub entity: EntitySpec,
}

/// Relates each entity of a type to those that its raw data names. It calls nothing.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BuildChildRelationships {
    /// The type whose raw data is read.
    pub for_each: String,
    /// The relationship's verb, such as HAS.
    pub class: Option<String>,
    /// The relationship's predicate, in place of the one that is made of the types and the class.
    pub predicate: Option<String>,
    pub relation: Option<RelationSpec>,
    /// The entity that the raw data names. The relationship points to it.
    pub to: Option<Reference>,
    /// In place of `to`, for a relationship that points the other way. With both, it is between two others.
    pub from: Option<Reference>,
}

/// How an item becomes an entity.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EntitySpec {
    /// Its type, such as acme_user.
    #[serde(rename = "type")]
    pub kind: String,
    /// Its general kind, such as User.
    pub class: Option<String>,
    /// Only the items for which this is true become entities.
    #[serde(rename = "where")]
    pub condition: Option<Path>,
    /// What identifies it within its type, or a child within its parent. A list makes one key of several values.
    pub key: Key,
    /// Its display name.
    pub name: Option<Path>,
    /// Its attributes, each with where it is in the item. By default all fields of the item.
    pub properties: Option<BTreeMap<String, Path>>,
    /// Types for some of its attributes, such as Integer or Date(%m/%d/%Y). The others are typed as in the JSON.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>", default = "BTreeMap::<String, String>::new")]
    pub types: BTreeMap<String, Notation>,
    /// Without `properties`: the fields of the item that are not stored.
    #[serde(default)]
    pub omit: Vec<String>,
    /// The fields, at any depth, that are stored although their names end in a word such as password or token.
    #[serde(default)]
    pub store_secrets: Vec<String>,
    /// Properties by which a new entity joins a CI of another layer, strongest first.
    #[serde(rename = "match", default)]
    pub matches: Vec<String>,
    /// It is one CI for the whole layer, however many items, parents and scopes report it, as an image or a package is.
    #[serde(default)]
    pub shared: bool,
    /// It becomes no CI, and only lets later steps go through its items.
    #[serde(default)]
    pub transient: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "KeySpelling")]
#[schemars(with = "KeySpelling")]
pub struct Key(Vec<Path>);

/// A JMESPath expression, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a key is an expression, or a list of them")]
#[schemars(rename = "Key")]
enum KeySpelling {
    One(String),
    Several(Vec<String>),
}

impl Key {
    pub fn parts(&self) -> &[Path] {
        &self.0
    }

    /// `None` if the item has no value for any part.
    pub fn of(&self, item: &Item) -> Result<Option<String>> {
        let parts: Vec<Option<String>> = self.0.iter().map(|path| path.scalar(&*path.of_item(item)?)).try_collect()?;
        Ok(joined_key(parts.iter().map(|part| part.as_deref().unwrap_or_default())).map(String::from))
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0.iter().map(Path::text).format(", "))
    }
}

impl TryFrom<KeySpelling> for Key {
    type Error = Error;

    fn try_from(spelling: KeySpelling) -> Result<Self> {
        let texts = match spelling {
            KeySpelling::One(text) => vec![text],
            KeySpelling::Several(texts) if texts.is_empty() => return Err(Error::invalid("the key is an empty list")),
            KeySpelling::Several(texts) => texts,
        };
        texts.into_iter().map(Path::try_from).collect::<Result<_>>().map(Self)
    }
}

/// The entity that has each of the items.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parent {
    #[serde(rename = "type")]
    pub kind: String,
    /// The relationship's verb, such as HAS.
    pub class: Option<String>,
    /// The relationship's predicate, in place of the one that is made of the types and the class.
    pub predicate: Option<String>,
    pub relation: Option<RelationSpec>,
    /// Where its key is in an item. A singleton needs none.
    pub key: Option<Path>,
}

/// Another entity.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    #[serde(rename = "type")]
    pub kind: String,
    /// Where its key is, or a list of keys. Null is no relationship.
    pub key: Path,
    /// If `key` is not that entity's key: where that entity's own item has the same value, or a list with it.
    pub by: Option<Path>,
    /// A value that names no entity is passed over, and is no issue.
    #[serde(default)]
    pub optional: bool,
}

/// What a relationship has besides its ends. Its expressions are on the same item as the others of its step.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RelationSpec {
    /// What tells two relationships between the same entities apart: an expression, or a list of them.
    pub key: Option<Key>,
    /// Its attributes, each with its expression.
    #[serde(default)]
    #[schemars(default = "BTreeMap::<String, String>::new")]
    pub properties: BTreeMap<String, Path>,
    /// The types of some of those, as for an entity.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, String>", default = "BTreeMap::<String, String>::new")]
    pub types: BTreeMap<String, Notation>,
}
