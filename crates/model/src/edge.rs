//! Says which relation is meant, as a [`CiId`] says which CI.
//!
//! What a layer knows about a relation is a [`Record`](crate::Record), as it is for a CI. So the same code compares,
//! patches, stamps and moves both.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, LazyLock};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::{CiId, Direction, Name, Result, check_length, check_predicate};

/// In bytes. It keeps a relation within what an index of either database can hold.
pub const MAX_EDGE_KEY_BYTES: usize = 512;

const MASK_SIGN: char = '!';
const KEY_SIGN: char = '#';
/// A stored name has no space, as the store parts names by spaces.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// A relation between two CIs, or a mask that hides one in lower layers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: CiId,
    pub name: EdgeName,
    pub to: CiId,
}

/// What tells the edges between the same two CIs apart. A million edges have few names, and share them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EdgeName(Arc<NameParts>);

#[derive(Debug, PartialEq, Eq)]
struct NameParts {
    /// Of the other three. An ingest looks each edge up several times.
    hash: u64,
    predicate: Name,
    /// Empty if it has none.
    key: Name,
    is_mask: bool,
}

/// Hands out the same [`EdgeName`] for the same predicate. Whoever makes many edges uses one.
#[derive(Default)]
pub struct EdgeNames(HashMap<Name, EdgeName>);

impl Edge {
    /// A relation without a key.
    pub fn new(from: CiId, predicate: &str, to: CiId) -> Self {
        Self { from, name: EdgeName::new(predicate, ""), to }
    }

    /// The relation that a mask hides. Any other edge is that itself.
    #[must_use]
    pub fn unmasked(&self) -> Self {
        Self { name: EdgeName::new(self.predicate(), self.key().unwrap_or_default()), ..*self }
    }

    pub fn predicate(&self) -> &str {
        &self.name.0.predicate
    }

    pub fn key(&self) -> Option<&str> {
        Some(self.name.0.key.as_str()).filter(|key| !key.is_empty())
    }

    pub fn is_mask(&self) -> bool {
        self.name.0.is_mask
    }

    /// The mask that hides this relation.
    pub fn mask(&self) -> Self {
        Self { name: self.name.as_mask(), ..*self }
    }

    /// What it has in common with its mask, and with the relations that differ only by their keys.
    pub fn triple(&self) -> (CiId, &str, CiId) {
        (self.from, self.predicate(), self.to)
    }

    /// The CI for which this relation has that direction, and the other one.
    pub fn ends(&self, direction: Direction) -> (CiId, CiId) {
        match direction {
            Direction::Outgoing => (self.from, self.to),
            Direction::Incoming => (self.to, self.from),
        }
    }

    /// The memory that it takes, but for a name that it shares.
    pub fn bytes(&self) -> usize {
        const REFERENCE_COUNTS: usize = 16;
        size_of::<Self>() + self.key().map_or(0, |key| REFERENCE_COUNTS + size_of::<NameParts>() + key.len())
    }
}

/// The edges with the same [`Edge::triple`] stand together.
impl Ord for Edge {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.name.0, &other.name.0) {
            return (self.from, self.to).cmp(&(other.from, other.to));
        }
        (self.triple(), self.key(), self.is_mask()).cmp(&(other.triple(), other.key(), other.is_mask()))
    }
}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl EdgeName {
    /// An empty key is none.
    pub fn new(predicate: &str, key: &str) -> Self {
        Self::of_parts(predicate, key, false)
    }

    /// Reads what [`Display`](fmt::Display) writes.
    pub fn read(text: &str) -> Self {
        let plain = text.strip_prefix(MASK_SIGN).unwrap_or(text);
        let (predicate, key) = plain.split_once(KEY_SIGN).unwrap_or((plain, ""));
        Self::of_parts(predicate, &percent_decode_str(key).decode_utf8_lossy(), plain.len() < text.len())
    }

    pub fn as_mask(&self) -> Self {
        Self::of_parts(&self.0.predicate, &self.0.key, true)
    }

    fn of_parts(predicate: &str, key: &str, is_mask: bool) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        let hash = HASHER.hash_one((predicate, key, is_mask));
        Self(Arc::new(NameParts { hash, predicate: predicate.into(), key: key.into(), is_mask }))
    }
}

impl Hash for EdgeName {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.0.hash);
    }
}

/// As in `runs_on`, `allows#rule%201` or, for a mask, `!runs_on`. This form is stored.
impl fmt::Display for EdgeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let NameParts { predicate, key, is_mask, .. } = &*self.0;
        if *is_mask {
            write!(f, "{MASK_SIGN}")?;
        }
        f.write_str(predicate)?;
        if key.is_empty() { Ok(()) } else { write!(f, "{KEY_SIGN}{}", utf8_percent_encode(key, ESCAPED)) }
    }
}

impl EdgeNames {
    /// For a name in its stored form. A predicate is the name of the relations without a key.
    pub fn read(&mut self, text: &str) -> EdgeName {
        if let Some(known) = self.0.get(text) {
            return known.clone();
        }
        let name = EdgeName::read(text);
        // A key is seldom used twice.
        if name.0.key.is_empty() {
            self.0.insert(text.into(), name.clone());
        }
        name
    }
}

pub fn check_edge_name(predicate: &str, key: Option<&str>) -> Result<()> {
    check_predicate(predicate).map_err(|error| error.at("predicate"))?;
    check_length(key.unwrap_or_default(), MAX_EDGE_KEY_BYTES).map_err(|error| error.at("key"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Record;

    #[test]
    fn the_stored_form_of_a_name_does_not_change() {
        for (name, stored) in [
            (EdgeName::new("runs_on", ""), "runs_on"),
            (EdgeName::new("runs_on", "").as_mask(), "!runs_on"),
            (EdgeName::new("allows", "!a #1\0é 100%").as_mask(), "!allows#!a%20#1%00%C3%A9%20100%25"),
        ] {
            assert_eq!(name.to_string(), stored);
            assert_eq!(EdgeNames::default().read(stored), name);
        }
    }

    #[test]
    fn a_relation_without_attributes_takes_forty_bytes() {
        assert_eq!(Edge::new(CiId(1), "runs_on", CiId(2)).bytes() + size_of::<Record>(), 40);
    }
}
