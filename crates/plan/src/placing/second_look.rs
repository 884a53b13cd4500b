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

use itertools::Itertools;
use stratigraph_model::{
    Candidate, CiId, KeyNotes, Name, Payload, Record, RecordMove, is_name_key, key_values, quoted,
};

use super::holders::{about_to_be, agreement};
use super::join_notes::JoinNote;
use super::joins::{Home, Seeker, join};
use super::query::Query;
use super::search::OtherLayers;
use super::targets::Targets;
use crate::{Basis, Decisions, Outcome, Prompts, ReadLayer, Snapshot};

/// What says whether some records may leave their CIs. It is loaded only for those that would.
pub struct Standing {
    pub own_notes: KeyNotes,
    /// One for each read layer.
    pub read_notes: Vec<KeyNotes>,
    pub decisions: Decisions,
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
    /// None of its keys has changed.
    pub is_prompted: bool,
    /// What its keys found, if anything.
    pub(crate) join: Option<JoinNote>,
}

/// A record that may have to leave.
struct Suspect<'a> {
    seeker: Seeker<'a>,
    ci: CiId,
    /// The key that has changed, and vetoes another record.
    veto: Option<&'a Name>,
    is_prompted: bool,
}

struct Look<'a> {
    snapshot: &'a Snapshot,
    payload: &'a Payload,
    prompts: &'a Prompts,
    standing: Option<&'a Standing>,
}

/// Without a `standing`, every record is taken to be free to move. New CIs are numbered from the snapshot's first.
pub fn second_look(
    snapshot: &Snapshot,
    payload: &Payload,
    placed: &Targets,
    prompts: &Prompts,
    standing: Option<&Standing>,
) -> Vec<Move> {
    let look = Look { snapshot, payload, prompts, standing };
    let mut suspects = look.suspects(placed);
    if suspects.is_empty() {
        return Vec::new();
    }
    // An ID method that finds a CI by what other layers say would lead the record back, or astray.
    let mut others = OtherLayers::new(snapshot, payload);
    suspects.retain(|Suspect { seeker, .. }| {
        let Candidate { id_method, attributes, .. } = seeker.candidate;
        Query::of(id_method, attributes, &placed.progress).is_ok_and(|query| !others.have(&query))
    });

    // The newcomers take part, as one of them may have a stronger claim to the same CI.
    let mut seekers = Seeker::newcomers(payload, placed);
    seekers.extend(suspects.iter().map(|suspect| suspect.seeker.clone()));
    let mut joins = join(snapshot, payload, placed, &seekers);

    let mut new_cis = (0..).map(|count| snapshot.first_new.plus(count));
    let mut moves = Vec::new();
    for Suspect { seeker, ci, veto, is_prompted } in suspects {
        let join = joins.remove(&seeker.position);
        let joined = join.as_ref().filter(|note| note.is_joined());
        let reason = match (veto, joined) {
            (Some(key), _) => format!("its {key} has changed, and differs from that of another record there"),
            (None, Some(note)) => {
                format!(
                    "its {} leads elsewhere, and is stronger than any key that it shared",
                    seeker.candidate.keys[note.key]
                )
            }
            (None, None) => continue,
        };
        let to = joined.map(|note| note.ci).or_else(|| new_cis.next()).unwrap_or(ci);
        moves.extend((to != ci).then_some(Move { position: seeker.position, from: ci, to, reason, is_prompted, join }));
    }
    moves
}

/// Letter for letter, which is quick to tell.
pub fn has_same_keys(candidate: &Candidate, stored: &Record) -> bool {
    let sent = &candidate.attributes.valid;
    sent == stored || candidate.keys.iter().all(|key| sent.get(key).is_none_or(|value| Some(value) == stored.get(key)))
}

impl<'a> Look<'a> {
    fn suspects(&self, placed: &Targets) -> Vec<Suspect<'a>> {
        if self.snapshot.other_layers().all(|layer| layer.records.is_empty()) {
            return Vec::new();
        }
        let all = self.payload.cis.iter().zip(&placed.progress.placements).enumerate();
        let known = all.filter(|(_, (candidate, placement))| {
            let is_owner = placement.outcome == Outcome::Matched && placement.basis == Basis::Known;
            // One that creates no CI may have nowhere to go.
            is_owner && !candidate.keys.is_empty() && !candidate.is_removal && !candidate.no_target.drops()
        });
        let suspects =
            known.filter_map(|(position, (candidate, placement))| self.suspect(position, candidate, placement.ci?));
        let is_alone = |ci: CiId| placed.draft.get(ci).is_some_and(|target| target.merged.is_none());
        suspects.filter(|suspect| is_alone(suspect.ci)).collect()
    }

    fn suspect(&self, position: usize, candidate: &'a Candidate, ci: CiId) -> Option<Suspect<'a>> {
        let stored = self.snapshot.stored.records.get(&ci)?;
        let sent = &candidate.attributes.valid;
        let is_prompted = self.prompts.depth(ci).is_some();
        if !is_prompted && has_same_keys(candidate, stored) {
            return None;
        }
        // A key that is merely missing says nothing new.
        let known = Record::overlay([sent, stored]);
        let has_changed = |key: &str| key_values(&known, key) != key_values(stored, key);
        let is_changed = candidate.keys.iter().any(|key| has_changed(key));
        let is_free = self.standing.is_none_or(|it| it.decisions.may_move(ci, it.own_notes.get(&ci)));
        if !(is_changed || is_prompted) || !is_free {
            return None;
        }

        let company = self.company(ci)?;
        let agreements = candidate.keys.iter().map(|key| agreement(&known, company.iter().copied(), key)).collect_vec();
        let stronger_keys = agreements.iter().position(|it| *it == Some(true)).unwrap_or(agreements.len());
        let is_as_before = |key: &Name| !is_name_key(key) && !has_changed(key) && !key_values(&known, key).is_empty();
        let vetoes = |rank: &usize| {
            let key = &candidate.keys[*rank];
            // Other sources learn of a new name later, if ever.
            let is_renamed = is_name_key(key) && candidate.keys[..*rank].iter().any(is_as_before);
            agreements[*rank] == Some(false) && has_changed(key) && !is_renamed
        };
        let veto = (0..stronger_keys).find(vetoes).map(|rank| &candidate.keys[rank]);
        let home = Home { ci, stronger_keys: veto.is_none().then_some(stronger_keys) };
        let record = about_to_be(candidate, stored, &self.payload.coverage.extent);
        let seeker = Seeker { position, candidate, record, home: Some(home) };
        (stronger_keys > 0).then_some(Suspect { seeker, ci, veto, is_prompted: !is_changed })
    }

    /// The other layers' records on the CI. `None` if none of them can make a record leave: that takes a source's,
    /// and one that came by an ID method has chosen this record whatever their keys say.
    fn company(&self, ci: CiId) -> Option<Vec<&'a Record>> {
        let mut company = Vec::new();
        let mut has_a_source = false;
        for (position, layer) in self.snapshot.read_layers.iter().enumerate() {
            let Some(record) = layer.content().and_then(|content| content.records.get(&ci)) else { continue };
            let note = self.standing.and_then(|standing| standing.read_notes[position].get(&ci));
            if note.is_none_or(|note| !note.is_pinned) {
                has_a_source |= matches!(layer, ReadLayer::Source(_));
                company.push(record);
            }
        }
        has_a_source.then_some(company)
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

    pub(crate) fn joined_by(&self) -> Option<usize> {
        self.join.as_ref().filter(|note| note.is_joined()).map(|note| note.key)
    }
}
