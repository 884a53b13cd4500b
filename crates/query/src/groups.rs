//! Groups CIs by their values, and sums each group up.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Listing, Offset, Page, Result, Value};

use super::column::{Column, NONE};
use super::{Evaluation, Filter, Position, Related, Selector};

#[derive(Clone)]
pub struct Grouping {
    pub filter: Option<Filter>,
    /// Without any, all CIs are one group.
    pub by: Vec<GroupKey>,
    /// What is summed up.
    pub of: Vec<Selector>,
    /// Otherwise the groups are in the order of their keys.
    pub is_largest_first: bool,
}

#[derive(Clone)]
pub struct GroupKey {
    pub selector: Selector,
    /// If it is given, the value is that of the first CI to which this leads.
    pub through: Option<Related>,
}

/// A key's value for the CIs that are being grouped.
struct KeyColumn {
    column: Arc<Column>,
    /// For a key through a relation, the CI whose value each has.
    holders: Option<HashMap<Position, Position>>,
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
    pub fn groups<V>(&self, grouping: &Grouping, page: Page<Offset>) -> Result<Listing<Group<V>>>
    where
        V: for<'a> From<Value<'a>>,
    {
        let passing = self.passing(grouping.filter.as_ref())?;
        let by: Vec<KeyColumn> = grouping.by.iter().map(|key| self.key_column(key, &passing)).try_collect()?;
        let of: Vec<_> = grouping.of.iter().map(|selector| self.graph.column(selector, self.budget)).try_collect()?;
        let mut groups = vec![passing];
        for column in &by {
            self.budget.check()?;
            groups = groups.iter().flat_map(|cis| split(cis, column)).collect();
        }
        if grouping.is_largest_first {
            groups.sort_by_key(|cis| Reverse(cis.len()));
        }

        let wanted = page.of(groups.iter());
        let mut items = Vec::new();
        let scratch = self.budget.scratch();
        for cis in wanted.items {
            scratch.spend(of.len() * size_of::<Aggregate<V>>())?;
            items.push(Group {
                key: by.iter().map(|key| key.column.value(key.holder(*cis.first()?)?).map(V::from)).collect(),
                count: cis.len(),
                aggregates: of.iter().map(|column| aggregate(cis, column)).collect(),
            });
        }
        Ok(Listing { items, total: wanted.total })
    }

    fn key_column(&self, key: &GroupKey, cis: &[Position]) -> Result<KeyColumn> {
        let ends = key.through.as_ref().map(|related| self.ends(cis, related)).transpose()?;
        let first_ends = |ends: Vec<Vec<Position>>| {
            cis.iter().zip(ends).filter_map(|(ci, ends)| Some((*ci, *ends.first()?))).collect()
        };
        Ok(KeyColumn { column: self.graph.column(&key.selector, self.budget)?, holders: ends.map(first_ends) })
    }
}

impl KeyColumn {
    fn holder(&self, ci: Position) -> Option<Position> {
        self.holders.as_ref().map_or(Some(ci), |holders| holders.get(&ci).copied())
    }
}

/// One group for each distinct value, in order. Values that compare as equal, such as `a` and `A`, are in the
/// order of their first CIs.
fn split(cis: &[Position], key: &KeyColumn) -> Vec<Vec<Position>> {
    let mut by_code: HashMap<u32, Vec<Position>> = HashMap::default();
    for ci in cis {
        by_code.entry(key.holder(*ci).map_or(NONE, |holder| key.column.code(holder))).or_default().push(*ci);
    }
    let rank_of = key.column.ranks();
    let place = |(code, cis): &(u32, Vec<Position>)| (*code == NONE, key.holder(cis[0]).map(&rank_of), cis[0]);
    by_code.into_iter().sorted_unstable_by_key(place).map(|(_, cis)| cis).collect()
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

impl Grouping {
    /// One filter with all the conditions that it tests, on its own CIs and on related ones.
    pub fn all_conditions(&self) -> Option<Filter> {
        let mut further = self.by.iter().filter_map(|key| key.through.clone()).map(Related::into_filter).peekable();
        match further.peek() {
            Some(_) => Some(Filter::And(
                self.filter.clone().into_iter().chain([Filter::Not(Box::new(Filter::Or(further.collect())))]).collect(),
            )),
            None => self.filter.clone(),
        }
    }
}
