//! A graph's visible relations, as sorted lists in both directions.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::{Either, Itertools};
use stratigraph_model::{CiId, Direction, Edge, LayerKey, Name, Page, for_each_visible_edge};

use super::{Follow, Graph, LayerContent, Position};

/// A relation between positions. Links sort as their [`Edge`]s do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Link {
    pub from: Position,
    /// Its place among the predicates.
    pub predicate: u32,
    pub to: Position,
}

/// An [`Edge`] that does not copy its predicate, and sorts the same way. Unlike a [`Link`], whose positions hold in
/// one graph only, it can be compared with one of another graph.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BorrowedEdge<'a> {
    from: CiId,
    predicate: &'a str,
    to: CiId,
}

pub(super) struct Links {
    /// In order.
    pub predicates: Vec<Name>,
    /// In order, so each CI's outgoing ones stand together.
    pub all: Vec<Link>,
    outgoing_starts: Vec<u32>,
    /// Places in `all`, by the CI at which they end.
    incoming: Vec<u32>,
    incoming_starts: Vec<u32>,
}

/// For each predicate, whether it is followed in that direction. A direction in which none is has an empty list.
pub(super) struct Followed {
    outgoing: Vec<bool>,
    incoming: Vec<bool>,
}

/// A page of one CI's relations.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RelationQuery {
    pub follow: Follow,
    pub page: Page<Edge>,
}

impl Links {
    /// `None` if an end has no position.
    pub fn new(edges: &[&Edge], positions: &HashMap<CiId, Position>) -> Option<Self> {
        let names = edges.iter().map(|edge| &edge.predicate).dedup().collect::<foldhash::HashSet<_>>();
        let predicates = names.into_iter().cloned().sorted_unstable().collect_vec();
        let mut all = Vec::with_capacity(edges.len());
        for edge in edges {
            let predicate = predicates.binary_search(&edge.predicate).ok()? as u32;
            all.push(Link { from: *positions.get(&edge.from)?, predicate, to: *positions.get(&edge.to)? });
        }
        all.sort();
        all.dedup();
        Some(Self::of_sorted(predicates, all, positions.len()))
    }

    /// These links without the `gone` and with the `come`, in a graph that has other CIs.
    ///
    /// `moved` gives the new position for each old one that keeps a link. It keeps their order, so nothing is sorted.
    pub fn after(&self, gone: &[Link], come: &[Edge], moved: &[Position], ids: &[CiId]) -> Self {
        let names = self.predicates.iter().chain(come.iter().map(|edge| &edge.predicate));
        let predicates = names.sorted_unstable().dedup().cloned().collect_vec();
        let place_of = |name: &Name| predicates.partition_point(|each| each < name) as u32;
        let position_of = |ci: CiId| ids.partition_point(|each| *each < ci) as Position;
        let moved_predicates = self.predicates.iter().map(place_of).collect_vec();

        let mut gone = gone.iter().peekable();
        let mut all = Vec::with_capacity(self.all.len() + come.len());
        let mut come = come
            .iter()
            .map(|it| Link { from: position_of(it.from), predicate: place_of(&it.predicate), to: position_of(it.to) })
            .peekable();
        for link in self.all.iter().filter(|link| gone.next_if_eq(link).is_none()) {
            let predicate = moved_predicates[link.predicate as usize];
            let kept = Link { from: moved[link.from as usize], predicate, to: moved[link.to as usize] };
            while let Some(new) = come.next_if(|new| *new < kept) {
                all.push(new);
            }
            all.push(kept);
        }
        all.extend(come);
        Self::of_sorted(predicates, all, ids.len())
    }

    fn of_sorted(predicates: Vec<Name>, all: Vec<Link>, positions: usize) -> Self {
        let outgoing_starts = starts(all.iter().map(|link| link.from), positions);
        let incoming_starts = starts(all.iter().map(|link| link.to), positions);
        let mut next_free = incoming_starts.clone();
        let mut incoming = vec![0; all.len()];
        for (place, link) in (0..).zip(&all) {
            let free = &mut next_free[link.to as usize];
            incoming[*free as usize] = place;
            *free += 1;
        }
        Self { predicates, all, outgoing_starts, incoming, incoming_starts }
    }

    pub fn followed(&self, follows: &[Follow]) -> Followed {
        let each = |direction| {
            let is_taken = |predicate: &Name| follows.iter().any(|follow| follow.takes(predicate, direction));
            let taken = self.predicates.iter().map(is_taken).collect_vec();
            if taken.contains(&true) { taken } else { Vec::new() }
        };
        Followed { outgoing: each(Direction::Outgoing), incoming: each(Direction::Incoming) }
    }

