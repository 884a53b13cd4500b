//! Writes a starting file from an OpenAPI document, by sorting its GET endpoints into the patterns.

mod api;
mod secrets;
mod spec;

use std::marker::PhantomData;

use itertools::Itertools;
use serde_json::{Value, json};
use stratigraph_model::{Error, Result, letters, quoted, snake_case};
use stratigraph_text::{decode, read_json, read_yaml};

use self::api::first_of;
use self::secrets::{is_secret_path, secret_fields, secret_names};
use self::spec::{Endpoint, Fields, Shape, Spec, schema_name};

/// With more steps than this, the draft says how to get fewer.
const MANY_STEPS: usize = 30;

#[derive(Default)]
pub struct Choice {
    /// Only the endpoints at or under these paths. With none, all.
    pub paths: Vec<String>,
    pub includes_secrets: bool,
}

/// A type of entity that has an endpoint without a parameter.
struct Resource<'a> {
    endpoint: &'a Endpoint<'a>,
    /// In the singular, and unique.
    noun: String,
    schema: Option<&'a str>,
    fields: Fields<'a>,
}

struct Scaffold<'a> {
    spec: Spec<'a>,
    includes_secrets: bool,
    id: String,
    resources: Vec<Resource<'a>>,
    /// The `items` and `paging` of most lists.
    usual: ListSettings,
    lines: Vec<String>,
    step_ids: Vec<String>,
}

pub fn scaffold(bytes: &[u8], choice: &Choice) -> Result<String> {
    let text = decode(bytes)?;
    let document: Value =
        if text.trim_start().starts_with('{') { read_json(&text, PhantomData)? } else { read_yaml(&text)? };
    let spec = Spec(&document);
    let mut left_out = Vec::new();
    let mut endpoints = choice.among(spec.endpoints())?;
    endpoints.retain(|endpoint| {
        let reason = choice.reason_against(spec, endpoint);
        left_out.extend(reason.iter().map(|reason| left_out_line(endpoint, reason)));
        reason.is_none()
    });
    let lists = endpoints.iter().filter(|it| matches!(it.shape, Shape::List { .. })).map(list_settings);
    let title = document["info"]["title"].as_str().unwrap_or_default();
    let mut scaffold = Scaffold {
        spec,
        includes_secrets: choice.includes_secrets,
        id: title.split_whitespace().map(letters).find(|word| !word.is_empty()).unwrap_or_else(|| "api".to_owned()),
        resources: resources(spec, &endpoints),
        usual: lists.counts().into_iter().max_by_key(|(it, count)| (*count, it.clone())).unwrap_or_default().0,
        lines: Vec::new(),
        step_ids: Vec::new(),
    };
    if scaffold.resources.is_empty() {
        let cause = match (left_out.is_empty(), choice.paths.is_empty()) {
            (true, true) => "it has no GET endpoint that answers with JSON; is it an OpenAPI document?".to_owned(),
            (true, false) => {
                "none of the chosen endpoints can be called without a parent; choose its list too".to_owned()
            }
            (false, _) => format!("no endpoint can be used:\n{}", left_out.join("\n")),
        };
        return Err(Error::invalid(cause));
    }
    scaffold.write(&endpoints);
    scaffold.lines.extend(left_out);
    if scaffold.step_ids.len() > MANY_STEPS {
        let count = scaffold.step_ids.len();
        scaffold
            .lines
            .insert(0, format!("# This draft has {count} steps. Choose the endpoints that you need with --path."));
    }
    Ok(scaffold.lines.join("\n"))
}

