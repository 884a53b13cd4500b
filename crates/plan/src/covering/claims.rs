//! Which scopes report which shared CIs, and which relations between those.
//!
//! Say that the clusters `north` and `south` both run one image. It has no label, so neither scope covers it. But each
//! has a **claim** on it, and on the relations to its packages. When `north` no longer reports the image, that claim is
//! dropped. The image goes with the last claim, and each of its attributes with the last claim that names it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Digest, Edge, Edges, Name, Record, Topic};

use super::assertions::Assertions;
use super::cover::Rewritten;
use crate::{Moves, Needs};

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Ci(CiId, Description),
    Relation(Edge),
}

/// What a scope last said about a CI.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub names: BTreeSet<Name>,
    /// A hash. `None` makes the scope's next report count as news.
    pub values: Option<i64>,
}

/// What an ingest must know of the other scopes' claims, under the IDs that are stored.
pub struct ClaimQuestions {
    /// Which of these do they claim?
    pub topics: Vec<Topic>,
    /// What do they say about these?
    pub cis: Vec<CiId>,
}

/// The answers.
#[derive(Clone, Default)]
pub struct OtherClaims {
    pub topics: HashSet<Topic>,
    /// Each that differs is here once.
    pub descriptions: HashMap<CiId, Vec<Description>>,
}

/// The claims of the scope that is being ingested, under the IDs that its moves leave.
#[derive(Clone, Default)]
pub struct Claims {
    /// `None` for a write that can have none.
    label: Option<Topic>,
    cis: HashMap<CiId, Description>,
    relations: Edges,
    pub others: OtherClaims,
    /// From those IDs to the stored ones.
    way_back: Moves,
}

#[derive(Debug, Default)]
pub struct ClaimChanges {
    /// Each with its label.
    pub set: Vec<(Topic, Claim)>,
    pub dropped: Vec<(Topic, Claim)>,
    /// The stored values of these may be none that a scope still says, so each scope's next report counts as news.
    pub outdated: Vec<CiId>,
}

/// What a scope's report of a shared CI does to the stored attributes. If every report counted in full, scopes that
/// disagree would undo each other for ever.
pub enum Say {
    /// No other scope reports the CI.
    Replaces,
    /// It is news. The `withdrawn` attributes go, as this scope was the last to send them.
    Overrides { withdrawn: BTreeSet<Name> },
    /// It is the same as last time, and only adds what is missing.
    FillsIn,
}

impl Claim {
    /// What it is on.
    pub fn topic(&self) -> Topic {
        match self {
            Self::Ci(ci, _) => Topic::ci(*ci),
            Self::Relation(edge) => topic_of(edge),
        }
    }

    pub fn moved(&self, moves: &Moves) -> Self {
        match self {
            Self::Ci(ci, description) => Self::Ci(moves.destination(*ci), description.clone()),
            Self::Relation(edge) => Self::Relation(moves.edge(edge)),
        }
    }
}

impl Description {
    fn of(record: &Record) -> Self {
        Self { names: record.iter().map(|(name, _)| name.into()).collect(), values: Some(hash_of(record)) }
    }

    fn is_of(&self, record: &Record) -> bool {
        self.values == Some(hash_of(record))
    }
}

impl Claims {
    pub fn new(label: Topic, stored: &[Claim], moves: &Moves) -> Self {
        let way_back = Moves(moves.0.iter().map(|(from, to)| (*to, *from)).collect());
        let mut claims = Self { label: Some(label), way_back, ..Self::default() };
        for claim in stored {
            match claim.moved(moves) {
                Claim::Ci(ci, description) => _ = claims.cis.insert(ci, description),
                Claim::Relation(edge) => _ = claims.relations.insert(edge),
            }
        }
        claims
    }

    pub fn has_ci(&self, ci: CiId) -> bool {
        self.cis.contains_key(&ci)
    }

    pub fn has_relation(&self, edge: &Edge) -> bool {
        self.relations.contains(edge)
    }

    pub fn others_have_ci(&self, ci: CiId) -> bool {
        self.others.topics.contains(&Topic::ci(self.way_back.destination(ci)))
    }

    pub fn others_have_relation(&self, edge: &Edge) -> bool {
        self.has_relation(edge) && self.others.topics.contains(&topic_of(&self.way_back.edge(edge)))
    }

