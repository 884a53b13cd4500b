//! Follows relations, breadth first.

use itertools::Itertools;
use stratigraph_model::{CiId, Listing, Offset, Page, Result};

use super::{Evaluation, Filter, Focus, Needs, Position, Task};
use crate::followed::Followed;
use crate::graph::NamedTie;
use crate::impact::Judge;
use crate::{Doubts, FoundRelation, Impact, Ways};

#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    pub start: CiId,
    pub ways: Ways,
    pub depth: usize,
    pub impact: Option<Impact>,
}

/// A walk, and what is wanted of it.
pub struct WalkTask {
    pub walk: Walk,
    pub filter: Filter,
    /// It may end once it has come here.
    pub goal: Option<CiId>,
}

/// A CI that a walk came to.
pub struct Reached {
    pub ci: CiId,
    pub depth: usize,
    /// The last relation of the shortest way to it. Of several, it is the first in order.
    pub via: FoundRelation,
}

pub struct Walked {
    pub reached: Listing<Reached>,
    /// Only a walk for an impact has any.
    pub doubts: Doubts,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Arrival<'a> {
    depth: u32,
    ci: Position,
    via: NamedTie<'a>,
}

impl Task for WalkTask {
    fn focus(&self) -> Focus<'_> {
        let Walk { start, ways, depth, .. } = &self.walk;
        Focus::Around { cis: std::slice::from_ref(start), follow: &ways.follow, hops: *depth, goal: self.goal }
    }

    fn needs(&self) -> Needs {
        let mut needs = Needs::of(&self.filter);
        needs.add_walk(&self.walk);
        needs
    }
}

impl Evaluation<'_> {
    /// The CIs that the walk comes to and that pass, by depth and then by ID.
    /// The walk goes on through those that do not pass.
    pub fn reach(&self, walk: &Walk, filter: &Filter, page: Page<Offset>) -> Result<Walked> {
        let followed = self.followed(&walk.ways)?;
        let (mut arrivals, doubts) = self.arrivals(walk, &followed, None)?;
        if *filter != Filter::ALL {
            let passing = self.narrow(arrivals.iter().map(|arrival| arrival.ci).sorted().collect(), filter)?;
            let passes = self.graph.marks(&passing);
            arrivals.retain(|arrival| passes[arrival.ci as usize]);
        }
        let Listing { items, total } = page.of(arrivals.into_iter());
        let reached = |Arrival { depth, ci, via }| {
            Some(Reached { ci: self.graph.id(ci), depth: depth as usize, via: followed.first_relation(via)? })
        };
        Ok(Walked { reached: Listing { items: items.into_iter().filter_map(reached).collect(), total }, doubts })
    }

    /// All CIs that the walk comes to.
    pub(crate) fn reached_by(&self, walk: &Walk) -> Result<Vec<Position>> {
        let followed = self.followed(&walk.ways)?;
        Ok(self.arrivals(walk, &followed, None)?.0.into_iter().map(|arrival| arrival.ci).collect())
    }

    /// The relations from the walk's start to `goal`, in order, if it gets there.
    pub fn shortest_path(&self, walk: &Walk, goal: CiId) -> Result<Option<Vec<FoundRelation>>> {
        let Some(mut ci) = self.graph.position(goal).filter(|_| goal != walk.start) else {
            return Ok((goal == walk.start).then(Vec::new));
        };
        let followed = self.followed(&walk.ways)?;
        let mut path = Vec::new();
        // Each CI on the way was reached before the one that it leads to.
        for arrival in self.arrivals(walk, &followed, Some(ci))?.0.into_iter().rev() {
            if arrival.ci == ci {
                path.extend(followed.first_relation(arrival.via));
                ci = if arrival.via.to == ci { arrival.via.from } else { arrival.via.to };
            }
        }
        path.reverse();
        Ok((!path.is_empty()).then_some(path))
    }

    fn arrivals<'w>(
        &self,
        walk: &'w Walk,
        followed: &'w Followed,
        goal: Option<Position>,
    ) -> Result<(Vec<Arrival<'w>>, Doubts)> {
        let Some(start) = self.graph.position(walk.start) else { return Ok(Default::default()) };
        let mut judge = walk.impact.as_ref().map(|impact| Judge::new(impact, self)).transpose()?;
        let mut is_reached = self.graph.marks(&[start]);
        let mut arrivals = Vec::new();
        let mut frontier = vec![start];
        for depth in (1..).take(walk.depth) {
            self.budget.check()?;
            let new = frontier.iter().flat_map(|ci| followed.ties(*ci)).filter(|(_, ci)| !is_reached[*ci as usize]);
            let taken = new.filter(|(tie, ci)| judge.as_mut().is_none_or(|judge| judge.leads(*tie, *ci)));
            let mut next = taken.map(|(via, ci)| Arrival { depth, ci, via }).collect_vec();
            next.sort_unstable();
            next.dedup_by_key(|arrival| arrival.ci);
            frontier = next.iter().map(|arrival| arrival.ci).collect();
            frontier.iter().for_each(|ci| is_reached[*ci as usize] = true);
            arrivals.extend(next);
            if frontier.is_empty() || goal.is_some_and(|goal| is_reached[goal as usize]) {
                break;
            }
        }
        Ok((arrivals, judge.map(|judge| judge.into_doubts(followed.unlinked())).unwrap_or_default()))
    }
}
