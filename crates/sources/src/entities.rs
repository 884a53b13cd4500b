//! Entities and relationships, as integrations know them, in the terms of a payload.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;
use stratigraph_model::{
    AttributesBuilder, Candidate, DISPLAY_NAME, Digest, DuplicateRelationHandling, Gap, IdMethod, MAX_EDGE_KEY_BYTES,
    Name, Payload, Relation, SHARED, SameTargetHandling, Unread, ValueType,
};
pub use stratigraph_model::{CLASS, KEY, MAPPED_BY, SCOPE, SOURCE, TYPE};

/// By these an entity is matched.
pub const IDENTITY: [&str; 3] = [SOURCE, TYPE, KEY];
/// Keys may repeat between scopes. The scope is first, as the first of equally common values is the one looked up.
pub const SCOPED_IDENTITY: [&str; 4] = [SCOPE, SOURCE, TYPE, KEY];

/// For a shared entity in a layer with scopes. It must not take over a scope's own copy.
pub const SHARED_IDENTITY: [&str; 4] = [KEY, SOURCE, TYPE, SHARED];

/// What an integration has to ingest.
pub struct Harvest {
    pub payload: Payload,
    pub read_layers: Vec<String>,
}

/// What every entity has besides its properties.
pub struct Header<'a> {
    /// The layer's ID.
    pub source: &'a str,
    pub scope: Option<&'a str>,
    pub kind: Option<&'a str>,
    pub key: Option<&'a str>,
    pub classes: &'a [String],
    pub name: Option<&'a str>,
}

impl Header<'_> {
    /// The one way from a record to a candidate, for integrations and for files. `keys` are those of `match`.
    pub fn entity(&self, keys: &[Name], add_properties: impl FnOnce(&mut AttributesBuilder)) -> Candidate {
        let identity = if self.scope.is_some() { SCOPED_IDENTITY.as_slice() } else { IDENTITY.as_slice() };
        let mut attributes = self.attributes([]);
        add_properties(&mut attributes);
        let id = temp_id((self.kind.unwrap_or_default(), self.key.unwrap_or_default()));
        Candidate { keys: keys.into(), ..candidate(&id, identity, attributes) }
    }

    pub fn attributes<'v>(&self, properties: impl IntoIterator<Item = (&'v String, &'v Value)>) -> AttributesBuilder {
        let mut builder = AttributesBuilder::with_capacity(32);
        builder.add_text(SOURCE, self.source);
        for (name, text) in [(SCOPE, self.scope), (TYPE, self.kind), (KEY, self.key), (DISPLAY_NAME, self.name)] {
            text.inspect(|text| builder.add_text(name, text));
        }
        if !self.classes.is_empty() {
            builder.add(CLASS, ValueType::Text, self.classes.len() > 1, self.classes);
        }
        properties.into_iter().for_each(|(name, value)| builder.add_json(name, value));
        builder
    }
}

pub fn candidate(temp_id: &str, identity: &[&str], attributes: AttributesBuilder) -> Candidate {
    Candidate {
        same_target: SameTargetHandling::EvadeAndWarn,
        ..Candidate::new(temp_id, IdMethod::by(identity), attributes.finish())
    }
}

pub fn temp_id((kind, key): (&str, &str)) -> String {
    [&*escape_slashes(kind), "/", key].concat()
}

/// One key from the values of one or several fields, unless all of them are empty.
pub fn joined_key<'a>(parts: impl Iterator<Item = &'a str> + Clone) -> Option<Cow<'a, str>> {
    if parts.clone().all(str::is_empty) {
        return None;
    }
    Some(parts.exactly_one().map_or_else(|several| several.map(escape_slashes).join("/").into(), Cow::Borrowed))
}

/// Lets the text be a part of a key whose parts are joined by `/`.
pub fn escape_slashes(text: &str) -> Cow<'_, str> {
    if text.contains(['%', '/']) { text.replace('%', "%25").replace('/', "%2F").into() } else { text.into() }
}

pub fn relation(from: &str, kind: &str, to: &str) -> Relation {
    Relation { duplicate: DuplicateRelationHandling::Drop, ..Relation::new(from, &predicate(kind), to) }
}

/// A source's key may be longer than a relation's can be. The hash keeps two such keys apart.
pub fn relation_key(key: &str) -> Cow<'_, str> {
    const HASH_BYTES: usize = 33;
    if key.len() <= MAX_EDGE_KEY_BYTES {
        return key.into();
    }
    let start = &key[..key.floor_char_boundary(MAX_EDGE_KEY_BYTES - HASH_BYTES)];
    format!("{start}~{:032x}", Digest::default().text(key).finish()).into()
}

/// The gaps of all entities and relationships of these types.
pub fn gaps<'a>(types: impl IntoIterator<Item = &'a str>) -> Vec<Gap> {
    let types = types.into_iter().filter(|kind| !kind.is_empty()).map(Name::from).sorted().dedup().collect_vec();
    if types.is_empty() {
        return Vec::new();
    }
    let cis = [TYPE, MAPPED_BY].map(|attribute| Unread::Cis { attribute: attribute.into(), values: types.clone() });
    let relations = types.iter().map(|kind| Unread::Predicate(predicate(kind)));
    cis.into_iter().chain(relations).map(Gap::from).collect()
}

/// `<from>_<class>_<to>`, where `to` loses the leading words that it shares with `from`, but never its last.
pub fn relationship_type(from: &str, class: &str, to: &str) -> Name {
    let words = to.split('_').collect_vec();
    let shared = from.split('_').zip(&words[..words.len() - 1]).take_while(|(ours, theirs)| ours == *theirs).count();
    predicate(&format!("{from}_{class}_{}", words[shared..].join("_")))
}

fn predicate(kind: &str) -> Name {
    kind.chars().map(|c| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relationships_type_drops_the_shared_words() {
        assert_eq!(relationship_type("acme_account", "HAS", "acme_user"), "acme_account_has_user");
        assert_eq!(relationship_type("acme_device", "HAS", "acme_device_application"), "acme_device_has_application");
        assert_eq!(relationship_type("acme_user", "MANAGES", "acme_user"), "acme_user_manages_user");
        assert_eq!(relationship_type("acme_user", "Is-A", "aws_user"), "acme_user_is_a_aws_user");
    }
}