impl Choice {
    fn among<'a>(&self, mut endpoints: Vec<Endpoint<'a>>) -> Result<Vec<Endpoint<'a>>> {
        let is_under = |endpoint: &Endpoint, path: &str| {
            let rest = endpoint.path.strip_prefix(path.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if let Some(path) = self.paths.iter().find(|path| !endpoints.iter().any(|it| is_under(it, path))) {
            let example =
                endpoints.first().map(|it| format!("; its paths look like {}", quoted(it.path))).unwrap_or_default();
            return Err(Error::invalid(format_args!("it has no GET endpoint at or under {}{example}", quoted(path))));
        }
        endpoints.retain(|it| self.paths.is_empty() || self.paths.iter().any(|path| is_under(it, path)));
        Ok(endpoints)
    }

    /// Why an endpoint gets no step. One that fails in every run would keep its dependents from cleaning up.
    fn reason_against(&self, spec: Spec, endpoint: &Endpoint) -> Option<String> {
        let fields = if let Shape::List { item, .. } = endpoint.shape { spec.fields(item) } else { Fields::new() };
        if is_secret_path(endpoint.path) && !self.includes_secrets {
            Some("it may hold secrets; --include-secrets takes it all the same".to_owned())
        } else if let Some(name) = endpoint.required {
            Some(format!("it needs the parameter {}", json!(name)))
        } else {
            (!fields.is_empty() && key(&fields).is_none()).then(|| "no field of its items looks like a key".to_owned())
        }
    }
}

fn left_out_line(endpoint: &Endpoint, reason: &str) -> String {
    format!("  # Left out {}: {reason}", json!(endpoint.path))
}

fn resources<'a>(spec: Spec<'a>, endpoints: &'a [Endpoint<'a>]) -> Vec<Resource<'a>> {
    let mut resources: Vec<Resource> = Vec::new();
    for endpoint in endpoints.iter().filter(|it| !it.path.contains('{') && it.path.starts_with('/')) {
        let (Shape::Object(item) | Shape::List { item, .. }) = endpoint.shape else { continue };
        let mut nouns = [singular(last_segment(endpoint.path)), singular(endpoint.path)].into_iter();
        if let Some(noun) = nouns.find(|noun| !noun.is_empty() && resources.iter().all(|other| other.noun != *noun)) {
            resources.push(Resource { endpoint, noun, schema: schema_name(item), fields: spec.fields(item) });
        }
    }
    resources.sort_by_key(|it| !it.is_singleton());
    resources
}

