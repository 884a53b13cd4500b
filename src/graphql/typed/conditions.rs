//! Turns a typed `where` and `orderBy` into the evaluator's filters and orders.

use std::ops::Bound::{Excluded, Included};

use itertools::Itertools;
use serde_json::{Map, Value as Json};
use stratigraph_model::{Code, Error, Result, Scratch, text_of};
use stratigraph_query::kinds::KindField;
use stratigraph_query::{AttributeFilter, Condition, Filter, Order, Related};

use super::arguments::{list, object};
use super::{KindRef, TypedView};
use crate::graphql::reading::filter::{MAX_CONDITIONS, MAX_SELECTORS, too_many_conditions};

struct Reader<'a> {
    typed_view: &'a TypedView,
    conditions: usize,
    scratch: Scratch,
}

/// The CIs of the kind that pass `given`.
pub fn filter(kind: &KindRef, given: &Json, typed_view: &TypedView) -> Result<Filter> {
    let mut reader = Reader { typed_view, conditions: 0, scratch: typed_view.viewer.budget().scratch() };
    reader.of_kind(kind, given).map_err(|error| error.at("where"))
}

pub fn order(kind: &KindRef, given: &Json, typed_view: &TypedView) -> Result<Vec<Order>> {
    if list(given).len() > MAX_SELECTORS {
        return Err(
            Error::new(Code::LimitExceeded, format_args!("it has more than {MAX_SELECTORS} fields")).at("orderBy")
        );
    }
    for part in list(given) {
        object(part, "{ field: name }").map_err(|error| error.at("orderBy"))?;
    }
    let part = |part: &Json| {
        let by = kind.field(part["field"].as_str()?)?.selector(&typed_view.layers);
        Some(Order { by, is_descending: part["descending"] == true })
    };
    Ok(list(given).iter().filter_map(part).collect())
}

/// A field that is null is as if it were left out.
fn given_fields(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flat_map(Map::iter).filter(|(_, value)| !value.is_null())
}

impl Reader<'_> {
    fn of_kind(&mut self, kind: &KindRef, given: &Json) -> Result<Filter> {
        let mut parts = vec![kind.filter(&self.typed_view.layers)];
        parts.extend(self.parts(kind, given)?);
        Ok(Filter::And(parts))
    }

    /// All of these must hold.
    fn parts(&mut self, kind: &KindRef, given: &Json) -> Result<Vec<Filter>> {
        let mut parts = Vec::new();
        for (name, value) in given_fields(object(given, r#"{ name: { eq: "a" } }"#)?) {
            self.count()?;
            let object_like = |example| object(value, example).map_err(|error| error.at(name));
            let mut each = || -> Result<Vec<Filter>> {
                list(value)
                    .iter()
                    .map(|inner| self.count().and_then(|()| self.parts(kind, inner)).map(Filter::And))
                    .collect()
            };
            match (name.as_str(), kind.field(name), kind.relations.iter().find(|it| it.name == *name)) {
                ("and", ..) => parts.extend(each()?),
                ("or", ..) => parts.push(Filter::Or(each()?)),
                ("not", ..) => parts.push(Filter::Not(Box::new(Filter::And(each()?)))),
                (_, Some(field), _) => parts.extend(self.of_field(field, object_like("{ eq: … }")?)),
                (_, _, Some(relation)) => {
                    for (quantifier, inner) in given_fields(object_like("{ some: {} }")?) {
                        let other = self.of_kind(&kind.other(relation.target), inner)?;
                        self.scratch.spend(other.bytes() * relation.follow.len())?;
                        let some =
                            Related { other, ..kind.kinds.related(relation, &self.typed_view.layers) }.into_filter();
                        // The inner conditions stand once for each predicate, which nesting would multiply.
                        if some.all().len() > MAX_CONDITIONS * MAX_CONDITIONS {
                            return Err(too_many_conditions());
                        }
                        parts.push(if quantifier == "none" { Filter::Not(Box::new(some)) } else { some });
                    }
                }
                _ => {}
            }
        }
        Ok(parts)
    }

    fn of_field(&self, field: &KindField, given: &Json) -> Vec<Filter> {
        let condition = |(name, value): (&String, &Json)| {
            let text = || text_of(value).into_owned();
            Some(match name.as_str() {
                "eq" | "in" => Condition::OneOf(list(value).iter().map(|item| text_of(item).into_owned()).collect()),
                "gt" => Condition::Above(Excluded(text())),
                "gte" => Condition::Above(Included(text())),
                "lt" => Condition::Below(Excluded(text())),
                "lte" => Condition::Below(Included(text())),
                "contains" => Condition::Contains(text()),
                "startsWith" => Condition::StartsWith(text()),
                "matches" => Condition::Matches(text()),
                "inNetwork" => Condition::InNetwork(text()),
                _ => return None,
            })
        };
        let with = |conditions: Vec<Condition>| {
            let of = field.selector(&self.typed_view.layers);
            Filter::Attribute(Box::new(AttributeFilter {
                of,
                ignores_case: given["caseInsensitive"] == true,
                conditions,
            }))
        };
        let conditions = given_fields(given).filter_map(condition).collect_vec();
        let presence = given["isNull"].as_bool().map(|is_null| match is_null {
            true => Filter::Not(Box::new(with(Vec::new()))),
            false => with(Vec::new()),
        });
        (!conditions.is_empty()).then(|| with(conditions)).into_iter().chain(presence).collect()
    }

    fn count(&mut self) -> Result<()> {
        self.conditions += 1;
        if self.conditions > MAX_CONDITIONS { Err(too_many_conditions()) } else { Ok(()) }
    }
}
