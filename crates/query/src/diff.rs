//! What turns one view into another.

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{Budget, Delta, Edge, Edges, Record, RecordChange, Result, visible_record};

use super::graph::NamedTie;
use super::{Graph, Position, StatedRelation};

impl Graph {
    /// The changes of visible attributes and relations that lead from this graph to the other.
    pub fn diff(&self, other: &Self, budget: &Budget) -> Result<Delta> {
        let mut delta = Delta::default();
        for pair in self.positions().merge_join_by(other.positions(), |a, b| self.id(*a).cmp(&other.id(*b))) {
            budget.check()?;
            let ci = match pair {
                EitherOrBoth::Both(ours, theirs) if self.shares_records(ours, other, theirs) => continue,
                EitherOrBoth::Both(ours, _) | EitherOrBoth::Left(ours) => self.id(ours),
                EitherOrBoth::Right(theirs) => other.id(theirs),
            };
            let (ours, theirs) = pair.left_and_right();
            let before = self.visible(ours);
            let after = other.visible(theirs);
            delta.records.extend((before != after).then_some(RecordChange { subject: ci, before, after }));
        }
        delta.edges = self.diff_of_relations(other, budget)?;
        Ok(delta)
    }

    /// Links are left out, as they follow from the attributes.
    fn diff_of_relations(&self, other: &Self, budget: &Budget) -> Result<Vec<RecordChange<Edge>>> {
        let mut changes = Vec::new();
        if let Some(touched) = self.touched_edges(other) {
            for triple in touched.into_iter().map(Edge::triple) {
                budget.check()?;
                let [before, after] = [self, other].map(|graph| visible(graph.stated_with(triple)));
                changes.extend(RecordChange::between(&before, &after));
            }
            return Ok(changes);
        }
        let may_have_details = self.may_have_details() || other.may_have_details();
        for pair in self.ties.iter().merge_join_by(other.ties.iter(), |a, b| self.triple(*a).cmp(&other.triple(*b))) {
            if pair.is_both() && !may_have_details {
                continue;
            }
            budget.check()?;
            let (ours, theirs) = pair.left_and_right();
            changes.extend(RecordChange::between(&self.visible_relations(ours), &other.visible_relations(theirs)));
        }
        Ok(changes)
    }

    /// One edge for each tie that may differ, in order. `None` unless the two are near revisions of the same layers.
    fn touched_edges<'a>(&'a self, other: &'a Self) -> Option<Vec<&'a Edge>> {
        let mut touched = Vec::new();
        for pair in self.layers().iter().zip_longest(other.layers()) {
            let ((_, ours), (_, theirs)) = pair.both()?;
            if !ours.edges().shares_list_with(theirs.edges()) {
                return None;
            }
            touched.extend(ours.edges().may_differ(theirs.edges()));
        }
        Some(touched.into_iter().sorted_unstable().dedup_by(|a, b| a.triple() == b.triple()).collect())
    }

    fn visible_relations(&self, tie: Option<NamedTie>) -> Edges {
        visible(tie.map(|tie| self.stated(tie)).unwrap_or_default())
    }

    /// Revisions of a layer share the records that did not change, so most CIs need not be read at all.
    fn shares_records(&self, ours: Position, other: &Self, theirs: Position) -> bool {
        self.records(ours).eq(other.records(theirs))
    }

    fn visible(&self, ci: Option<Position>) -> Record {
        ci.map(|ci| visible_record(self.records(ci))).unwrap_or_default()
    }
}

fn visible(relations: Vec<StatedRelation>) -> Edges {
    relations.into_iter().map(|relation| (relation.edge, visible_record(relation.state.records()))).collect()
}
