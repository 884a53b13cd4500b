//! Gives each candidate its target CI, from top to bottom.

use foldhash::HashSet;

use super::draft::Draft;
use super::index::{Filter, Found};
use super::issues::{Issues, MAX_LISTED};
use super::query::{Fate, Query, Roster};
use super::search::{Scope, Search};
use super::{Outcome, Placement, ReadLayer, Snapshot};
use crate::model::{
    Candidate, CiId, Code, Error, Given, IdMethod, NoTargetHandling, Payload, Result, SameTargetHandling,
    SameTempIdHandling, quoted,
};

const DROPPED: Placement = Placement { outcome: Outcome::Dropped, ci: None };

pub struct Placed<'a> {
    pub roster: Roster<'a>,
    pub draft: Draft<'a>,
    /// A candidate was dropped because a value that identifies it is invalid.
    identity_was_invalid: bool,
}

impl Placed<'_> {
    /// Whether this CI must stay, because it may belong to a candidate that could not be identified.
    pub fn spares(&self, ci: CiId) -> bool {
        self.identity_was_invalid && self.draft.get(ci).is_none()
    }
}

pub fn place_all<'a>(snapshot: &'a Snapshot, payload: &'a Payload, issues: &mut Issues) -> Result<Placed<'a>> {
    let remembered = &snapshot.remembered.records;
    let lives_on =
        |layer: &ReadLayer| matches!(layer, ReadLayer::Other(it) if it.cis().any(|ci| remembered.contains_key(&ci)));
    let mut reserved = HashSet::default();
    // Live matches go first, even those of later candidates. Only a rehearsal without memory can tell them.
    if !remembered.is_empty() && (snapshot.read_layers.iter().any(lives_on) || !snapshot.named.is_empty()) {
        let rehearsal = place(snapshot, payload, remembered.keys().copied().collect(), &mut Issues::default());
        reserved
            .extend(rehearsal.iter().flat_map(|placed| &placed.roster.placements).filter_map(|placement| placement.ci));
        reserved.retain(|ci| remembered.contains_key(ci));
    }
    place(snapshot, payload, reserved, issues)
}

fn place<'a>(
    snapshot: &'a Snapshot,
    payload: &'a Payload,
    reserved: HashSet<CiId>,
    issues: &mut Issues,
) -> Result<Placed<'a>> {
    let (roster, search) = std::thread::scope(|scope| {
        let roster = scope.spawn(|| Roster::of(payload, &snapshot.named));
        let search = Search::new(snapshot, payload, reserved);
        (roster.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), search)
    });
    let placed = Placed { roster, draft: Draft::with_capacity(payload.cis.len()), identity_was_invalid: false };
    let mut placer = Placer { placed, search, next_ci: snapshot.first_new, issues };
    for candidate in payload.cis.iter() {
        let placement = placer.place(candidate)?;
        placer.placed.roster.placements.push(placement);
    }
    Ok(placer.placed)
}

struct Placer<'a, 'i> {
    placed: Placed<'a>,
    search: Search<'a>,
    next_ci: CiId,
    issues: &'i mut Issues,
}

