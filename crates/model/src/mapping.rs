//! How a source's fields became attributes, as far as that tells a field that has vanished from one that is empty.
//!
//! A payload alone cannot show the difference: it lacks `owner` whether the column is empty, was renamed, or was
//! taken out by the user. Only the second is a gap.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Name, Topic, is_secret_name};

/// A layer keeps no more coined names than this. One beyond it needs a confirmation to go.
const MAX_COINED: usize = 500;

/// Empty for a source whose fields never count as vanished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Mappings {
    /// The attribute that gives a candidate's type. Without one, the mapping of the type `""` speaks of each
    /// attribute for the candidates that give it as null.
    pub type_attribute: Option<Name>,
    pub by_type: BTreeMap<Name, Mapping>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Mapping {
    /// It stores every field that it is not told otherwise about.
    pub takes_all: bool,
    /// The attributes that it asks for, and whose fields no record has.
    pub missing: BTreeSet<Name>,
    /// The names that may be on no candidate for a good reason: their fields are empty, renamed or omitted.
    pub accounted: BTreeSet<Name>,
    /// The names that the user gave to fields that have others.
    pub coined: BTreeSet<Name>,
}

/// The names that a layer's mappings have ever coined, as hashes. Such an attribute goes when its user no longer asks
/// for it, as it never was a field of the source.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CoinedNames(BTreeSet<i64>);

impl Mappings {
    pub fn new(type_attribute: &str, by_type: impl IntoIterator<Item = (Name, Mapping)>) -> Self {
        Self { type_attribute: Some(type_attribute.into()), by_type: by_type.into_iter().collect() }
    }

    /// Takes the user's word that the fields which are missing are gone.
    pub fn confirm_missing(&mut self) {
        for mapping in self.by_type.values_mut() {
            mapping.takes_all = false;
            mapping.missing.clear();
        }
    }
}

impl Mapping {
    pub fn of_all_fields() -> Self {
        Self { takes_all: true, ..Self::default() }
    }

    /// For a type that several steps or files make.
    pub fn absorb(&mut self, other: Self) {
        self.takes_all |= other.takes_all;
        self.missing.extend(other.missing);
        self.accounted.extend(other.accounted);
        self.coined.extend(other.coined);
    }

    /// Whether the source has lost the field, given that no candidate has this attribute.
    pub fn has_lost(&self, name: &str, formerly_coined: &CoinedNames) -> bool {
        let is_explained = self.accounted.contains(name) || self.coined.contains(name) || formerly_coined.has(name);
        let is_expected = self.missing.contains(name) || self.takes_all && !is_explained;
        is_expected && !is_secret_name(name)
    }
}

impl CoinedNames {
    pub fn add(&mut self, mappings: &Mappings) {
        for name in mappings.by_type.values().flat_map(|mapping| &mapping.coined) {
            if self.0.len() < MAX_COINED {
                self.0.insert(Topic::attribute(name).0);
            }
        }
    }

    fn has(&self, name: &str) -> bool {
        self.0.contains(&Topic::attribute(name).0)
    }
}
