//! Looks again at the records that have a CI, once their keys have changed or they are [prompted](crate::prompts).
//!
//! Say that new hardware takes the name `web-1`, on a CI with these records:
//!
//! ```text
//! assets    serial = old                 hostname = web-1
//! agent     serial = old   fqdn = web-1.example.com
//! monitor                  fqdn = web-1.example.com   hostname = web-1
//! ```
//!
//! The agent sends another serial number, which vetoes the asset. So its record leaves, and that prompts the monitor.
//! All that the monitor still shares there is the `hostname`. Its `fqdn` is stronger and leads to the agent's new CI,
//! so it follows. The asset keeps the old CI.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{
    Candidate, CiId, KeyNotes, Name, Payload, Record, RecordMove, is_name_key, key_values, quoted,
};

use super::holders::{about_to_be, agreement};
use super::join_notes::JoinNote;
use super::joins::{Home, Leaving, Seeker, join};
use super::query::Query;
use super::search::OtherLayers;
use super::targets::Targets;
use crate::{Basis, Decisions, Outcome, Placement, Prompts, ReadLayer, Snapshot};

/// What says whether some records may leave their CIs. It is loaded only for those that would.
pub struct Standing {
    pub own_notes: KeyNotes,
    /// One for each read layer.
    pub read_notes: Vec<KeyNotes>,
    pub decisions: Decisions,
    /// Those of the CIs that the write layer created.
    pub own_cis: HashSet<CiId>,
}

/// A record that leaves its CI.
#[derive(Clone, Debug)]
pub struct Move {
    /// Its candidate's position in the payload.
    pub position: usize,
    pub from: CiId,
    pub to: CiId,
    /// It follows "as".
    pub reason: String,
    /// Otherwise it only follows a prompt.
    pub(crate) has_new_keys: bool,
    /// What its keys found, if anything.
    pub(crate) join: Option<JoinNote>,
}

/// A record that may have to leave.
struct Suspect<'a> {
    seeker: Seeker<'a>,
    home: Home,
    has_new_keys: bool,
}

/// One second look at a payload.
pub struct Look<'a> {
    pub snapshot: &'a Snapshot,
    pub payload: &'a Payload,
    /// How it is placed without any move.
    pub placed: &'a Targets<'a>,
    pub prompts: &'a Prompts,
    /// Without it, every record is taken to be free to move.
    pub standing: Option<&'a Standing>,
}

/// A record's keys, before the ingest and after.
struct KeyChange<'a> {
    keys: &'a [Name],
    before: &'a Record,
    /// A key that the candidate merely lacks says nothing new, and so is here as it was.
    after: Record,
}

/// Letter for letter, which is quick to tell.
pub fn has_same_keys(candidate: &Candidate, stored: &Record) -> bool {
    let sent = &candidate.attributes.valid;
    sent == stored || candidate.keys.iter().all(|key| sent.get(key).is_none_or(|value| Some(value) == stored.get(key)))
}

impl<'a> Look<'a> {
    /// The records on the CIs of `staying` are passed over. New CIs are numbered from the snapshot's first.
    pub fn moves(&self, staying: &HashSet<CiId>) -> Vec<Move> {
        let Self { snapshot, payload, placed, .. } = *self;
        let suspects = self.suspects(staying);
        if suspects.is_empty() {
            return Vec::new();
        }
        // The newcomers take part, as one of them may have a stronger claim to the same CI.
        let mut seekers = Seeker::newcomers(payload, placed);
        seekers.extend(suspects.iter().map(|suspect| suspect.seeker.clone()));
        let mut joins = join(snapshot, payload, placed, &seekers);

        let mut new_cis = (0..).map(|count| snapshot.first_new.plus(count));
        let mut moves = Vec::new();
        for Suspect { seeker: Seeker { position, candidate, .. }, home, has_new_keys } in suspects {
            let join = joins.remove(&position);
            let joined = join.as_ref().filter(|note| note.is_joined());
            let reason = match (home.leaving, joined) {
                (Leaving::Vetoed { key }, _) => {
                    format!("its {} has changed, and differs from that of another record there", candidate.keys[key])
                }
                (Leaving::IfLedAway { .. }, Some(note)) => {
                    format!(
                        "its {} leads elsewhere, and is stronger than any key that it shared",
                        candidate.keys[note.key]
                    )
                }
                (Leaving::IfLedAway { .. }, None) => continue,
            };
            let to = joined.map(|note| note.ci).or_else(|| new_cis.next()).filter(|to| *to != home.ci);
            moves.extend(to.map(|to| Move { position, from: home.ci, to, reason, has_new_keys, join }));
        }
        moves
    }