impl<'a> Placer<'a, '_> {
    fn place(&mut self, candidate: &'a Candidate) -> Result<Placement> {
        let roster = &self.placed.roster;
        if !matches!(roster.fate(&candidate.temp_id), Fate::Unknown) {
            if candidate.same_temp_id == SameTempIdHandling::DropAndWarn {
                self.issues.same_temp_id(candidate);
            }
            return Ok(DROPPED);
        }
        candidate.id_method.for_each_leaf(&mut |leaf| {
            if let Some(other) = leaf.temp_id().filter(|other| matches!(roster.fate(other), Fate::Unknown)) {
                self.issues.unknown_temp_id_in_method(candidate, other);
            }
        });

        let placement = match Query::of(&candidate.id_method, &candidate.attributes, roster) {
            Ok(query) => self.choose(candidate, &query)?,
            Err(fault) => {
                let is_invalid = has_invalid_identity(candidate);
                self.placed.identity_was_invalid |= is_invalid;
                self.issues.unidentifiable(candidate, &fault, is_invalid);
                DROPPED
            }
        };
        self.issues.flaws(candidate, placement.ci);
        if let Some(ci) = placement.ci {
            self.placed.draft.place(ci, candidate);
        }
        Ok(placement)
    }

    fn choose(&mut self, candidate: &Candidate, query: &Query) -> Result<Placement> {
        for scope in self.search.scopes(candidate.no_target.drops()) {
            let found = self.find(*scope, query, Filter::Any, MAX_LISTED + 1);
            let Some(&best) = found.first() else { continue };
            if let Some(target) = self.placed.draft.get(best) {
                return self.share(candidate, target.owner, best, (*scope, query));
            }
            if found.len() > 1 {
                self.issues.multiple_targets(candidate, &found);
            }
            return Ok(Placement { outcome: Outcome::Matched, ci: Some(best) });
        }

        let placement = if candidate.no_target.drops() { DROPPED } else { self.recall_or_create(query) };
        let warns = matches!(candidate.no_target, NoTargetHandling::CreateNewAndWarn | NoTargetHandling::DropAndWarn);
        if warns && placement.outcome != Outcome::Matched {
            self.issues.no_target(candidate, placement.ci);
        }
        Ok(placement)
    }

    /// Settles the claim of `candidate` on a CI that is already the target of `owner`.
    fn share(
        &mut self,
        candidate: &Candidate,
        owner: &Candidate,
        ci: CiId,
        found_by: (Scope, &Query),
    ) -> Result<Placement> {
        use SameTargetHandling as Handling;
        let placement = match candidate.same_target {
            Handling::Error => return Err(same_target_error(owner, candidate)),
            Handling::Drop | Handling::DropAndWarn => DROPPED,
            Handling::Merge => Placement { outcome: Outcome::Merged, ci: Some(ci) },
            Handling::Evade | Handling::EvadeAndWarn => match self.find(found_by.0, found_by.1, Filter::Spare, 1).pop()
            {
                Some(spare) => Placement { outcome: Outcome::Matched, ci: Some(spare) },
                None => self.recall_or_create(found_by.1),
            },
        };
        if matches!(candidate.same_target, Handling::DropAndWarn | Handling::EvadeAndWarn) {
            self.issues.same_target(candidate, owner, ci, placement.ci);
        }
        Ok(placement)
    }

    fn find(&mut self, scope: Scope, query: &Query, filter: Filter, limit: usize) -> Found {
        self.search.find(scope, query, (filter, limit), &self.placed.draft, &self.placed.roster)
    }

    fn recall_or_create(&mut self, query: &Query) -> Placement {
        if let Some(ci) = self.find(Scope::Remembered, query, Filter::Spare, 1).pop() {
            return Placement { outcome: Outcome::Matched, ci: Some(ci) };
        }
        let ci = self.next_ci;
        self.next_ci = ci.plus(1);
        Placement { outcome: Outcome::Created, ci: Some(ci) }
    }
}

fn has_invalid_identity(candidate: &Candidate) -> bool {
    let mut found = false;
    candidate.id_method.for_each_leaf(&mut |leaf| {
        found |= match leaf {
            IdMethod::Attribute(names, _) => {
                candidate.attributes.invalid_names().any(|bad| names.contains(&bad.into()))
            }
            IdMethod::Data(given, _) => given.iter().any(|(_, value)| matches!(value, Given::Invalid(_))),
            _ => false,
        };
    });
    found
}

fn same_target_error(first: &Candidate, second: &Candidate) -> Error {
    let (first, second) = (quoted(&first.temp_id), quoted(&second.temp_id));
    Error::new(
        Code::SameTargetCi,
        format_args!(
            "the candidates {first} and {second} find the same CI. Use an ID method that tells them apart, or set \
             the sameTargetCIHandling of {second} to Merge (one CI), Evade (a CI each) or Drop"
        ),
    )
}
