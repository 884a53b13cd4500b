//! Works out which keys are stored beside a layer's records, for `reconcile`.

use foldhash::HashMap;
use stratigraph_model::{CiId, KeyNote, KeyNotes, Name, Payload, Time};

use crate::{Basis, Outcome, Placement};

/// A source has a few lists. With any beyond this many, a record counts as one without keys.
const MAX_KEY_LISTS: usize = 1000;
/// The same holds beyond this size of their names, as every request reads them.
const MAX_KEY_LIST_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct KeyChanges {
    pub set: Vec<(CiId, KeyNote)>,
    pub removed: Vec<CiId>,
}

/// `before` has the notes of the placed CIs. New lists of keys are added to the layer's `lists`.
///
/// The note of a record that goes is left, so that a revert brings the record back with it.
pub fn key_changes(
    before: &KeyNotes,
    lists: &mut Vec<Vec<Name>>,
    payload: &Payload,
    placements: &[Placement],
    now: Time,
) -> KeyChanges {
    let mut changes = KeyChanges::default();
    let mut positions: HashMap<&[Name], Option<usize>> = HashMap::default();
    for (candidate, placement) in payload.cis.iter().zip(placements) {
        let is_owner = placement.outcome != Outcome::Merged && !candidate.is_removal;
        let Some(ci) = placement.ci.filter(|_| is_owner) else { continue };
        let old = before.get(&ci).copied();
        let Some(list) = *positions.entry(&candidate.keys).or_insert_with(|| position_in(lists, &candidate.keys))
        else {
            // A patch, or a reference to another scope's CI, leaves what it does not name.
            let is_replaced = payload.coverage.extent.replaces(&candidate.attributes.valid);
            let keeps_its_note = !is_replaced && placement.basis == Basis::Known;
            changes.removed.extend(old.filter(|_| !keeps_its_note).map(|_| ci));
            continue;
        };
        let new = match (placement.basis, old) {
            (Basis::Known, Some(old)) => KeyNote { list, ..old },
            // It has come back to a remembered CI, where what was decided about it still holds.
            (Basis::Fresh, Some(old)) => KeyNote { list, ..old },
            (Basis::Known, None) => KeyNote { list, since: Time::UNIX_EPOCH, is_pinned: false },
            (basis, _) => KeyNote { list, since: now, is_pinned: basis == Basis::IdMethod },
        };
        changes.set.extend((old != Some(new)).then_some((ci, new)));
    }
    changes
}

fn position_in(lists: &mut Vec<Vec<Name>>, keys: &[Name]) -> Option<usize> {
    let known = lists.iter().position(|list| list == keys);
    if known.is_some() || keys.is_empty() || lists.len() >= MAX_KEY_LISTS {
        return known;
    }
    if lists.iter().flatten().chain(keys).map(Name::len).sum::<usize>() > MAX_KEY_LIST_BYTES {
        return None;
    }
    lists.push(keys.to_vec());
    Some(lists.len() - 1)
}