impl<'a> Scaffold<'a> {
    fn write(&mut self, endpoints: &'a [Endpoint<'a>]) {
        let resources = std::mem::take(&mut self.resources);
        let prefix = self.id.to_uppercase();
        self.lines.extend([format!("id: {}", yaml(&self.id)), "api:".to_owned()]);
        self.lines.push(format!("  baseUrl: {}", api::base_url(self.spec, &prefix)));
        let auth = api::auth(self.spec, &prefix).map(|auth| format!("  auth: {auth}"));
        self.lines.push(
            auth.unwrap_or_else(|| "  # TODO: the spec names no way to log in; add auth if there is one".to_owned()),
        );
        if !self.usual.items.is_empty() {
            self.lines.extend([self.usual.items_line("  "), self.usual.paging_line("  ")]);
        }
        self.lines.push("steps:".to_owned());
        // An object without a key is a status page or the like, and not the account that has everything.
        let root =
            resources.iter().filter(|it| it.is_singleton()).exactly_one().ok().filter(|it| key(&it.fields).is_some());
        resources.iter().for_each(|resource| self.write_resource(resource, root));
        for endpoint in endpoints.iter().filter(|it| resources.iter().all(|resource| resource.endpoint.path != it.path))
        {
            if let Err(reason) = self.write_nested(endpoint, &resources) {
                self.lines.push(left_out_line(endpoint, reason));
            }
        }
        resources.iter().for_each(|resource| self.write_references(resource, &resources));
    }

    fn write_resource(&mut self, resource: &Resource<'a>, root: Option<&Resource>) {
        let pattern = if resource.is_singleton() { "singleton" } else { "fetchEntities" };
        self.start_step(&format!("fetch_{}", snake_case(last_segment(resource.endpoint.path))), pattern);
        self.write_get(resource.endpoint.path, resource.endpoint);
        self.write_entity(&resource.noun, &resource.fields, resource.is_singleton());
        if let Some(root) = root.filter(|_| !resource.is_singleton()) {
            self.write_field("parent", format!("{{ type: {}, class: HAS }}", self.kind(&root.noun)));
        }
    }

    /// A list under a parent has relationships if its items are listed at the top too, and else children.
    fn write_nested(&mut self, endpoint: &Endpoint<'a>, resources: &[Resource]) -> Result<(), &'static str> {
        let Shape::List { item, .. } = endpoint.shape else { return Err("it answers with no list") };
        let parts = endpoint.path.split(['{', '}']).collect_tuple();
        let (before, parameter, after) = parts.ok_or("it has not exactly one parameter")?;
        let lists = || resources.iter().filter(|it| !it.is_singleton());
        let parent = lists().find(|it| it.endpoint.path.trim_end_matches('/') == before.trim_end_matches('/'));
        let parent = parent.ok_or("no list has its parents")?;
        let noun = singular(last_segment(after));
        let fields = self.spec.fields(item);
        let listed = lists().find(|it| schema_name(item).map_or(it.noun == noun, |name| it.is_described_by(name)));

        let (id, pattern) = match listed {
            Some(other) => (format!("fetch_{}_to_{}_relationships", parent.noun, other.noun), "fetchRelationships"),
            None => (format!("fetch_{}_{}", parent.noun, snake_case(last_segment(after))), "fetchChildEntities"),
        };
        self.start_step(&id, pattern);
        self.write_field("forEach", self.kind(&parent.noun));
        let place = if parent.fields.contains_key(parameter) { parameter } else { key(&parent.fields).unwrap_or("id") };
        self.write_get(&format!("{before}{{{}}}{after}", identifier(place)), endpoint);
        self.write_field("class", "HAS".to_owned());
        match listed {
            Some(other) => self.write_target(other, identifier(key(&other.fields).unwrap_or("id"))),
            None => self.write_entity(&format!("{}_{noun}", parent.noun), &fields, false),
        }
        Ok(())
    }

    /// Finds the fields that refer to another type, by their schemas or their names.
    fn write_references(&mut self, resource: &Resource<'a>, resources: &[Resource]) {
        for (name, schema) in &resource.fields {
            let item = self.spec.item(schema);
            let schema = item.unwrap_or(schema);
            let field = identifier(name) + if item.is_some() { "[]" } else { "" };
            let inner = self.spec.fields(schema);
            let noun = singular(snake_case(name).trim_end_matches("_ids").trim_end_matches("_id"));
            let is_named =
                |it: &&Resource| it.noun == noun || schema_name(schema).is_some_and(|name| it.is_described_by(name));
            let Some(other) = resources.iter().filter(|it| !it.is_singleton()).find(is_named) else { continue };
            let path = match key(&other.fields) {
                Some(key) if inner.contains_key(key) => format!("{field}.{}", identifier(key)),
                _ if inner.is_empty() && noun != resource.noun && noun != singular(name) => field,
                _ => continue,
            };
            self.start_step(&format!("build_{}_{noun}_relationships", resource.noun), "buildChildRelationships");
            self.write_field("forEach", self.kind(&resource.noun));
            self.write_field("class", "HAS # TODO: check the verb, and whether it should point this way".to_owned());
            self.write_target(other, path);
        }
    }

    fn start_step(&mut self, id: &str, pattern: &str) {
        let id = id.replace('_', "-");
        let repeats = self.step_ids.iter().filter(|other| **other == id).count();
        let suffix = if repeats == 0 { String::new() } else { format!("-{}", repeats + 1) };
        self.lines.extend([format!("  - id: {id}{suffix}"), format!("    {pattern}:")]);
        self.step_ids.push(id);
    }

    fn write_get(&mut self, path: &str, endpoint: &Endpoint) {
        self.write_field("get", yaml(path));
        if matches!(endpoint.shape, Shape::List { .. }) {
            let own = list_settings(endpoint);
            if own.items != self.usual.items {
                self.lines.push(own.items_line("      "));
            }
            if own.paging != self.usual.paging {
                self.lines.push(own.paging_line("      "));
            }
        }
    }

    fn write_entity(&mut self, noun: &str, fields: &Fields<'a>, is_singleton: bool) {
        let last_word = noun.rsplit('_').next().unwrap_or_default();
        let class: String =
            last_word.char_indices().map(|(i, c)| if i == 0 { c.to_ascii_uppercase() } else { c }).collect();
        let name = first_of(fields.keys().copied(), &["name", "displayname", "display", "title", "label", "username"]);
        let name = name.map(|name| format!(", name: {}", field_path(name))).unwrap_or_default();
        let (key, doubt) = match key(fields) {
            Some(key) => (field_path(key), ""),
            // There is only one, so a constant will do.
            None if is_singleton => (yaml(&format!("'{noun}'")), ""),
            None => ("id".to_owned(), " # TODO: the spec does not show the items; check the key"),
        };
        let (setting, names) = match self.includes_secrets {
            true => ("storeSecrets", secret_names(self.spec, fields).into_iter().collect()),
            false => ("omit", secret_fields(self.spec, fields)),
        };
        let secrets = if names.is_empty() {
            String::new()
        } else {
            format!(", {setting}: [{}]", names.into_iter().map(yaml).join(", "))
        };
        let kind = self.kind(noun);
        self.write_field(
            "entity",
            format!("{{ type: {kind}, class: {}, key: {key}{name}{secrets} }}{doubt}", yaml(&class)),
        );
    }

    fn write_target(&mut self, other: &Resource, path: String) {
        self.write_field("to", format!("{{ type: {}, key: {} }}", self.kind(&other.noun), yaml(&path)));
    }

    fn write_field(&mut self, name: &str, value: String) {
        self.lines.push(format!("      {name}: {value}"));
    }

    fn kind(&self, noun: &str) -> String {
        format!("{}_{noun}", self.id)
    }
}

