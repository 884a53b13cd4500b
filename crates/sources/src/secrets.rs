//! Leaves out of a record the values whose names say that they are secrets, and remembers where they were.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use stratigraph_model::{SourceIssue, is_secret_name, letters, quoted};

use crate::records::listed;

/// The keys of a map may be data, and so be without end.
const MAX_PLACES: usize = 1000;
/// In an object such as Kubernetes' `secret`, the texts whose names end so only refer to the secret.
const REFERENCES: [&str; 6] = ["name", "names", "namespace", "id", "type", "arn"];
/// Only so many of an object's fields are searched for a label, which keeps the cost linear.
const MAX_PAIRS: usize = 16;
/// A number with fewer digits is no PIN.
const SHORTEST_PIN: usize = 4;

#[derive(Default)]
pub struct Secrets {
    /// Such as `bmc.password`.
    places: BTreeSet<String>,
}

/// One value on its way through.
struct Sieve<'a> {
    secrets: &'a mut Secrets,
    /// The names that the user wants stored.
    allowed: &'a [String],
    path: Vec<String>,
}

/// Whether the one field names what the other holds, as in `{"name": "DB_PASSWORD", "value": …}` and in
/// `{"OutputKey": …, "OutputValue": …}`. Variables, tags and settings are often listed so.
pub fn are_a_pair(label_field: &str, value_field: &str) -> bool {
    let Some(value_stem) = stem_of_a_value(value_field) else { return false };
    let label_stem = without_ending(label_field, "name").or_else(|| without_ending(label_field, "key"));
    label_stem.is_some_and(|stem| value_stem.is_empty() || stem == value_stem)
}

/// The name that a field's value has by another of the `texts` of its record, if that is a secret's.
pub fn secret_label<'a>(field: &str, mut texts: impl Iterator<Item = (&'a str, &'a str)>) -> Option<&'a str> {
    stem_of_a_value(field)?;
    texts.find(|(name, text)| are_a_pair(name, field) && is_secret_name(text)).map(|(_, text)| text)
}

/// For each field of an object that has a [`secret_label`], that label.
pub fn secret_labels(fields: &Map<String, Value>) -> BTreeMap<String, String> {
    // In XML, an element's children are lists.
    let texts = || fields.iter().filter_map(|(name, it)| Some((name.as_str(), it.get(0).unwrap_or(it).as_str()?)));
    let values = fields.keys().filter(|field| may_be_labelled(field)).take(MAX_PAIRS);
    values.filter_map(|field| Some((field.clone(), secret_label(field, texts())?.to_owned()))).collect()
}

pub fn may_be_labelled(field: &str) -> bool {
    stem_of_a_value(field).is_some()
}

/// An XML element has its content under `text`.
fn stem_of_a_value(field: &str) -> Option<&str> {
    if field == "text" { Some("") } else { without_ending(field, "value") }
}

fn without_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(stem)
}

/// Whether a text under this name may be the secret itself, and not a flag or a quantity such as `max_tokens`.
fn may_be_the_secret(name: &str, text: &str) -> bool {
    let is_flag = ["", "true", "false", "yes", "no"].iter().any(|flag| text.eq_ignore_ascii_case(flag));
    let is_plural = name.ends_with(['s', 'S']) && without_ending(name, "ss").is_none();
    let is_quantity = text.bytes().all(|letter| letter.is_ascii_digit()) && (is_plural || text.len() < SHORTEST_PIN);
    !is_flag && !is_quantity
}

impl Secrets {
    /// For a field that is stored only because its record has it, with its [`secret_label`] if it has one. Tells
    /// whether anything of it is left to store.
    pub fn sift_field(&mut self, name: &str, label: Option<&str>, value: &mut Value, allowed: &[String]) -> bool {
        let mut sieve = Sieve { secrets: self, allowed, path: Vec::new() };
        match label.filter(|_| !sieve.allows(name)) {
            Some(label) => {
                sieve.path.push(name.to_owned());
                sieve.sift(label, value, false)
            }
            None => sieve.sift(name, value, false),
        }
    }

    /// For a value that the user has asked for. Only the secrets within it are left out.
    pub fn sift_named(&mut self, name: &str, value: &mut Value, allowed: &[String]) {
        if value.is_object() || value.is_array() {
            Sieve { secrets: self, allowed, path: vec![name.to_owned()] }.sift_within(value, false);
        }
    }

