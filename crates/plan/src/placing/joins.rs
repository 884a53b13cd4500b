//! Finds CIs by their keys: for the candidates whose ID methods found nothing, and for records that leave their CIs.
//!
//! It goes key by key over all of them. So an early candidate's match by `hostname` cannot take the CI that a later
//! one has by `serial`.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{Candidate, CiId, KeyRank, Name, Payload, Record, Unread, key_values, ranked_keys};

use super::holders::{KeyIndex, agreement};
use super::join_notes::{JoinNote, Joins, Verdict};
use super::targets::Targets;
use crate::Snapshot;
use crate::covering::fate::{Fate, Fates};
use crate::evidence::{Compared, Contradiction, contradiction, is_one_other_thing};

/// A candidate that looks for a CI by its keys.
#[derive(Clone)]
pub struct Seeker<'a> {
    pub position: usize,
    pub candidate: &'a Candidate,
    /// Its attributes, as the ingest is about to store them.
    pub record: Record,
    pub home: Option<Home>,
}

/// The CI that a seeker has.
#[derive(Clone, Copy)]
pub struct Home {
    pub ci: CiId,
    pub leaving: Leaving,
}

#[derive(Clone, Copy)]
pub enum Leaving {
    /// In any case, as its key at this position has changed and differs from the other records there.
    Vetoed { key: usize },
    /// Only if one of its first so many keys leads elsewhere. Those are stronger than any that it shares there.
    IfLedAway { keys: usize },
}

struct Joiner<'a> {
    snapshot: &'a Snapshot,
    by_id_methods: &'a Targets<'a>,
    index: KeyIndex<'a>,
    fates: Fates<'a>,
    /// The tempIDs of children whose kind was not listed under every parent. A stored one may only be unread, which
    /// `fates` cannot tell yet: a partial ingest loads the stored relations only after the placing.
    doubtful_children: HashSet<&'a str>,
    taken: HashSet<CiId>,
    /// The CIs that the write layer's records have left.
    vacated: HashSet<CiId>,
}

impl<'a> Seeker<'a> {
    /// Those that have keys, and whose ID methods found nothing.
    pub fn newcomers(payload: &'a Payload, placed: &Targets) -> Vec<Self> {
        let newcomer = |position: &usize| {
            let candidate = &payload.cis[*position];
            Self { position: *position, candidate, record: candidate.attributes.valid.clone(), home: None }
        };
        placed.unmatched.iter().map(newcomer).collect()
    }

    fn may_stay(&self) -> bool {
        self.home.is_some_and(|home| matches!(home.leaving, Leaving::IfLedAway { .. }))
    }

    /// Those by which it may find a CI.
    fn keys(&self) -> &'a [Name] {
        match self.home.map(|home| home.leaving) {
            Some(Leaving::IfLedAway { keys }) => &self.candidate.keys[..keys],
            Some(Leaving::Vetoed { .. }) | None => &self.candidate.keys,
        }
    }
}

/// `by_id_methods` says which CIs the payload has found without any keys.
pub fn join(snapshot: &Snapshot, payload: &Payload, by_id_methods: &Targets, seekers: &[Seeker]) -> Joins {
    let mut joins = Joins::default();
    if seekers.is_empty() {
        return joins;
    }
    let mut rounds: BTreeMap<(KeyRank, &str), Vec<&Seeker>> = BTreeMap::new();
    for seeker in seekers {
        ranked_keys(seeker.keys()).for_each(|round| rounds.entry(round).or_default().push(seeker));
    }
    let assertions = by_id_methods.assertions(payload);
    let fates = Fates::new(&snapshot.stored, &assertions, &payload.coverage.extent);
    let mut joiner = Joiner::new(snapshot, payload, by_id_methods, fates, seekers);
    for ((_, key), mut waiting) in rounds {
        waiting.retain(|seeker| !joins.get(&seeker.position).is_some_and(JoinNote::is_joined));
        for note in joiner.join_by(key, &waiting) {
            if note.is_joined() || !joins.contains_key(&note.position) {
                joins.insert(note.position, note);
            }
        }
    }
    joins
}

impl<'a> Joiner<'a> {
    fn new(
        snapshot: &'a Snapshot,
        payload: &'a Payload,
        by_id_methods: &'a Targets,
        fates: Fates<'a>,
        seekers: &[Seeker],
    ) -> Self {
        let unlisted = payload.coverage.gaps.iter().filter_map(|gap| match &gap.part {
            Unread::Children { predicate, .. } => Some(predicate),
            _ => None,
        });
        let unlisted: HashSet<&Name> = unlisted.collect();
        let to_children = payload.relations.iter().filter(|relation| unlisted.contains(&relation.predicate));
        let homes = seekers.iter().filter_map(|seeker| seeker.home);
        Self {
            snapshot,
            by_id_methods,
            index: KeyIndex::new(snapshot, payload, by_id_methods, &homes.clone().map(|home| home.ci).collect()),
            fates,
            doubtful_children: to_children.map(|relation| relation.to.as_str()).collect(),
            taken: HashSet::default(),
            vacated: homes.filter(|home| matches!(home.leaving, Leaving::Vetoed { .. })).map(|home| home.ci).collect(),
        }
    }

