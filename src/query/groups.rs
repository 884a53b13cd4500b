//! Groups CIs by their values, and sums each group up.

use std::cmp::Reverse;

use foldhash::HashMap;
use itertools::Itertools;

use super::column::{Column, NONE};
use super::{Evaluation, Filter, Position, Selector};
use crate::model::{Result, Value};

#[derive(Clone)]
pub struct Grouping {
    pub filter: Option<Filter>,
    /// Without any, all CIs are one group.
    pub by: Vec<Selector>,
    /// What is summed up.
    pub of: Vec<Selector>,
    /// Otherwise the groups are in the order of their keys.
    pub is_largest_first: bool,
}

pub struct Group<V> {
    /// One for each of `by`.
    pub key: Vec<Option<V>>,
    pub count: usize,
    /// One for each of `of`.
    pub aggregates: Vec<Aggregate<V>>,
}

pub struct Aggregate<V> {
    /// How many of the group's CIs have a number, and the sum of those.
    pub numbers: usize,
    pub sum: f64,
    pub min: Option<V>,
    pub max: Option<V>,
}

impl Evaluation<'_> {
    /// Up to `limit` groups after the first `skip`, and the number of all.
    pub fn groups<V>(&self, grouping: &Grouping, skip: usize, limit: usize) -> Result<(Vec<Group<V>>, usize)>
    where
        V: for<'a> From<Value<'a>>,
    {
        let columns = |selectors: &[Selector]| -> Result<Vec<_>> {
            selectors.iter().map(|selector| self.graph.column(selector, self.stop)).collect()
        };
        let (by, of) = (columns(&grouping.by)?, columns(&grouping.of)?);
        let mut groups = vec![self.passing(grouping.filter.as_ref())?];
        for column in &by {
            self.stop.check()?;
            groups = groups.iter().flat_map(|cis| split(cis, column)).collect();
        }
        if grouping.is_largest_first {
            groups.sort_by_key(|cis| Reverse(cis.len()));
        }

        let mut page = Vec::new();
        for cis in groups.iter().skip(skip).take(limit) {
            self.stop.check()?;
            page.push(Group {
                key: by.iter().map(|column| column.value(*cis.first()?).map(V::from)).collect(),
                count: cis.len(),
                aggregates: of.iter().map(|column| aggregate(cis, column)).collect(),
            });
        }
        Ok((page, groups.len()))
    }
}

/// One group for each distinct value, in order. Values that compare as equal, such as `a` and `A`, are in the
/// order of their first CIs.
fn split(cis: &[Position], column: &Column) -> Vec<Vec<Position>> {
    let mut by_code: HashMap<u32, Vec<Position>> = HashMap::default();
    cis.iter().for_each(|ci| by_code.entry(column.code(*ci)).or_default().push(*ci));
    let rank_of = column.ranks();
    let groups = by_code.into_iter().sorted_unstable_by_key(|(code, cis)| (*code == NONE, rank_of(cis[0]), cis[0]));
    groups.map(|(_, cis)| cis).collect()
}

fn aggregate<V: for<'a> From<Value<'a>>>(cis: &[Position], column: &Column) -> Aggregate<V> {
    let rank_of = column.ranks();
    let ranked = cis.iter().copied().filter(|ci| rank_of(*ci) != NONE);
    let (min, max) = ranked.minmax_by_key(|ci| rank_of(*ci)).into_option().unzip();
    let value = |ci: Option<Position>| column.value(ci?).map(V::from);
    // A table's numbers are text unless they were given a type.
    let number = |ci: &Position| column.value(*ci)?.items().next()?.parse::<f64>().ok().filter(|it| it.is_finite());
    let (numbers, sum) = cis.iter().filter_map(number).fold((0, 0.0), |(count, sum), number| (count + 1, sum + number));
    Aggregate { numbers, sum, min: value(min), max: value(max) }
}
