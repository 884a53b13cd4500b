//! Puts the CIs that pass in order, and cuts a page out of them.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{Listing, Page, Result};

use crate::column::{Column, Place};
use crate::compare::{SortKey, TextOrder};
use crate::cursor::{CiCursor, Mark};
use crate::question::Order;
use crate::{Evaluation, Position, Search, Term};

/// The values by which one part of an order sorts some CIs.
struct Sorter {
    column: Arc<Column>,
    text_order: TextOrder,
    is_descending: bool,
    /// For a path, the related CI whose value counts for each. It is the one that would come first itself.
    holders: Option<HashMap<Position, Position>>,
}

impl Evaluation<'_> {
    /// The CIs that pass, each as its cursor.
    pub fn page(&self, search: &Search, page: &Page<CiCursor>) -> Result<Listing<CiCursor>> {
        let found = self.sorted(search)?;
        let compares = page.after.is_some();
        let sorters: Vec<_> = search.order.iter().map(|order| self.sorter(order, &found, compares)).try_collect()?;
        let cursor = |ci: &Position| CiCursor {
            marks: sorters.iter().map(|sorter| sorter.mark(*ci)).collect(),
            ci: self.graph.id(*ci),
        };
        let first = match &page.after {
            Some(after) => found.partition_point(|ci| compare(&sorters, &cursor(ci), after).is_le()),
            None => 0,
        };
        Ok(Listing { items: found[first..].iter().take(page.limit).map(cursor).collect(), total: found.len() })
    }

    /// All CIs that pass, in order.
    pub fn sorted(&self, search: &Search) -> Result<Arc<[Position]>> {
        let can_keep = self.among.is_none() && self.sightings.is_empty();
        if let Some(kept) = can_keep.then(|| self.graph.memo.answer(search)).flatten() {
            return Ok(kept);
        }
        let mut found = self.passing(&search.filter)?;
        // Each sort is stable, so the first part of the order, which comes last, decides most.
        for order in search.order.iter().rev() {
            let sorter = self.sorter(order, &found, found.len() > 1)?;
            let place_of = sorter.column.places(sorter.text_order, order.is_descending);
            self.budget.check()?;
            found.sort_by_cached_key(|ci| sorter.holder(*ci).map_or(Place::Missing, &place_of));
        }
        let found = Arc::from(found);
        if can_keep {
            self.graph.memo.keep_answer(search, &found);
        }
        Ok(found)
    }

    /// Unless it `compares` CIs, the order of text does not matter. So the look-up of one CI needs no other.
    fn sorter(&self, Order { by, is_descending }: &Order<Term>, cis: &[Position], compares: bool) -> Result<Sorter> {
        let mut route = self.route(cis, &by.path)?;
        let column = self.column(&by.selector, route.reached(cis))?;
        let text_order = match compares || !by.path.is_empty() {
            true => self.sorting_order(&by.selector, &column, route.reached(cis)).map_err(|error| error.at("sort"))?,
            false => TextOrder::default(),
        };
        let mut sorter =
            Sorter { column: Arc::clone(&column), text_order, is_descending: *is_descending, holders: None };
        if !by.path.is_empty() {
            let place_of = column.places(text_order, *is_descending);
            let holders = sorter.holders.insert(HashMap::default());
            for ci in cis {
                self.budget.check()?;
                let first = route.holders(*ci).into_iter().min_by_key(|it| place_of(*it));
                holders.extend(first.map(|holder| (*ci, holder)));
            }
        }
        Ok(sorter)
    }
}

impl Sorter {
    fn holder(&self, ci: Position) -> Option<Position> {
        self.holders.as_ref().map_or(Some(ci), |holders| holders.get(&ci).copied())
    }

    fn mark(&self, ci: Position) -> Option<Mark> {
        let value = self.column.value(self.holder(ci)?)?;
        Some(Mark::new(value.kind, value.items().next()?))
    }

    fn key(&self, mark: &Mark) -> Option<SortKey> {
        self.column.sort_key(mark.kind, &mark.text, self.text_order)
    }
}

/// It agrees with [`Column::places`]: in either direction, odd values come after the others, and missing ones last.
fn compare(sorters: &[Sorter], a: &CiCursor, b: &CiCursor) -> Ordering {
    let mut by_keys = sorters.iter().enumerate().map(|(part, sorter)| {
        match [a, b].map(|cursor| sorter.key(cursor.marks.get(part)?.as_ref()?)) {
            [Some(a), Some(b)] => {
                let by_oddness = a.is_odd_one_in(sorter.text_order).cmp(&b.is_odd_one_in(sorter.text_order));
                by_oddness.then(if sorter.is_descending { b.cmp(&a) } else { a.cmp(&b) })
            }
            [a, b] => a.is_none().cmp(&b.is_none()),
        }
    });
    by_keys.find(|order| order.is_ne()).unwrap_or(a.ci.cmp(&b.ci))
}