    fn join_by(&mut self, key: &str, waiting: &[&Seeker]) -> Vec<JoinNote> {
        let mut judged = waiting.iter().filter_map(|seeker| Some((seeker, self.judge(seeker, key)?))).collect_vec();

        // Two candidates may each have one item of a CI's array. Then neither is known to be that CI.
        let mut claims: HashMap<CiId, usize> = HashMap::default();
        judged
            .iter()
            .filter(|(_, note)| note.is_joined())
            .for_each(|(_, note)| *claims.entry(note.ci).or_default() += 1);
        for (seeker, note) in judged.iter_mut().filter(|(_, note)| note.is_joined()) {
            if claims[&note.ci] > 1 {
                note.verdict = Verdict::Taken;
            } else {
                self.taken.insert(note.ci);
                self.vacated.extend(seeker.home.map(|home| home.ci));
            }
        }
        judged.into_iter().map(|(_, note)| note).collect()
    }

    fn judge(&self, seeker: &Seeker, key: &str) -> Option<JoinNote> {
        let rank = seeker.keys().iter().position(|each| each == key)?;
        let note = |value: &Name, ci: CiId, verdict: Verdict| {
            let ci_name = self.index.records_of(ci).find_map(Record::display_name).map(Name::from);
            Some(JoinNote { position: seeker.position, key: rank, value: value.clone(), ci, ci_name, verdict })
        };
        // Neither sort has any use for a CI that only the write layer describes.
        let needs_company = self.only_adds(seeker.candidate) || seeker.may_stay();
        let mut contradictions: HashMap<CiId, Option<Contradiction>> = HashMap::default();
        let mut found = None;
        let mut objection = None;
        for value in &key_values(&seeker.record, key) {
            let Some(holders) = self.index.holders(key, value) else { continue };
            let cis = holders.records.iter().map(|holding| holding.ci);
            let mut cis =
                cis.filter(|ci| !needs_company || self.index.is_in_other_layers(*ci)).sorted_unstable().dedup();
            if holders.candidates.iter().any(|other| *other != seeker.position) {
                objection = objection.or_else(|| note(value, cis.next()?, Verdict::SharedInPayload));
                continue;
            }
            for ci in cis {
                match (contradictions.entry(ci).or_insert_with(|| self.contradiction(seeker, rank, ci)), &found) {
                    (Some(it), _) => {
                        objection = objection.or_else(|| note(value, ci, Verdict::Contradicted(it.clone())))
                    }
                    (None, Some((_, first))) if *first != ci => return note(value, ci, Verdict::Several),
                    (None, _) => _ = found.get_or_insert((value.clone(), ci)),
                }
            }
        }
        match found {
            Some((value, ci)) if self.is_free(ci, seeker.candidate) => note(&value, ci, Verdict::Joined),
            Some((value, ci)) => note(&value, ci, Verdict::Taken),
            None => objection,
        }
    }

    /// The seeker's key at the position `rank` has found the CI.
    fn contradiction(&self, seeker: &Seeker, rank: usize, ci: CiId) -> Option<Contradiction> {
        let keys = &seeker.candidate.keys;
        let shares_it = |record: &&Record| agreement(&seeker.record, [*record].into_iter(), &keys[rank]) == Some(true);
        let others = keys.iter().enumerate().filter(|(position, _)| *position != rank).filter_map(|(position, key)| {
            let agrees = agreement(&seeker.record, self.index.records_of(ci), key)?;
            let is_first_hand =
                agrees || self.index.records_of(ci).filter(shares_it).any(|it| !key_values(it, key).is_empty());
            Some(Compared { key, is_stronger: position < rank, agrees, is_first_hand })
        });
        contradiction(&keys[rank], &others.collect_vec(), |key| self.has_rival(seeker, ci, key))
    }

    fn has_rival(&self, seeker: &Seeker, ci: CiId, key: &str) -> bool {
        // The candidates count as a layer of their own.
        const PAYLOAD: usize = usize::MAX;
        // What a record is leaving must not hold it back.
        let is_elsewhere = |other: CiId| other != ci && seeker.home.is_none_or(|home| home.ci != other);
        let mut values = self.index.records_of(ci).chain([&seeker.record]).flat_map(|record| key_values(record, key));
        values.any(|value| {
            let Some(holders) = self.index.holders(key, &value) else { return false };
            let stored = holders.records.iter().filter(|it| is_elsewhere(it.ci)).map(|it| it.layer);
            let sent = holders.candidates.iter().filter(|other| **other != seeker.position).map(|_| PAYLOAD);
            is_one_other_thing(stored.chain(sent))
        })
    }

    fn is_free(&self, ci: CiId, candidate: &Candidate) -> bool {
        if self.taken.contains(&ci) {
            return false;
        }
        if self.by_id_methods.draft.get(ci).is_some() {
            return self.vacated.contains(&ci) || self.by_id_methods.joined.contains(&ci);
        }
        let Some(stored) = self.snapshot.stored.records.get(&ci) else { return true };
        let is_given_up = matches!(self.fates.of(ci, stored), Fate::Goes | Fate::Unlisted);
        self.only_adds(candidate) || is_given_up && !self.doubtful_children.contains(&*candidate.temp_id)
    }

    /// Such a candidate never looks in the write layer, and so finds its CI anew each time.
    fn only_adds(&self, candidate: &Candidate) -> bool {
        candidate.no_target.drops() && !self.snapshot.reads_itself()
    }
}