impl Resource<'_> {
    fn is_singleton(&self) -> bool {
        matches!(self.endpoint.shape, Shape::Object(_))
    }

    /// Whether a schema of this name is its own, or a short form such as `BriefSite`.
    fn is_described_by(&self, schema: &str) -> bool {
        let short = ["Brief", "Nested", "Simple"].iter().find_map(|prefix| schema.strip_prefix(prefix));
        self.schema.is_some_and(|own| own == schema || Some(own) == short)
    }
}

/// Where a list's items are, and how it is paged, both as YAML.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ListSettings {
    items: String,
    paging: Option<String>,
}

impl ListSettings {
    fn items_line(&self, indent: &str) -> String {
        format!("{indent}items: {}", self.items)
    }

    fn paging_line(&self, indent: &str) -> String {
        let unknown = "{ style: none } # TODO: the spec shows no paging; a missed page would remove CIs";
        format!("{indent}paging: {}", self.paging.as_deref().unwrap_or(unknown))
    }
}

fn list_settings(endpoint: &Endpoint) -> ListSettings {
    let field = if let Shape::List { field, .. } = endpoint.shape { field } else { None };
    ListSettings { items: field.map_or_else(|| yaml("@"), field_path), paging: api::paging(endpoint) }
}

fn key<'a>(fields: &Fields<'a>) -> Option<&'a str> {
    first_of(fields.keys().copied(), &["id", "uuid", "key", "slug", "name"])
}

fn last_segment(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

fn singular(text: &str) -> String {
    let word = snake_case(text);
    let endings = [
        ("ies", "y"),
        ("sses", "ss"),
        ("xes", "x"),
        ("tuses", "tus"),
        ("ches", "ch"),
        ("ss", "ss"),
        ("us", "us"),
        ("is", "is"),
        ("s", ""),
    ];
    endings.iter().find_map(|(plural, one)| Some(format!("{}{one}", word.strip_suffix(plural)?))).unwrap_or(word)
}

/// A field's name in JMESPath.
fn identifier(name: &str) -> String {
    let is_plain =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { name.to_owned() } else { json!(name).to_string() }
}

fn field_path(name: &str) -> String {
    yaml(&identifier(name))
}

/// A string in YAML, quoted unless it is plain beyond doubt.
fn yaml(text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_./-".contains(c))
        && !text.eq_ignore_ascii_case("null");
    if is_plain { text.to_owned() } else { json!(text).to_string() }
}
