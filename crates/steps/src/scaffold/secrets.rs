//! Tells which endpoints and fields hold secrets, by their names and by their schemas.

use std::collections::BTreeSet;

use serde_json::Value;
use stratigraph_model::is_secret_name;

use super::spec::{Fields, Spec};

/// How far the objects within a field are searched.
const MAX_DEPTH: usize = 3;

pub fn is_secret_path(path: &str) -> bool {
    path.split('/').filter(|segment| !segment.starts_with('{')).any(is_secret_name)
}

/// The fields that a draft omits. A secret that is within one and shows by its name is left out by the run.
pub fn secret_fields<'a>(spec: Spec<'a>, fields: &Fields<'a>) -> Vec<&'a str> {
    let is_secret = |name: &str, schema: &'a Value| {
        is_secret_name(name)
            || is_marked(spec, schema)
            || within(spec, schema, 1).any(|(_, inner)| is_marked(spec, inner))
    };
    fields.iter().filter(|(name, schema)| is_secret(name, schema)).map(|(name, _)| *name).collect()
}

/// The names, at any depth, whose values a run would leave out.
pub fn secret_names<'a>(spec: Spec<'a>, fields: &Fields<'a>) -> BTreeSet<&'a str> {
    let inner = fields.values().flat_map(|schema| within(spec, schema, 1)).map(|(name, _)| name);
    fields.keys().copied().chain(inner).filter(|name| is_secret_name(name)).collect()
}

fn is_marked<'a>(spec: Spec<'a>, schema: &'a Value) -> bool {
    [schema, spec.resolve(schema)].iter().any(|it| it["format"] == "password" || it["writeOnly"] == true)
}

/// The fields inside a field, each with its schema.
fn within<'a>(spec: Spec<'a>, schema: &'a Value, depth: usize) -> Box<dyn Iterator<Item = (&'a str, &'a Value)> + 'a> {
    let fields = spec.fields(spec.item(schema).unwrap_or(schema)).into_iter().filter(move |_| depth <= MAX_DEPTH);
    Box::new(fields.flat_map(move |(name, inner)| [(name, inner)].into_iter().chain(within(spec, inner, depth + 1))))
}
