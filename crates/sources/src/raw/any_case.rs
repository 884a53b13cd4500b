//! Lets a field's name have any letter case and any `_` or `-`. omnikeeper ignores the case, and .NET clients
//! write `TempID`; and a `dry_run` that was taken for an unknown field would delete data.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use stratigraph_model::plain_name;

/// The fields of all objects in a raw payload, the most frequent first.
const FIELDS: &[&str] = &[
    "name",
    "value",
    "type",
    "values",
    "isArray",
    "from",
    "predicate",
    "to",
    "tempID",
    "idMethod",
    "attributes",
    "inner",
    "$type",
    "attribute",
    "predicateID",
    "outgoingRelation",
    "modifiers",
    "caseInsensitive",
    "ignorePlaceholders",
    "id",
    "sameTempIDHandling",
    "sameTargetCIHandling",
    "noFoundTargetCIHandling",
    "duplicateRelationHandling",
    "match",
    "keepAttributes",
    "keepRelations",
    "keepChildren",
    "remove",
    "mask",
    "cis",
    "relations",
    "keep",
    "predicates",
    "scope",
    "patch",
    "observedAt",
    "sourceIssues",
    "subject",
    "message",
    "dryRun",
    "strict",
    "maxRemovalPercent",
    "writeLayer",
    "writeLayerID",
];

/// Implements `Deserialize` for structs that derive it with `remote = "Self"`, through [`AnyCase`].
macro_rules! deserialize_in_any_case {
    ($($name:ident $(<$borrow:lifetime>)?),+) => {$(
        impl<'de $(: $borrow, $borrow)?> serde::Deserialize<'de> for $name $(<$borrow>)? {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $name::deserialize($crate::raw::any_case::AnyCase(deserializer))
            }
        }
    )+};
}

pub(super) use deserialize_in_any_case;

/// Wraps a deserializer, and in turn its visitor, its map and each key's seed, so that the keys arrive as in [`FIELDS`].
pub struct AnyCase<T>(pub T);

fn usual_spelling(key: &str) -> &str {
    // A leading underscore marks somebody's own field, such as the `_from` of a graph database.
    if FIELDS.contains(&key) || key.starts_with('_') {
        return key;
    }
    FIELDS.iter().copied().find(|field| plain_name(field).eq(plain_name(key))).unwrap_or(key)
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for AnyCase<D> {
    type Error = D::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.0.deserialize_map(AnyCase(visitor))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for AnyCase<V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.0.visit_map(AnyCase(map))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for AnyCase<A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        self.0.next_key_seed(Key(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.0.next_value_seed(seed)
    }
}

struct Key<S>(S);

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Key<S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl<'de, S: DeserializeSeed<'de>> Visitor<'de> for Key<S> {
    type Value = S::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a field's name")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<S::Value, E> {
        self.0.deserialize(StrDeserializer::new(usual_spelling(key)))
    }
}
