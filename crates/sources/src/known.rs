//! Knows an item that has not changed by the hash of its text, and takes its candidate from the last ingest.
//!
//! Reading is pure: by the same rules, the same text gives the same candidate. So it does not matter which ingest has
//! read a text, nor what has become of its layer since.
//!
//! Most sources keep their order. Once an item is recognized, the one that followed it last time is expected next, and
//! its length says how much text to hash. Such an item is not even searched for its end.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use stratigraph_model::{Candidate, TextHash};

/// The candidates of one ingest.
pub struct LastRead {
    candidates: Arc<Vec<Candidate>>,
    positions: OnceLock<HashMap<TextHash, usize>>,
}

/// What the last ingests of some layers have read.
#[derive(Clone, Default)]
pub struct KnownItems(Arc<[Arc<LastRead>]>);

/// Follows one list of items.
pub(crate) struct Recognizer<'a> {
    known: &'a KnownItems,
    /// The candidates that followed the item which was recognized last.
    following: &'a [Candidate],
}

impl LastRead {
    /// What it takes for each candidate, beside the candidate.
    pub const BYTES_PER_CANDIDATE: usize = 2 * size_of::<(TextHash, usize)>();

    /// `None` if no candidate can be known by its text.
    pub fn of(candidates: &Arc<Vec<Candidate>>) -> Option<Self> {
        let has_any = candidates.iter().any(|candidate| candidate.read_from.is_some());
        has_any.then(|| Self { candidates: Arc::clone(candidates), positions: OnceLock::new() })
    }

    /// Does now what the first search would have to do.
    pub fn prepare(&self) {
        self.positions();
    }

    fn positions(&self) -> &HashMap<TextHash, usize> {
        self.positions.get_or_init(|| {
            let numbered = self.candidates.iter().enumerate();
            numbered.filter_map(|(position, candidate)| Some((candidate.read_from?, position))).collect()
        })
    }
}

impl KnownItems {
    pub(crate) fn recognizer(&self) -> Recognizer<'_> {
        Recognizer { known: self, following: &[] }
    }
}

impl FromIterator<Arc<LastRead>> for KnownItems {
    fn from_iter<I: IntoIterator<Item = Arc<LastRead>>>(reads: I) -> Self {
        Self(reads.into_iter().collect())
    }
}

impl<'a> Recognizer<'a> {
    /// The text that comes next if the order is as it was.
    pub fn expected(&self) -> Option<TextHash> {
        self.following.first()?.read_from
    }

    /// The candidate that was read from this text.
    pub fn find(&mut self, text: TextHash) -> Option<&'a Candidate> {
        if self.expected() != Some(text) {
            let from_there = |read: &'a Arc<LastRead>| read.candidates.get(*read.positions().get(&text)?..);
            self.following = self.known.0.iter().find_map(from_there).unwrap_or_default();
        }
        self.following.split_off_first()
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use stratigraph_model::Payload;

    use super::*;

    pub fn known_from(last: &Payload) -> KnownItems {
        LastRead::of(&last.cis).map(Arc::new).into_iter().collect()
    }

    pub fn without_hashes(mut payload: Payload) -> Payload {
        Arc::make_mut(&mut payload.cis).iter_mut().for_each(|candidate| candidate.read_from = None);
        payload
    }

    /// How many candidates were taken from the last payload, and not read again.
    pub fn recognized(payload: &Payload, last: &Payload) -> usize {
        let was_taken =
            |it: &&Candidate| last.cis.iter().any(|old| old.attributes.valid.shares_memory_with(&it.attributes.valid));
        payload.cis.iter().filter(was_taken).count()
    }
}
