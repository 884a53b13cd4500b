//! Which of a graph's CIs are related by which predicate, as sorted lists in both directions.
//!
//! Relations that differ only by their keys are one tie. Their keys and attributes stay in the layers.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use stratigraph_model::{CiId, Direction, Edge, Name};

use crate::{Follow, Position};

/// Ties sort as their [`Edge`]s do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tie {
    pub from: Position,
    /// Its place among the predicates.
    pub predicate: u32,
    pub to: Position,
}

/// A [`Tie`] with its predicate spelled out, so that it can be compared with one of other lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NamedTie<'a> {
    pub from: Position,
    pub predicate: &'a str,
    pub to: Position,
}

pub(crate) struct Ties {
    /// In order.
    pub predicates: Vec<Name>,
    /// In order, so each CI's outgoing ones stand together.
    pub all: Vec<Tie>,
    outgoing_starts: Vec<u32>,
    /// By the CI at which they end.
    incoming: Vec<Incoming>,
    incoming_starts: Vec<u32>,
}

/// It repeats a part of its tie. In a large graph, a leap to that would cost more than all the rest of a step.
#[derive(Clone, Copy, Default)]
struct Incoming {
    /// In [`Ties::all`].
    place: u32,
    from: Position,
    predicate: u32,
}

/// For each predicate, whether it is followed in that direction. A direction in which none is has an empty list.
pub(crate) struct Taken {
    outgoing: Vec<bool>,
    incoming: Vec<bool>,
}

/// A tie as one of its CIs sees it.
#[derive(Clone, Copy)]
pub(crate) struct Exit {
    /// In [`Ties::all`].
    pub place: u32,
    predicate: u32,
    pub direction: Direction,
    /// The CI to which it leads.
    pub end: Position,
}

impl Ties {
    /// `None` if an end has no position.
    pub fn new(edges: &[&Edge], positions: &HashMap<CiId, Position>) -> Option<Self> {
        let names: HashSet<&str> = edges.iter().map(|edge| edge.predicate()).dedup().collect();
        let predicates = names.into_iter().map(Name::from).sorted_unstable().collect_vec();
        let mut all = Vec::with_capacity(edges.len());
        for edge in edges {
            let predicate = place_of(&predicates, edge.predicate())?;
            all.push(Tie { from: *positions.get(&edge.from)?, predicate, to: *positions.get(&edge.to)? });
        }
        all.sort();
        all.dedup();
        Some(Self::of_sorted(predicates, all, positions.len()))
    }

    /// These ties without the `gone` and with the `come`, in a graph that has other CIs.
    ///
    /// `moved` gives the new position for each old one that keeps a tie. It keeps their order, so nothing is sorted.
    pub fn after(&self, gone: &[Tie], come: &[&Edge], moved: &[Position], ids: &[CiId]) -> Self {
        let names = self.predicates.iter().map(Name::as_str).chain(come.iter().map(|edge| edge.predicate()).dedup());
        let predicates = names.sorted_unstable().dedup().map(Name::from).collect_vec();
        let place_of = |name: &str| predicates.partition_point(|each| each.as_str() < name) as u32;
        let position_of = |ci: CiId| ids.partition_point(|each| *each < ci) as Position;
        let moved_predicates = self.predicates.iter().map(|name| place_of(name)).collect_vec();

        let mut gone = gone.iter().peekable();
        let mut all = Vec::with_capacity(self.all.len() + come.len());
        let mut come = come
            .iter()
            .map(|it| Tie { from: position_of(it.from), predicate: place_of(it.predicate()), to: position_of(it.to) })
            .peekable();
        for tie in self.all.iter().filter(|tie| gone.next_if_eq(tie).is_none()) {
            let predicate = moved_predicates[tie.predicate as usize];
            let kept = Tie { from: moved[tie.from as usize], predicate, to: moved[tie.to as usize] };
            while let Some(new) = come.next_if(|new| *new < kept) {
                all.push(new);
            }
            all.push(kept);
        }
        all.extend(come);
        Self::of_sorted(predicates, all, ids.len())
    }