    fn suspects(&self, staying: &HashSet<CiId>) -> Vec<Suspect<'a>> {
        let Self { snapshot, payload, placed, .. } = *self;
        let mut suspects = Vec::new();
        if snapshot.other_layers().all(|layer| layer.records.is_empty()) {
            return suspects;
        }
        for (position, (candidate, placement)) in payload.cis.iter().zip(&placed.progress.placements).enumerate() {
            let is_owner = placement.outcome == Outcome::Matched && placement.basis == Basis::Known;
            // One that creates no CI may have nowhere to go.
            let can_go = !candidate.keys.is_empty() && !candidate.is_removal && !candidate.no_target.drops();
            let ci = placement.ci.filter(|ci| is_owner && can_go && !staying.contains(ci));
            suspects.extend(ci.and_then(|ci| self.suspect(position, candidate, ci)));
        }
        if !suspects.is_empty() {
            // An ID method that finds a CI by what other layers say would lead the record back, or astray.
            let mut others = OtherLayers::new(snapshot, payload);
            suspects.retain(|Suspect { seeker, .. }| {
                let Candidate { id_method, attributes, .. } = seeker.candidate;
                Query::of(id_method, attributes, &placed.progress).is_ok_and(|query| !others.have(&query))
            });
        }
        suspects
    }

    fn suspect(&self, position: usize, candidate: &'a Candidate, ci: CiId) -> Option<Suspect<'a>> {
        let stored = self.snapshot.stored.records.get(&ci)?;
        let is_prompted = self.prompts.on(ci).is_some();
        if !is_prompted && has_same_keys(candidate, stored) {
            return None;
        }
        let after = Record::overlay([&candidate.attributes.valid, stored]);
        let change = KeyChange { keys: &candidate.keys, before: stored, after };
        let has_new_keys = candidate.keys.iter().any(|key| change.concerns(key));
        if !(has_new_keys || is_prompted) || !self.is_free_to_leave(ci) {
            return None;
        }
        let home = Home { ci, leaving: change.leaving(&self.company(ci)?)? };
        let record = about_to_be(candidate, stored, &self.payload.coverage.extent);
        Some(Suspect { seeker: Seeker { position, candidate, record, home: Some(home) }, home, has_new_keys })
    }

    fn is_free_to_leave(&self, ci: CiId) -> bool {
        let has_one_candidate = self.placed.draft.get(ci).is_some_and(|target| target.merged.is_none());
        has_one_candidate && self.standing.is_none_or(|it| it.decisions.may_move(ci, it.own_notes.get(&ci)))
    }

    /// The other layers' records on the CI that have a say, if a source's is among them. One that came by an ID method
    /// has none, as it has chosen the CI whatever the keys say.
    fn company(&self, ci: CiId) -> Option<Vec<&'a Record>> {
        let mut company = Vec::new();
        let mut has_a_source = false;
        for (position, layer) in self.snapshot.read_layers.iter().enumerate() {
            let Some(record) = layer.content().and_then(|content| content.records.get(&ci)) else { continue };
            let is_source = matches!(layer, ReadLayer::Source(_));
            let came_by_id_method =
                self.standing.is_some_and(|standing| match standing.read_notes[position].get(&ci) {
                    Some(note) => note.is_pinned,
                    // Without keys, it had no other way to a CI that it did not create.
                    None => is_source && standing.own_cis.contains(&ci),
                });
            if !came_by_id_method {
                has_a_source |= is_source;
                company.push(record);
            }
        }
        has_a_source.then_some(company)
    }
}

impl KeyChange<'_> {
    fn concerns(&self, key: &str) -> bool {
        key_values(&self.after, key) != key_values(self.before, key)
    }

    /// `None` if the record shares its strongest key with its company.
    fn leaving(&self, company: &[&Record]) -> Option<Leaving> {
        let agreements = self.keys.iter().map(|key| agreement(&self.after, company.iter().copied(), key));
        let unshared = agreements.take_while(|agrees| *agrees != Some(true)).collect_vec();
        let vetoes =
            |key: &usize| unshared[*key] == Some(false) && self.concerns(&self.keys[*key]) && !self.is_rename(*key);
        match (0..unshared.len()).find(vetoes) {
            Some(key) => Some(Leaving::Vetoed { key }),
            None => (!unshared.is_empty()).then_some(Leaving::IfLedAway { keys: unshared.len() }),
        }
    }

    /// Whether the key at this position is a name, and a stronger one is as it was. Other sources learn of a new name
    /// later, if ever.
    fn is_rename(&self, position: usize) -> bool {
        let is_as_before =
            |key: &Name| !is_name_key(key) && !self.concerns(key) && !key_values(&self.after, key).is_empty();
        is_name_key(&self.keys[position]) && self.keys[..position].iter().any(is_as_before)
    }
}

impl Move {
    pub fn describe(&self, candidates: &[Candidate]) -> String {
        let Self { from, to, reason, .. } = self;
        format!("{} moves from the CI {from} to {to}, as {reason}.", quoted(candidates[self.position].name()))
    }

    /// As the history has it.
    pub fn to_record(&self) -> RecordMove {
        RecordMove { reason: Some(self.reason.clone()), ..RecordMove::whole(self.from, self.to) }
    }

    pub(crate) fn placement(&self) -> Placement {
        match self.joined_by() {
            Some(key) => Placement { outcome: Outcome::Matched, ci: Some(self.to), basis: Basis::Key(key) },
            None => Placement { outcome: Outcome::Created, ci: Some(self.to), basis: Basis::Fresh },
        }
    }

    pub(crate) fn joined_by(&self) -> Option<usize> {
        self.join.as_ref().filter(|note| note.is_joined()).map(|note| note.key)
    }
}
