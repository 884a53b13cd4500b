//! Finds CIs by their keys, for the candidates whose ID methods found nothing.
//!
//! It goes key by key over all those candidates. So an early candidate's match by `hostname` cannot take the CI
//! that a later one has by `serial`.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smallvec::SmallVec;
use stratigraph_model::{
    Candidate, CiId, KeyValues, MAX_HOLDERS, Name, Payload, Record, Records, Unread, key_values, strongest_first,
};

use super::join_notes::{JoinNote, Joins, Verdict};
use super::targets::Targets;
use crate::covering::fate::{Fate, Fates};
use crate::{Outcome, ReadLayer, Snapshot};

/// Who has one value of a key.
#[derive(Default)]
struct Holders {
    candidates: usize,
    /// A CI is here once for each layer in which it has the value.
    cis: SmallVec<[CiId; 4]>,
}

struct Joiner<'a> {
    snapshot: &'a Snapshot,
    payload: &'a Payload,
    by_id_methods: &'a Targets<'a>,
    other_layers: Vec<&'a Records>,
    fates: Fates<'a>,
    /// The tempIDs of children whose kind was not listed under every parent. A stored one may only be unread, which
    /// `fates` cannot tell yet: a partial ingest loads the stored relations only after the placing.
    doubtful_children: HashSet<&'a str>,
    taken: HashSet<CiId>,
}

/// `by_id_methods` is how the payload is placed without any keys.
pub fn join(snapshot: &Snapshot, payload: &Payload, by_id_methods: &Targets) -> Joins {
    let mut joins = Joins::default();
    let mut waiting = by_id_methods.unmatched.clone();
    if waiting.is_empty() {
        return joins;
    }
    let assertions = by_id_methods.assertions(payload);
    let fates = Fates::new(&snapshot.stored, &assertions, &payload.coverage.extent);
    let mut joiner = Joiner::new(snapshot, payload, by_id_methods, fates);
    for key in strongest_first(waiting.iter().map(|position| &*payload.cis[*position].keys).collect_vec()) {
        for note in joiner.join_by(key, &waiting) {
            if note.is_joined() || !joins.contains_key(&note.position) {
                joins.insert(note.position, note);
            }
        }
        waiting.retain(|position| !joins.get(position).is_some_and(JoinNote::is_joined));
    }
    joins
}

impl<'a> Joiner<'a> {
    fn new(snapshot: &'a Snapshot, payload: &'a Payload, by_id_methods: &'a Targets, fates: Fates<'a>) -> Self {
        let other_layers = snapshot.read_layers.iter().filter_map(|layer| match layer {
            ReadLayer::Own => None,
            ReadLayer::Other(content) => Some(&content.records),
        });
        let unlisted = payload.coverage.gaps.iter().filter_map(|gap| match &gap.part {
            Unread::Children { predicate, .. } => Some(predicate),
            _ => None,
        });
        let unlisted: HashSet<&Name> = unlisted.collect();
        let to_children = payload.relations.iter().filter(|relation| unlisted.contains(&relation.predicate));
        Self {
            snapshot,
            payload,
            by_id_methods,
            other_layers: other_layers.collect(),
            fates,
            doubtful_children: to_children.map(|relation| relation.to.as_str()).collect(),
            taken: HashSet::default(),
        }
    }

    fn join_by(&mut self, key: &str, waiting: &[usize]) -> Vec<JoinNote> {
        let wanted = waiting.iter().map(|position| (*position, sent_values(&self.payload.cis[*position], key)));
        let wanted = wanted.collect_vec();
        let holders = self.holders(key, wanted.iter().flat_map(|(_, values)| values));
        let mut notes =
            wanted.iter().filter_map(|(position, values)| self.judge(*position, key, values, &holders)).collect_vec();

        // Two candidates may each have one item of a CI's array. Then neither is known to be that CI.
        let mut claims: HashMap<CiId, usize> = HashMap::default();
        notes.iter().filter(|note| note.is_joined()).for_each(|note| *claims.entry(note.ci).or_default() += 1);
        for note in notes.iter_mut().filter(|note| note.is_joined()) {
            if claims[&note.ci] > 1 {
                note.verdict = Verdict::Taken;
            } else {
                self.taken.insert(note.ci);
            }
        }
        notes
    }

