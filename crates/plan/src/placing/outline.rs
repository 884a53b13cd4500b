//! Where a payload's tempIDs stand. It needs no snapshot, so it can be made while that is loaded.

use foldhash::HashMap;
use stratigraph_model::{Name, Payload};

pub struct Outline {
    /// Where each tempID first stands.
    positions: HashMap<Name, usize>,
    /// For each relation, the positions of its two tempIDs.
    pub(crate) ends: Vec<[Option<usize>; 2]>,
}

impl Outline {
    pub fn of(payload: &Payload) -> Self {
        // Backwards, so that the first of two candidates with one tempID overwrites the second.
        let candidates = payload.cis.iter().enumerate().rev();
        let positions: HashMap<Name, usize> = candidates.map(|(i, each)| (each.temp_id.clone(), i)).collect();
        let ends = payload.relations.iter().map(|it| [&it.from, &it.to].map(|end| positions.get(end).copied()));
        Self { ends: ends.collect(), positions }
    }

    pub(crate) fn position(&self, temp_id: &str) -> Option<usize> {
        self.positions.get(temp_id).copied()
    }
}
