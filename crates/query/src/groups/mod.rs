//! Groups CIs by their values, and sums each group up.
//!
//! A CI is in each group whose key it has, so one with two tags counts twice. A group has exactly the CIs that pass
//! when `field=="key"` is added to the question for each part of its key, and its sums are theirs.

mod join;
mod keys;
mod totals;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use itertools::Itertools;
use stratigraph_model::{Listing, Offset, OwnedValue, Page, Result};

use self::join::{Combination, Join};
use self::keys::KeyColumn;
use self::totals::{Summand, Total};
use crate::column::{directed, ranks_of};
use crate::output::row_bytes;
use crate::question::{GroupColumn, Groups, Order};
use crate::{Evaluation, Filter, Position, Sum, Term};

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

        let mut all = self.gather(&cis, &join, &summands)?;
        sort(&mut all, &groups.order, &join.keys, &summands)?;

        let Listing { items: wanted, total } = page.of(all.into_iter());
        let mut items = Vec::new();
        for gathered in wanted {
            let group = items.push_mut(gathered.finish(&join.keys, &summands));
            // One long text can be in the keys of many groups.
            self.budget.borrow(row_bytes(&group.key))?;
        }
        Ok(Listing { items, total })
    }

    fn gather(&self, cis: &[Position], join: &Join, summands: &[Summand]) -> Result<Vec<Gathered>> {
        let empty =
            |key: &[u32]| Gathered { key: key.into(), count: 0, totals: summands.iter().map(Summand::empty).collect() };
        let width = join.keys.len();
        // Without keys there is one group, even if it has no CI.
        let mut all: IndexMap<Combination, Gathered, RandomState> = IndexMap::default();
        all.extend((width == 0).then(|| (Combination::new(), empty(&[]))));

        let scratch = self.budget.scratch();
        let bytes_of_group = 2 * size_of::<Gathered>() + summands.len() * size_of::<Total>();
        let mut combinations = Vec::new();
        for ci in cis {
            join.combine(*ci, &mut combinations, self.budget)?;
            for of_one_key in combinations.chunk_by(|a, b| a[..width] == b[..width]) {
                let key = &of_one_key[0][..width];
                let place = match all.get_index_of(key) {
                    Some(place) => place,
                    None => {
                        // Up to a group for each CI is the inventory's doing. More come of the question.
                        match all.len() < self.graph.ids().len() {
                            true => scratch.borrow(bytes_of_group)?,
                            false => scratch.spend(bytes_of_group)?,
                        }
                        all.insert_full(key.into(), empty(key)).0
                    }
                };
                let group = &mut all[place];
                group.count += 1;
                for (summand, total) in summands.iter().zip(&mut group.totals) {
                    summand.add(*ci, of_one_key, total, self.budget)?;
                }
            }
        }
        Ok(all.into_values().collect())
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
