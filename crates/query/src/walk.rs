//! Follows relations, breadth first.
//!
//! A walk notes only which CIs it comes to at each depth. The relation by which it came to one is looked for afterwards,
//! and only for the few CIs that are shown.

use std::collections::BTreeMap;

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

/// A walk that has been made.
struct Spread<'w> {
    followed: &'w Followed<'w>,
    /// Only for an impact.
    judge: Option<Judge<'w>>,
    /// For each depth, the CIs that were first reached there, in order. The start is at depth 0.
    levels: Vec<Vec<Position>>,
}

#[derive(Clone, Copy)]
struct Arrival {
    depth: usize,
    ci: Position,
}

/// When a walk has come to a CI.
#[derive(Clone, Copy, PartialEq)]
enum Met {
    Never,
    /// At the depth that is being walked.
    JustNow,
    Earlier,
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
        let mut spread = self.spread(walk, &followed, None)?;
        let mut passes = None;
        if *filter != Filter::ALL {
            let cis = spread.arrivals().map(|arrival| arrival.ci).sorted().collect();
            passes = Some(self.graph.marks(&self.narrow(cis, filter)?));
        }
        let passing = || spread.arrivals().filter(|it| passes.as_ref().is_none_or(|passes| passes[it.ci as usize]));
        // `Page::of` would need a list of them all, and a walk may come to millions.
        let total = passing().count();
        let shown = passing().skip(page.offset()).take(page.limit).collect_vec();

        let mut items = Vec::with_capacity(shown.len());
        for of_one_depth in shown.chunk_by(|a, b| a.depth == b.depth) {
            self.budget.check()?;
            let depth = of_one_depth[0].depth;
            let cis = of_one_depth.iter().map(|arrival| arrival.ci).collect_vec();
            for (ci, tie) in spread.first_ties_to(depth, &cis) {
                items.extend(followed.first_relation(tie).map(|via| Reached { ci: self.graph.id(ci), depth, via }));
            }
        }
        let doubts = spread.judge.map(|judge| judge.into_doubts(followed.unlinked())).unwrap_or_default();
        Ok(Walked { reached: Listing { items, total }, doubts })
    }

    /// All CIs that the walk comes to.
    pub(crate) fn reached_by(&self, walk: &Walk) -> Result<Vec<Position>> {
        let followed = self.followed(&walk.ways)?;
        Ok(self.spread(walk, &followed, None)?.arrivals().map(|arrival| arrival.ci).collect())
    }

    /// The relations from the walk's start to `goal`, in order, if it gets there.
    pub fn shortest_path(&self, walk: &Walk, goal: CiId) -> Result<Option<Vec<FoundRelation>>> {
        let Some(mut ci) = self.graph.position(goal).filter(|_| goal != walk.start) else {
            return Ok((goal == walk.start).then(Vec::new));
        };
        let followed = self.followed(&walk.ways)?;
        let mut spread = self.spread(walk, &followed, Some(ci))?;
        let Some(Arrival { depth: length, .. }) = spread.arrivals().find(|arrival| arrival.ci == ci) else {
            return Ok(None);
        };
        let mut path = Vec::new();
        for depth in (1..=length).rev() {
            let Some(tie) = spread.first_ties_to(depth, &[ci]).remove(&ci) else { return Ok(None) };
            path.extend(followed.first_relation(tie));
            ci = if tie.to == ci { tie.from } else { tie.to };
        }
        path.reverse();
        Ok(Some(path))
    }

    fn spread<'w>(&self, walk: &'w Walk, followed: &'w Followed, goal: Option<Position>) -> Result<Spread<'w>> {
        let Some(start) = self.graph.position(walk.start) else {
            return Ok(Spread { followed, judge: None, levels: Vec::new() });
        };
        let mut judge = walk.impact.as_ref().map(|impact| Judge::new(impact, self)).transpose()?;
        let mut met = vec![Met::Never; self.graph.ids().len()];
        met[start as usize] = Met::Earlier;
        let mut levels = vec![vec![start]];
        for depth in 0..walk.depth {
            self.budget.check()?;
            let mut next = Vec::new();
            for from in &levels[depth] {
                followed.ties(*from).for_each(|(tie, ci)| {
                    let when = &mut met[ci as usize];
                    // The judge sees each of the shortest ways to a CI, so its doubts do not depend on their order.
                    let is_taken = *when != Met::Earlier && leads(&mut judge, tie, ci);
                    if is_taken && *when == Met::Never {
                        *when = Met::JustNow;
                        next.push(ci);
                    }
                });
            }
            next.sort_unstable();
            next.iter().for_each(|ci| met[*ci as usize] = Met::Earlier);
            let is_done = next.is_empty() || goal.is_some_and(|goal| met[goal as usize] == Met::Earlier);
            levels.push(next);
            if is_done {
                break;
            }
        }
        Ok(Spread { followed, judge, levels })
    }
}

impl<'w> Spread<'w> {
    /// By depth and then by ID, without the start.
    fn arrivals(&self) -> impl Iterator<Item = Arrival> {
        let levels = self.levels.iter().enumerate().skip(1);
        levels.flat_map(|(depth, cis)| cis.iter().map(move |ci| Arrival { depth, ci: *ci }))
    }

    /// For each of these CIs of one depth, which are in order, the first tie that leads to it from the depth before.
    fn first_ties_to(&mut self, depth: usize, cis: &[Position]) -> BTreeMap<Position, NamedTie<'w>> {
        let mut firsts: BTreeMap<Position, NamedTie> = BTreeMap::new();
        for (tie, ci) in self.levels[depth - 1].iter().flat_map(|from| self.followed.ties(*from)) {
            if cis.binary_search(&ci).is_ok() && leads(&mut self.judge, tie, ci) {
                firsts.entry(ci).and_modify(|first| *first = tie.min(*first)).or_insert(tie);
            }
        }
        firsts
    }
}

/// A walk without a judge goes along each tie that it follows.
fn leads<'w>(judge: &mut Option<Judge<'w>>, tie: NamedTie<'w>, to: Position) -> bool {
    judge.as_mut().is_none_or(|judge| judge.leads(tie, to))
}
