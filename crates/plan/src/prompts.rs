//! A prompt is a note that a record is to get a [second look](crate::Move) at an ingest of its layer.

use foldhash::HashMap;
use stratigraph_model::{Candidate, CiId, Delta, Payload};

use crate::placing::holders::about_to_be;
use crate::{JoinNote, Move, Placement, Snapshot};

/// The more urgent is the lesser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString)]
pub enum Prompt {
    /// Another record has left its CI.
    Departure,
    /// Another has left only because a third did. A record that follows this one prompts nobody, so sources come to
    /// rest within two rounds.
    Sequel,
    /// The CI's keys have found a newcomer and then spoken against it, which often means that the CI mixes two things.
    /// This waits for an ingest that has some news: a source that sends the same again gets no changeset for it.
    Doubt,
}

/// The most urgent on each CI.
#[derive(Clone, Debug, Default)]
pub struct Prompts(HashMap<CiId, Prompt>);

#[derive(Debug, Default)]
pub struct PromptChanges {
    /// The write layer's own, which are dealt with.
    pub answered: Vec<CiId>,
    /// For the other layers that have records with keys on these CIs.
    pub raised: Prompts,
}

impl Prompts {
    pub fn add(&mut self, ci: CiId, prompt: Prompt) {
        let known = self.0.entry(ci).or_insert(prompt);
        *known = prompt.min(*known);
    }

    pub fn iter(&self) -> impl Iterator<Item = (CiId, Prompt)> {
        self.0.iter().map(|(ci, prompt)| (*ci, *prompt))
    }

    pub fn on(&self, ci: CiId) -> Option<Prompt> {
        self.0.get(&ci).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of the snapshot that are on the CIs of candidates with keys, and that do not wait for news.
    pub(crate) fn due(snapshot: &Snapshot, payload: &Payload, placements: &[Placement]) -> Self {
        if snapshot.prompts.is_empty() {
            return Self::default();
        }
        let placed = || payload.cis.iter().zip(placements).filter_map(|(candidate, at)| Some((candidate, at.ci?)));
        let is_news = |(candidate, ci): (&Candidate, CiId)| {
            let stored = snapshot.stored.record(ci);
            about_to_be(candidate, &stored, &payload.coverage.extent) != stored
        };
        let has_news = placed().any(is_news);
        let with_keys = placed().filter(|(candidate, _)| !candidate.keys.is_empty());
        let prompted = with_keys.filter_map(|(_, ci)| Some((ci, snapshot.prompts.on(ci)?)));
        prompted.filter(|(_, prompt)| has_news || *prompt != Prompt::Doubt).collect()
    }

    /// For the records that a move leaves behind, given that these were due.
    fn after(&self, departure: &Move) -> Option<Prompt> {
        match self.on(departure.from).filter(|_| !departure.has_new_keys) {
            None | Some(Prompt::Doubt) => Some(Prompt::Departure),
            Some(Prompt::Departure) => Some(Prompt::Sequel),
            Some(Prompt::Sequel) => None,
        }
    }
}

impl FromIterator<(CiId, Prompt)> for Prompts {
    fn from_iter<I: IntoIterator<Item = (CiId, Prompt)>>(all: I) -> Self {
        let mut prompts = Self::default();
        all.into_iter().for_each(|(ci, prompt)| prompts.add(ci, prompt));
        prompts
    }
}

impl PromptChanges {
    /// Those of a write that only removes.
    pub fn of_removal(delta: &Delta) -> Self {
        let raised = delta.departures().map(|ci| (ci, Prompt::Departure)).collect();
        Self { answered: delta.departures().collect(), raised }
    }

    /// `delta` is what the ingest does besides its `moves`.
    pub(crate) fn of_ingest(
        snapshot: &Snapshot,
        due: &Prompts,
        delta: &Delta,
        moves: &[Move],
        joins: &[JoinNote],
    ) -> Self {
        let departures = delta.departures().map(|ci| (ci, Prompt::Departure));
        let vacated = moves.iter().filter_map(|each| Some((each.from, due.after(each)?)));
        // A candidate that is dropped comes anew each time.
        let refused = joins.iter().filter(|note| note.is_contradicted() && !delta.is_empty());
        let raised = departures.chain(vacated).chain(refused.map(|note| (note.ci, Prompt::Doubt))).collect();

        // An ingest that reads no other layer has seen no company.
        let examined = due.iter().map(|(ci, _)| ci).filter(|_| snapshot.other_layers().next().is_some());
        let gone = delta.departures().chain(moves.iter().map(|each| each.from));
        Self { answered: examined.chain(gone.filter(|ci| snapshot.prompts.on(*ci).is_some())).collect(), raised }
    }
}
