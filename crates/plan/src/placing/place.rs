//! Gives each candidate its target CI, from top to bottom.
//!
//! A candidate takes the first of these that there is: what its ID method finds, the CI that the write layer
//! remembers for it, the CI that its keys join, or a new CI.
//!
//! The middle two must not take a CI from a later candidate whose ID method would find it. Say that `a` has the serial
//! number of the CI 7, and that `b`, further down, finds 7 by its ID method. Then `a` must not join 7. So a payload
//! that has keys, or may recall a CI, is first placed on trial without either, and then again with what that has shown.

use foldhash::HashSet;
use stratigraph_model::{
    Candidate, CiId, Code, Content, Error, Finger, Given, IdMethod, NoTargetHandling, Payload, Result,
    SameTargetHandling, SameTempIdHandling, quoted,
};

use super::draft::Draft;
use super::holders::agreement;
use super::index::{Eligibility, Found, Wanted};
use super::join_notes::Joins;
use super::joins::{Seeker, join};
use super::query::{Progress, Query, TempIdState};
use super::search::{Place, Search, allowed_steps};
use super::targets::Targets;
use crate::issues::{Issues, MAX_LISTED};
use crate::{Basis, NamedCi, Outcome, Outline, Placement, Snapshot};

const DROPPED: Placement = Placement { outcome: Outcome::Dropped, ci: None, basis: Basis::Fresh };

pub fn place_all<'a>(
    snapshot: &'a Snapshot,
    payload: &'a Payload,
    outline: &'a Outline,
    issues: &mut Issues,
) -> Result<Targets<'a>> {
    if !needs_trial(snapshot, payload) {
        return place(snapshot, payload, outline, Claims::default(), issues);
    }
    let remembered = &snapshot.remembered.records;
    // Reserving every remembered CI keeps the trial from recalling any.
    let without_memory = Claims { reserved: remembered.keys().copied().collect(), joins: Joins::default() };
    let mut trial_issues = Issues::default();
    let Ok(mut trial) = place(snapshot, payload, outline, without_memory, &mut trial_issues) else {
        // The conflict may be one that a remembered CI resolves. If it is not, this fails in the same way.
        return place(snapshot, payload, outline, Claims::default(), issues);
    };

    let joins = join(snapshot, payload, &trial, &Seeker::newcomers(payload, &trial));
    let joined: Vec<CiId> = joins.values().filter(|note| note.is_joined()).map(|note| note.ci).collect();
    let placements = &trial.progress.placements;
    let may_recall = !remembered.is_empty() && placements.iter().any(|it| it.outcome == Outcome::Created);
    if !may_recall && joined.is_empty() {
        // A second pass would come out the same.
        *issues = trial_issues;
        trial.joins = joins;
        return Ok(trial);
    }
    let found = placements.iter().filter_map(|placement| placement.ci).chain(joined);
    let reserved = found.filter(|ci| remembered.contains_key(ci)).collect();
    drop(trial);
    place(snapshot, payload, outline, Claims { reserved, joins }, issues)
}

fn needs_trial(snapshot: &Snapshot, payload: &Payload) -> bool {
    let remembered = &snapshot.remembered.records;
    let has_keys = payload.cis.iter().any(|candidate| !candidate.keys.is_empty());
    // A remembered CI may still exist in another layer, where a later candidate will find it. `byID` finds it anywhere.
    let has_a_remembered_ci = |layer: &Content| layer.cis().any(|ci| remembered.contains_key(&ci));
    let may_be_found = || !snapshot.named.is_empty() || snapshot.other_layers().any(has_a_remembered_ci);
    has_keys || !remembered.is_empty() && may_be_found()
}

/// What the trial has shown.
#[derive(Default)]
struct Claims {
    /// The remembered CIs that still exist in another layer, where some candidate will find them.
    reserved: HashSet<CiId>,
    joins: Joins,
}

fn place<'a>(
    snapshot: &'a Snapshot,
    payload: &'a Payload,
    outline: &'a Outline,
    Claims { reserved, joins }: Claims,
    issues: &mut Issues,
) -> Result<Targets<'a>> {
    let count = payload.cis.len();
    let needs_identities = payload.observed_at.is_some() && !payload.coverage.is_whole();
    let placed = Targets {
        progress: Progress { outline, named: &snapshot.named, placements: Vec::with_capacity(count) },
        draft: Draft::with_capacity(count),
        identity_was_invalid: false,
        identities: if needs_identities { vec![None; count] } else { Vec::new() },
        unmatched: Vec::new(),
        joins,
        joined: HashSet::default(),
    };
    let search = Search::new(snapshot, payload, reserved);
    let mut placer =
        Placer { snapshot, placed, search, next_ci: snapshot.first_new, in_stored: Finger::default(), issues };
    for (position, candidate) in payload.cis.iter().enumerate() {
        placer.issues.position = position;
        let placement = placer.place(position, candidate)?;
        placer.placed.progress.placements.push(placement);
        if placer.search.steps() > allowed_steps(count) {
            let message = "the ID methods pass over too many CIs for each candidate. In an except or an intersection, \
                           one part should find few";
            return Err(Error::new(Code::LimitExceeded, message));
        }
    }
    Ok(placer.placed)
}

