//! A relationship between two entities, as a step makes it.

use serde_json::{Map, Value};
use stratigraph_model::{Attributes, AttributesBuilder, Name, TypedValue};
use stratigraph_sources::secrets::Secrets;

/// A relationship with a predicate of your choice, and perhaps with a key and properties.
pub struct Relationship<'a> {
    pub(crate) from: (&'a str, &'a str),
    pub(crate) predicate: &'a str,
    pub(crate) to: (&'a str, &'a str),
    pub(crate) key: String,
    pub(crate) properties: Map<String, Value>,
    pub(crate) typed: Vec<(Name, TypedValue)>,
    /// The properties that could not be read, and therefore stay as they are stored.
    pub(crate) unread: Vec<Name>,
}

impl<'a> Relationship<'a> {
    /// Each entity is given by its type and key. A predicate has only `a-z`, `0-9`, `_` and `.`.
    pub fn new(from: (&'a str, &'a str), predicate: &'a str, to: (&'a str, &'a str)) -> Self {
        Self { from, predicate, to, key: String::new(), properties: Map::new(), typed: Vec::new(), unread: Vec::new() }
    }

    /// Tells it from other relationships with the same ends and predicate.
    #[must_use]
    pub fn key(mut self, key: &str) -> Self {
        key.clone_into(&mut self.key);
        self
    }

    /// Gives it an attribute.
    #[must_use]
    pub fn property(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.properties.insert(name.to_owned(), value.into());
        self
    }

    pub(crate) fn into_attributes(self, secrets: &mut Secrets) -> Option<Box<Attributes>> {
        if self.properties.is_empty() && self.typed.is_empty() && self.unread.is_empty() {
            return None;
        }
        let mut attributes = AttributesBuilder::default();
        for (name, mut value) in self.properties {
            secrets.sift_named(&name, &mut value, &[]);
            attributes.add_json(&name, &value);
        }
        self.typed.iter().for_each(|(name, value)| attributes.add(name, value.kind, value.is_array, &value.items));
        self.unread.iter().for_each(|name| attributes.keep(name));
        Some(Box::new(attributes.finish()))
    }
}
