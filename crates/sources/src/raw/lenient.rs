//! The small readers that forgive other spellings.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use stratigraph_model::{Name, UNMISTAKABLE_GUARDS, quoted, refuse_ignored_guard};

/// A string, or a number or boolean exactly as it was written.
pub struct Scalar<'a>(Cow<'a, str>);

/// A [`Scalar`] that does not borrow from the payload.
pub struct OwnedScalar(pub Name);

/// The names of unknown fields. Keys that start with `//` are comments, and not among them.
#[derive(Default)]
pub struct Strays(Vec<String>);

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(text) if !text.contains('\\') => Ok(Self(text.into())),
            Some(_) => serde_json::from_str::<String>(json)
                .map(|text| Self(text.into()))
                .map_err(|_| D::Error::custom("a \\u escape in this string is no character")),
            None if json.starts_with(['{', '[', 'n']) => {
                Err(D::Error::custom("expected a string, a number or a boolean; a JSON value goes into a string"))
            }
            None => Ok(Self(json.into())),
        }
    }
}

impl<'de> Deserialize<'de> for OwnedScalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Scalar::deserialize(deserializer).map(|scalar| Self(scalar.0.into()))
    }
}

impl AsRef<str> for Scalar<'_> {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Strays {
    pub fn first(&self) -> Option<&str> {
        self.0.first().map(String::as_str)
    }

    pub fn refuse_guards(&self, guards: &[&str]) -> Result<(), String> {
        self.0.iter().try_for_each(|name| refuse_ignored_guard(name, guards))
    }

    /// Takes over the strays of an inner `value`, and passes that on.
    pub fn absorb<T>(&mut self, inner: Self, value: T) -> T {
        self.0.extend(inner.0);
        value
    }

    /// An unknown field beside a missing one is likely that one mistyped, and ignoring it would delete data.
    pub fn refuse_without<T>(&self, name: &str, field: &Option<T>) -> Result<(), String> {
        match (field, self.first()) {
            (None, Some(stray)) => Err(format!(
                "the field {} is unknown and {name:?} is missing; if that is no typo, add {name:?}: null",
                quoted(stray)
            )),
            _ => Ok(()),
        }
    }
}

impl IntoIterator for Strays {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'de> Deserialize<'de> for Strays {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Strays {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, IgnoredAny)) = map.next_entry::<String, _>()? {
            self.0.extend((!name.starts_with("//")).then_some(name));
        }
        self.refuse_guards(UNMISTAKABLE_GUARDS).map_err(A::Error::custom)?;
        Ok(self)
    }
}

/// With `default`, tells a missing field (`None`) from any that is there.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// As [`present`], for a list; `null` is an empty one.
pub fn list_or_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Vec<T>>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}
