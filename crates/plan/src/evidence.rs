//! Whether the rest of their keys speaks against two things that share a value. Ingests and `reconcile` both ask here.
//!
//! Say that a laptop was imaged through a dock, and that another laptop has that dock now:
//!
//! ```text
//! imaging   mac = dock          hostname = lap-1
//! agent     mac = own-2, dock   hostname = lap-2
//! agent     mac = own-1         hostname = lap-1
//! ```
//!
//! The first two share a MAC address. But they differ in `hostname`, and `lap-1` is the name of another thing.

use std::fmt;

use itertools::Itertools;
use stratigraph_model::{CLOUD_ID, Name, is_name_key};

/// A key that both sides have, other than the one by which they found each other.
pub struct Compared<'a> {
    pub key: &'a str,
    pub is_stronger: bool,
    /// They share a value of it.
    pub agrees: bool,
    /// On both sides, a record that has the value by which they were found has this key too.
    pub is_first_hand: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Contradiction {
    /// They differ in this key, which is stronger.
    Veto(Name),
    /// They differ in this weaker key, and a value of it belongs to another thing.
    Rival(Name),
    /// They differ in all their other keys, which are these.
    AllDiffer(Vec<Name>),
}

/// `has_rival` tells whether either side's value of a key [belongs to one other thing](is_one_other_thing).
pub fn contradiction(found_by: &str, others: &[Compared], has_rival: impl Fn(&str) -> bool) -> Option<Contradiction> {
    // A third record may have come to the CI by a mere name, and be the one that is wrong. It can only veto.
    let others = others.iter().filter(|other| other.is_stronger || other.agrees || other.is_first_hand).collect_vec();
    let differing = || others.iter().filter(|other| !other.agrees);
    if let Some(stronger) = differing().find(|other| other.is_stronger) {
        return Some(Contradiction::Veto(stronger.key.into()));
    }
    // A cloud gives a machine a name of its own, which is rarely the one that the machine goes by.
    if found_by == CLOUD_ID {
        return None;
    }
    if let Some(weaker) = differing().find(|other| has_rival(other.key)) {
        return Some(Contradiction::Rival(weaker.key.into()));
    }
    // The two names count as one key, so that a renamed machine still joins.
    let has_another_name = !is_name_key(found_by) && others.iter().any(|other| is_name_key(other.key));
    let count = others.iter().filter(|other| !is_name_key(other.key)).count() + usize::from(has_another_name);
    let all_differ = count >= 2 && others.iter().all(|other| !other.agrees);
    all_differ.then(|| Contradiction::AllDiffer(others.iter().map(|other| other.key.into()).collect()))
}

/// `layers` has the layer of each other record with some value. Records of different layers may well be one thing
/// that is not joined yet. A layer that has the value twice shows that it is commonplace.
pub fn is_one_other_thing(layers: impl Iterator<Item = usize>) -> bool {
    let mut layers = layers.peekable();
    layers.peek().is_some() && layers.all_unique()
}

/// It follows "as".
impl fmt::Display for Contradiction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Veto(key) => write!(out, "they differ in {key}"),
            Self::Rival(key) => write!(out, "they differ in {key}, and another thing has the {key} of one of them"),
            Self::AllDiffer(keys) => write!(out, "they differ in {}", keys.iter().format(" and ")),
        }
    }
}