    fn holders<'v>(&self, key: &str, wanted: impl Iterator<Item = &'v Name>) -> HashMap<&'v str, Holders> {
        let common = self.snapshot.common_values.get(key);
        let wanted = wanted.filter(|value| common.is_none_or(|common| !common.contains(*value)));
        let mut holders: HashMap<&str, Holders> = wanted.map(|value| (value.as_str(), Holders::default())).collect();
        if holders.is_empty() {
            return holders;
        }
        for (ci, record) in self.layers().flatten() {
            for value in key_values(record, key) {
                holders.get_mut(value.as_str()).into_iter().for_each(|holders| holders.cis.push(*ci));
            }
        }
        holders.retain(|_, holders| (1..=MAX_HOLDERS).contains(&holders.cis.len()));
        if holders.is_empty() {
            return holders;
        }
        let Targets { progress, unmatched, .. } = self.by_id_methods;
        for (position, (candidate, placement)) in self.payload.cis.iter().zip(&progress.placements).enumerate() {
            // One that was merged or dropped as the double of another is no rival to that.
            let is_its_own_thing = matches!(placement.outcome, Outcome::Matched | Outcome::Created)
                || unmatched.binary_search(&position).is_ok();
            for value in sent_values(candidate, key).iter().filter(|_| is_its_own_thing) {
                holders.get_mut(value.as_str()).into_iter().for_each(|holders| holders.candidates += 1);
            }
        }
        holders
    }

    fn judge(&self, position: usize, key: &str, values: &[Name], holders: &HashMap<&str, Holders>) -> Option<JoinNote> {
        let candidate = &self.payload.cis[position];
        let rank = candidate.keys.iter().position(|each| each == key)?;
        let note = |value: &Name, ci: CiId, verdict: Verdict| {
            let ci_name = self.records_of(ci).find_map(Record::display_name).map(Name::from);
            Some(JoinNote { position, key: rank, value: value.clone(), ci, ci_name, verdict })
        };
        let mut found = None;
        let mut objection = None;
        for (value, holders) in values.iter().filter_map(|value| Some((value, holders.get(value.as_str())?))) {
            let mut cis = holders.cis.clone();
            cis.retain(|ci| !self.only_adds(candidate) || self.other_layers.iter().any(|it| it.contains_key(ci)));
            cis.sort_unstable();
            cis.dedup();
            if holders.candidates > 1 {
                objection = objection.or_else(|| note(value, *cis.first()?, Verdict::SharedInPayload));
                continue;
            }
            for ci in cis {
                match (self.veto(candidate, rank, ci), found) {
                    (Some(by), _) => objection = objection.or_else(|| note(value, ci, Verdict::Vetoed { by })),
                    (None, Some((_, first))) if first != ci => return note(value, ci, Verdict::Several),
                    (None, _) => found = found.or(Some((value, ci))),
                }
            }
        }
        match found {
            Some((value, ci)) if self.is_free(ci, candidate) => note(value, ci, Verdict::Joined),
            Some((value, ci)) => note(value, ci, Verdict::Taken),
            None => objection,
        }
    }

    /// The position of a stronger key that both have, and of which they share no value.
    fn veto(&self, candidate: &Candidate, rank: usize, ci: CiId) -> Option<usize> {
        candidate.keys[..rank].iter().position(|key| {
            let ours = key_values(&candidate.attributes.valid, key);
            let mut theirs = self.records_of(ci).flat_map(|record| key_values(record, key)).peekable();
            !ours.is_empty() && theirs.peek().is_some() && !theirs.any(|value| ours.binary_search(&value).is_ok())
        })
    }

    fn is_free(&self, ci: CiId, candidate: &Candidate) -> bool {
        if self.taken.contains(&ci) || self.by_id_methods.draft.get(ci).is_some() {
            return false;
        }
        let Some(stored) = self.snapshot.stored.records.get(&ci) else { return true };
        let is_given_up = matches!(self.fates.of(ci, stored), Fate::Goes | Fate::Unlisted);
        self.only_adds(candidate) || is_given_up && !self.doubtful_children.contains(&*candidate.temp_id)
    }

    /// Such a candidate never looks in the write layer, and so finds its CI anew each time.
    fn only_adds(&self, candidate: &Candidate) -> bool {
        candidate.no_target.drops() && self.other_layers.len() == self.snapshot.read_layers.len()
    }

    fn layers(&self) -> impl Iterator<Item = &'a Records> {
        self.other_layers.iter().copied().chain([&self.snapshot.stored.records])
    }

    fn records_of(&self, ci: CiId) -> impl Iterator<Item = &'a Record> {
        self.layers().filter_map(move |records| records.get(&ci))
    }
}

fn sent_values(candidate: &Candidate, key: &str) -> KeyValues {
    let is_key = !candidate.is_removal && candidate.keys.iter().any(|each| each == key);
    if is_key { key_values(&candidate.attributes.valid, key) } else { KeyValues::new() }
}
