//! Follows a path of relations, such as `pods.images`, from each of some CIs.
//!
//! Each relation's filter is tried once, on all the CIs that it can lead to. After that, following costs only the
//! relations themselves.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Budget, CiId, Code, Error, Result};

use crate::followed::Followed;
use crate::{Evaluation, Focus, Graph, Leg, Needs, Position, Related, StatedRelation, Task};

pub(crate) struct Route<'a> {
    graph: &'a Graph,
    steps: Vec<Step<'a>>,
    /// All false between two calls. It keeps an end that is reached in many ways from being listed as often.
    is_reached: Vec<bool>,
}

/// One relation.
pub(crate) struct Step<'a> {
    followed: Followed<'a>,
    leg: Leg,
    is_wanted: Vec<bool>,
    is_one: bool,
    /// All CIs to which it leads, in order.
    pub reached: Vec<Position>,
}

/// Which ends count, if a relation that should lead to one CI leads to several.
#[derive(Clone, Copy, PartialEq)]
enum Ends {
    First,
    All,
}

/// A CI, and in how many ways a path leads to it.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub ci: Position,
    pub ways: u64,
}

/// Finds the CIs to which one relation leads from each of these.
pub struct EndsOf {
    pub cis: Vec<CiId>,
    pub related: Arc<Related>,
}

/// One of those. For a step that leads to relations, a CI comes once for each.
#[derive(Clone)]
pub struct End {
    pub ci: CiId,
    /// Only for such a step, and if the relation has a key or attributes.
    pub relation: Option<Arc<StatedRelation>>,
}

impl<'a> Evaluation<'a> {
    pub(crate) fn route(&self, cis: &[Position], path: &[Arc<Related>]) -> Result<Route<'a>> {
        let mut steps: Vec<Step> = Vec::new();
        for related in path {
            steps.push(self.step(steps.last().map_or(cis, |last| &last.reached), related)?);
        }
        let size = steps.iter().map(|step| step.is_wanted.len()).max().unwrap_or(0);
        Ok(Route { graph: self.graph, steps, is_reached: vec![false; size] })
    }

    pub(crate) fn step(&self, cis: &[Position], related: &Related) -> Result<Step<'a>> {
        let Related { leg, is_one, .. } = *related;
        let followed = self.followed(&related.ways)?;
        let reached = self.narrow(followed.ends_of_all(cis, leg), &related.other)?;
        Ok(Step { is_wanted: followed.marks(&reached, leg), followed, leg, is_one, reached })
    }
}

impl Step<'_> {
    /// An end may come more than once.
    pub fn ends(&self, ci: Position) -> impl Iterator<Item = Position> {
        self.followed.ends(ci, self.leg).filter(|end| self.is_wanted[*end as usize])
    }

    pub fn sorted_ends(&self, ci: Position) -> Vec<Position> {
        self.ends(ci).sorted_unstable().dedup().collect()
    }
}

impl Route<'_> {
    /// All CIs to which it leads from the `cis` for which it was made.
    pub fn reached<'a>(&'a self, cis: &'a [Position]) -> &'a [Position] {
        self.steps.last().map_or(cis, |last| &last.reached)
    }

    /// The CIs or relations whose values a CI shows for the path, in order.
    pub fn holders(&mut self, ci: Position) -> Vec<Position> {
        // Beside a field of the relations, a CI is listed once for each, so that the two columns line up.
        let lists_relations = self.steps.last().is_some_and(|step| step.leg == Leg::ToEnd);
        let mut holders = self.follow(ci, self.steps.len() - usize::from(lists_relations), Ends::First);
        holders.sort_unstable_by_key(|holder| in_order_of_ci(self.graph, *holder));
        match self.steps.last().filter(|_| lists_relations) {
            Some(last) => holders.into_iter().flat_map(|relation| last.ends(relation)).collect(),
            None => holders,
        }
    }

    /// Goes on from CIs to which the first `taken` relations have led. Two hosts of one type lead to it in two ways.
    pub fn arrivals(&self, taken: usize, mut cis: Vec<Arrival>, budget: &Budget) -> Result<Vec<Arrival>> {
        let too_many = || Error::new(Code::LimitExceeded, "a path leads to one CI in too many ways to add them up");
        for step in &self.steps[taken..] {
            let mut ways_to: BTreeMap<Position, u64> = BTreeMap::new();
            for Arrival { ci, ways } in cis {
                budget.check()?;
                for end in step.sorted_ends(ci) {
                    let all = ways_to.entry(end).or_default();
                    *all = all.checked_add(ways).ok_or_else(too_many)?;
                }
            }
            cis = ways_to.into_iter().map(|(ci, ways)| Arrival { ci, ways }).collect();
        }
        Ok(cis)
    }

    pub fn count(&mut self, ci: Position) -> usize {
        self.follow(ci, self.steps.len(), Ends::All).len()
    }

    fn follow(&mut self, start: Position, length: usize, ends: Ends) -> Vec<Position> {
        let mut cis = vec![start];
        for step in &self.steps[..length] {
            let mut next = Vec::new();
            let mut reach = |end: Position| {
                if !std::mem::replace(&mut self.is_reached[end as usize], true) {
                    next.push(end);
                }
            };
            for ci in cis {
                match step.is_one && ends == Ends::First {
                    true => step
                        .ends(ci)
                        .min_by_key(|end| in_order_of_ci(self.graph, *end))
                        .into_iter()
                        .for_each(&mut reach),
                    false => step.ends(ci).for_each(&mut reach),
                }
            }
            next.iter().for_each(|end| self.is_reached[*end as usize] = false);
            cis = next;
        }
        cis
    }
}

impl Task for EndsOf {
    fn focus(&self) -> Focus<'_> {
        Focus::Around { cis: &self.cis, follow: &self.related.ways.follow, hops: 1, goal: None }
    }

    fn needs(&self) -> Needs {
        // Its own step is in the focus.
        let mut needs = Needs::of_links(&self.related.ways);
        needs.add_filter(&self.related.other, 0);
        needs
    }
}

impl EndsOf {
    /// For each CI, its ends in order.
    pub fn run(&self, evaluation: &Evaluation) -> Result<Vec<Vec<End>>> {
        let graph = evaluation.graph;
        let positions = self.cis.iter().map(|ci| graph.position(*ci)).collect_vec();
        let step = evaluation.step(&positions.iter().flatten().copied().collect_vec(), &self.related)?;
        let end = |end: Position| {
            let relation = (step.leg == Leg::ToRelation).then(|| graph.passages().relation(end)).flatten();
            End { ci: graph.id(graph.ci_at(end)), relation: relation.cloned().map(Arc::new) }
        };
        let ends = |ci: Position| {
            step.ends(ci).sorted_unstable_by_key(|end| in_order_of_ci(graph, *end)).dedup().map(end).collect()
        };
        Ok(positions.into_iter().map(|ci| ci.map(ends).unwrap_or_default()).collect())
    }
}

/// Puts relations into the order of the CIs to which they lead, so that `disks.name` and `disks@slot` match.
fn in_order_of_ci(graph: &Graph, position: Position) -> (Position, Position) {
    (graph.ci_at(position), position)
}
