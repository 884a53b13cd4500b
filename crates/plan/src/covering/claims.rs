//! Which scopes report which shared CIs, and which relations between those.
//!
//! Say that the clusters `north` and `south` both run one image. It has no label, so neither scope covers it. But each
//! has a **claim** on it, and on the relations to its packages. When `north` no longer reports the image, that claim is
//! dropped. The image goes with the last claim, and each of its attributes with the last claim that names it.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Digest, Edge, Name, Record, Recorded, Records, Topic};

use super::assertions::Assertions;
use super::cover::Rewritten;
use super::say::Say;
use crate::{Moves, Needs};

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Ci(CiId, Description),
    Relation(Edge, Description),
}

/// What a scope last said about a CI or a relation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub names: BTreeSet<Name>,
    /// A hash. `None` makes the scope's next report of any attribute count as news.
    pub values: Option<i64>,
}

/// What an ingest must know of the other scopes' claims, under the IDs that are stored.
#[derive(Default)]
pub struct ClaimQuestions {
    /// Which of these do they claim?
    pub topics: Vec<Topic>,
    /// What do they say about these?
    pub described: Vec<Topic>,
}

/// The answers.
#[derive(Clone, Default)]
pub struct OtherClaims {
    pub topics: HashSet<Topic>,
    /// Each that differs is here once.
    pub descriptions: HashMap<Topic, Vec<Description>>,
}

/// The claims of the scope that is being ingested, under the IDs that its moves leave.
#[derive(Default)]
pub struct Claims {
    /// `None` for a write that can have none.
    label: Option<Topic>,
    pub cis: ClaimsOn<CiId>,
    pub relations: ClaimsOn<Edge>,
}

/// Those on CIs, or those on relations.
pub struct ClaimsOn<S> {
    own: HashMap<S, Description>,
    others: Arc<OtherClaims>,
    /// From the IDs that the moves leave to the stored ones.
    way_back: Moves,
}

#[derive(Debug, Default)]
pub struct ClaimChanges {
    /// Each with its label.
    pub set: Vec<(Topic, Claim)>,
    pub dropped: Vec<(Topic, Claim)>,
    /// The stored values of these may be none that a scope still says, so each scope's next report counts as news.
    pub outdated: Vec<Topic>,
}

/// What a scope can claim.
pub trait Claimable: Recorded {
    fn topic(&self) -> Topic;

    fn moved(&self, moves: &Moves) -> Self;

    fn claim(self, description: Description) -> Claim;
}

impl Claimable for CiId {
    fn topic(&self) -> Topic {
        Topic::ci(*self)
    }

    fn moved(&self, moves: &Moves) -> Self {
        moves.destination(*self)
    }

    fn claim(self, description: Description) -> Claim {
        Claim::Ci(self, description)
    }
}

impl Claimable for Edge {
    /// This is stored, so it never changes.
    fn topic(&self) -> Topic {
        let mut digest = Digest::default();
        digest.text("relation").number(self.from.0.cast_unsigned());
        Topic::hashed(digest.text(&self.name.to_string()).number(self.to.0.cast_unsigned()))
    }

    fn moved(&self, moves: &Moves) -> Self {
        moves.edge(self)
    }

    fn claim(self, description: Description) -> Claim {
        Claim::Relation(self, description)
    }
}

impl Claim {
    /// What it is on.
    pub fn topic(&self) -> Topic {
        match self {
            Self::Ci(ci, _) => ci.topic(),
            Self::Relation(edge, _) => edge.topic(),
        }
    }

    pub fn moved(&self, moves: &Moves) -> Self {
        match self {
            Self::Ci(ci, description) => ci.moved(moves).claim(description.clone()),
            Self::Relation(edge, description) => edge.moved(moves).claim(description.clone()),
        }
    }
}

impl Description {
    fn of(record: &Record) -> Self {
        let names = record.attributes().map(|(name, _)| name.into()).collect();
        Self { names, values: (!record.is_bare()).then(|| hash_of(record)) }
    }

    fn is_of(&self, record: &Record) -> bool {
        if record.is_bare() { self.names.is_empty() } else { self.values == Some(hash_of(record)) }
    }
}

