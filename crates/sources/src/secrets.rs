//! Leaves out of a record the values whose names say that they are secrets, and remembers where they were.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use stratigraph_model::{SourceIssue, is_secret_name, letters, quoted};

use crate::records::listed;

/// The keys of a map may be data, and so be without end.
const MAX_PLACES: usize = 1000;
/// In an object such as Kubernetes' `secret`, the texts whose names end so only refer to the secret.
const REFERENCES: [&str; 6] = ["name", "names", "namespace", "id", "type", "arn"];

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

impl Secrets {
    /// For a field that is stored only because its record has it. Tells whether anything of it is left to store.
    pub fn sift_field(&mut self, name: &str, value: &mut Value, allowed: &[String]) -> bool {
        Sieve { secrets: self, allowed, path: Vec::new() }.keeps(name, value, false)
    }

    /// For a value that the user has asked for. Only the secrets within it are left out.
    pub fn sift_named(&mut self, name: &str, value: &mut Value, allowed: &[String]) {
        if value.is_object() || value.is_array() {
            Sieve { secrets: self, allowed, path: vec![name.to_owned()] }.sift_within(value, false);
        }
    }

    /// Notes one that its reader has left out itself.
    pub fn note(&mut self, place: String) {
        if self.places.len() < MAX_PLACES {
            self.places.insert(place);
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
    /// `is_inside` says that an object around it has a secret's name.
    fn keeps(&mut self, name: &str, value: &mut Value, is_inside: bool) -> bool {
        if self.allowed.iter().any(|allowed| allowed == name) {
            return true;
        }
        let is_secret = is_secret_name(name);
        let is_hidden = is_secret || is_inside && !REFERENCES.iter().any(|ending| letters(name).ends_with(ending));
        let goes = match value {
            Value::String(text) => is_hidden && !text.is_empty(),
            // `max_tokens` is a quantity.
            Value::Number(_) => is_secret && !name.ends_with(['s', 'S']),
            Value::Array(items) if is_hidden && items.iter().any(Value::is_string) => true,
            Value::Array(_) | Value::Object(_) => {
                self.path.push(name.to_owned());
                self.sift_within(value, is_hidden);
                self.path.pop();
                false
            }
            Value::Null | Value::Bool(_) => false,
        };
        if goes {
            self.note(name);
        }
        !goes
    }

    fn sift_within(&mut self, value: &mut Value, is_inside: bool) {
        match value {
            Value::Object(fields) => {
                self.sift_pair(fields);
                fields.retain(|name, value| self.keeps(name, value, is_inside));
            }
            Value::Array(items) => items.retain_mut(|item| {
                self.sift_within(item, is_inside);
                // Docker lists an environment as `NAME=value`.
                let assignment = item.as_str().and_then(|text| text.split_once('='));
                assignment.is_none_or(|(name, text)| self.keeps(name, &mut text.into(), false))
            }),
            _ => {}
        }
    }

    /// Kubernetes' variables and AWS' tags have their names in a field, as in `{"name": "DB_PASSWORD", "value": …}`.
    fn sift_pair(&mut self, fields: &mut Map<String, Value>) {
        let Some(slot) = ["value", "Value"].into_iter().find(|slot| fields.contains_key(*slot)) else { return };
        let name = ["name", "Name", "key", "Key"].iter().find_map(|field| fields.get(*field)?.as_str());
        let Some(name) = name.filter(|name| is_secret_name(name)).map(str::to_owned) else { return };
        if !self.keeps(&name, &mut fields[slot], false) {
            fields.remove(slot);
        }
    }

    fn note(&mut self, name: &str) {
        let steps = self.path.iter().map(String::as_str).chain([name]);
        self.secrets.note(itertools::join(steps, "."));
    }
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
            "apiKeys": ["s5"],
            "wanted_token": "kept",
        });
        let mut secrets = Secrets::default();
        assert!(secrets.sift_field("host", &mut record, &["wanted_token".to_owned()]));
        let expected = json!({
            "bmc": {"user": "root", "hasPassword": true, "max_tokens": 9, "token": ""},
            "volumes": [{"secret": {"secretName": "tls", "defaultMode": 420, "data": {}}}],
            "env": [{"name": "DB_PASSWORD"}, {"name": "LANG", "value": "C"}, "TZ=UTC"],
            "wanted_token": "kept",
        });
        assert_eq!(record, expected);
        let message = secrets.into_issue("Name it").unwrap().message;
        assert!(message.contains(r#""host.bmc.password", "host.bmc.pinToken", "host.env.API_KEY""#), "{message}");
    }
}
