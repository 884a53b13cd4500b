//! One thing that an integration found.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use stratigraph_model::{Candidate, DISPLAY_NAME, IdMethod, Mapping, Name, SHARED, TypedValue, ValueType};
use stratigraph_sources::entities::{CLASS, Header, SHARED_IDENTITY};
use stratigraph_sources::records::Item;
use stratigraph_sources::secrets::{Secrets, secret_labels};
use xxhash_rust::xxh3::xxh3_128;

use super::job::UnreadList;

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
    /// The item of which a file's step made it.
    pub(super) item: Option<Arc<Item>>,
    /// For a shared entity that came more than once, each different item, by its hash.
    items: BTreeMap<u128, Arc<Item>>,
    keys: Vec<Name>,
    pub(super) is_shared: bool,
    /// It becomes no CI.
    pub(super) is_transient: bool,
    /// The names of the secrets that are stored all the same.
    stored_secrets: Vec<String>,
    /// Its properties were each asked for by name.
    pub(super) has_chosen_properties: bool,
    /// The attributes that could not be read, and stay as stored.
    pub(super) unread: Vec<Name>,
    /// The properties that were given a type.
    pub(super) typed: Vec<(Name, TypedValue)>,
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
            item: None,
            items: BTreeMap::new(),
            keys: Vec::new(),
            is_shared: false,
            is_transient: false,
            stored_secrets: Vec::new(),
            has_chosen_properties: false,
            unread: Vec::new(),
            typed: Vec::new(),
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

    /// Each field of this object becomes an attribute, typed as in the JSON. A value whose name ends in a word such
    /// as password or token is left out, at any depth.
    #[must_use]
    pub fn properties(mut self, object: Value) -> Self {
        self.properties = object;
        self
    }

    /// Stores the values of this name, although it looks like that of a secret.
    #[must_use]
    pub fn store_secret(mut self, name: &str) -> Self {
        self.stored_secrets.push(name.to_owned());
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

    /// Makes it one CI for the whole layer, however many items and scopes report it. That suits an image, a package
    /// or a person.
    #[must_use]
    pub fn shared(mut self) -> Self {
        self.is_shared = true;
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

    /// Adds what another item says about the same shared entity. Where they differ, the greater value counts, so it
    /// never matters which came first.
    pub(super) fn absorb(&mut self, other: &Self) {
        let first = self.item.take();
        for item in first.iter().chain(&other.item) {
            self.items.entry(xxh3_128(item.data.to_string().as_bytes())).or_insert_with(|| Arc::clone(item));
        }
        if other.raw.as_ref().map(Value::to_string) > self.raw.as_ref().map(Value::to_string) {
            self.raw.clone_from(&other.raw);
        }
        self.name = self.name.take().max(other.name.clone());
        if let Some((ours, theirs)) = self.properties.as_object_mut().zip(other.properties.as_object()) {
            let rank = |value: &Value| (!value.is_null()).then(|| value.to_string());
            for (name, value) in theirs {
                if ours.get(name).is_none_or(|own| own != value && rank(own) < rank(value)) {
                    ours.insert(name.clone(), value.clone());
                }
            }
        }
        let typed = self.typed.drain(..).chain(other.typed.iter().cloned());
        let greatest_first = typed.sorted_by(|(_, a), (_, b)| b.items.cmp(&a.items));
        self.typed = greatest_first.unique_by(|(name, _)| name.clone()).collect();
        self.unread = self.unread.drain(..).chain(other.unread.iter().cloned()).unique().collect();
    }

    /// Each different item of which a file's step made it.
    pub(super) fn items(&self) -> impl Iterator<Item = &Item> {
        self.items.values().chain(&self.item).map(Arc::as_ref)
    }

    /// Notes which attributes it may lack without a field having vanished.
    pub(super) fn account_for_its_fields(&self, mapping: &mut Mapping) {
        if !mapping.takes_all {
            return;
        }
        let own = self.raw.iter().chain([&self.properties]).filter_map(Value::as_object).flatten();
        let own = own.filter(|(_, value)| value.is_null()).map(|(name, _)| name.as_str());
        let of_items = self.items().filter_map(|item| item.data.as_object()).flatten();
        let empty = of_items.filter(|(_, value)| value.is_null()).map(|(name, _)| name.as_str()).chain(own);
        mapping.accounted.extend(empty.chain([CLASS, DISPLAY_NAME, SHARED]).map(Name::from));
    }

    pub(super) fn leave_out_secrets(&mut self, secrets: &mut Secrets, mapping: &mut Mapping) {
        let Some(properties) = self.properties.as_object_mut() else { return };
        let labels = secret_labels(properties);
        mapping.accounted.extend(labels.keys().map(Name::from));
        properties.retain(|name, value| {
            let is_named = self.has_chosen_properties || self.keys.iter().any(|key| key == name);
            if is_named && !self.stored_secrets.contains(name) {
                secrets.sift_named(name, value, &self.stored_secrets);
            }
            is_named || secrets.sift_field(name, labels.get(name).map(String::as_str), value, &self.stored_secrets)
        });
    }

    pub(super) fn candidate(&self, source: &str, scope: Option<&str>, lists: &[UnreadList]) -> Candidate {
        let kind = Some(self.kind.as_str());
        let key = Some(self.key.as_str());
        let name = self.name.as_deref();
        let header =
            Header { source, scope: scope.filter(|_| !self.is_shared), kind, key, classes: &self.classes, name };
        let candidate = header.entity(&self.keys, |attributes| {
            if self.is_shared {
                attributes.add(SHARED, ValueType::Boolean, false, &["true"]);
            }
            self.properties
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| attributes.add_json(name, value));
            self.typed.iter().for_each(|(name, value)| attributes.add(name, value.kind, value.is_array, &value.items));
            self.unread.iter().for_each(|name| attributes.keep(name));
            for list in lists {
                match list {
                    UnreadList::Relations(predicate) => attributes.keep_relations(predicate),
                    UnreadList::Children(predicate) => attributes.keep_children(predicate),
                }
            }
        });
        match scope.filter(|_| self.is_shared) {
            Some(_) => Candidate { id_method: IdMethod::by(&SHARED_IDENTITY), ..candidate },
            None => candidate,
        }
    }
}