impl Claims {
    pub fn new(label: Topic, stored: &[Claim], moves: &Moves) -> Self {
        let mut claims = Self { label: Some(label), ..Self::default() };
        claims.cis.way_back = Moves(moves.0.iter().map(|(from, to)| (*to, *from)).collect());
        claims.relations.way_back = claims.cis.way_back.clone();
        for claim in stored {
            match claim.moved(moves) {
                Claim::Ci(ci, description) => _ = claims.cis.own.insert(ci, description),
                Claim::Relation(edge, description) => _ = claims.relations.own.insert(edge, description),
            }
        }
        claims
    }

    pub fn note_others(&mut self, others: OtherClaims) {
        self.cis.others = Arc::new(others);
        self.relations.others = Arc::clone(&self.cis.others);
    }

    /// `None` unless the scope reports this as a shared CI.
    pub fn say_on_ci(&self, ci: CiId, sent: &Record) -> Option<Say> {
        (self.label.is_some() && sent.is_shared()).then(|| self.cis.say(&ci, sent))
    }

    /// `None` unless the scope reports both its ends as shared CIs. `records` are those that it has sent.
    pub fn say_on_relation(&self, edge: &Edge, sent: &Record, records: &Records) -> Option<Say> {
        let is_shared = |ci: &CiId| records.get(ci).is_some_and(Record::is_shared);
        (self.label.is_some() && is_between(edge, is_shared)).then(|| self.relations.say(edge, sent))
    }

    pub fn questions(&self, assertions: &Assertions) -> ClaimQuestions {
        let mut questions = ClaimQuestions::default();
        self.cis.ask(shared_records(assertions), &assertions.records, &mut questions);
        self.relations.ask(shared_edges(assertions), &assertions.edges, &mut questions);
        questions
    }

    /// Adds what the write must know in order to give up what it no longer sends.
    pub fn add_needs(&self, assertions: &Assertions, needs: &mut Needs) {
        for (ci, _) in self.cis.unsent(&assertions.records) {
            // A package that thousands have is not asked for all its relations.
            if self.cis.others_have(ci) { needs.records.push(*ci) } else { needs.relations_of.push(*ci) }
        }
        needs.edges.extend(self.relations.unsent(&assertions.edges).map(|(edge, _)| edge.clone()));
    }

    pub fn changes(&self, assertions: &Assertions, new: &Rewritten) -> ClaimChanges {
        let mut changes = ClaimChanges::default();
        let Some(label) = self.label else { return changes };
        self.cis.renew(label, shared_records(assertions), &mut changes);
        self.relations.renew(label, shared_edges(assertions), &mut changes);
        self.cis.give_up(label, &assertions.records, &new.unread, &mut changes);
        self.relations.give_up(label, &assertions.edges, &new.unread_claims, &mut changes);
        changes
    }
}

impl<S> Default for ClaimsOn<S> {
    fn default() -> Self {
        Self { own: HashMap::default(), others: Arc::default(), way_back: Moves::default() }
    }
}

impl<S: Claimable> ClaimsOn<S> {
    pub fn has(&self, subject: &S) -> bool {
        self.own.contains_key(subject)
    }

    pub fn others_have(&self, subject: &S) -> bool {
        self.others.topics.contains(&self.stored_topic(subject))
    }

    /// What stays of a record that the scope no longer reports, and another does.
    pub fn without_its_own(&self, subject: &S, stored: &Record) -> Record {
        let withdrawn = self.names_of_its_own(subject);
        stored.only(|name, _| !withdrawn.contains(name))
    }

    /// If every report counted in full, scopes that disagree would undo each other for ever. So one that is the same
    /// as last time only fills in.
    fn say(&self, subject: &S, sent: &Record) -> Say {
        match self.own.get(subject) {
            _ if self.is_silent(subject, sent) => Say::FillsIn,
            _ if !self.others_have(subject) => Say::Replaces,
            Some(last) if last.is_of(sent) => Say::FillsIn,
            _ => Say::Overrides { withdrawn: self.names_of_its_own(subject) },
        }
    }

    /// Whether the scope has no attribute for a relation, and had none. It then need not ask what others say.
    fn is_silent(&self, subject: &S, sent: &Record) -> bool {
        sent.is_bare() && self.own.get(subject).is_none_or(|last| last.names.is_empty())
    }

