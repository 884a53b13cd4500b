//! Enum values: a name in any letter case, or the number that omnikeeper has for it.

use std::fmt;
use std::marker::PhantomData;

use itertools::Itertools;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};
use stratigraph_model::{
    DuplicateRelationHandling, NoTargetHandling, SameTargetHandling, SameTempIdHandling, ValueType, parse_variant,
};
use strum::VariantArray;

#[derive(Clone, Copy)]
pub struct Word<T>(pub T);

/// An enum that .NET clients may send as a number.
pub trait Numbered: VariantArray + Copy + Into<&'static str> {
    /// In omnikeeper's order, from 0.
    const BY_NUMBER: &[Self];
}

impl Numbered for ValueType {
    const BY_NUMBER: &[Self] = &[
        Self::Text,
        Self::MultilineText,
        Self::Integer,
        Self::Json,
        Self::Yaml,
        Self::Image,
        Self::Mask,
        Self::Double,
        Self::Boolean,
        Self::DateTimeWithOffset,
    ];
}

impl Numbered for SameTempIdHandling {
    const BY_NUMBER: &[Self] = &[Self::DropAndWarn, Self::Drop];
}

impl Numbered for SameTargetHandling {
    const BY_NUMBER: &[Self] =
        &[Self::Error, Self::Drop, Self::DropAndWarn, Self::Evade, Self::EvadeAndWarn, Self::Merge];
}

impl Numbered for NoTargetHandling {
    const BY_NUMBER: &[Self] = &[Self::CreateNew, Self::CreateNewAndWarn, Self::DropAndWarn, Self::Drop];
}

impl Numbered for DuplicateRelationHandling {
    const BY_NUMBER: &[Self] = &[Self::DropAndWarn, Self::Drop, Self::Error];
}

impl<T: Default> Word<T> {
    pub fn or_default(word: Option<Self>) -> T {
        word.map(|word| word.0).unwrap_or_default()
    }
}

impl<'de, T: Numbered> Deserialize<'de> for Word<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WordVisitor(PhantomData)).map(Self)
    }
}

struct WordVisitor<T>(PhantomData<T>);

impl<T: Numbered> Visitor<'_> for WordVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "one of {}", T::VARIANTS.iter().map(|variant| (*variant).into()).join(", "))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<T, E> {
        parse_variant(text).map_err(E::custom)
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<T, E> {
        let known = usize::try_from(number).ok().and_then(|position| T::BY_NUMBER.get(position));
        known.copied().ok_or_else(|| E::invalid_value(serde::de::Unexpected::Unsigned(number), &self))
    }
}
