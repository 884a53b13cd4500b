//! Gives relations positions of their own, so that their fields are filtered, sorted and grouped as those of CIs are.
//!
//! A **passage** is a relation as seen from one of its ends. A path such as `groups@port` stops at the passages, and
//! one such as `groups.name` beside it goes on from each to its CI. In a graph of 10 CIs, the positions are:
//!
//! ```text
//! 0 to 9      the CIs
//! 10 to 19    any relation without a key and attributes, by the CI to which it leads
//! 20 on       two for each other relation: outgoing and incoming
//! ```

use std::ops::Range;

use itertools::Either;
use stratigraph_model::Direction;

use super::stated::StatedRelation;
use super::ties::{Exit, NamedTie};
use crate::{Graph, Position};

/// A relation with a key or attributes has an outgoing passage, and then an incoming one.
const PASSAGES_PER_RELATION: Position = 2;

pub(crate) struct Passages {
    /// The number of the graph's CIs.
    cis: Position,
    /// For each stored tie, where its relations start in `detailed`. It is empty if that is.
    starts: Vec<u32>,
    /// The relations of the ties that are more than one relation without attributes.
    detailed: Vec<Detailed>,
}

struct Detailed {
    from: Position,
    to: Position,
    relation: StatedRelation,
}

impl Passages {
    fn of(graph: &Graph) -> Self {
        let mut passages = Self { cis: graph.positions().end, starts: Vec::new(), detailed: Vec::new() };
        if !graph.may_have_details() {
            return passages;
        }
        let is_plain = |it: &StatedRelation| it.edge.key().is_none() && it.state.records().all(|it| it.is_bare());
        for tie in graph.ties.iter() {
            passages.starts.push(passages.detailed.len() as u32);
            let relations = graph.stated(tie);
            if !relations.iter().all(is_plain) {
                let detailed = |relation| Detailed { from: tie.from, to: tie.to, relation };
                passages.detailed.extend(relations.into_iter().map(detailed));
            }
        }
        passages.starts.push(passages.detailed.len() as u32);
        passages
    }

    /// Those of the CIs too.
    pub fn positions(&self) -> Range<Position> {
        0..self.first_detailed() + PASSAGES_PER_RELATION * self.detailed.len() as Position
    }

    /// One for each relation of a stored tie.
    pub fn of_stored(&self, exit: Exit) -> impl Iterator<Item = Position> + use<> {
        let first = self.first_detailed() + Position::from(exit.direction == Direction::Incoming);
        match self.of_tie(exit.place) {
            places if places.is_empty() => Either::Left(std::iter::once(self.plain_to(exit.end))),
            places => Either::Right(places.map(move |place| first + PASSAGES_PER_RELATION * place)),
        }
    }

    /// For a link's tie. `None` if a stored relation without a key says the same.
    pub fn of_derived(&self, graph: &Graph, tie: NamedTie, end: Position) -> Option<Position> {
        let mut stored = graph.ties.find(tie).into_iter().flat_map(|place| self.of_tie(place));
        let all_have_keys = stored.all(|place| self.detailed[place as usize].relation.edge.key().is_some());
        all_have_keys.then_some(self.plain_to(end))
    }

    /// The CI to which a passage leads.
    pub fn end(&self, passage: Position) -> Position {
        match self.detailed(passage) {
            Some(detailed) if self.is_incoming(passage) => detailed.from,
            Some(detailed) => detailed.to,
            None => passage - self.cis,
        }
    }

    /// `None` if it has neither a key nor attributes, or is a CI.
    pub fn relation(&self, passage: Position) -> Option<&StatedRelation> {
        Some(&self.detailed(passage)?.relation)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.starts) + size_of_val(&*self.detailed)
    }

    /// The passage that all relations to this CI share, if they have neither a key nor attributes.
    fn plain_to(&self, ci: Position) -> Position {
        self.cis + ci
    }

    /// It comes after the CIs, and after one plain passage for each of them.
    fn first_detailed(&self) -> Position {
        2 * self.cis
    }

    /// For a passage of a detailed relation.
    fn is_incoming(&self, passage: Position) -> bool {
        (passage - self.first_detailed()) % PASSAGES_PER_RELATION == 1
    }

    fn detailed(&self, passage: Position) -> Option<&Detailed> {
        let place = passage.checked_sub(self.first_detailed())? / PASSAGES_PER_RELATION;
        self.detailed.get(place as usize)
    }

    fn of_tie(&self, place: u32) -> Range<u32> {
        match self.starts.get(place as usize..place as usize + 2) {
            Some([start, end]) => *start..*end,
            _ => 0..0,
        }
    }
}

impl Graph {
    /// They are made when a question first needs them.
    pub(crate) fn passages(&self) -> &Passages {
        self.passages.get_or_init(|| Passages::of(self))
    }

    /// The CI itself, or the one to which a passage leads.
    pub(crate) fn ci_at(&self, position: Position) -> Position {
        if self.positions().contains(&position) { position } else { self.passages().end(position) }
    }
}