    /// The attributes that this scope last sent, and no other did.
    fn names_of_its_own(&self, subject: &S) -> HashSet<Name> {
        let names = self.own.get(subject).into_iter().flat_map(|description| &description.names);
        let is_its_own = |name: &&Name| self.others_on(subject).iter().all(|other| !other.names.contains(*name));
        names.filter(is_its_own).cloned().collect()
    }

    /// `shared` are those of the `sent` that the scope claims.
    fn ask<'a>(&self, shared: impl Iterator<Item = (&'a S, &'a Record)>, sent: &Records<S>, all: &mut ClaimQuestions)
    where
        S: 'a,
    {
        let described = shared.filter(|(subject, record)| !self.is_silent(subject, record));
        all.topics.extend(described.map(|(subject, _)| self.stored_topic(subject)));
        all.topics.extend(self.unsent(sent).map(|(subject, _)| self.stored_topic(subject)));

        let is_as_before = |subject: &S, last: &Description| sent.get(subject).is_some_and(|it| last.is_of(it));
        let changed = self.own.iter().filter(|(subject, last)| !last.names.is_empty() && !is_as_before(subject, last));
        all.described.extend(changed.map(|(subject, _)| self.stored_topic(subject)));
    }

    /// Sets the claims that are new, or say something new.
    fn renew<'a>(&self, label: Topic, shared: impl Iterator<Item = (&'a S, &'a Record)>, changes: &mut ClaimChanges)
    where
        S: 'a,
    {
        for (subject, sent) in shared.filter(|(it, sent)| self.own.get(it).is_none_or(|last| !last.is_of(sent))) {
            let news = Description::of(sent);
            // An attribute that it no longer sends stays if another scope does, but with this scope's last value.
            let mut withdrawn = self.own.get(subject).into_iter().flat_map(|last| last.names.difference(&news.names));
            if withdrawn.any(|name| self.others_on(subject).iter().any(|other| other.names.contains(name))) {
                changes.outdated.push(subject.topic());
            }
            changes.set.push((label, subject.clone().claim(news)));
        }
    }

    /// Drops the claims on what was not sent. A scope that could not read a thing has not given it up.
    fn give_up(&self, label: Topic, sent: &Records<S>, unread: &HashSet<S>, changes: &mut ClaimChanges) {
        for (subject, last) in self.unsent(sent).filter(|(subject, _)| !unread.contains(subject)) {
            if self.others_on(subject).iter().any(|other| other != last) {
                changes.outdated.push(subject.topic());
            }
            changes.dropped.push((label, subject.clone().claim(last.clone())));
        }
    }

    fn others_on(&self, subject: &S) -> &[Description] {
        self.others.descriptions.get(&self.stored_topic(subject)).map_or(&[], Vec::as_slice)
    }

    fn stored_topic(&self, subject: &S) -> Topic {
        subject.moved(&self.way_back).topic()
    }

    fn unsent<'a>(&'a self, sent: &'a Records<S>) -> impl Iterator<Item = (&'a S, &'a Description)> {
        self.own.iter().filter(|(subject, _)| !sent.contains_key(*subject))
    }
}

fn shared_records(assertions: &Assertions) -> impl Iterator<Item = (&CiId, &Record)> {
    assertions.records.iter().filter(|(_, record)| record.is_shared())
}

fn shared_edges(assertions: &Assertions) -> impl Iterator<Item = (&Edge, &Record)> {
    // Asking a record whether it is shared takes long beside a look-up, and most CIs have many relations.
    let shared: HashSet<CiId> = shared_records(assertions).map(|(ci, _)| *ci).collect();
    assertions.edges.iter().filter(move |(edge, _)| is_between(edge, |ci| shared.contains(ci)))
}

/// A scope claims a relation if it claims both its ends.
fn is_between(edge: &Edge, is_shared: impl Fn(&CiId) -> bool) -> bool {
    is_shared(&edge.from) && is_shared(&edge.to)
}

fn hash_of(record: &Record) -> i64 {
    Digest::default().text(record.as_packed()).finish() as i64
}
