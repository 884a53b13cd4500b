//! Finds the keys that a CI has, when those are values of related CIs.
//!
//! Keys whose paths start alike come from the same related CI, as in a left join. Say that the keys are `os`,
//! `disks.type` and `disks.vendor`. The paths make a tree, with the host at its root and `disks` as its one branch. A
//! host with two disks has two combinations of keys, and not four. One without disks has one, in which two are missing.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::{SmallVec, smallvec};
use stratigraph_model::{Budget, Result};

use super::keys::KeyColumn;
use crate::column::NONE;
use crate::route::Step;
use crate::{Evaluation, Position, Related, Term};

/// In its first slots the number of an item for each key, and in the others the CI at some node. [`NONE`] stands for
/// what is missing, or is not filled in yet.
pub type Combination = SmallVec<[u32; 4]>;

pub struct Join<'a> {
    root: Node<'a>,
    pub keys: Vec<KeyColumn>,
    slots: usize,
}

#[derive(Default)]
struct Node<'a> {
    /// The keys that are values of the CI here.
    keys: Vec<usize>,
    /// Where the CI here is noted, if a sum's path leads through it.
    slot: Option<usize>,
    branches: Vec<Branch<'a>>,
}

struct Branch<'a> {
    related: Arc<Related>,
    step: Step<'a>,
    node: Node<'a>,
}

impl<'a> Join<'a> {
    pub fn new(evaluation: &Evaluation<'a>, cis: &[Position], by: &[Term]) -> Result<Self> {
        let mut join = Self { root: Node::default(), keys: Vec::new(), slots: by.len() };
        for (key, Term { path, selector }) in by.iter().enumerate() {
            let (mut node, mut holders) = (&mut join.root, cis);
            for related in path {
                let place = node.branch_for(related).unwrap_or(node.branches.len());
                if place == node.branches.len() {
                    let step = evaluation.step(holders, related)?;
                    node.branches.push(Branch { related: Arc::clone(related), step, node: Node::default() });
                }
                let branch = &mut node.branches[place];
                (node, holders) = (&mut branch.node, &branch.step.reached);
            }
            node.keys.push(key);
            join.keys.push(KeyColumn::new(evaluation, selector, holders)?);
        }
        Ok(join)
    }

    /// Has the CIs noted through which this path leads, as far as it stays in the tree. Gives their slots.
    pub fn note(&mut self, path: &[Arc<Related>]) -> Vec<usize> {
        let mut node = &mut self.root;
        let mut slots = Vec::new();
        while let Some(place) = path.get(slots.len()).and_then(|related| node.branch_for(related)) {
            node = &mut node.branches[place].node;
            slots.push(*node.slot.get_or_insert_with(|| {
                self.slots += 1;
                self.slots - 1
            }));
        }
        slots
    }

    /// Puts the CI's distinct combinations into `found`, in order.
    #[inline]
    pub fn combine(&self, ci: Position, found: &mut Vec<Combination>, budget: &Budget) -> Result<()> {
        found.clear();
        found.push(self.blank());
        self.fill(&self.root, ci, found, budget)?;
        if found.len() > 1 {
            found.sort_unstable();
            found.dedup();
        }
        Ok(())
    }

    fn blank(&self) -> Combination {
        smallvec![NONE; self.slots]
    }

    /// Fills the slots of this node and of those below it in each combination, in every way that the CI gives.
    fn fill(&self, node: &Node, ci: Position, found: &mut Vec<Combination>, budget: &Budget) -> Result<()> {
        budget.check()?;
        if let Some(slot) = node.slot {
            found.iter_mut().for_each(|combination| combination[slot] = ci);
        }
        for key in &node.keys {
            match self.keys[*key].items_of(ci) {
                [] => {}
                [only] => found.iter_mut().for_each(|combination| combination[*key] = *only),
                several => {
                    let mut ways = vec![self.blank(); several.len()];
                    ways.iter_mut().zip(several).for_each(|(way, item)| way[*key] = *item);
                    multiply(found, &ways, budget)?;
                }
            }
        }
        for branch in &node.branches {
            multiply(found, &self.ways_through(branch, &[ci], budget)?, budget)?;
        }
        Ok(())
    }

    /// The distinct ways to fill the slots of a branch, from any of these CIs.
    fn ways_through(
        &self,
        Branch { step, node, .. }: &Branch,
        cis: &[Position],
        budget: &Budget,
    ) -> Result<Vec<Combination>> {
        let ends = cis.iter().flat_map(|ci| step.ends(*ci)).unique().collect_vec();
        let mut ways = match node.branches.as_slice() {
            // Nothing tells the CIs at this node apart, so an end that many of them have is visited once.
            [only] if node.keys.is_empty() && node.slot.is_none() => self.ways_through(only, &ends, budget)?,
            _ => self.ways_at(node, &ends, budget)?,
        };
        if cis.iter().any(|ci| step.ends(*ci).next().is_none()) {
            ways.push(self.blank());
        }
        ways.sort_unstable();
        ways.dedup();
        Ok(ways)
    }

    fn ways_at(&self, node: &Node, cis: &[Position], budget: &Budget) -> Result<Vec<Combination>> {
        let mut ways = Vec::new();
        let mut of_one = Vec::new();
        for ci in cis {
            of_one.push(self.blank());
            self.fill(node, *ci, &mut of_one, budget)?;
            budget.check_room(bytes_of(ways.len() + of_one.len(), self.slots))?;
            ways.append(&mut of_one);
        }
        Ok(ways)
    }
}

impl Node<'_> {
    fn branch_for(&self, related: &Related) -> Option<usize> {
        self.branches.iter().position(|branch| branch.related.path_name() == related.path_name())
    }
}

/// Joins each combination with each way. They fill different slots.
fn multiply(found: &mut Vec<Combination>, ways: &[Combination], budget: &Budget) -> Result<()> {
    let slots = found.first().map_or(0, Combination::len);
    budget.check_room(bytes_of(found.len().saturating_mul(ways.len()), slots))?;
    // One of the two has `NONE` in each slot, and that is above all else, so the lesser is the one that is filled.
    let joined = |(own, way): (&Combination, &Combination)| own.iter().zip(way).map(|(a, b)| *a.min(b)).collect();
    *found = found.iter().cartesian_product(ways).map(joined).collect();
    Ok(())
}

fn bytes_of(combinations: usize, slots: usize) -> usize {
    combinations.saturating_mul(size_of::<Combination>() + slots * size_of::<u32>())
}
