//! Which layer wins, and what a mask hides. Every read and every match takes these rules from here.
//!
//! Each function gets what the layers of a view say, highest layer first.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{CiId, Edge, Record, Value};

/// An attribute's visible value, and where it comes from.
pub struct Winner<'a> {
    /// The position of its record among those that were given.
    pub place: usize,
    pub value: Value<'a>,
}

/// The highest layer that has an attribute decides it. If that has a mask, the attribute is hidden.
pub fn winner<'a>(records: impl IntoIterator<Item = &'a Record>, name: &str) -> Option<Winner<'a>> {
    let mut records = records.into_iter().enumerate();
    let highest = records.find_map(|(place, record)| Some(Winner { place, value: record.get(name)? }));
    highest.filter(|highest| !highest.value.is_mask())
}

/// The value of the [`winner`].
pub fn visible_value<'a>(records: impl IntoIterator<Item = &'a Record>, name: &str) -> Option<Value<'a>> {
    winner(records, name).map(|winner| winner.value)
}

/// Each layer's value from the highest down, as far as no mask hides it.
pub fn unmasked_values<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    name: &str,
) -> impl Iterator<Item = Value<'a>> {
    records.into_iter().filter_map(move |record| record.get(name)).take_while(|value| !value.is_mask())
}

/// The [`visible_value`] of each attribute.
pub fn visible_record<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Record {
    let mut first_two = records.clone();
    match (first_two.next(), first_two.next()) {
        (Some(only), None) => only.without_masks(),
        _ => Record::overlay(records).without_masks(),
    }
}

pub fn has_visible_attribute<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> bool {
    let top_has_one = |top: &Record| top.iter().any(|(_, value)| !value.is_mask());
    records.clone().next().is_some_and(top_has_one) || !visible_record(records).is_empty()
}

/// For each visible attribute, what the layers say about it. The first value is the one that wins.
pub fn visible_stacks<'a>(records: impl IntoIterator<Item = &'a Record>) -> BTreeMap<&'a str, Vec<Value<'a>>> {
    let mut stacks: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for (name, value) in records.into_iter().flat_map(Record::iter) {
        stacks.entry(name).or_default().push(value);
    }
    stacks.retain(|_, stack| stack.first().is_some_and(|winner| !winner.is_mask()));
    stacks
}

/// Shows each relation that no higher layer masks, once for each layer that states it, with that layer's position.
pub fn for_each_visible_edge<'a, Edges: IntoIterator<Item = (&'a Edge, &'a Record)>>(
    layers: impl IntoIterator<Item = Edges>,
    mut visit: impl FnMut(usize, &'a Edge, &'a Record),
) {
    let mut masks_above = Masks::default();
    for (position, edges) in layers.into_iter().enumerate() {
        let mut own_masks = Vec::new();
        for (edge, record) in edges {
            if edge.is_mask() {
                own_masks.push(edge);
            } else if !masks_above.hide(edge.triple(), edge.key()) {
                visit(position, edge, record);
            }
        }
        own_masks.into_iter().for_each(|mask| masks_above.add(mask));
    }
}

/// Some masks of relations. One without a key hides the relations of all keys.
#[derive(Default)]
pub struct Masks<'a>(HashSet<(Triple<'a>, Option<&'a str>)>);

type Triple<'a> = (CiId, &'a str, CiId);

impl<'a> Masks<'a> {
    pub fn add(&mut self, mask: &'a Edge) {
        self.0.insert((mask.triple(), mask.key()));
    }

    pub fn hide(&self, triple: Triple, key: Option<&str>) -> bool {
        !self.0.is_empty() && (self.0.contains(&(triple, None)) || self.0.contains(&(triple, key)))
    }
}
