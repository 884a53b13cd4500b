//! Reads one value out of a CI's records: an attribute, a field of a kind, or a part of either's JSON.

use std::ops::Range;

use serde_json::Value as Json;
use stratigraph_model::{AttributesBuilder, OwnedValue, Record, Value, ValueType, visible_value};

use crate::{Graph, Origin, Position, Statement, Stored};

/// The value that wins for a CI, as it is stored.
#[derive(Clone, Copy)]
pub(super) struct Stated<'a> {
    /// A position among a field's sources.
    pub source: usize,
    pub value: Value<'a>,
}

impl<'a> From<Statement<'a>> for Stated<'a> {
    fn from(Statement { source, value, .. }: Statement<'a>) -> Self {
        Self { source, value }
    }
}

impl Stored {
    pub(super) fn statement<'a>(&self, graph: &'a Graph, ci: Position) -> Option<Stated<'a>> {
        match &self.origin {
            Origin::Attribute(name) => visible_value(graph.records(ci), name).map(|value| Stated { source: 0, value }),
            Origin::Field(field) => field.winner(graph.layered_records(ci)).map(Stated::from),
            Origin::FieldOfRelation(field) => {
                field.winner(graph.passages().relation(ci)?.state.layered_records()).map(Stated::from)
            }
        }
    }

    /// All that could have such a value.
    pub(super) fn holders(&self, graph: &Graph) -> Range<Position> {
        match self.origin {
            Origin::Attribute(_) | Origin::Field(_) => graph.positions(),
            Origin::FieldOfRelation(_) => graph.passages().positions(),
        }
    }

    /// Whether [`Self::read`] would change nothing.
    pub(super) fn is_as_stated(&self) -> bool {
        self.path.is_empty() && matches!(self.origin, Origin::Attribute(_))
    }

    /// Hands the value to `take`, unless there is none or it does not fit its field.
    pub(super) fn read<T>(&self, Stated { source, value }: Stated, take: impl FnOnce(Value) -> T) -> Option<T> {
        let take_part = |value: Value| match self.path.as_slice() {
            [] => Some(take(value)),
            path => part_of(value, path).iter().next().map(|(_, part)| take(part)),
        };
        match &self.origin {
            Origin::Attribute(_) => take_part(value),
            Origin::Field(field) | Origin::FieldOfRelation(field) => {
                field.read_value(source, value, take_part).ok()??
            }
        }
    }

    pub(super) fn value(&self, graph: &Graph, ci: Position) -> Option<OwnedValue> {
        self.read(self.statement(graph, ci)?, |value| OwnedValue::from(value))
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