    /// `advice` says how to store one all the same.
    pub fn into_issue(self, advice: &str) -> Option<SourceIssue> {
        let places = listed(self.places.iter().map(|place| quoted(place)));
        let message = format!("What looks like a secret by its name was not stored: {places}. {advice}.");
        (!self.places.is_empty()).then(|| SourceIssue { subject: "secrets".to_owned(), message })
    }
}

impl Sieve<'_> {
    /// Takes the secrets out of the value, and tells whether it stays. `is_inside` says that an object around it has
    /// a secret's name.
    fn sift(&mut self, name: &str, value: &mut Value, is_inside: bool) -> bool {
        if self.allows(name) {
            return true;
        }
        let is_secret = is_secret_name(name);
        let is_hidden = is_secret || is_inside && !REFERENCES.iter().any(|ending| letters(name).ends_with(ending));
        let goes = match value {
            Value::String(text) => is_hidden && may_be_the_secret(name, text),
            Value::Number(number) => is_secret && may_be_the_secret(name, &number.to_string()),
            Value::Array(items) if is_hidden && has_text(items) => true,
            Value::Array(_) | Value::Object(_) => {
                self.path.push(name.to_owned());
                self.sift_within(value, is_hidden);
                self.path.pop();
                false
            }
            Value::Null | Value::Bool(_) => false,
        };
        if goes && self.secrets.places.len() < MAX_PLACES {
            let steps = self.path.iter().map(String::as_str).chain([name]);
            self.secrets.places.insert(itertools::join(steps, "."));
        }
        !goes
    }

    fn sift_within(&mut self, value: &mut Value, is_inside: bool) {
        match value {
            Value::Object(fields) => {
                let labels = secret_labels(fields);
                fields.retain(|name, value| self.sift(labels.get(name).unwrap_or(name), value, is_inside));
            }
            Value::Array(items) => items.retain_mut(|item| {
                self.sift_within(item, is_inside);
                // Docker lists an environment as `NAME=value`.
                let assignment = item.as_str().and_then(|text| text.split_once('='));
                assignment.is_none_or(|(name, text)| self.sift(name, &mut text.into(), false))
            }),
            _ => {}
        }
    }

    fn allows(&self, name: &str) -> bool {
        self.allowed.iter().any(|allowed| allowed == name)
    }
}

fn has_text(items: &[Value]) -> bool {
    items.iter().any(|item| item.is_string() || item.as_array().is_some_and(|inner| has_text(inner)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_secret_is_left_out_at_any_depth() {
        let mut record = json!({
            "bmc": {"user": "root", "password": "s1", "hasPassword": true, "pinToken": 1234, "max_tokens": 9, "token": ""},
            "volumes": [{"secret": {"secretName": "tls", "defaultMode": 420, "data": {"tls.key": "s2"}}}],
            "env": [{"name": "DB_PASSWORD", "value": "s3"}, {"name": "LANG", "value": "C"}, "API_KEY=s4", "TZ=UTC"],
            "apiKeys": [["s5"]],
            "xml": [{"name": "password", "text": "s6"}, {"name": ["token"], "value": ["s7"]}],
            "output": {"OutputKey": "DbPass", "OutputValue": "s8", "bookValue": 1200},
            "checks": {"pass": 12, "has_password": "yes", "max_tokens": "90000"},
            "wanted_token": "kept",
        });
        let mut secrets = Secrets::default();
        assert!(secrets.sift_field("host", None, &mut record, &["wanted_token".to_owned()]));
        let expected = json!({
            "bmc": {"user": "root", "hasPassword": true, "max_tokens": 9, "token": ""},
            "volumes": [{"secret": {"secretName": "tls", "defaultMode": 420, "data": {}}}],
            "env": [{"name": "DB_PASSWORD"}, {"name": "LANG", "value": "C"}, "TZ=UTC"],
            "xml": [{"name": "password"}, {"name": ["token"]}],
            "output": {"OutputKey": "DbPass", "bookValue": 1200},
            "checks": {"pass": 12, "has_password": "yes", "max_tokens": "90000"},
            "wanted_token": "kept",
        });
        assert_eq!(record, expected);
        let message = secrets.into_issue("Name it").unwrap().message;
        assert!(message.contains(r#""host.bmc.password", "host.bmc.pinToken", "host.env.API_KEY""#), "{message}");
    }
}
