//! Parses a typed `where` and `orderBy`.

use std::ops::Bound::{Excluded, Included};

use itertools::Itertools;
use serde_json::{Map, Value as Json};
use stratigraph_model::{Error, Result, text_of};
use stratigraph_query::LAST_SEEN;
use stratigraph_query::kinds::KindRelation;
use stratigraph_query::question::{Condition, NODE, Order, Subject, Where};

use super::KindRef;
use super::arguments::{list, object};
use super::edges::{NO_EDGE, SOME_EDGE};

pub const IN_LAYER: &str = "inLayer";

pub fn filter(kind: &KindRef, given: &Json) -> Result<Where> {
    all_of(kind, given).map_err(|error| error.at("where"))
}

pub fn order(given: &Json) -> Result<Vec<Order<Subject>>> {
    let part = |part: &Json| {
        object(part, "{ field: name }")?;
        let name = match (part["field"].as_str(), part["count"].as_str()) {
            (Some(field), None) => field.to_owned(),
            (None, Some(relation)) => count_of(relation),
            _ => return Err(Error::invalid("give either field or count")),
        };
        Ok(Order { by: Subject::Named(name), is_descending: part["descending"] == true })
    };
    list(given).iter().map(part).try_collect().map_err(|error: Error| error.at("orderBy"))
}

/// A field that is null is as if it were left out.
fn given_fields(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flat_map(Map::iter).filter(|(_, value)| !value.is_null())
}

fn all_of(kind: &KindRef, given: &Json) -> Result<Where> {
    let mut parts = Vec::new();
    for (name, value) in given_fields(object(given, r#"{ name: { eq: "a" } }"#)?) {
        let object_like = |example| object(value, example).map_err(|error| error.at(name));
        let each = || list(value).iter().map(|inner| all_of(kind, inner)).collect::<Result<Vec<Where>>>();
        match (name.as_str(), kind.relation(name)) {
            ("and", _) => parts.extend(each()?),
            ("or", _) => parts.push(Where::Or(each()?)),
            ("not", _) => parts.push(Where::And(each()?).negated()),
            (_, Some(relation)) => parts.extend(of_relation(kind, relation, object_like("{ some: {} }")?)?),
            _ if kind.field(name).is_some() || name == LAST_SEEN => {
                parts.extend(of_field(name, object_like("{ eq: … }")?));
            }
            (IN_LAYER, _) => parts.push(Where::InLayer(text_of(value).into_owned())),
            _ => {}
        }
    }
    Ok(Where::And(parts))
}

fn of_relation(kind: &KindRef, relation: &KindRelation, given: &Json) -> Result<Vec<Where>> {
    let mut parts = Vec::new();
    for (quantifier, inner) in given_fields(given) {
        let some = || {
            let other = Box::new(all_of(&kind.other(relation.target), inner)?);
            Ok::<_, Error>(Where::Related { relation: relation.name.clone(), other })
        };
        let some_edge = || {
            Ok::<_, Error>(Where::Edge {
                relation: relation.name.clone(),
                own: Box::new(of_edge(kind, relation, inner)?),
            })
        };
        match quantifier.as_str() {
            SOME_EDGE => parts.push(some_edge()?),
            NO_EDGE => parts.push(some_edge()?.negated()),
            "count" => parts.extend(of_field(&count_of(&relation.name), object(inner, "{ gt: 1 }")?)),
            "none" => parts.push(some()?.negated()),
            _ => parts.push(some()?),
        }
    }
    Ok(parts)
}

/// A condition on one of a CI's relations.
pub fn of_edge(kind: &KindRef, relation: &KindRelation, given: &Json) -> Result<Where> {
    let mut parts = Vec::new();
    for (name, value) in given_fields(object(given, "{ node: {} }")?) {
        let each = || list(value).iter().map(|inner| of_edge(kind, relation, inner)).collect::<Result<Vec<Where>>>();
        match name.as_str() {
            "and" => parts.extend(each()?),
            "or" => parts.push(Where::Or(each()?)),
            "not" => parts.push(Where::And(each()?).negated()),
            NODE => parts.push(on_node(all_of(&kind.other(relation.target), value)?)),
            _ => parts.extend(of_field(name, object(value, "{ eq: … }").map_err(|error| error.at(name))?)),
        }
    }
    Ok(Where::And(parts))
}

/// For a relation: the CI to which it leads passes.
pub fn on_node(filter: Where) -> Where {
    Where::Related { relation: NODE.to_owned(), other: Box::new(filter) }
}

fn of_field(name: &str, given: &Json) -> Vec<Where> {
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
    let ignores_case = given["caseInsensitive"] == true;
    let with = |conditions| Where::Field { name: name.to_owned(), ignores_case, conditions };
    let conditions = given_fields(given).filter_map(condition).collect_vec();
    let presence = given["isNull"].as_bool().map(|is_null| match is_null {
        true => with(Vec::new()).negated(),
        false => with(Vec::new()),
    });
    (!conditions.is_empty()).then(|| with(conditions)).into_iter().chain(presence).collect()
}

fn count_of(relation: &str) -> String {
    format!("count({relation})")
}
