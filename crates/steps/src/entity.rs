//! One thing that an integration found.

use serde_json::Value;
use stratigraph_model::{Candidate, Name, TypedValue};
use stratigraph_sources::entities::Header;

use super::job::Unread;

/// It becomes a CI with the attributes `_source`, `_type`, `_key`, `_class`, `__name` and its properties.
#[derive(Clone, Debug)]
pub struct Entity {
    kind: String,
    key: String,
    classes: Vec<String>,
    name: Option<String>,
    properties: Value,
    /// If it differs from the properties.
    raw: Option<Value>,
    keys: Vec<Name>,
    /// The attributes that could not be read, and stay as stored.
    pub(super) unread: Vec<Name>,
    /// The properties that were given a type.
    pub(super) typed: Vec<(Name, TypedValue)>,
    /// The fields of its raw data whose values are unknown, each with the cause.
    pub(super) unknown_fields: Vec<(String, String)>,
}

impl Entity {
    /// `key` identifies it among the entities of its type, from run to run.
    pub fn new(entity_type: &str, key: &str) -> Self {
        let kind = entity_type.to_owned();
        let key = key.to_owned();
        Self {
            kind,
            key,
            classes: Vec::new(),
            name: None,
            properties: Value::Null,
            raw: None,
            keys: Vec::new(),
            unread: Vec::new(),
            typed: Vec::new(),
            unknown_fields: Vec::new(),
        }
    }

    /// Adds a general kind, such as `User`.
    #[must_use]
    pub fn class(mut self, class: &str) -> Self {
        self.classes.push(class.to_owned());
        self
    }

    /// Sets the display name.
    #[must_use]
    pub fn name(mut self, name: &str) -> Self {
        self.name = Some(name.to_owned());
        self
    }

    /// Each field of this object becomes an attribute, typed as in the JSON.
    #[must_use]
    pub fn properties(mut self, object: Value) -> Self {
        self.properties = object;
        self
    }

    /// Keeps the API's own record for later steps. It is not stored.
    #[must_use]
    pub fn raw_data(mut self, raw: Value) -> Self {
        self.raw = Some(raw);
        self
    }

    /// While it is new, it joins a CI of another layer that has its value of this property. Name the strongest
    /// property first.
    #[must_use]
    pub fn matched_by(mut self, property: &str) -> Self {
        let property = property.into();
        if !self.keys.contains(&property) {
            self.keys.push(property);
        }
        self
    }

    /// Its type and key.
    pub fn id(&self) -> (&str, &str) {
        (&self.kind, &self.key)
    }

    /// Its raw data, or else its properties.
    pub fn raw(&self) -> &Value {
        self.raw.as_ref().unwrap_or(&self.properties)
    }

    pub(super) fn candidate(&self, source: &str, scope: Option<&str>, lists: &[Unread]) -> Candidate {
        let kind = Some(self.kind.as_str());
        let key = Some(self.key.as_str());
        let name = self.name.as_deref();
        let header = Header { source, scope, kind, key, classes: &self.classes, name };
        header.entity(&self.keys, |attributes| {
            self.properties
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| attributes.add_json(name, value));
            self.typed.iter().for_each(|(name, value)| attributes.add(name, value.kind, value.is_array, &value.items));
            self.unread.iter().for_each(|name| attributes.keep(name));
            for list in lists {
                match list {
                    Unread::Relations(predicate) => attributes.keep_relations(predicate),
                    Unread::Children(predicate) => attributes.keep_children(predicate),
                }
            }
        })
    }
}
