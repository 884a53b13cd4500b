//! Runs queries on sorted lists of CIs.
//!
//! No list is ever read whole. An intersection leaps from list to list, so its cost follows the
//! shortest. A CI that fails a filter is dropped from that filter's copy of the lists, so it is
//! passed over once however many candidates ask. Together these keep matching linear.
//!
//! Say that a candidate seeks the port `eth0` of one host:
//!
//! ```text
//! name = eth0          2  7  12  17  22  …
//! ports of that host   12  13  14
//! ```
//!
//! The first list offers 2. The second has nothing before 12, so the first leaps to 12. Both agree, and that is a hit.

use std::collections::BTreeSet;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::query::Query;
use super::shapes::Key;
use crate::model::CiId;

pub type Found = SmallVec<[CiId; 2]>;

/// Which CIs a search wants. One that a filter has refused is refused for the rest of the ingest.
#[derive(Clone, Copy, PartialEq)]
pub enum Filter {
    Any,
    /// It has no attribute in the write layer, stored or just placed.
    Foreign,
    /// It has attributes in the stored write layer, or in what that remembers, and is nobody's target.
    Unclaimed,
}

/// What a search is for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub filter: Filter,
    /// The search ends when it has so many CIs.
    pub limit: usize,
}

/// For each value or relation that ID methods look for, the CIs that have it.
type Lists = HashMap<Key, List>;

/// Most lists have one CI, and so need no allocation.
#[derive(Clone)]
enum List {
    One(CiId),
    Many(BTreeSet<CiId>),
}

#[derive(Default)]
pub struct Index {
    all: Lists,
    /// The copies for the two filters. Most ingests use neither, so each is made at its first search.
    foreign: Option<Lists>,
    unclaimed: Option<Lists>,
}

impl List {
    fn insert(&mut self, ci: CiId) {
        match self {
            Self::One(only) => *self = Self::Many([*only, ci].into()),
            Self::Many(cis) => _ = cis.insert(ci),
        }
    }

    /// The lowest CI from `from` on that passes. It drops those that it meets and that do not.
    fn seek(&mut self, from: CiId, passes: impl Fn(CiId) -> bool) -> Option<CiId> {
        match self {
            Self::One(only) => (*only >= from && passes(*only)).then_some(*only),
            Self::Many(cis) => loop {
                let ci = *cis.range(from..).next()?;
                if passes(ci) {
                    return Some(ci);
                }
                cis.remove(&ci);
            },
        }
    }
}

impl Index {
    pub fn insert(&mut self, key: Key, ci: CiId) {
        let copies = self.foreign.iter_mut().chain(&mut self.unclaimed);
        for lists in copies.chain([&mut self.all]) {
            lists.entry(key).and_modify(|list| list.insert(ci)).or_insert(List::One(ci));
        }
    }

    /// The CIs that the query finds, best first. `passes` tells whether a CI passes a filter.
    pub fn find(&mut self, query: &Query, wanted: Wanted, passes: &dyn Fn(Filter, CiId) -> bool) -> Found {
        let mut walk = Walk { index: self, passes, limit: wanted.limit, found: Found::new() };
        walk.collect(query, wanted.filter, &mut SmallVec::new());
        walk.found
    }
}

/// One search in progress.
struct Walk<'a> {
    index: &'a mut Index,
    passes: &'a dyn Fn(Filter, CiId) -> bool,
    limit: usize,
    found: Found,
}

