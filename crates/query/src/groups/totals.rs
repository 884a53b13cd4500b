//! A group's sums, and its least and greatest values.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Budget, Error, OwnedValue, Result, quoted};

use super::Extremes;
use super::join::{Combination, Fork, Join};
use crate::column::{Column, NONE};
use crate::compare::TextOrder;
use crate::route::Route;
use crate::{Evaluation, Position, Sum, Term};

/// A value that is summed up for each group.
pub struct Summand<'a> {
    term: &'a Term,
    empty: Total,
    route: Route<'a>,
    /// A sum of `disks.size` by `disks.type` adds only the disks that have the group's type.
    fork: Option<Fork>,
    column: Arc<Column>,
    text_order: TextOrder,
}

/// What one group has of a summand so far.
#[derive(Clone)]
pub enum Total {
    Sum(Sum),
    /// The sum has met a value that is no number, at this CI.
    Spoilt(Position),
    /// The CIs with the least and the greatest value.
    Extremes(Option<[Ranked; 2]>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ranked {
    rank: u32,
    ci: Position,
}

impl Total {
    pub fn of_sum() -> Self {
        Self::Sum(Sum::default())
    }

    pub fn of_extremes() -> Self {
        Self::Extremes(None)
    }
}

impl<'a> Summand<'a> {
    pub fn new(
        evaluation: &Evaluation<'a>,
        cis: &[Position],
        term: &'a Term,
        empty: Total,
        join: &mut Join,
    ) -> Result<Self> {
        let fork = join.fork(&term.path);
        let route = evaluation.route(cis, &term.path)?;
        let column = evaluation.column(&term.selector, route.reached(cis))?;
        let text_order = match empty {
            Total::Extremes(_) => evaluation.text_order(&term.selector, &column, route.reached(cis))?,
            _ => TextOrder::Natural,
        };
        Ok(Self { term, empty, route, fork, column, text_order })
    }

    pub fn empty(&self) -> Total {
        self.empty.clone()
    }

    /// Adds a CI's values to the group of which these are its combinations.
    #[inline]
    pub fn add(
        &mut self,
        ci: Position,
        combinations: &[Combination],
        total: &mut Total,
        budget: &Budget,
    ) -> Result<()> {
        let holders = match self.fork {
            None if self.term.path.is_empty() => {
                self.add_value(ci, total);
                return Ok(());
            }
            None => self.route.holders(ci),
            Some(Fork { depth, slot }) => {
                let at_fork = combinations.iter().map(|it| it[slot]).filter(|ci| *ci != NONE).sorted_unstable().dedup();
                self.route.holders_after(depth, at_fork.collect())
            }
        };
        holders.into_iter().for_each(|holder| self.add_value(holder, total));
        budget.check()
    }

    #[inline]
    fn add_value(&self, ci: Position, total: &mut Total) {
        match total {
            Total::Sum(sum) => {
                if self.column.value(ci).is_some_and(|value| value.items().any(|item| sum.add(item).is_err())) {
                    *total = Total::Spoilt(ci);
                }
            }
            Total::Spoilt(_) => {}
            Total::Extremes(known) => {
                let own = Ranked { rank: self.column.ranks(self.text_order)(ci), ci };
                if own.rank != NONE {
                    *known = Some(known.map_or([own; 2], |[min, max]| [min.min(own), max.max(own)]));
                }
            }
        }
    }

    /// `None` if it is one for extremes.
    pub fn sum(&self, total: &Total) -> Option<Result<Sum>> {
        match total {
            Total::Sum(sum) => Some(Ok(sum.clone())),
            Total::Spoilt(ci) => {
                let mut items = self.column.value(*ci).into_iter().flat_map(|value| value.items());
                let item = quoted(items.find(|item| Sum::default().add(item).is_err()).unwrap_or_default());
                let name = quoted(&self.term.selector.name);
                let advice = "Correct it, or leave it out by a condition";
                Some(Err(Error::invalid(format_args!("the value {item} of {name} is no number. {advice}")).at("sum")))
            }
            Total::Extremes(_) => None,
        }
    }

    /// `None` if it is one for a sum.
    pub fn extremes(&self, total: &Total) -> Option<Extremes> {
        let Total::Extremes(known) = total else { return None };
        let value = |end: usize| self.column.value((*known)?[end].ci).map(OwnedValue::from);
        Some(Extremes { min: value(0), max: value(1) })
    }
}
