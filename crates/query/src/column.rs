//! One value for each CI of a graph.
//!
//! Each distinct value is kept once, under a code. For `Debian`, nothing, `Debian` and `Alpine`, the values are
//! `Debian` and `Alpine`, and the codes are 0, none, 0 and 1. So a condition is tested once for each distinct value,
//! and an order compares the ranks of codes.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;
use itertools::Itertools;
use stratigraph_model::{AttributesBuilder, Budget, Record, Result, Value, ValueList, ValueType};

use crate::compare::{SortKey, TextOrder};
use crate::question::CompareAs;
use crate::{Filter, Graph, Position, Stored};

/// The code and the rank of a CI that has no value. It is above all others.
pub(super) const NONE: u32 = u32::MAX;

pub(super) struct Column {
    compare_as: Option<CompareAs>,
    codes: Vec<u32>,
    values: ValueList,
    /// The order that all its values give.
    text_order: OnceLock<Option<TextOrder>>,
    /// The one that the values of some peers give, for those that were asked about last.
    text_order_of_peers: Mutex<Option<(Arc<Filter>, TextOrder)>>,
    /// For each order of text.
    ranks: [OnceLock<Ranks>; TextOrder::COUNT],
}

struct Ranks {
    /// Values that compare as equal have the same.
    by_code: Vec<u32>,
    /// From this one on they are of words among numbers or dates.
    first_odd: u32,
}

/// Where a value stands in an order. The least comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Usual(u32),
    Odd(u32),
    Missing,
}

/// The distinct values of a column that is being made.
#[derive(Default)]
struct Distinct {
    values: ValueList,
    of_records: HashMap<Record, u32>,
}

impl Column {
    pub fn stored(graph: &Graph, stored: &Stored, compare_as: Option<CompareAs>, budget: &Budget) -> Result<Self> {
        let mut distinct = Distinct::default();
        // A stored value is converted once. Different ones may give the same.
        let mut known: HashMap<(usize, Value), u32> = HashMap::default();
        let mut codes = Vec::with_capacity(stored.holders(graph).len());
        for position in stored.holders(graph) {
            budget.check()?;
            let code = stored.statement(graph, position).map(|statement| {
                *known.entry((statement.source, statement.value)).or_insert_with(|| match stored.is_as_stated() {
                    true => distinct.add(statement.value),
                    false => distinct.add_record(stored.read(statement, as_record).unwrap_or_default()),
                })
            });
            codes.push(code.unwrap_or(NONE));
        }
        Ok(Self::new(compare_as, codes, distinct))
    }

    /// Only these CIs have a value, which is a text of that type.
    pub fn computed(graph: &Graph, kind: ValueType, texts: impl IntoIterator<Item = (Position, String)>) -> Self {
        let mut distinct = Distinct::default();
        let mut codes = vec![NONE; graph.ids().len()];
        for (ci, text) in texts {
            let mut builder = AttributesBuilder::default();
            builder.add("value", kind, false, &[text]);
            codes[ci as usize] = distinct.add_record(builder.finish().valid);
        }
        Self::new(CompareAs::of_type(kind), codes, distinct)
    }

    fn new(compare_as: Option<CompareAs>, codes: Vec<u32>, Distinct { values, .. }: Distinct) -> Self {
        Self {
            compare_as,
            codes,
            values,
            text_order: OnceLock::new(),
            text_order_of_peers: Mutex::default(),
            ranks: Default::default(),
        }
    }

    #[inline]
    pub fn code(&self, position: Position) -> u32 {
        self.codes[position as usize]
    }

