//! A group's sums, and its least and greatest values.

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Budget, Cause, Code, Error, OwnedValue, Result, quoted};

use super::Extremes;
use super::join::{Combination, Join};
use crate::column::{Column, NONE, Place};
use crate::compare::{TextOrder, ambiguity};
use crate::route::{Arrival, Route};
use crate::{Evaluation, Position, Sum, Term};

/// A value that is summed up for each group.
pub struct Summand<'a> {
    term: &'a Term,
    empty: Total,
    route: Route<'a>,
    /// The slots of the CIs that its path shares with those of the keys. So a sum of `disks.size` by `disks.type` adds
    /// only the disks that have the group's type.
    shared: Vec<usize>,
    column: Arc<Column>,
    /// For extremes. An error is left to whoever wants them.
    text_order: Result<TextOrder>,
}

/// What one group has of a summand so far.
#[derive(Clone)]
pub enum Total {
    Sum(Sum),
    /// The sum has met a value that is no number, at this CI.
    Spoilt(Position),
    /// The CIs that come first in the ascending order, and in the descending.
    Extremes(Option<[Ranked; 2]>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ranked {
    place: Place,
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
        let shared = join.note(&term.path);
        let route = evaluation.route(cis, &term.path)?;
        let column = evaluation.column(&term.selector, route.reached(cis))?;
        let text_order = match empty {
            Total::Extremes(_) => evaluation.sorting_order(&term.selector, &column, route.reached(cis)),
            _ => Ok(TextOrder::default()),
        };
        if let Err(error) = &text_order
            && (error.code != Code::InvalidInput || error.cause == Cause::NeedsWholeView)
        {
            return Err(error.clone());
        }
        Ok(Self { term, empty, route, shared, column, text_order })
    }

    pub fn empty(&self) -> Total {
        self.empty.clone()
    }

    /// Adds a CI's values to the group of which these are its combinations.
    #[inline]
    pub fn add(&self, ci: Position, combinations: &[Combination], total: &mut Total, budget: &Budget) -> Result<()> {
        if self.term.path.is_empty() {
            self.add_value(Arrival { ci, ways: 1 }, total);
            return Ok(());
        }
        let way =
            |combination: &Combination| -> Combination { self.shared.iter().map(|slot| combination[*slot]).collect() };
        let ways = combinations.iter().map(way).filter(|way| !way.contains(&NONE)).sorted_unstable().dedup();
        let starts = ways.map(|way| Arrival { ci: way.last().copied().unwrap_or(ci), ways: 1 }).collect();
        self.route.arrivals(self.shared.len(), starts, budget)?.into_iter().for_each(|it| self.add_value(it, total));
        Ok(())
    }

    #[inline]
    fn add_value(&self, Arrival { ci, ways }: Arrival, total: &mut Total) {
        match (&mut *total, &self.text_order) {
            (Total::Sum(sum), _) => {
                let mut items = self.column.value(ci).into_iter().flat_map(|value| value.items());
                if items.try_for_each(|item| sum.add(item, ways)).is_err() {
                    *total = Total::Spoilt(ci);
                }
            }
            (Total::Extremes(known), Ok(order)) => {
                let [up, down] = [false, true].map(|way| Ranked { place: self.column.places(*order, way)(ci), ci });
                if up.place != Place::Missing {
                    *known = Some(known.map_or([up, down], |[min, max]| [min.min(up), max.min(down)]));
                }
            }
            _ => {}
        }
    }

    /// `None` if it is one for extremes.
    pub fn sum(&self, total: &Total) -> Option<Result<Sum>> {
        match total {
            Total::Sum(sum) => Some(Ok(sum.clone())),
            Total::Spoilt(ci) => {
                let mut items = self.column.value(*ci).into_iter().flat_map(|value| value.items());
                let item = items.find(|item| Sum::default().add(item, 1).is_err()).unwrap_or_default();
                let name = &self.term.selector.name;
                let cause = "is no number. Correct it, or leave it out by a condition";
                let no_number =
                    || Error::invalid(format_args!("the value {} of {} {cause}", quoted(item), quoted(name)));
                Some(Err(ambiguity(item, name).unwrap_or_else(no_number).at("sum")))
            }
            Total::Extremes(_) => None,
        }
    }

    /// `None` if it is one for a sum.
    pub fn extremes(&self, total: &Total) -> Option<Result<Extremes>> {
        let Total::Extremes(known) = total else { return None };
        let value = |end: usize| self.column.value((*known)?[end].ci).map(OwnedValue::from);
        Some(self.text_order.clone().map(|_| Extremes { min: value(0), max: value(1) }))
    }
}
