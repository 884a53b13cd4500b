//! Puts the CIs that pass in order, and cuts a page out of them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{CiId, Listing, Page, Result};

use super::column::NONE;
use super::{Evaluation, Filter, Position, Search, SortKey};

/// A CI's place in a list. It has the values too, so that it holds when the CI changes or goes, and on any server.
#[derive(Clone, Debug, PartialEq)]
pub struct CiCursor {
    /// One for each part of the order. Those that are missing at the end count as `None`.
    pub keys: Vec<Option<SortKey>>,
    pub ci: CiId,
}

impl Evaluation<'_> {
    /// The CIs that pass, each as its cursor.
    pub fn page(&self, search: &Search, page: &Page<CiCursor>) -> Result<Listing<CiCursor>> {
        let found = self.sorted(search)?;
        let columns: Vec<_> =
            search.order.iter().map(|order| self.graph.column(&order.by, self.budget)).try_collect()?;
        let cursor = |ci: &Position| CiCursor {
            keys: columns.iter().map(|column| column.sort_key(*ci)).collect(),
            ci: self.graph.id(*ci),
        };
        let first = match &page.after {
            Some(after) => found.partition_point(|ci| compare(search, &cursor(ci), after).is_le()),
            None => 0,
        };
        Ok(Listing { items: found[first..].iter().take(page.limit).map(cursor).collect(), total: found.len() })
    }

    /// All CIs that pass, in order.
    pub fn sorted(&self, search: &Search) -> Result<Arc<[Position]>> {
        let can_keep = self.among.is_none() && !search.filter.as_ref().is_some_and(Filter::asks_when_seen);
        if let Some(kept) = can_keep.then(|| self.graph.memo.answer(search)).flatten() {
            return Ok(kept);
        }
        let mut found = self.passing(search.filter.as_ref())?;
        // Each sort is stable, so the first part of the order, which comes last, decides most.
        for order in search.order.iter().rev() {
            let column = self.graph.column(&order.by, self.budget)?;
            let rank_of = column.ranks();
            self.budget.check()?;
            found.sort_by_cached_key(|ci| match rank_of(*ci) {
                rank if order.is_descending && rank != NONE => NONE - 1 - rank,
                rank => rank,
            });
        }
        let found = Arc::from(found);
        if can_keep {
            self.graph.memo.keep_answer(search, &found);
        }
        Ok(found)
    }
}

/// CIs without a value come last, in either direction.
fn compare(search: &Search, a: &CiCursor, b: &CiCursor) -> Ordering {
    let mut by_keys = search.order.iter().enumerate().map(|(part, order)| {
        match [a, b].map(|cursor| cursor.keys.get(part).and_then(Option::as_ref)) {
            [Some(a), Some(b)] if order.is_descending => b.cmp(a),
            [Some(a), Some(b)] => a.cmp(b),
            [a, b] => a.is_none().cmp(&b.is_none()),
        }
    });
    by_keys.find(|order| order.is_ne()).unwrap_or(a.ci.cmp(&b.ci))
}

/// The CI's key, and after a colon its one sort key, or a JSON list of several.
impl fmt::Display for CiCursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let given = self.keys.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        match &self.keys[..given] {
            [] => write!(f, "{}", self.ci.0),
            [Some(only)] => write!(f, "{}:{only}", self.ci.0),
            several => {
                let texts: serde_json::Value = several.iter().map(|key| key.as_ref().map(SortKey::to_string)).collect();
                write!(f, "{}:{texts}", self.ci.0)
            }
        }
    }
}

impl FromStr for CiCursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (ci, texts) = match text.split_once(':') {
            None => (text, Vec::new()),
            Some((ci, list)) if list.starts_with('[') => (ci, serde_json::from_str(list).map_err(drop)?),
            Some((ci, only)) => (ci, vec![Some(only.to_owned())]),
        };
        let mut keys: Vec<Option<SortKey>> =
            texts.iter().map(|text| text.as_deref().map(str::parse).transpose()).try_collect().map_err(drop)?;
        while keys.pop_if(|key| key.is_none()).is_some() {}
        Ok(Self { keys, ci: CiId(ci.parse().map_err(drop)?) })
    }
}