impl Walk<'_> {
    /// Adds the CIs of `query`, in its order, that are also in each of `within`.
    ///
    /// Order matters, as the first CI becomes the target: a union gives those of its first part first, and an
    /// intersection has the order of its first part. So this descends to the queries whose order is simply by ID, and
    /// takes the other parts of the intersections along in `within`.
    fn collect<'q>(&mut self, query: &'q Query, filter: Filter, within: &mut SmallVec<[&'q Query; 4]>) {
        match query {
            Query::Union(parts) => parts.iter().for_each(|part| self.collect(part, filter, within)),
            Query::Intersect(parts) => {
                let Some((first, rest)) = parts.split_first() else { return };
                let outer_count = within.len();
                within.extend(rest);
                self.collect(first, filter, within);
                within.truncate(outer_count);
            }
            // An unclaimed CI is in the write layer, so no CI is both that and foreign.
            Query::InOtherLayers(_) if filter == Filter::Unclaimed => {}
            Query::InOtherLayers(inner) => self.collect(inner, Filter::Foreign, within),
            Query::Nothing => {}
            Query::One(_) | Query::List(_) | Query::Except(_) | Query::OnlyIfUnique(_) => {
                within.insert(0, query);
                self.collect_by_id(within, filter);
                within.remove(0);
            }
        }
    }

    /// Adds the CIs that all the queries find, lowest first.
    fn collect_by_id(&mut self, queries: &[&Query], filter: Filter) {
        let mut from = CiId::MIN;
        while self.found.len() < self.limit
            && let Some(ci) = self.seek_all(queries.iter().copied(), filter, from)
        {
            // An earlier part of a union may have found it too.
            if !self.found.contains(&ci) {
                self.found.push(ci);
            }
            from = ci.plus(1);
        }
    }

    /// The lowest CI from `from` on that the query finds.
    fn seek(&mut self, query: &Query, filter: Filter, from: CiId) -> Option<CiId> {
        match query {
            Query::One(ci) => (*ci >= from && (self.passes)(filter, *ci)).then_some(*ci),
            Query::List(key) => self.seek_in_list(*key, filter, from),
            Query::Union(parts) => parts.iter().filter_map(|part| self.seek(part, filter, from)).min(),
            Query::Intersect(parts) => self.seek_all(parts.iter(), filter, from),
            Query::InOtherLayers(inner) if filter != Filter::Unclaimed => self.seek(inner, Filter::Foreign, from),
            Query::InOtherLayers(_) | Query::Nothing => None,
            Query::Except(pair) => {
                let [included, excluded] = &**pair;
                let mut ci = self.seek(included, filter, from)?;
                while self.seek(excluded, filter, ci) == Some(ci) {
                    ci = self.seek(included, filter, ci.plus(1))?;
                }
                Some(ci)
            }
            Query::OnlyIfUnique(inner) => {
                // CIs that the filter refuses count too, or what is unique would depend on the methods around it.
                let first = self.seek(inner, Filter::Any, CiId::MIN)?;
                let is_wanted = first >= from && (self.passes)(filter, first);
                (is_wanted && self.seek(inner, Filter::Any, first.plus(1)).is_none()).then_some(first)
            }
        }
    }

    /// The lowest CI from `from` on that all the queries find.
    fn seek_all<'q>(
        &mut self,
        queries: impl ExactSizeIterator<Item = &'q Query> + Clone,
        filter: Filter,
        mut from: CiId,
    ) -> Option<CiId> {
        // The queries take turns to raise `from`, until all of them in a row have left it as it is.
        let needed = queries.len();
        let mut agreeing = 0;
        for query in queries.cycle() {
            let next = self.seek(query, filter, from)?;
            agreeing = if next == from { agreeing + 1 } else { 1 };
            from = next;
            if agreeing == needed {
                return Some(from);
            }
        }
        None
    }

    fn seek_in_list(&mut self, key: Key, filter: Filter, from: CiId) -> Option<CiId> {
        let Index { all, foreign, unclaimed } = &mut *self.index;
        let lists = match filter {
            Filter::Any => all,
            Filter::Foreign => foreign.get_or_insert_with(|| all.clone()),
            Filter::Unclaimed => unclaimed.get_or_insert_with(|| all.clone()),
        };
        lists.get_mut(&key)?.seek(from, |ci| (self.passes)(filter, ci))
    }
}
