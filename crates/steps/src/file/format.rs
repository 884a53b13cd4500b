//! The YAML file of an integration.
//!
//! Doc comments here are the descriptions in `integration.schema.json`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;
use stratigraph_model::{Error, Notation, Result};

use super::route::Route;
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
    /// The layer that it replaces. By default its ID, with _ for -.
    #[schemars(with = "Option<String>")]
    pub layer: Option<Spanned<String>>,
    /// The part of the layer that it replaces, such as `${ACCOUNT}`. Each entity gets this as `_scope`.
    #[schemars(with = "Option<Template>")]
    pub scope: Option<Spanned<Template>>,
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
    /// Each step has one pattern. Their order follows from the types that they use.
    #[schemars(with = "Vec<StepSpec>")]
    pub steps: Vec<Spanned<StepSpec>>,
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

/// Makes one entity from one object.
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
    /// Where the object is in the reply. By default the reply itself.
    pub item: Option<Path>,
    pub entity: EntitySpec,
}

/// Makes an entity from each item of a list.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FetchEntities {
    pub get: Option<Route>,
    /// In place of `get`, for an API that is asked by POST.
    pub post: Option<Route>,
    /// The JSON that `post` sends. With `forEach`, a text such as "{id}" stands for that value of the parent.
    pub body: Option<Value>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// Where the list is, if not where `api.items` says.
    pub items: Option<Path>,
    /// Replaces `api.paging`.
    pub paging: Option<Paging>,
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
    /// In place of `to`, for a relationship that points to the parent.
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
    /// In place of `to`, for a relationship that points the other way.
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
    /// What identifies it within its type, or a child within its parent. A list makes one key of several values.
    #[schemars(with = "KeySpelling")]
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
}

#[derive(Deserialize)]
#[serde(try_from = "KeySpelling")]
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
}

/// What a relationship has besides its ends. Its expressions are on the same item as the others of its step.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RelationSpec {
    /// What tells two relationships between the same entities apart: an expression, or a list of them.
    #[schemars(with = "Option<KeySpelling>")]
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