    /// `None` unless the scope reports this as a shared CI.
    pub fn say(&self, ci: CiId, sent: &Record) -> Option<Say> {
        self.label.filter(|_| sent.is_shared())?;
        Some(match self.cis.get(&ci) {
            _ if !self.others_have_ci(ci) => Say::Replaces,
            Some(last) if last.is_of(sent) => Say::FillsIn,
            _ => Say::Overrides { withdrawn: self.names_of_its_own(ci) },
        })
    }

    /// The attributes that this scope last sent for the CI, and no other did.
    pub fn names_of_its_own(&self, ci: CiId) -> BTreeSet<Name> {
        let names = self.cis.get(&ci).into_iter().flat_map(|description| &description.names);
        names.filter(|name| self.others_on(ci).iter().all(|other| !other.names.contains(*name))).cloned().collect()
    }

    pub fn questions(&self, assertions: &Assertions) -> ClaimQuestions {
        let sent = shared_records(assertions).map(|(ci, _)| Topic::ci(self.way_back.destination(ci)));
        let unsent = self.unsent(assertions).map(|claim| claim.moved(&self.way_back).topic());
        let is_as_before = |ci: &CiId, last: &Description| assertions.records.get(ci).is_some_and(|it| last.is_of(it));
        let changed = self.cis.iter().filter(|(ci, last)| !is_as_before(ci, last));
        ClaimQuestions {
            topics: sent.chain(unsent).collect(),
            cis: changed.map(|(ci, _)| self.way_back.destination(*ci)).collect(),
        }
    }

    /// Adds what the write must know in order to give up what it no longer sends.
    pub fn add_needs(&self, assertions: &Assertions, needs: &mut Needs) {
        for claim in self.unsent(assertions) {
            match claim {
                // A package that thousands have is not asked for all its relations.
                Claim::Ci(ci, _) if self.others_have_ci(ci) => needs.records.push(ci),
                Claim::Ci(ci, _) => needs.relations_of.push(ci),
                Claim::Relation(edge) => needs.edges.push(edge),
            }
        }
    }

    pub fn changes(&self, assertions: &Assertions, new: &Rewritten) -> ClaimChanges {
        let mut changes = ClaimChanges::default();
        let Some(label) = self.label else { return changes };
        let shared: HashMap<CiId, &Record> = shared_records(assertions).collect();
        let news = shared.iter().filter(|(ci, sent)| self.cis.get(ci).is_none_or(|last| !last.is_of(sent)));
        changes.set.extend(news.map(|(ci, sent)| (label, Claim::Ci(*ci, Description::of(sent)))));
        let between_shared =
            assertions.edges.iter().filter(|it| shared.contains_key(&it.from) && shared.contains_key(&it.to));
        let new_relations = between_shared.filter(|edge| !self.has_relation(edge));
        changes.set.extend(new_relations.map(|edge| (label, Claim::Relation(edge.clone()))));

        for claim in self.unsent(assertions) {
            match &claim {
                // A scope that could not read a thing has not given it up.
                Claim::Ci(ci, _) if new.unread.contains(ci) => continue,
                Claim::Relation(edge) if new.unread_claims.contains(edge) => continue,
                Claim::Ci(ci, last) if self.others_on(*ci).iter().any(|other| other != last) => {
                    changes.outdated.push(*ci)
                }
                _ => {}
            }
            changes.dropped.push((label, claim));
        }
        changes
    }

    fn others_on(&self, ci: CiId) -> &[Description] {
        self.others.descriptions.get(&self.way_back.destination(ci)).map_or(&[], Vec::as_slice)
    }

    fn unsent<'a>(&'a self, assertions: &'a Assertions) -> impl Iterator<Item = Claim> {
        let cis = self.cis.iter().filter(|(ci, _)| !assertions.records.contains_key(*ci));
        let relations = self.relations.difference(&assertions.edges).cloned();
        cis.map(|(ci, description)| Claim::Ci(*ci, description.clone())).chain(relations.map(Claim::Relation))
    }
}

fn shared_records(assertions: &Assertions) -> impl Iterator<Item = (CiId, &Record)> {
    assertions.records.iter().filter(|(_, record)| record.is_shared()).map(|(ci, record)| (*ci, record))
}

fn hash_of(record: &Record) -> i64 {
    Digest::default().text(record.as_packed()).finish() as i64
}

/// This is stored, so it never changes.
fn topic_of(edge: &Edge) -> Topic {
    let mut digest = Digest::default();
    digest.text("relation").number(edge.from.0.cast_unsigned()).text(&edge.predicate).number(edge.to.0.cast_unsigned());
    Topic::hashed(&mut digest)
}