struct Placer<'a, 'i> {
    snapshot: &'a Snapshot,
    placed: Targets<'a>,
    search: Search<'a>,
    next_ci: CiId,
    in_stored: Finger,
    issues: &'i mut Issues,
}

impl<'a> Placer<'a, '_> {
    fn place(&mut self, position: usize, candidate: &'a Candidate) -> Result<Placement> {
        let progress = &self.placed.progress;
        let is_repeated =
            progress.outline.has_repeats && !matches!(progress.state_of(&candidate.temp_id), TempIdState::Unknown);
        if is_repeated {
            if candidate.same_temp_id == SameTempIdHandling::DropAndWarn {
                self.issues.same_temp_id(candidate);
            }
            return Ok(DROPPED);
        }
        let foreseen = self.search.foreseen(candidate, progress).filter(|ci| self.placed.draft.get(*ci).is_none());
        let placement = match foreseen {
            Some(ci) => self.found(Outcome::Matched, ci),
            None => self.seek(position, candidate)?,
        };
        self.issues.flaws(candidate, placement.ci);
        if let Some(ci) = placement.ci {
            self.placed.draft.place(ci, candidate);
        }
        Ok(placement)
    }

    /// Runs the candidate's ID method.
    fn seek(&mut self, position: usize, candidate: &Candidate) -> Result<Placement> {
        let progress = &self.placed.progress;
        candidate.id_method.for_each_leaf(&mut |leaf| {
            if let Some(other) = leaf.temp_id().filter(|other| matches!(progress.state_of(other), TempIdState::Unknown))
            {
                self.issues.unknown_temp_id_in_method(candidate, other);
            }
        });

        match Query::of(&candidate.id_method, &candidate.attributes, progress) {
            Ok(query) => {
                if let Some(identity) = self.placed.identities.get_mut(position) {
                    *identity = query.topic();
                }
                if candidate.is_removal {
                    self.choose_to_remove(candidate, &query)
                } else {
                    self.choose(position, candidate, &query)
                }
            }
            Err(fault) => {
                let is_invalid = has_invalid_identity(candidate);
                self.placed.identity_was_invalid |= is_invalid;
                self.issues.unidentifiable(candidate, &fault, is_invalid);
                Ok(DROPPED)
            }
        }
    }

    fn choose(&mut self, position: usize, candidate: &Candidate, query: &Query) -> Result<Placement> {
        for place in self.search.places(candidate.no_target.drops()) {
            // One more than an issue lists, so that it can say that there are more.
            let found = self.find(*place, query, Eligibility::Any, MAX_LISTED + 1);
            let Some(&best) = found.first() else { continue };
            if let Some(target) = self.placed.draft.get(best) {
                return self.share(candidate, target.owner, best, *place, query);
            }
            if found.len() > 1 {
                self.issues.multiple_targets(candidate, &found);
            }
            return Ok(self.found(Outcome::Matched, best));
        }
        if !candidate.keys.is_empty() {
            self.placed.unmatched.push(position);
        }
        let join = self.placed.joins.get(&position).filter(|note| note.is_joined());
        if let Some(note) = join.filter(|note| self.placed.draft.get(note.ci).is_none()) {
            let joined = Placement { outcome: Outcome::Matched, ci: Some(note.ci), basis: Basis::Key(note.key) };
            // Its own ID says more than a key: a person may have parted it from the very CI that the key finds.
            let recalled = self.recall(candidate, query).filter(|_| !candidate.no_target.drops());
            self.placed.joined.extend(joined.ci.filter(|_| recalled.is_none()));
            return Ok(recalled.unwrap_or(joined));
        }

        let placement = if candidate.no_target.drops() { DROPPED } else { self.recall_or_create(candidate, query)? };
        let warns = matches!(candidate.no_target, NoTargetHandling::CreateNewAndWarn | NoTargetHandling::DropAndWarn);
        if warns && placement.outcome != Outcome::Matched {
            self.issues.no_target(candidate, placement.ci);
        }
        Ok(placement)
    }

    /// A removal creates nothing, and never guesses between several CIs.
    fn choose_to_remove(&mut self, candidate: &Candidate, query: &Query) -> Result<Placement> {
        for place in [Place::View, Place::Stored] {
            let mut found = self.find(place, query, Eligibility::Any, MAX_LISTED + 1);
            // CIs of other layers alone are no rivals, as there is nothing of theirs to remove.
            if (2..=MAX_LISTED).contains(&found.len()) {
                found.retain(|ci| self.snapshot.stored.records.contains_key(ci));
            }
            let ci = match found.as_slice() {
                [] => continue,
                [only] => *only,
                several => {
                    self.issues.ambiguous_removal(candidate, several);
                    break;
                }
            };
            return match self.placed.draft.get(ci) {
                None => Ok(self.found(Outcome::Matched, ci)),
                Some(target) if candidate.same_target == SameTargetHandling::Error => {
                    Err(same_target_error(target.owner, candidate))
                }
                Some(_) => Ok(DROPPED),
            };
        }
        Ok(DROPPED)
    }

    /// Settles the claim of `candidate` on a CI that is already the target of `owner`.
    fn share(
        &mut self,
        candidate: &Candidate,
        owner: &Candidate,
        ci: CiId,
        found_in: Place,
        query: &Query,
    ) -> Result<Placement> {
        use SameTargetHandling as Handling;
        let placement = match candidate.same_target {
            Handling::Error => return Err(same_target_error(owner, candidate)),
            Handling::Drop | Handling::DropAndWarn => DROPPED,
            Handling::Merge => self.found(Outcome::Merged, ci),
            Handling::Evade | Handling::EvadeAndWarn => {
                match self.find(found_in, query, Eligibility::Unclaimed, 1).pop() {
                    Some(unclaimed) => self.found(Outcome::Matched, unclaimed),
                    None => self.recall_or_create(candidate, query)?,
                }
            }
        };
        if matches!(candidate.same_target, Handling::DropAndWarn | Handling::EvadeAndWarn) {
            self.issues.same_target(candidate, owner, ci, placement.ci);
        }
        Ok(placement)
    }

    /// On a CI that its ID method found.
    fn found(&mut self, outcome: Outcome, ci: CiId) -> Placement {
        let is_stored = self.in_stored.get(&self.snapshot.stored.records, &ci).is_some();
        let basis = if is_stored { Basis::Known } else { Basis::IdMethod };
        Placement { outcome, ci: Some(ci), basis }
    }

    fn find(&mut self, place: Place, query: &Query, eligibility: Eligibility, limit: usize) -> Found {
        self.search.find(place, query, Wanted { eligibility, limit }, &self.placed.draft, &self.placed.progress)
    }

    /// On the CI that the write layer removed not long ago, and that the query would have found.
    fn recall(&mut self, candidate: &Candidate, query: &Query) -> Option<Placement> {
        // Several machines may have had one name.
        let limit = if candidate.keys.is_empty() { 1 } else { MAX_LISTED };
        let found = self.find(Place::Remembered, query, Eligibility::Unclaimed, limit);
        let ci = found.into_iter().find(|ci| !self.vetoes_return(candidate, *ci))?;
        Some(Placement { outcome: Outcome::Matched, ci: Some(ci), basis: Basis::Fresh })
    }

    /// Whether they differ in the strongest key that both have.
    fn vetoes_return(&self, candidate: &Candidate, ci: CiId) -> bool {
        let layers = || self.snapshot.other_layers().chain([&self.snapshot.remembered]);
        let records = || layers().filter_map(|layer| layer.records.get(&ci));
        candidate.keys.iter().find_map(|key| agreement(&candidate.attributes.valid, records(), key)) == Some(false)
    }

    fn recall_or_create(&mut self, candidate: &Candidate, query: &Query) -> Result<Placement> {
        if let Some(recalled) = self.recall(candidate, query) {
            return Ok(recalled);
        }
        // A candidate that is known by its ID alone could never find a CI that has another.
        let named = match &candidate.id_method {
            IdMethod::Ci(id) => self.snapshot.named.get(id),
            _ => None,
        };
        let ci = match named {
            Some(NamedCi::Hidden) => return Err(hidden_ci_error(candidate)),
            Some(NamedCi::Vacant(ci)) if self.placed.draft.get(*ci).is_none() => *ci,
            _ => {
                let ci = self.next_ci;
                self.next_ci = ci.plus(1);
                ci
            }
        };
        Ok(Placement { outcome: Outcome::Created, ci: Some(ci), basis: Basis::Fresh })
    }
}

fn has_invalid_identity(candidate: &Candidate) -> bool {
    let mut found = false;
    candidate.id_method.for_each_leaf(&mut |leaf| {
        found |= match leaf {
            IdMethod::Attribute(names, _) => {
                candidate.attributes.unknown_names().any(|unknown| names.contains(&unknown.into()))
            }
            IdMethod::Data(given, _) => given.iter().any(|(_, value)| matches!(value, Given::Invalid(_))),
            _ => false,
        };
    });
    found
}

fn same_target_error(first: &Candidate, second: &Candidate) -> Error {
    let first = quoted(&first.temp_id);
    let second = quoted(&second.temp_id);
    Error::new(
        Code::SameTargetCi,
        format_args!(
            "the candidates {first} and {second} find the same CI. Use an ID method that tells them apart, or set \
             the sameTargetCIHandling of {second} to Merge (one CI), Evade (a CI each) or Drop"
        ),
    )
}

fn hidden_ci_error(candidate: &Candidate) -> Error {
    Error::new(
        Code::Forbidden,
        format_args!(
            "the candidate {} has an ID that this token may not use, as none of its layers made or shows that CI. \
             To restore an export under its old IDs, use a token that may read all layers",
            quoted(&candidate.temp_id)
        ),
    )
}
