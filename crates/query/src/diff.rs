//! What turns one view into another.

use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{Budget, Delta, Record, RecordChange, Result, visible_record};

use super::links::Link;
use super::{Graph, Position};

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
            delta.records.extend((before != after).then_some(RecordChange { ci, before, after }));
        }
        let our_links = self.links.all.iter().copied();
        let their_links = other.links.all.iter().copied();
        let compare = |ours: &Link, theirs: &Link| self.borrowed_edge(*ours).cmp(&other.borrowed_edge(*theirs));
        for pair in our_links.merge_join_by(their_links, compare) {
            match pair {
                EitherOrBoth::Left(link) => delta.removed.push(self.edge(link)),
                EitherOrBoth::Right(link) => delta.added.push(other.edge(link)),
                EitherOrBoth::Both(..) => {}
            }
        }
        Ok(delta)
    }

    /// Revisions of a layer share the records that did not change, so most CIs need not be read at all.
    fn shares_records(&self, ours: Position, other: &Self, theirs: Position) -> bool {
        let address = |record: &Record| record.as_packed().as_ptr();
        self.records(ours).map(address).eq(other.records(theirs).map(address))
    }

    fn visible(&self, ci: Option<Position>) -> Record {
        ci.map(|ci| visible_record(self.records(ci))).unwrap_or_default()
    }
}
