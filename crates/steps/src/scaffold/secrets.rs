//! Tells which endpoints and fields hold secrets. What a CMDB stores, many may read, and its history keeps for good.

use serde_json::Value;
use stratigraph_model::letters;

use super::spec::{Fields, Spec};

/// A name that contains one of these, apart from case and punctuation.
const SECRET_WORDS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "accesskey",
    "privatekey",
    "authkey",
    "presharedkey",
    "authpsk",
    "sessionkey",
];
/// How far the objects within a field are searched.
const MAX_DEPTH: usize = 3;

pub fn is_secret_path(path: &str) -> bool {
    path.split('/').filter(|segment| !segment.starts_with('{')).any(is_secret_name)
}

/// The fields that are secret, or have a secret within them.
pub fn secret_fields<'a>(spec: Spec<'a>, fields: &Fields<'a>) -> Vec<&'a str> {
    fields.iter().filter(|(name, schema)| is_secret(spec, name, schema, 0)).map(|(name, _)| *name).collect()
}

fn is_secret<'a>(spec: Spec<'a>, name: &str, schema: &'a Value, depth: usize) -> bool {
    let is_marked = |schema: &Value| schema["format"] == "password" || schema["writeOnly"] == true;
    let inner = || spec.fields(spec.item(schema).unwrap_or(schema));
    is_secret_name(name)
        || is_marked(schema)
        || is_marked(spec.resolve(schema))
        || depth < MAX_DEPTH && inner().iter().any(|(name, schema)| is_secret(spec, name, schema, depth + 1))
}

fn is_secret_name(name: &str) -> bool {
    let name = letters(name);
    SECRET_WORDS.iter().any(|word| name.contains(word))
}
