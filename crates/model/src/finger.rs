//! Looks things up in a layer, at less cost if they come in the order that they have there.

use super::{Record, Recorded, Records};

/// A source mostly keeps its order, and a layer in memory has that of the last ingest. So the place after the last
/// find is tried first. In a large layer, a look-up by hash would wait for memory several times.
#[derive(Default)]
pub struct Finger {
    next: usize,
}

impl Finger {
    pub fn get<'a, S: Recorded>(&mut self, records: &'a Records<S>, subject: &S) -> Option<&'a Record> {
        self.place(records, subject).map(|place| &records[place])
    }

    pub fn get_mut<'a, S: Recorded>(&mut self, records: &'a mut Records<S>, subject: &S) -> Option<&'a mut Record> {
        self.place(records, subject).map(|place| &mut records[place])
    }

    fn place<S: Recorded>(&mut self, records: &Records<S>, subject: &S) -> Option<usize> {
        let is_next = records.get_index(self.next).is_some_and(|(each, _)| each == subject);
        let place = if is_next { self.next } else { records.get_index_of(subject)? };
        self.next = place + 1;
        Some(place)
    }
}