    /// The CI's links that are followed, each with its other end: the outgoing in order, and then the incoming.
    pub fn of<'a>(&'a self, ci: Position, followed: &'a Followed) -> impl Iterator<Item = (Link, Position)> + 'a {
        let places = |starts: &[u32], taken: &[bool]| if taken.is_empty() { 0..0 } else { range(starts, ci) };
        let outgoing = self.all[places(&self.outgoing_starts, &followed.outgoing)].iter();
        let incoming = self.incoming[places(&self.incoming_starts, &followed.incoming)]
            .iter()
            .map(|place| &self.all[*place as usize]);
        let outgoing = outgoing.filter(|link| followed.outgoing[link.predicate as usize]).map(|link| (*link, link.to));
        let incoming =
            incoming.filter(|link| followed.incoming[link.predicate as usize]).map(|link| (*link, link.from));
        outgoing.chain(incoming)
    }

    /// Their other ends alone.
    pub fn ends<'a>(&'a self, ci: Position, followed: &'a Followed) -> impl Iterator<Item = Position> + 'a {
        self.of(ci, followed).map(|(_, end)| end)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.all) + size_of_val(&*self.incoming) + 2 * size_of_val(&*self.outgoing_starts)
    }
}

/// For each position, how many of `ends` are before it; and then how many there are.
fn starts(ends: impl Iterator<Item = Position>, positions: usize) -> Vec<u32> {
    let mut starts = vec![0; positions + 1];
    ends.for_each(|end| starts[end as usize + 1] += 1);
    (0..positions).for_each(|position| starts[position + 1] += starts[position]);
    starts
}

/// A graph without relations has no starts for its CIs.
fn range(starts: &[u32], ci: Position) -> std::ops::Range<usize> {
    match starts.get(ci as usize..ci as usize + 2) {
        Some([start, end]) => *start as usize..*end as usize,
        _ => 0..0,
    }
}

impl Graph {
    pub(super) fn edge(&self, link: Link) -> Edge {
        let predicate = self.links.predicates[link.predicate as usize].clone();
        Edge { from: self.id(link.from), predicate, to: self.id(link.to) }
    }

    /// `None` unless the relation is visible.
    pub(super) fn link(&self, edge: &Edge) -> Option<Link> {
        let predicate = self.links.predicates.binary_search(&edge.predicate).ok()? as u32;
        let link = Link { from: self.position(edge.from)?, predicate, to: self.position(edge.to)? };
        self.links.all[range(&self.links.outgoing_starts, link.from)].binary_search(&link).ok().map(|_| link)
    }

    /// All CIs to which the followed links lead from any of `cis`, in order.
    pub(super) fn ends_of_all(&self, cis: &[Position], followed: &Followed) -> Vec<Position> {
        let mut is_reached = vec![false; self.ids().len()];
        cis.iter().for_each(|ci| self.links.ends(*ci, followed).for_each(|end| is_reached[end as usize] = true));
        self.positions().filter(|end| is_reached[*end as usize]).collect()
    }

    pub(super) fn borrowed_edge(&self, link: Link) -> BorrowedEdge<'_> {
        let predicate = &self.links.predicates[link.predicate as usize];
        BorrowedEdge { from: self.id(link.from), predicate, to: self.id(link.to) }
    }

    /// The visible relations, in order.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.links.all.iter().map(|link| self.edge(*link))
    }

    /// For each of `cis`, a page of its relations in order, and the number of all.
    pub fn relations(&self, cis: &[CiId], query: &RelationQuery) -> Vec<(Vec<Edge>, usize)> {
        let followed = self.links.followed(std::slice::from_ref(&query.follow));
        let page = |ci: &CiId| {
            let links = match self.position(*ci) {
                Some(position) => Either::Left(self.links.of(position, &followed).map(|(link, _)| link)),
                None => Either::Right(std::iter::empty()),
            };
            // A relation of a CI with itself comes in both directions.
            let links = links.sorted().dedup().collect_vec();
            let first =
                query.page.after.as_ref().map_or(0, |after| links.partition_point(|link| self.edge(*link) <= *after));
            (links[first..].iter().take(query.page.limit).map(|link| self.edge(*link)).collect(), links.len())
        };
        cis.iter().map(page).collect()
    }

    /// The layers in which a relation is visible, in the view's order.
    pub fn layers_stating(&self, edge: &Edge) -> Vec<LayerKey> {
        layers_stating(self.layers(), edge)
    }
}

pub(super) fn layers_stating(layers: &[(LayerKey, Arc<LayerContent>)], edge: &Edge) -> Vec<LayerKey> {
    let wanted = [edge.clone(), edge.mask()];
    let stated = layers.iter().map(|(_, layer)| wanted.iter().filter(|it| layer.edges().contains(it)));
    let mut keys = Vec::new();
    for_each_visible_edge(stated, |position, _| keys.push(layers[position].0));
    keys
}
