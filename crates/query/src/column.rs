//! One attribute's visible values for all CIs of a graph.
//!
//! Each distinct value is kept once, under a code. For `Debian`, nothing, `Debian` and `Alpine`, the values are
//! `Debian` and `Alpine`, and the codes are 0, none, 0 and 1. So a condition is tested once for each distinct value,
//! and an order compares the ranks of codes.

use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;
use serde_json::Value as Json;
use stratigraph_model::{AttributesBuilder, Budget, Record, Result, Value, ValueList, ValueType, visible_value};

use super::{CompareAs, Graph, Position, Selector, SortKey};

/// The code and the rank of a CI that has no value. It is above all others.
pub(super) const NONE: u32 = u32::MAX;

pub(super) struct Column {
    compare_as: Option<CompareAs>,
    codes: Vec<u32>,
    values: ValueList,
    /// For each code. Values that compare as equal have the same.
    ranks: OnceLock<Vec<u32>>,
}

impl Column {
    pub fn new(graph: &Graph, selector: &Selector, budget: &Budget) -> Result<Self> {
        let mut values = ValueList::default();
        let mut add = |value: Value| {
            values.push(value);
            values.iter().len() as u32 - 1
        };
        // A stored value is converted once. Different ones may give the same.
        let mut of_stored: HashMap<(usize, Value), u32> = HashMap::default();
        let mut of_converted: HashMap<Record, u32> = HashMap::default();
        let mut add_converted = |converted: Record, add: &mut dyn FnMut(Value) -> u32| {
            *of_converted
                .entry(converted)
                .or_insert_with_key(|it| it.iter().next().map_or(NONE, |(_, value)| add(value)))
        };
        let mut codes = Vec::with_capacity(graph.ids().len());
        for position in graph.positions() {
            budget.check()?;
            let code = match &selector.field {
                Some(field) => field.winner(graph.layered_records(position)).map(|statement| {
                    *of_stored.entry((statement.source, statement.value)).or_insert_with(|| {
                        let converted = field.read(statement, |value| Record::from_sorted([("", value)]));
                        add_converted(converted.ok().flatten().unwrap_or_default(), &mut add)
                    })
                }),
                None => visible_value(graph.records(position), &selector.name).map(|value| {
                    *of_stored.entry((0, value)).or_insert_with(|| match selector.path.as_slice() {
                        [] => add(value),
                        path => add_converted(part_of(value, path), &mut add),
                    })
                }),
            };
            codes.push(code.unwrap_or(NONE));
        }
        Ok(Self { compare_as: selector.compare_as, codes, values, ranks: OnceLock::new() })
    }

    pub fn code(&self, position: Position) -> u32 {
        self.codes[position as usize]
    }

    pub fn value_of_code(&self, code: u32) -> Option<Value<'_>> {
        (code != NONE).then(|| self.values.get(code as usize))
    }

    pub fn value(&self, position: Position) -> Option<Value<'_>> {
        self.value_of_code(self.code(position))
    }

    /// By code.
    pub fn distinct(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        self.values.iter()
    }

    pub fn sort_key(&self, position: Position) -> Option<SortKey> {
        SortKey::of(self.value(position)?, self.compare_as)
    }

    /// Gives each position a number that sorts as its [`Self::sort_key`] does, or [`NONE`].
    pub fn ranks(&self) -> impl Fn(Position) -> u32 {
        let ranks = self.ranks.get_or_init(|| {
            let keyed =
                self.distinct().enumerate().filter_map(|(code, it)| Some((SortKey::of(it, self.compare_as)?, code)));
            let sorted = keyed.sorted_unstable().collect_vec();
            let mut ranks = vec![NONE; self.distinct().len()];
            for (rank, equals) in (0..).zip(sorted.chunk_by(|a, b| a.0 == b.0)) {
                equals.iter().for_each(|(_, code)| ranks[*code] = rank);
            }
            ranks
        });
        move |position| ranks.get(self.code(position) as usize).copied().unwrap_or(NONE)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.codes) + self.values.bytes() + self.distinct().len() * size_of::<u32>()
    }
}

/// A record with what the path leads to as its one attribute, or an empty one.
pub(super) fn part_of(value: Value, path: &[String]) -> Record {
    let documents = value.items().filter(|_| value.kind == ValueType::Json);
    let documents: Vec<Json> = documents.filter_map(|text| serde_json::from_str(text).ok()).collect();
    let mut found = Vec::new();
    documents.iter().for_each(|document| descend(document, path, &mut found));
    let part = match found.as_slice() {
        [] => Json::Null,
        [only] => Json::clone(only),
        several => several.iter().copied().cloned().collect(),
    };
    let mut builder = AttributesBuilder::default();
    builder.add_json("part", &part);
    builder.finish().valid
}

/// A field of a list is that field of each item, and a number is the item at that place.
fn descend<'a>(node: &'a Json, path: &[String], found: &mut Vec<&'a Json>) {
    match (node, path) {
        (Json::Null, _) => {}
        (Json::Array(items), [step, rest @ ..]) if let Ok(place) = step.parse::<usize>() => {
            items.get(place).inspect(|item| descend(item, rest, found));
        }
        (Json::Array(items), _) => items.iter().for_each(|item| descend(item, path, found)),
        (_, []) => found.push(node),
        (_, [step, rest @ ..]) => _ = node.get(step).inspect(|field| descend(field, rest, found)),
    }
}