    #[inline]
    pub fn value_of_code(&self, code: u32) -> Option<Value<'_>> {
        (code != NONE).then(|| self.values.get(code as usize))
    }

    #[inline]
    pub fn value(&self, position: Position) -> Option<Value<'_>> {
        self.value_of_code(self.code(position))
    }

    /// The number of codes.
    pub fn distinct(&self) -> usize {
        self.values.iter().len()
    }

    /// The types of its values, with repeats.
    pub fn kinds(&self) -> impl Iterator<Item = ValueType> {
        self.values.iter().map(|value| value.kind).dedup()
    }

    /// The order that all its values give. `None` if any would do.
    pub fn text_order(&self) -> Option<TextOrder> {
        *self.text_order.get_or_init(|| TextOrder::of(self.values.iter().filter(|_| self.compare_as.is_none())))
    }

    /// The order that these CIs' values give.
    pub fn text_order_among(&self, cis: &[Position]) -> Option<TextOrder> {
        let mut is_new = vec![true; self.distinct()];
        let codes = cis.iter().map(|ci| self.code(*ci));
        let codes = codes.filter(|code| is_new.get_mut(*code as usize).is_some_and(std::mem::take));
        TextOrder::of(codes.filter_map(|code| self.value_of_code(code)))
    }

    /// The order that the values of the CIs which pass give. `find` finds those, unless it is known already.
    pub fn text_order_of(
        &self,
        peers: &Arc<Filter>,
        find: impl FnOnce() -> Result<Vec<Position>>,
    ) -> Result<TextOrder> {
        let last = || self.text_order_of_peers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, order)) = last().as_ref().filter(|(known, _)| known == peers) {
            return Ok(*order);
        }
        let order = self.text_order_among(&find()?).unwrap_or_default();
        *last() = Some((Arc::clone(peers), order));
        Ok(order)
    }

    pub fn sort_key(&self, kind: ValueType, item: &str, order: TextOrder) -> Option<SortKey> {
        SortKey::of(kind, item, self.compare_as, order)
    }

    /// Gives each position the place of its value's first item.
    pub fn places(&self, order: TextOrder, is_descending: bool) -> impl Fn(Position) -> Place {
        let Ranks { by_code, first_odd } = self.ranks[order.index()].get_or_init(|| self.rank(order));
        move |position| match by_code.get(self.code(position) as usize).copied().unwrap_or(NONE) {
            NONE => Place::Missing,
            rank if rank < *first_odd => Place::Usual(directed(rank, is_descending)),
            rank => Place::Odd(directed(rank, is_descending)),
        }
    }

    fn rank(&self, order: TextOrder) -> Ranks {
        let keys =
            self.values.iter().map(|value| self.sort_key(value.kind, value.items().next()?, order)).collect_vec();
        let by_code = ranks_of(keys.iter().map(Option::as_ref));
        let odd = by_code.iter().zip(&keys).filter(|(_, key)| key.as_ref().is_some_and(|key| key.is_odd_one_in(order)));
        Ranks { first_odd: odd.map(|(rank, _)| *rank).min().unwrap_or(NONE), by_code }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.codes) + self.values.bytes() + self.distinct() * size_of::<u32>()
    }
}

/// For each key, how many distinct ones are less, or [`NONE`] if it is missing.
pub(super) fn ranks_of<Key: Ord>(keys: impl ExactSizeIterator<Item = Option<Key>>) -> Vec<u32> {
    let mut ranks = vec![NONE; keys.len()];
    let sorted = keys.enumerate().filter_map(|(place, key)| Some((key?, place))).sorted_unstable().collect_vec();
    for (rank, equals) in (0..).zip(sorted.chunk_by(|a, b| a.0 == b.0)) {
        equals.iter().for_each(|(_, place)| ranks[*place] = rank);
    }
    ranks
}

/// Turns the order of ranks round, but for what is missing, which stays last.
pub(super) fn directed(rank: u32, is_descending: bool) -> u32 {
    if is_descending && rank != NONE { NONE - 1 - rank } else { rank }
}

impl Distinct {
    fn add(&mut self, value: Value) -> u32 {
        self.values.push(value);
        self.values.iter().len() as u32 - 1
    }

    /// The record has the value as its one attribute, or is empty.
    fn add_record(&mut self, record: Record) -> u32 {
        if let Some(code) = self.of_records.get(&record) {
            return *code;
        }
        let code = record.iter().next().map_or(NONE, |(_, value)| self.add(value));
        self.of_records.insert(record, code);
        code
    }
}

fn as_record(value: Value) -> Record {
    Record::from_sorted([("", value)])
}
