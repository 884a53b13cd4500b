//! Runs queries on sorted lists of CIs.
//!
//! No list is ever read whole. An intersection leaps from list to list, so its cost follows the
//! shortest. A CI that fails a filter is dropped from that filter's copy of the lists, so it is
//! passed over once however many candidates ask. Together these keep matching linear.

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
    Spare,
}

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
    foreign: Option<Lists>,
    spare: Option<Lists>,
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
    pub fn insert(&mut self, (key, ci): (Key, CiId)) {
        for lists in [Some(&mut self.all), self.foreign.as_mut(), self.spare.as_mut()].into_iter().flatten() {
            lists.entry(key).and_modify(|list| list.insert(ci)).or_insert(List::One(ci));
        }
    }

    /// The first `limit` CIs that the query finds and that `passes` the filter, best first.
    pub fn find(
        &mut self,
        query: &Query,
        filter: Filter,
        limit: usize,
        passes: &dyn Fn(Filter, CiId) -> bool,
    ) -> Found {
        let mut walk = Walk { index: self, passes, limit, found: Found::new() };
        walk.collect(query, filter, &mut SmallVec::new());
        walk.found
    }
}

struct Walk<'a> {
    index: &'a mut Index,
    passes: &'a dyn Fn(Filter, CiId) -> bool,
    limit: usize,
    found: Found,
}

impl Walk<'_> {
    /// Adds the CIs of `query`, in its order, that are also in each of `within`.
    fn collect<'q>(&mut self, query: &'q Query, filter: Filter, within: &mut SmallVec<[&'q Query; 4]>) {
        let outer = within.len();
        match query {
            Query::Union(parts) => parts.iter().for_each(|part| self.collect(part, filter, within)),
            Query::InOtherLayers(inner) if filter != Filter::Spare => self.collect(inner, Filter::Foreign, within),
            Query::InOtherLayers(_) | Query::Nothing => {}
            Query::Intersect(parts) => {
                let Some((first, rest)) = parts.split_first() else { return };
                within.extend(rest);
                self.collect(first, filter, within);
            }
            Query::One(_) | Query::List(_) | Query::Except(_) | Query::OnlyIfUnique(_) => {
                within.insert(0, query);
                let mut from = CiId::MIN;
                while self.found.len() < self.limit
                    && let Some(ci) = self.seek_all(within.iter().copied(), filter, from)
                {
                    if !self.found.contains(&ci) {
                        self.found.push(ci);
                    }
                    from = ci.plus(1);
                }
                within.remove(0);
            }
        }
        within.truncate(outer);
    }

    /// The lowest CI from `from` on that the query finds.
    fn seek(&mut self, query: &Query, filter: Filter, from: CiId) -> Option<CiId> {
        match query {
            Query::One(ci) => (*ci >= from && (self.passes)(filter, *ci)).then_some(*ci),
            Query::List(key) => self.seek_in_list(*key, filter, from),
            Query::Union(parts) => parts.iter().filter_map(|part| self.seek(part, filter, from)).min(),
            Query::Intersect(parts) => self.seek_all(parts.iter(), filter, from),
            Query::InOtherLayers(inner) if filter != Filter::Spare => self.seek(inner, Filter::Foreign, from),
            Query::InOtherLayers(_) | Query::Nothing => None,
            Query::Except(pair) => {
                let mut ci = self.seek(&pair[0], filter, from)?;
                while self.seek(&pair[1], filter, ci) == Some(ci) {
                    ci = self.seek(&pair[0], filter, ci.plus(1))?;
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
        let (needed, mut agreeing) = (queries.len(), 0);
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
        let Index { all, foreign, spare } = &mut *self.index;
        let lists = match filter {
            Filter::Any => all,
            Filter::Foreign => foreign.get_or_insert_with(|| all.clone()),
            Filter::Spare => spare.get_or_insert_with(|| all.clone()),
        };
        lists.get_mut(&key)?.seek(from, |ci| (self.passes)(filter, ci))
    }
}
