//! Where a payload's tempIDs stand. It needs no snapshot, so it is made before any lock is taken.

use foldhash::HashMap;
use stratigraph_model::{Name, Payload};

pub struct Outline {
    /// Where each tempID first stands.
    positions: HashMap<Name, usize>,
    /// Whether any tempID stands twice.
    pub(crate) has_repeats: bool,
    /// For each relation, the positions of its two tempIDs.
    pub(crate) ends: Vec<[Option<usize>; 2]>,
}

impl Outline {
    pub fn of(payload: &Payload) -> Self {
        // Backwards, so that the first of two candidates with one tempID overwrites the second.
        let candidates = payload.cis.iter().enumerate().rev();
        let positions: HashMap<Name, usize> = candidates.map(|(i, each)| (each.temp_id.clone(), i)).collect();
        let ends = payload.relations.iter().map(|it| [&it.from, &it.to].map(|end| positions.get(end).copied()));
        Self { ends: ends.collect(), has_repeats: positions.len() < payload.cis.len(), positions }
    }

    pub(crate) fn position(&self, temp_id: &str) -> Option<usize> {
        self.positions.get(temp_id).copied()
    }
}
