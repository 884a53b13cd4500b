//! Two ways to avoid hashing, which the profile of a large ingest pays for. Neither can change a result.

use super::{CiId, Edge, Edges, Records};

/// Rules most names out of a small set, by their lengths and last bytes.
///
/// An ingest asks for each of millions of attributes whether it is one of the few that identify a CI.
#[derive(Clone, Copy, Default)]
pub struct NameSieve(u128);

impl NameSieve {
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self(names.into_iter().fold(0, |bits, name| bits | Self::bit(name)))
    }

    /// True for every name of the set, and for a few others.
    pub fn may_have(self, name: &str) -> bool {
        self.0 & Self::bit(name) != 0
    }

    fn bit(name: &str) -> u128 {
        let last = usize::from(name.bytes().last().unwrap_or(0));
        1 << ((name.len() * 29 + last) % 128)
    }
}

/// Looks keys up one after another, and tries the place behind the last hit first.
///
/// A source sends its things in nearly the same order each time, so that is where the next one usually is. A look-up
/// by hash would instead wait for memory twice.
#[derive(Default)]
pub struct InOrder {
    next: usize,
}

impl InOrder {
    /// The position of the CI among the records.
    pub fn find_record(&mut self, records: &Records, ci: CiId) -> Option<usize> {
        let is_next = records.get_index(self.next).is_some_and(|(next, _)| *next == ci);
        self.advance(is_next, || records.get_index_of(&ci))
    }

    pub fn has_edge(&mut self, edges: &Edges, edge: &Edge) -> bool {
        self.advance(edges.get_index(self.next) == Some(edge), || edges.get_index_of(edge)).is_some()
    }

    fn advance(&mut self, is_next: bool, look_up: impl FnOnce() -> Option<usize>) -> Option<usize> {
        let position = if is_next { self.next } else { look_up()? };
        self.next = position + 1;
        Some(position)
    }
}
