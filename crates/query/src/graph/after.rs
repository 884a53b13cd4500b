//! Makes the graph of other revisions from one that is at hand: after a write, or for each time of a series.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{CiId, Edge, LayerKey, LayerStep};

use super::stated::stated;
use super::ties::{NamedTie, Tie};
use super::{described_in, with_attributes};
use crate::{Follow, Graph, LayerContent, Position};

/// A relation costs about this many times as much if it is looked up, as if all ties are made anew.
const LOOKUP_COST: usize = 4;

impl Graph {
    /// The same layers at other revisions, with a step for each that has changed.
    pub fn after(&self, steps: Vec<Option<LayerStep>>) -> Self {
        let next = |((key, content), step): (&(LayerKey, Arc<LayerContent>), Option<LayerStep>)| {
            (*key, step.map_or_else(|| Arc::clone(content), |step| Arc::new(content.after(step))))
        };
        self.with_revisions(self.layers.iter().zip(steps).map(next).collect())
    }

    /// As [`Self::new`], for other revisions of its own layers. It is far cheaper if there are many relations, as only
    /// those that differ are looked up. And its links need to read only the CIs that differ.
    pub fn with_revisions(&self, layers: Vec<(LayerKey, Arc<LayerContent>)>) -> Self {
        let pairs = || self.layers.iter().zip(&layers).map(|((_, old), (_, new))| (old.edges(), new.edges()));
        let differing = pairs().flat_map(|(old, new)| old.may_differ(new));
        let touched = differing.sorted_unstable().dedup_by(|a, b| a.triple() == b.triple()).collect_vec();
        let mut next = match touched.len() * LOOKUP_COST > self.ties.all.len() {
            true => Self::new(layers.clone()),
            false => self.patched(layers.clone(), &touched),
        };

        let has_same_shape = next.ids == self.ids && pairs().all(|(old, new)| std::ptr::eq(old, new));
        if has_same_shape {
            next.passages = Arc::clone(&self.passages);
        }
        next.links = self.links.inherited(|| self.changed_cis(&next), has_same_shape);
        next
    }

    /// `touched` has one edge for each tie that may have come or gone, in order.
    fn patched(&self, layers: Vec<(LayerKey, Arc<LayerContent>)>, touched: &[&Edge]) -> Self {
        let (mut gone, mut come) = (Vec::new(), Vec::new());
        for edge in touched {
            match (self.tie(edge), stated(&layers, edge.triple()).is_empty()) {
                (Some(tie), true) => gone.push(tie),
                (None, false) => come.push(*edge),
                _ => {}
            }
        }
        let described = described_in(&layers);
        let mut ids = with_attributes(&described, &layers);
        ids.extend(self.still_tied(&ids, &gone));
        ids.extend(come.iter().flat_map(|edge| [edge.from, edge.to]));
        ids.sort();
        ids.dedup();

        let ties = if gone.is_empty() && come.is_empty() && ids == self.ids {
            Arc::clone(&self.ties)
        } else {
            Arc::new(self.ties.after(&gone, &come, &self.positions_among(&ids), &ids))
        };
        Self::of_parts(layers, described, ids, ties)
    }

    fn tie(&self, edge: &Edge) -> Option<Tie> {
        let tie =
            NamedTie { from: self.position(edge.from)?, predicate: edge.predicate(), to: self.position(edge.to)? };
        Some(self.ties.all[self.ties.find(tie)? as usize])
    }

    /// Those of which some layer has another record in the other graph, with repeats.
    fn changed_cis(&self, other: &Self) -> Vec<CiId> {
        self.layers.iter().zip(&other.layers).flat_map(|((_, ours), (_, theirs))| ours.changed_cis(theirs)).collect()
    }

    /// For each of its CIs, the position that it has, or would have, among these sorted ones.
    fn positions_among(&self, ids: &[CiId]) -> Vec<Position> {
        let mut position = 0;
        let advance_to = |own: &CiId| {
            position += ids[position..].iter().take_while(|id| *id < own).count();
            position as Position
        };
        self.ids.iter().map(advance_to).collect()
    }

    /// Its CIs that are not among the `shown`, but have a tie that is not `gone`. Both lists are sorted.
    fn still_tied(&self, shown: &[CiId], gone: &[Tie]) -> Vec<CiId> {
        let all = self.ties.taken(&[Follow::default()]);
        let stays = |place: u32| gone.binary_search(&self.ties.all[place as usize]).is_err();
        let keeps_a_tie = |ci: &Position| self.ties.exits(*ci, &all).any(|exit| stays(exit.place));
        let pairs = self.positions().merge_join_by(shown, |ci, shown| self.id(*ci).cmp(shown));
        pairs.filter_map(EitherOrBoth::just_left).filter(keeps_a_tie).map(|ci| self.id(ci)).collect()
    }
}
