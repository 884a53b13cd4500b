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
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use stratigraph_model::CiId;

use super::query::Query;
use super::shapes::Key;

pub type Found = SmallVec<[CiId; 2]>;

/// Which CIs a search wants. One that was not eligible stays so for the rest of the ingest.
#[derive(Clone, Copy, PartialEq)]
pub enum Eligibility {
    Any,
    /// It has no attribute in the write layer, stored or just placed.
    Foreign,
    /// It has attributes in the stored write layer, or in what that remembers, and is nobody's target.
    Unclaimed,
}

/// What a search is for.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub eligibility: Eligibility,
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
    /// Searches do not change these, so an index that is kept between ingests lends them.
    all: Arc<Lists>,
    /// The copies for the two filters. Most ingests use neither, so each is made at its first search.
    foreign: Option<Lists>,
    unclaimed: Option<Lists>,
    /// How often a list has been searched.
    pub steps: usize,
}

impl List {
    fn insert(&mut self, ci: CiId) {
        match self {
            Self::One(only) => *self = Self::Many([*only, ci].into()),
            Self::Many(cis) => _ = cis.insert(ci),
        }
    }

    /// Tells whether any CI is left.
    fn remove(&mut self, ci: CiId) -> bool {
        match self {
            Self::One(only) => *only != ci,
            Self::Many(cis) => {
                cis.remove(&ci);
                !cis.is_empty()
            }
        }
    }

    fn first_from(&self, from: CiId) -> Option<CiId> {
        match self {
            Self::One(only) => (*only >= from).then_some(*only),
            Self::Many(cis) => cis.range(from..).next().copied(),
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
        for lists in copies.chain([Arc::make_mut(&mut self.all)]) {
            lists.entry(key).and_modify(|list| list.insert(ci)).or_insert(List::One(ci));
        }
    }

    pub fn remove(&mut self, key: Key, ci: CiId) {
        let copies = self.foreign.iter_mut().chain(&mut self.unclaimed);
        for lists in copies.chain([Arc::make_mut(&mut self.all)]) {
            if lists.get_mut(&key).is_some_and(|list| !list.remove(ci)) {
                lists.remove(&key);
            }
        }
    }

    /// The same lists, for searches of their own.
    pub fn lend(&self) -> Self {
        Self { all: Arc::clone(&self.all), ..Self::default() }
    }

    /// The CIs that the query finds, best first. `passes` tells whether a CI is eligible.
    pub fn find(&mut self, query: &Query, wanted: Wanted, passes: &dyn Fn(Eligibility, CiId) -> bool) -> Found {
        let mut walk = Walk { index: self, passes, limit: wanted.limit, found: Found::new() };
        walk.collect(query, wanted.eligibility, &mut SmallVec::new());
        walk.found
    }
}

/// One search in progress.
struct Walk<'a> {
    index: &'a mut Index,
    passes: &'a dyn Fn(Eligibility, CiId) -> bool,
    limit: usize,
    found: Found,
}

impl Walk<'_> {
    /// Adds the CIs of `query`, in its order, that are also in each of `within`.
    ///
    /// Order matters, as the first CI becomes the target: a union gives those of its first part first, and an
    /// intersection has the order of its first part. So this descends to the queries whose order is simply by ID, and
    /// takes the other parts of the intersections along in `within`.
    fn collect<'q>(&mut self, query: &'q Query, eligibility: Eligibility, within: &mut SmallVec<[&'q Query; 4]>) {
        match query {
            Query::Union(parts) => parts.iter().for_each(|part| self.collect(part, eligibility, within)),
            Query::Intersect(parts) => {
                let Some((first, rest)) = parts.split_first() else { return };
                let outer_count = within.len();
                within.extend(rest);
                self.collect(first, eligibility, within);
                within.truncate(outer_count);
            }
            // An unclaimed CI is in the write layer, so no CI is both that and foreign.
            Query::InOtherLayers(_) if eligibility == Eligibility::Unclaimed => {}
            Query::InOtherLayers(inner) => self.collect(inner, Eligibility::Foreign, within),
            Query::Nothing => {}
            Query::One(_) | Query::List(_) | Query::Except(_) | Query::OnlyIfUnique(_) => {
                within.insert(0, query);
                self.collect_by_id(within, eligibility);
                within.remove(0);
            }
        }
    }

    /// Adds the CIs that all the queries find, lowest first.
    fn collect_by_id(&mut self, queries: &[&Query], eligibility: Eligibility) {
        let mut from = CiId::MIN;
        while self.found.len() < self.limit
            && let Some(ci) = self.seek_all(queries.iter().copied(), eligibility, from)
        {
            // An earlier part of a union may have found it too.
            if !self.found.contains(&ci) {
                self.found.push(ci);
            }
            from = ci.plus(1);
        }
    }

    /// The lowest CI from `from` on that the query finds.
    fn seek(&mut self, query: &Query, eligibility: Eligibility, from: CiId) -> Option<CiId> {
        match query {
            Query::One(ci) => (*ci >= from && (self.passes)(eligibility, *ci)).then_some(*ci),
            Query::List(key) => self.seek_in_list(*key, eligibility, from),
            Query::Union(parts) => parts.iter().filter_map(|part| self.seek(part, eligibility, from)).min(),
            Query::Intersect(parts) => self.seek_all(parts.iter(), eligibility, from),
            Query::InOtherLayers(inner) if eligibility != Eligibility::Unclaimed => {
                self.seek(inner, Eligibility::Foreign, from)
            }
            Query::InOtherLayers(_) | Query::Nothing => None,
            Query::Except(pair) => {
                let [included, excluded] = &**pair;
                let mut ci = self.seek(included, eligibility, from)?;
                while self.seek(excluded, eligibility, ci) == Some(ci) {
                    ci = self.seek(included, eligibility, ci.plus(1))?;
                }
                Some(ci)
            }
            Query::OnlyIfUnique(inner) => {
                // CIs that the filter refuses count too, or what is unique would depend on the methods around it.
                let first = self.seek(inner, Eligibility::Any, CiId::MIN)?;
                let is_wanted = first >= from && (self.passes)(eligibility, first);
                (is_wanted && self.seek(inner, Eligibility::Any, first.plus(1)).is_none()).then_some(first)
            }
        }
    }

    /// The lowest CI from `from` on that all the queries find.
    fn seek_all<'q>(
        &mut self,
        queries: impl ExactSizeIterator<Item = &'q Query> + Clone,
        eligibility: Eligibility,
        mut from: CiId,
    ) -> Option<CiId> {
        // The queries take turns to raise `from`, until all of them in a row have left it as it is.
        let needed = queries.len();
        let mut agreeing = 0;
        for query in queries.cycle() {
            let next = self.seek(query, eligibility, from)?;
            agreeing = if next == from { agreeing + 1 } else { 1 };
            from = next;
            if agreeing == needed {
                return Some(from);
            }
        }
        None
    }

    fn seek_in_list(&mut self, key: Key, eligibility: Eligibility, from: CiId) -> Option<CiId> {
        let Index { all, foreign, unclaimed, steps } = &mut *self.index;
        *steps += 1;
        let copy = match eligibility {
            Eligibility::Any => return all.get(&key)?.first_from(from),
            Eligibility::Foreign => foreign,
            Eligibility::Unclaimed => unclaimed,
        };
        let lists = copy.get_or_insert_with(|| Lists::clone(all));
        lists.get_mut(&key)?.seek(from, |ci| (self.passes)(eligibility, ci))
    }
}
