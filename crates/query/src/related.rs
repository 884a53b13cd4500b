//! The CIs to which a relation of a kind leads.

use itertools::Itertools;
use stratigraph_model::Result;

use super::{Evaluation, Filter, Follow, Position};

#[derive(Clone, Debug, PartialEq)]
pub struct Related {
    /// A relation counts if any of these takes it.
    pub follow: Vec<Follow>,
    /// What the CI at its other end must pass.
    pub other: Filter,
}

impl Related {
    /// The filter for the CIs that have such a relation.
    pub fn into_filter(self) -> Filter {
        let has = |follow| Filter::Relation { follow, other: Some(Box::new(self.other.clone())) };
        Filter::Or(self.follow.iter().cloned().map(has).collect())
    }
}

impl Evaluation<'_> {
    /// For each of `cis`, the other ends in order.
    pub fn ends(&self, cis: &[Position], related: &Related) -> Result<Vec<Vec<Position>>> {
        let links = &self.graph.links;
        let followed = links.followed(&related.follow);
        let ends_of = |ci: &Position| links.of(*ci, &followed).map(|(_, end)| end).sorted().dedup().collect_vec();
        let mut ends = cis.iter().map(ends_of).collect_vec();
        self.budget.check()?;
        let passing = self.narrow(ends.iter().flatten().copied().sorted().dedup().collect(), &related.other)?;
        ends.iter_mut().for_each(|ends| ends.retain(|end| passing.binary_search(end).is_ok()));
        Ok(ends)
    }
}
