//! The relations that one step of a question follows, whether they are stored or derived by links.

use std::sync::{Arc, OnceLock};

use itertools::{Either, Itertools};
use stratigraph_model::{CiState, Edge, Result};

use crate::graph::{NamedTie, StatedRelation, Taken};
use crate::links::{Derivation, Derived};
use crate::{Evaluation, Filter, Graph, Leg, Position, Unlinked, Ways};

pub(crate) struct Followed<'a> {
    graph: &'a Arc<Graph>,
    stored: Taken,
    derived: Vec<(Arc<Derived>, Taken)>,
}

/// A relation as it is shown.
#[derive(Clone)]
pub struct FoundRelation {
    pub edge: Edge,
    pub derivation: Option<Derivation>,
    state: OnceLock<CiState>,
    /// Where its state is looked up, unless that is known already. Few ask which layers state a plain relation.
    graph: Option<Arc<Graph>>,
}

impl FoundRelation {
    /// What the layers say about it. It is empty if only a link gives it.
    pub fn state(&self) -> &CiState {
        let look_up = || self.graph.as_ref()?.stated_with(self.edge.triple()).pop();
        self.state.get_or_init(|| look_up().map(|relation| relation.state).unwrap_or_default())
    }
}

impl From<StatedRelation> for FoundRelation {
    fn from(StatedRelation { edge, state }: StatedRelation) -> Self {
        Self { edge, derivation: None, state: state.into(), graph: None }
    }
}

impl<'a> Evaluation<'a> {
    pub(crate) fn followed(&self, Ways { follow, links }: &Ways) -> Result<Followed<'a>> {
        let mut derived = Vec::new();
        for link in links {
            let of_link = self.derive(link)?;
            let taken = of_link.ties.taken(follow);
            derived.push((of_link, taken));
        }
        Ok(Followed { graph: self.graph, stored: self.graph.ties.taken(follow), derived })
    }

    /// The links that a filter follows and that have values which make no relation, so that CIs may be missing.
    pub(crate) fn unlinked_in(&self, filter: &Filter) -> Result<Vec<Unlinked>> {
        let mut all = Vec::new();
        let mut open = vec![filter];
        while let Some(filter) = open.pop() {
            if let Filter::Relation(related) = filter
                && !related.ways.links.is_empty()
            {
                all.extend(self.followed(&related.ways)?.unlinked());
            }
            // A kind's own filter is shared, and follows no link.
            open.extend(filter.inner().iter().filter(|inner| !matches!(inner, Filter::Shared(_))));
        }
        Ok(all.into_iter().unique_by(|unlinked| Arc::as_ptr(&unlinked.link)).collect())
    }
}

impl Followed<'_> {
    /// The CI's ties, each with its other end. One that is both stored and derived comes twice.
    pub fn ties(&self, ci: Position) -> impl Iterator<Item = (NamedTie<'_>, Position)> {
        let derived = self.derived.iter().map(|(derived, taken)| (&derived.ties, taken));
        let all = [(&*self.graph.ties, &self.stored)].into_iter().chain(derived);
        all.flat_map(move |(ties, taken)| ties.exits(ci, taken).map(move |exit| (ties.named_exit(ci, exit), exit.end)))
    }

    /// Where this part of the way leads from a position, perhaps with repeats.
    pub fn ends(&self, from: Position, leg: Leg) -> impl Iterator<Item = Position> {
        match leg {
            Leg::Whole => Either::Left(self.other_cis(from)),
            Leg::ToRelation => Either::Right(Either::Left(self.passages(from))),
            Leg::ToEnd => Either::Right(Either::Right(std::iter::once(self.graph.ci_at(from)))),
        }
    }

    /// All to which it leads from any of these, in order.
    pub fn ends_of_all(&self, from: &[Position], leg: Leg) -> Vec<Position> {
        let mut is_reached = vec![false; self.size(leg)];
        from.iter().for_each(|it| self.ends(*it, leg).for_each(|end| is_reached[end as usize] = true));
        is_reached.into_iter().positions(|is_reached| is_reached).map(|end| end as Position).collect()
    }

    /// For each position to which it could lead, whether that is one of these.
    pub fn marks(&self, ends: &[Position], leg: Leg) -> Vec<bool> {
        let mut marks = vec![false; self.size(leg)];
        ends.iter().for_each(|end| marks[*end as usize] = true);
        marks
    }

    /// The relations that make up a tie, in order of key.
    pub fn relations(&self, tie: NamedTie) -> Vec<FoundRelation> {
        let derivation = self.derived.iter().find_map(|(derived, _)| derived.derivation(tie));
        let (from, predicate, to) = self.graph.triple(tie);
        let keyless = || Edge::new(from, predicate, to);
        if !self.graph.may_have_details() {
            let graph = Some(Arc::clone(self.graph));
            return vec![FoundRelation { edge: keyless(), derivation, state: OnceLock::new(), graph }];
        }
        let mut relations = self.graph.stated(tie).into_iter().map(FoundRelation::from).collect_vec();
        if derivation.is_some() {
            if relations.first().is_none_or(|first| first.edge.key().is_some()) {
                relations.insert(0, StatedRelation { edge: keyless(), state: CiState::default() }.into());
            }
            relations[0].derivation = derivation;
        }
        relations
    }

    /// The ties that its links derive and that are not stored, in order.
    pub fn only_derived_ties(&self) -> impl Iterator<Item = NamedTie<'_>> {
        let all = self.derived.iter().map(|(derived, _)| derived.ties.iter()).kmerge().dedup();
        all.filter(|tie| self.graph.ties.find(*tie).is_none())
    }

    /// Its links that have values which make no relation.
    pub fn unlinked(&self) -> Vec<Unlinked> {
        let all = self.derived.iter().map(|(it, _)| Unlinked { link: Arc::clone(it.link()), count: it.miss_count() });
        all.filter(|unlinked| unlinked.count > 0).collect()
    }

    fn other_cis(&self, ci: Position) -> impl Iterator<Item = Position> {
        let derived = self.derived.iter().flat_map(move |(derived, taken)| derived.ties.exits(ci, taken));
        self.graph.ties.exits(ci, &self.stored).chain(derived).map(|exit| exit.end)
    }

    fn passages(&self, ci: Position) -> impl Iterator<Item = Position> {
        let (graph, passages) = (self.graph, self.graph.passages());
        let stored = graph.ties.exits(ci, &self.stored).flat_map(|exit| passages.of_stored(exit));
        stored.chain(self.derived.iter().flat_map(move |(derived, taken)| {
            let exits = derived.ties.exits(ci, taken);
            exits.filter_map(move |exit| passages.of_derived(graph, derived.ties.named(exit.place), exit.end))
        }))
    }

    fn size(&self, leg: Leg) -> usize {
        if leg == Leg::ToRelation { self.graph.passages().positions().len() } else { self.graph.ids().len() }
    }
}
