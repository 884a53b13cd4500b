//! Which scopes report which shared CIs, and which relations between those.
//!
//! Say that the clusters `north` and `south` both run one image. It has no label, so neither scope covers it. But each
//! has a **claim** on it, and on the relations to its packages. When `north` no longer reports the image, that claim is
//! dropped. The image goes with the last claim.

use foldhash::{HashMap, HashSet};
use stratigraph_model::{CiId, Digest, Edge, Edges, Record, Topic};

use super::assertions::Assertions;
use super::cover::Rewritten;
use crate::{Moves, Needs};

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    Ci(CiId, Description),
    Relation(Edge),
}

/// Hashes of what a scope last said about a CI.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description {
    pub names: i64,
    pub values: i64,
}

/// The claims of the scope that is being ingested.
#[derive(Clone, Default)]
pub struct Claims {
    /// `None` for a write that can have none.
    label: Option<Topic>,
    cis: HashMap<CiId, Description>,
    relations: Edges,
    /// The topics on which another scope has a claim. It has at least those of them that are [`Self::at_issue`].
    pub of_others: HashSet<Topic>,
}

#[derive(Debug, Default)]
pub struct ClaimChanges {
    /// Each with its label.
    pub set: Vec<(Topic, Claim)>,
    pub dropped: Vec<(Topic, Claim)>,
}

/// What a scope's report of a shared CI does to the stored attributes. If every report counted in full, scopes that
/// disagree would undo each other for ever.
#[derive(Clone, Copy, PartialEq)]
pub enum Say {
    /// No other scope reports the CI, or this one now sends other attributes than before.
    Replaces,
    /// It is the scope's first report, or has new values.
    Overrides,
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
            Self::Ci(ci, description) => Self::Ci(moves.destination(*ci), *description),
            Self::Relation(edge) => Self::Relation(moves.edge(edge)),
        }
    }
}

impl Description {
    fn of(record: &Record) -> Self {
        Self {
            names: Digest::default().texts(record.iter().map(|(name, _)| name)).finish() as i64,
            values: Digest::default().text(record.as_packed()).finish() as i64,
        }
    }
}

impl Claims {
    pub fn new(label: Topic, own: impl IntoIterator<Item = Claim>) -> Self {
        let mut claims = Self { label: Some(label), ..Self::default() };
        for claim in own {
            match claim {
                Claim::Ci(ci, description) => _ = claims.cis.insert(ci, description),
                Claim::Relation(edge) => _ = claims.relations.insert(edge),
            }
        }
        claims
    }

    pub(crate) fn has_ci(&self, ci: CiId) -> bool {
        self.cis.contains_key(&ci)
    }

    pub(crate) fn has_relation(&self, edge: &Edge) -> bool {
        self.relations.contains(edge)
    }

    pub(crate) fn others_have_ci(&self, ci: CiId) -> bool {
        self.of_others.contains(&Topic::ci(ci))
    }

    pub(crate) fn others_have_relation(&self, edge: &Edge) -> bool {
        self.has_relation(edge) && self.of_others.contains(&topic_of(edge))
    }

    /// `None` unless the scope reports this as a shared CI.
    pub(crate) fn say(&self, ci: CiId, sent: &Record) -> Option<Say> {
        self.label.filter(|_| sent.is_shared())?;
        let now = Description::of(sent);
        Some(match self.cis.get(&ci) {
            _ if !self.others_have_ci(ci) => Say::Replaces,
            Some(last) if last.names != now.names => Say::Replaces,
            Some(last) if *last == now => Say::FillsIn,
            _ => Say::Overrides,
        })
    }

    /// What the write sends or gives up, and of which it must know whether another scope claims it.
    pub(crate) fn at_issue(&self, assertions: &Assertions) -> Vec<Claim> {
        let sent = shared_records(assertions).map(|(ci, record)| Claim::Ci(ci, Description::of(record)));
        sent.chain(self.unsent(assertions)).collect()
    }

    /// Adds what the write must know in order to give up what it no longer sends.
    pub(crate) fn add_needs(&self, assertions: &Assertions, needs: &mut Needs) {
        for claim in self.unsent(assertions) {
            match claim {
                // A package that thousands have is not asked for all its relations.
                Claim::Ci(ci, _) if self.others_have_ci(ci) => needs.records.push(ci),
                Claim::Ci(ci, _) => needs.relations_of.push(ci),
                Claim::Relation(edge) => needs.edges.push(edge),
            }
        }
    }

    pub(crate) fn changes(&self, assertions: &Assertions, new: &Rewritten) -> ClaimChanges {
        let Some(label) = self.label else { return ClaimChanges::default() };
        let shared: HashMap<CiId, Description> =
            shared_records(assertions).map(|(ci, record)| (ci, Description::of(record))).collect();
        let cis = shared.iter().filter(|(ci, description)| self.cis.get(ci) != Some(description));
        let relations = assertions.edges.iter().filter(|edge| {
            shared.contains_key(&edge.from) && shared.contains_key(&edge.to) && !self.has_relation(edge)
        });
        let set =
            cis.map(|(ci, description)| Claim::Ci(*ci, *description)).chain(relations.cloned().map(Claim::Relation));

        // A scope that could not read a thing has not given it up.
        let dropped = self.unsent(assertions).filter(|claim| match claim {
            Claim::Ci(ci, _) => !new.unread.contains(ci),
            Claim::Relation(edge) => !new.unread_claims.contains(edge),
        });
        ClaimChanges { set: set.map(|it| (label, it)).collect(), dropped: dropped.map(|it| (label, it)).collect() }
    }

    fn unsent<'a>(&'a self, assertions: &'a Assertions) -> impl Iterator<Item = Claim> {
        let cis = self.cis.iter().filter(|(ci, _)| !assertions.records.contains_key(*ci));
        let relations = self.relations.difference(&assertions.edges).cloned();
        cis.map(|(ci, description)| Claim::Ci(*ci, *description)).chain(relations.map(Claim::Relation))
    }
}

fn shared_records(assertions: &Assertions) -> impl Iterator<Item = (CiId, &Record)> {
    assertions.records.iter().filter(|(_, record)| record.is_shared()).map(|(ci, record)| (*ci, record))
}

/// This is stored, so it never changes.
fn topic_of(edge: &Edge) -> Topic {
    let mut digest = Digest::default();
    digest.text("relation").number(edge.from.0.cast_unsigned()).text(&edge.predicate).number(edge.to.0.cast_unsigned());
    Topic::hashed(&mut digest)
}