    /// `all` has no repeats.
    pub fn of_sorted(predicates: Vec<Name>, all: Vec<Tie>, positions: usize) -> Self {
        let outgoing_starts = starts(all.iter().map(|tie| tie.from), positions);
        let incoming_starts = starts(all.iter().map(|tie| tie.to), positions);
        let mut next_free = incoming_starts.clone();
        let mut incoming = vec![Incoming::default(); all.len()];
        for (place, tie) in (0..).zip(&all) {
            let free = &mut next_free[tie.to as usize];
            incoming[*free as usize] = Incoming { place, from: tie.from, predicate: tie.predicate };
            *free += 1;
        }
        Self { predicates, all, outgoing_starts, incoming, incoming_starts }
    }

    pub fn taken(&self, follows: &[Follow]) -> Taken {
        let each = |direction| {
            let is_taken = |predicate: &Name| follows.iter().any(|follow| follow.takes(predicate, direction));
            let taken = self.predicates.iter().map(is_taken).collect_vec();
            if taken.contains(&true) { taken } else { Vec::new() }
        };
        Taken { outgoing: each(Direction::Outgoing), incoming: each(Direction::Incoming) }
    }

    /// The CI's ties that are taken: the outgoing in order, and then the incoming.
    pub fn exits<'a>(&'a self, ci: Position, taken: &'a Taken) -> impl Iterator<Item = Exit> + 'a {
        let places = |starts: &[u32], taken: &[bool]| if taken.is_empty() { 0..0 } else { range(starts, ci) };
        let outgoing = places(&self.outgoing_starts, &taken.outgoing);
        let outgoing = (outgoing.start as u32..).zip(&self.all[outgoing]);
        let outgoing = outgoing.filter(|(_, tie)| taken.outgoing[tie.predicate as usize]);
        let incoming = self.incoming[places(&self.incoming_starts, &taken.incoming)].iter();
        let incoming = incoming.filter(|tie| taken.incoming[tie.predicate as usize]);
        outgoing
            .map(|(place, tie)| Exit { place, predicate: tie.predicate, direction: Direction::Outgoing, end: tie.to })
            .chain(incoming.map(|tie| Exit {
                place: tie.place,
                predicate: tie.predicate,
                direction: Direction::Incoming,
                end: tie.from,
            }))
    }

    /// The tie at this place in [`Self::all`].
    pub fn named(&self, place: u32) -> NamedTie<'_> {
        let Tie { from, predicate, to } = self.all[place as usize];
        NamedTie { from, predicate: &self.predicates[predicate as usize], to }
    }

    /// The tie by which this exit leaves the CI.
    pub fn named_exit(&self, ci: Position, Exit { predicate, direction, end, .. }: Exit) -> NamedTie<'_> {
        let predicate = &self.predicates[predicate as usize];
        match direction {
            Direction::Outgoing => NamedTie { from: ci, predicate, to: end },
            Direction::Incoming => NamedTie { from: end, predicate, to: ci },
        }
    }

    /// In order.
    pub fn iter(&self) -> impl Iterator<Item = NamedTie<'_>> {
        (0..self.all.len() as u32).map(|place| self.named(place))
    }

    /// The reverse of [`Self::named`].
    pub fn find(&self, NamedTie { from, predicate, to }: NamedTie) -> Option<u32> {
        let tie = Tie { from, predicate: place_of(&self.predicates, predicate)?, to };
        let of_start = range(&self.outgoing_starts, from);
        Some((of_start.start + self.all[of_start].binary_search(&tie).ok()?) as u32)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.all) + size_of_val(&*self.incoming) + 2 * size_of_val(&*self.outgoing_starts)
    }
}

fn place_of(predicates: &[Name], predicate: &str) -> Option<u32> {
    predicates.binary_search_by(|each| each.as_str().cmp(predicate)).ok().map(|place| place as u32)
}

/// For each position, how many of `ends` are before it; and then how many there are.
fn starts(ends: impl Iterator<Item = Position>, positions: usize) -> Vec<u32> {
    let mut starts = vec![0; positions + 1];
    ends.for_each(|end| starts[end as usize + 1] += 1);
    (0..positions).for_each(|position| starts[position + 1] += starts[position]);
    starts
}

/// A graph without relations has no starts for its CIs.
fn range(starts: &[u32], ci: Position) -> Range<usize> {
    match starts.get(ci as usize..ci as usize + 2) {
        Some([start, end]) => *start as usize..*end as usize,
        _ => 0..0,
    }
}
