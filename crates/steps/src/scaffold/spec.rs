//! Reads what scaffolding needs from an OpenAPI or Swagger document.

use std::collections::BTreeMap;

use serde_json::Value;

/// Bounds chains of `$ref` and `allOf`, which may be circular.
const MAX_DEPTH: usize = 6;
const LIST_FIELDS: [&str; 7] = ["items", "results", "data", "value", "records", "values", "entries"];

#[derive(Clone, Copy)]
pub struct Spec<'a>(pub &'a Value);

pub type Fields<'a> = BTreeMap<&'a str, &'a Value>;

/// A GET operation.
pub struct Endpoint<'a> {
    pub path: &'a str,
    pub query: Vec<&'a str>,
    /// A query parameter that it cannot do without.
    pub required: Option<&'a str>,
    pub has_link_header: bool,
    pub shape: Shape<'a>,
}

pub enum Shape<'a> {
    Object(&'a Value),
    /// `field` is where the list is in an `envelope`.
    List {
        field: Option<&'a str>,
        envelope: Fields<'a>,
        item: &'a Value,
    },
    Unknown,
}

impl<'a> Spec<'a> {
    pub fn endpoints(self) -> Vec<Endpoint<'a>> {
        let paths = self.0["paths"].as_object().into_iter().flatten().map(|(path, item)| (path, self.resolve(item)));
        paths.filter(|(_, item)| item["get"].is_object()).map(|(path, item)| self.endpoint(path, item)).collect()
    }

    pub fn resolve(self, mut node: &'a Value) -> &'a Value {
        for _ in 0..MAX_DEPTH {
            node = node["$ref"].as_str().and_then(|to| self.0.pointer(to.strip_prefix('#')?)).unwrap_or(node);
        }
        node
    }

    pub fn fields(self, schema: &'a Value) -> Fields<'a> {
        let mut fields = Fields::new();
        let mut level = vec![schema];
        for _ in 0..MAX_DEPTH {
            level = level.into_iter().map(|each| self.resolve(each)).take(100).collect();
            let properties = level.iter().filter_map(|each| each["properties"].as_object()).flatten();
            fields.extend(properties.map(|(name, field)| (name.as_str(), field)));
            level = level.into_iter().flat_map(parts).collect();
        }
        fields
    }

    /// The schema of an array's items.
    pub fn item(self, schema: &'a Value) -> Option<&'a Value> {
        self.resolve(schema).get("items").filter(|item| item.is_object())
    }

    fn endpoint(self, path: &'a str, item: &'a Value) -> Endpoint<'a> {
        let parameters = [item, &item["get"]].into_iter().filter_map(|it| it["parameters"].as_array()).flatten();
        let query = parameters.map(|it| self.resolve(it)).filter(|it| it["in"] == "query");
        let reply = self.resolve(&item["get"]["responses"]["200"]);
        let json = reply["content"].as_object().and_then(|types| types.iter().find(|(name, _)| name.contains("json")));
        let mut headers = reply["headers"].as_object().into_iter().flat_map(|headers| headers.keys());
        Endpoint {
            path,
            required: query.clone().filter(|it| it["required"] == true).find_map(|it| it["name"].as_str()),
            query: query.filter_map(|it| it["name"].as_str()).collect(),
            has_link_header: headers.any(|name| name.eq_ignore_ascii_case("link")),
            shape: self.shape(&json.map_or(reply, |(_, content)| content)["schema"]),
        }
    }

    fn shape(self, schema: &'a Value) -> Shape<'a> {
        if let Some(item) = self.item(schema) {
            return Shape::List { field: None, envelope: Fields::new(), item };
        }
        let fields = self.fields(schema);
        let lists: Vec<(&str, &Value)> = fields.iter().filter_map(|(name, it)| Some((*name, self.item(it)?))).collect();
        let of_objects: Vec<_> = lists.iter().copied().filter(|(_, item)| !self.fields(item).is_empty()).collect();
        let list = match of_objects[..] {
            _ if fields.contains_key("id") => None,
            [only] => Some(only),
            _ => lists.iter().copied().find(|(name, _)| LIST_FIELDS.contains(name)),
        };
        match list {
            Some((field, item)) => Shape::List { field: Some(field), envelope: fields, item },
            None if fields.is_empty() => Shape::Unknown,
            None => Shape::Object(schema),
        }
    }
}

/// The name under which a schema is defined, also if it is wrapped to be nullable.
pub fn schema_name(schema: &Value) -> Option<&str> {
    [schema].into_iter().chain(parts(schema).take(1)).find_map(|it| it["$ref"].as_str()?.rsplit('/').next())
}

fn parts(schema: &Value) -> impl Iterator<Item = &Value> {
    ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|name| schema[name].as_array()).flatten()
}
