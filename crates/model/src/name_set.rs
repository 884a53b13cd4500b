//! Picks a few attributes out of many records.

use foldhash::HashSet;

use super::{Record, Value};

/// Most of a record's names are ruled out without being hashed.
#[derive(Default)]
pub struct NameSet<'a> {
    names: HashSet<&'a str>,
    /// A bit for each length that some name has.
    lengths: u64,
    last: &'a str,
}

impl NameSet<'_> {
    /// The record's attributes that have one of the names, in order.
    pub fn pick<'r>(&self, record: &'r Record) -> impl Iterator<Item = (&'r str, Value<'r>)> {
        let first_letter = |name: &str| name.bytes().next();
        let possible = record.iter().take_while(move |(name, _)| first_letter(name) <= first_letter(self.last));
        possible.filter(|(name, _)| self.lengths & bit_of(name) != 0 && self.names.contains(name))
    }
}

impl<'a> FromIterator<&'a str> for NameSet<'a> {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let names: HashSet<&str> = names.into_iter().collect();
        let lengths = names.iter().fold(0, |bits, name| bits | bit_of(name));
        let last = names.iter().copied().max().unwrap_or_default();
        Self { names, lengths, last }
    }
}

fn bit_of(name: &str) -> u64 {
    1 << (name.len() % 64)
}
