//! Which types of CI there are, and which of them are only several sources' names for one sort of thing.
//!
//! Say that 150 CIs have the type `host` in one layer, and that 140 of those have the type `asset` in another. Then
//! both are one kind, which is named after the commoner type.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use stratigraph_model::{Budget, Name, Record, Result, TYPE, visible_value};

use crate::question::{AttributeWhere, Scalar, Where};
use crate::{Graph, Position};

/// The attributes that say what a record is. The first that it has counts.
const TYPE_ATTRIBUTES: [&str; 5] = [TYPE, "ansible.type", "insight_discovery.type", "type", "kind"];

/// The CIs that have one value of a type attribute.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sort {
    pub attribute: &'static str,
    pub value: Name,
}

pub struct Sorts {
    /// For each sort, the commonest of those that are one kind with it.
    leaders: BTreeMap<Sort, Sort>,
}

impl Sorts {
    pub fn of(graph: &Graph, budget: &Budget) -> Result<Self> {
        let mut counts: BTreeMap<Sort, usize> = BTreeMap::new();
        let mut overlaps: BTreeMap<Sort, BTreeMap<Sort, usize>> = BTreeMap::new();
        for position in graph.positions() {
            budget.check()?;
            let sorts = sorts_of(graph, position).sorted().dedup().collect_vec();
            sorts.iter().for_each(|sort| *counts.entry(sort.clone()).or_default() += 1);
            for (sort, other) in sorts.iter().cartesian_product(&sorts).filter(|(sort, other)| sort != other) {
                *overlaps.entry(sort.clone()).or_default().entry(other.clone()).or_default() += 1;
            }
        }
        // A sort follows a commoner one that more than half of its CIs have too.
        let mut leaders: BTreeMap<Sort, Sort> = BTreeMap::new();
        for (sort, count) in counts.iter().sorted_by_key(|(_, count)| Reverse(**count)) {
            let mostly = overlaps.get(sort).into_iter().flatten().filter(|(_, both)| **both * 2 > *count);
            let leader = mostly.sorted_by_key(|(_, both)| Reverse(**both)).find_map(|(other, _)| leaders.get(other));
            leaders.insert(sort.clone(), leader.unwrap_or(sort).clone());
        }
        Ok(Self { leaders })
    }

    /// That of the CI's highest layer which has a sort.
    pub fn leader_of(&self, graph: &Graph, position: Position) -> Option<Sort> {
        self.leaders.get(&sorts_of(graph, position).next()?).cloned()
    }

    /// It finds the CIs of the leader, and of the sorts that follow it.
    pub fn filter_of(&self, leader: &Sort) -> Where {
        let members = self.leaders.iter().filter(|(_, each)| *each == leader);
        let conditions = members.map(|(sort, _)| {
            let equals = Some(Scalar(sort.value.to_string()));
            Where::Attribute(Box::new(AttributeWhere { name: sort.attribute.to_owned(), equals, ..Default::default() }))
        });
        conditions.exactly_one().unwrap_or_else(|several| Where::Or(several.collect()))
    }
}

/// One for each of the CI's records, highest layer first, as far as a condition would see it.
fn sorts_of(graph: &Graph, position: Position) -> impl Iterator<Item = Sort> {
    let records = graph.records(position);
    let all = records.clone();
    records.filter_map(move |record: &Record| {
        let (attribute, value) = TYPE_ATTRIBUTES.into_iter().find_map(|name| Some((name, record.scalar(name)?)))?;
        let visible = visible_value(all.clone(), attribute)?;
        (attribute == TYPE || visible.items().eq([value])).then(|| Sort { attribute, value: value.into() })
    })
}
