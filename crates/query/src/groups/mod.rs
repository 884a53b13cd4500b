//! Groups CIs by their values, and sums each group up.
//!
//! A CI is in each group whose key it has, so one with two tags counts twice. A group has exactly the CIs that pass
//! when `field=="key"` is added to the question for each part of its key, and its sums are theirs.

mod join;
mod keys;
mod totals;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Listing, Offset, OwnedValue, Page, Result};

use self::join::{Combination, Join};
use self::keys::KeyColumn;
use self::totals::{Summand, Total};
use crate::column::{directed, ranks_of};
use crate::question::{GroupColumn, Groups, Order};
use crate::{Evaluation, Filter, Sum, Term};

pub struct Group {
    /// One item for each of `by`.
    pub key: Vec<Option<OwnedValue>>,
    pub count: usize,
    /// An error, here and in the extremes, names a value that does not fit. It is left to the caller, who may not want
    /// that figure.
    pub sums: Vec<Result<Sum>>,
    pub extremes: Vec<Result<Extremes>>,
}

pub struct Extremes {
    pub min: Option<OwnedValue>,
    pub max: Option<OwnedValue>,
}

/// A group while CIs are added to it.
struct Gathered {
    /// The number of an item for each key, if it has one.
    key: Combination,
    count: usize,
    /// For the sums, and then for the extremes.
    totals: Vec<Total>,
}

impl Evaluation<'_> {
    pub fn groups(&self, filter: &Filter, groups: &Groups<Term>, page: Page<Offset>) -> Result<Listing<Group>> {
        let cis = self.passing(filter)?;
        let mut join = Join::new(self, &cis, &groups.by)?;
        let sums = groups.sums.iter().map(|term| (term, Total::of_sum()));
        let extremes = groups.extremes.iter().map(|term| (term, Total::of_extremes()));
        let summand = |(term, empty)| Summand::new(self, &cis, term, empty, &mut join);
        let summands: Vec<Summand> = sums.chain(extremes).map(summand).try_collect()?;

        let scratch = self.budget.scratch();
        let mut all: Vec<Gathered> = Vec::new();
        let mut places: HashMap<Combination, usize> = HashMap::default();
        let add_group = |key: &[u32], all: &mut Vec<Gathered>, summands: &[Summand]| {
            // Up to a group for each CI is the inventory's doing. More come of the question.
            let bytes = 2 * size_of::<Gathered>() + summands.len() * size_of::<Total>();
            if all.len() < self.graph.ids().len() { scratch.borrow(bytes) } else { scratch.spend(bytes) }?;
            all.push(Gathered { key: key.into(), count: 0, totals: summands.iter().map(Summand::empty).collect() });
            Result::<usize>::Ok(all.len() - 1)
        };
        if groups.by.is_empty() {
            places.insert(Combination::new(), add_group(&[], &mut all, &summands)?);
        }
        let width = groups.by.len();
        let mut combinations = Vec::new();
        for ci in &cis {
            join.combine(*ci, &mut combinations, self.budget)?;
            for of_one_key in combinations.chunk_by(|a, b| a[..width] == b[..width]) {
                let key = &of_one_key[0][..width];
                let place = match places.get(key) {
                    Some(place) => *place,
                    None => *places.entry(key.into()).or_insert(add_group(key, &mut all, &summands)?),
                };
                all[place].count += 1;
                for (summand, total) in summands.iter().zip(&mut all[place].totals) {
                    summand.add(*ci, of_one_key, total, self.budget)?;
                }
            }
        }

        sort(&mut all, &groups.order, &join.keys, &summands)?;
        Ok(page.of(all.into_iter()).map(|group| group.finish(&join.keys, &summands)))
    }
}

/// Each sort is stable, so the part that comes last decides most.
fn sort(all: &mut Vec<Gathered>, order: &[Order<GroupColumn>], keys: &[KeyColumn], summands: &[Summand]) -> Result<()> {
    let by_keys = (0..keys.len()).map(|part| Order { by: GroupColumn::Key(part), is_descending: false });
    for Order { by, is_descending } in order.iter().cloned().chain(by_keys).rev() {
        let ranks = match by {
            GroupColumn::Key(part) => all.iter().map(|group| keys[part].rank(group.key[part])).collect(),
            GroupColumn::Count => ranks_of(all.iter().map(|group| Some(group.count))),
            GroupColumn::Sum(part) => {
                let sum = |group: &Gathered| summands[part].sum(&group.totals[part]).transpose();
                let exact = |group: &Gathered| Ok(sum(group)?.and_then(|sum| sum.exact()));
                ranks_of(all.iter().map(exact).collect::<Result<Vec<_>>>()?.into_iter())
            }
        };
        let ranked = ranks.into_iter().map(|rank| directed(rank, is_descending)).zip(all.drain(..));
        *all = ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, group)| group).collect();
    }
    Ok(())
}

impl Gathered {
    fn finish(self, keys: &[KeyColumn], summands: &[Summand]) -> Group {
        let totals = || summands.iter().zip(&self.totals);
        Group {
            key: keys.iter().zip(&self.key).map(|(key, item)| key.value(*item)).collect(),
            count: self.count,
            sums: totals().filter_map(|(summand, total)| summand.sum(total)).collect(),
            extremes: totals().filter_map(|(summand, total)| summand.extremes(total)).collect(),
        }
    }
}
