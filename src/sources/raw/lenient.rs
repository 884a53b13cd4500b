//! The small readers that forgive other spellings.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use strum::VariantArray;

use crate::model::{Name, quoted};

/// An enum value in any letter case, with or without underscores.
#[derive(Clone, Copy)]
pub struct Word<T>(pub T);

/// A string, or a number or boolean exactly as it was written.
pub struct Scalar<'a>(Cow<'a, str>);

/// The names of unknown fields. Keys that start with `//` are comments, and not among them.
#[derive(Default)]
pub struct Strays(Vec<String>);

impl<T: Default> Word<T> {
    pub fn or_default(word: Option<Self>) -> T {
        word.map(|word| word.0).unwrap_or_default()
    }
}

impl<T: VariantArray + Copy + Into<&'static str>> Word<T> {
    pub fn parse(text: &str) -> Result<T, String> {
        let letters = || text.bytes().filter(|byte| *byte != b'_').map(|byte| byte.to_ascii_lowercase());
        let variants = || T::VARIANTS.iter().copied();
        let is_exact = |variant: &T| (*variant).into() == text;
        let is_alike = |variant: &T| (*variant).into().bytes().map(|byte| byte.to_ascii_lowercase()).eq(letters());
        (variants().find(is_exact).or_else(|| variants().find(is_alike)))
            .ok_or_else(|| format!("{} is not one of {}", quoted(text), variants().map(Into::<&str>::into).join(", ")))
    }
}

impl<'de, T: VariantArray + Copy + Into<&'static str>> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&Name::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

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

impl AsRef<str> for Scalar<'_> {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Strays {
    pub fn first(&self) -> Option<&str> {
        self.0.first().map(String::as_str)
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
