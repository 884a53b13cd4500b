//! Follows relations, breadth first.

use stratigraph_model::{CiId, Edge, Listing, Offset, Page, Result};

use super::links::Link;
use super::{Evaluation, Filter, Focus, Follow, Needs, Position, Task};

#[derive(Clone)]
pub struct Walk {
    pub start: CiId,
    /// A relation is followed if any of these takes it.
    pub follow: Vec<Follow>,
    pub depth: usize,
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
    pub via: Edge,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Arrival {
    depth: u32,
    ci: Position,
    via: Link,
}

impl Task for WalkTask {
    fn focus(&self) -> Focus<'_> {
        let Walk { start, follow, depth } = &self.walk;
        Focus::Around { cis: std::slice::from_ref(start), follow, hops: *depth, goal: self.goal }
    }

    fn needs(&self) -> Needs {
        Needs::of(&self.filter)
    }
}

impl Evaluation<'_> {
    /// The CIs that the walk comes to and that pass, by depth and then by ID.
    /// The walk goes on through those that do not pass.
    pub fn reach(&self, walk: &Walk, filter: &Filter, page: Page<Offset>) -> Result<Listing<Reached>> {
        let mut arrivals = self.arrivals(walk, None)?;
        let mut cis: Vec<Position> = arrivals.iter().map(|arrival| arrival.ci).collect();
        cis.sort();
        let passing = self.narrow(cis, filter)?;
        arrivals.retain(|arrival| passing.binary_search(&arrival.ci).is_ok());
        let reached = |Arrival { depth, ci, via }: &Arrival| Reached {
            ci: self.graph.id(*ci),
            depth: *depth as usize,
            via: self.graph.edge(*via),
        };
        Ok(page.of(arrivals.iter()).map(reached))
    }

    /// The relations from the walk's start to `goal`, in order, if it gets there.
    pub fn shortest_path(&self, walk: &Walk, goal: CiId) -> Result<Option<Vec<Edge>>> {
        let Some(mut ci) = self.graph.position(goal).filter(|_| goal != walk.start) else {
            return Ok((goal == walk.start).then(Vec::new));
        };
        let mut path = Vec::new();
        // Each CI on the way was reached before the one that it leads to.
        for arrival in self.arrivals(walk, Some(ci))?.into_iter().rev() {
            if arrival.ci == ci {
                path.push(self.graph.edge(arrival.via));
                ci = if arrival.via.to == ci { arrival.via.from } else { arrival.via.to };
            }
        }
        path.reverse();
        Ok((!path.is_empty()).then_some(path))
    }

    fn arrivals(&self, walk: &Walk, goal: Option<Position>) -> Result<Vec<Arrival>> {
        let Some(start) = self.graph.position(walk.start) else { return Ok(Vec::new()) };
        let links = &self.graph.links;
        let followed = links.followed(&walk.follow);
        let mut is_reached = vec![false; self.graph.ids().len()];
        is_reached[start as usize] = true;
        let mut arrivals = Vec::new();
        let mut frontier = vec![start];
        for depth in 1..=walk.depth as u32 {
            self.budget.check()?;
            let ways = frontier.iter().flat_map(|ci| links.of(*ci, &followed));
            let new = ways.filter(|(_, ci)| !is_reached[*ci as usize]);
            let mut next: Vec<Arrival> = new.map(|(via, ci)| Arrival { depth, ci, via }).collect();
            next.sort_unstable();
            next.dedup_by_key(|arrival| arrival.ci);
            frontier = next.iter().map(|arrival| arrival.ci).collect();
            frontier.iter().for_each(|ci| is_reached[*ci as usize] = true);
            arrivals.extend(next);
            if frontier.is_empty() || goal.is_some_and(|goal| is_reached[goal as usize]) {
                break;
            }
        }
        Ok(arrivals)
    }
}
