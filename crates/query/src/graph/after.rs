//! Makes the graph of other revisions from one that is at hand, as a series does for each of its times.

use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{CiId, Edge, LayerKey, LayerStep};

use super::{described_in, with_attributes};
use crate::links::{Link, layers_stating};
use crate::{Follow, Graph, LayerContent, Position};

impl Graph {
    /// The same layers at other revisions, with a step for each that has changed. It is far cheaper than a new graph
    /// if there are many relations, as only those in the steps are looked up.
    pub fn after(&self, steps: Vec<Option<LayerStep>>) -> Self {
        let stated = steps.iter().flatten().flat_map(|step| step.gone.iter().chain(&step.come));
        let touched = stated.map(|edge| Edge { predicate: edge.plain_predicate().into(), ..*edge });
        let touched = touched.sorted_unstable().dedup().collect_vec();
        let next = |((key, content), step): (&(LayerKey, Arc<LayerContent>), Option<LayerStep>)| {
            (*key, step.map_or_else(|| Arc::clone(content), |step| Arc::new(content.after(step))))
        };
        let layers = self.layers.iter().zip(steps).map(next).collect_vec();

        let (mut gone, mut come) = (Vec::new(), Vec::new());
        for edge in touched {
            match (self.link(&edge), layers_stating(&layers, &edge).is_empty()) {
                (Some(link), true) => gone.push(link),
                (None, false) => come.push(edge),
                _ => {}
            }
        }
        let described = described_in(&layers);
        let mut ids = with_attributes(&described, &layers);
        ids.extend(self.still_linked(&ids, &gone));
        ids.extend(come.iter().flat_map(|edge| [edge.from, edge.to]));
        ids.sort();
        ids.dedup();

        let links = if gone.is_empty() && come.is_empty() && ids == self.ids {
            Arc::clone(&self.links)
        } else {
            Arc::new(self.links.after(&gone, &come, &self.positions_among(&ids), &ids))
        };
        Self::of_parts(layers, described, ids, links)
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

    /// Its CIs that are not among the `shown`, but have a link that is not `gone`. Both lists are sorted.
    fn still_linked(&self, shown: &[CiId], gone: &[Link]) -> Vec<CiId> {
        let all = self.links.followed(&[Follow::default()]);
        let keeps_a_link = |ci: Position| self.links.of(ci, &all).any(|(link, _)| gone.binary_search(&link).is_err());
        let pairs = self.positions().merge_join_by(shown, |ci, shown| self.id(*ci).cmp(shown));
        pairs.filter_map(EitherOrBoth::just_left).filter(|ci| keeps_a_link(*ci)).map(|ci| self.id(ci)).collect()
    }
}
