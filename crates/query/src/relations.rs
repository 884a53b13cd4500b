//! Lists relations: a page of each CI's, those among some CIs, and all that links derive.

use std::collections::BTreeMap;

use itertools::Itertools;
use stratigraph_model::{CiId, Edge, Listing, Name, Page, Result};

use crate::followed::Followed;
use crate::graph::NamedTie;
use crate::{Evaluation, Focus, Follow, FoundRelation, Needs, Task, Ways};

/// A page of one CI's relations.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RelationQuery {
    pub follow: Follow,
    pub page: Page<Edge>,
}

/// Some relations of these CIs.
pub struct RelationsOf {
    pub cis: Vec<CiId>,
    pub ways: Ways,
}

/// The relations that links derive, between CIs that no layer relates by the same predicate.
pub struct AllDerived(pub Ways);

impl Task for RelationsOf {
    fn focus(&self) -> Focus<'_> {
        Focus::Around { cis: &self.cis, follow: &self.ways.follow, hops: 1, goal: None }
    }

    fn needs(&self) -> Needs {
        Needs::of_links(&self.ways)
    }
}

impl RelationsOf {
    /// For each CI, a page of its relations in order.
    pub fn pages(&self, evaluation: &Evaluation, page: &Page<Edge>) -> Result<Vec<Listing<FoundRelation>>> {
        let graph = evaluation.graph;
        let followed = evaluation.followed(&self.ways)?;
        let after = page.after.as_ref();
        let page_of = |ci: &CiId| {
            evaluation.budget.check()?;
            // A relation of a CI with itself comes in both directions.
            let ties = graph.position(*ci).into_iter().flat_map(|ci| followed.ties(ci));
            let ties = ties.map(|(tie, _)| tie).sorted().dedup().collect_vec();
            let first = after.map_or(0, |after| ties.partition_point(|tie| graph.triple(*tie) < after.triple()));
            let later = ties[first..].iter().flat_map(|tie| followed.relations(*tie));
            let items = later.filter(|relation| Some(&relation.edge) > after).take(page.limit).collect();
            let total = match graph.may_have_details() {
                true => ties.iter().map(|tie| followed.relations(*tie).len()).sum(),
                false => ties.len(),
            };
            Ok(Listing { items, total })
        };
        self.cis.iter().map(page_of).collect()
    }

    /// Those that lead from one of the CIs to another, in order. Of several with different keys, it has the first.
    pub fn among_them(&self, evaluation: &Evaluation) -> Result<Vec<FoundRelation>> {
        let followed = evaluation.followed(&self.ways)?;
        let cis = self.cis.iter().filter_map(|ci| evaluation.graph.position(*ci)).sorted_unstable().collect_vec();
        let ties = cis.iter().flat_map(|ci| followed.ties(*ci)).filter(|(_, end)| cis.binary_search(end).is_ok());
        Ok(ties.map(|(tie, _)| tie).sorted().dedup().filter_map(|tie| followed.first_relation(tie)).collect())
    }
}

impl Task for AllDerived {
    fn focus(&self) -> Focus<'_> {
        Focus::All
    }

    fn needs(&self) -> Needs {
        Needs::of_links(&self.0)
    }
}

impl AllDerived {
    /// In order.
    pub fn list(&self, evaluation: &Evaluation) -> Result<Vec<FoundRelation>> {
        let followed = evaluation.followed(&self.0)?;
        let found = followed.only_derived_ties().filter_map(|tie| followed.first_relation(tie)).collect_vec();
        evaluation.budget.borrow(size_of_val(found.as_slice()))?;
        Ok(found)
    }

    /// For each predicate, the number of pairs of CIs that only a link relates by it.
    pub fn count(&self, evaluation: &Evaluation) -> Result<BTreeMap<Name, usize>> {
        let followed = evaluation.followed(&self.0)?;
        let derived = followed.only_derived_ties();
        Ok(derived.counts_by(|tie| tie.predicate).into_iter().map(|(name, count)| (name.into(), count)).collect())
    }
}

impl Followed<'_> {
    /// The one that stands for its tie, where only one is shown.
    pub(crate) fn first_relation(&self, tie: NamedTie) -> Option<FoundRelation> {
        self.relations(tie).into_iter().next()
    }
}
