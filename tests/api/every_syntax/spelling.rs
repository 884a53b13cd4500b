//! The model's fleet and questions, in each syntax.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::model::*;
use crate::support::relation;

/// Several CIs have one name, and the key tells them apart.
pub fn name(number: usize) -> String {
    format!("name-{number}")
}

/// With `only_watched`, the payload of the second layer.
pub fn payload(fleet: &Fleet, only_watched: bool) -> Value {
    let text = |name: &str, text: String| json!({"name": name, "value": {"values": [text]}});
    let candidate = |(key, ci): (usize, &Ci)| {
        let mut attributes =
            vec![text("key", key.to_string()), text("__name", name(key / 6)), text("sort", ci.kind.into())];
        for (field, items) in FIELDS.iter().zip(&ci.values).filter(|(_, items)| !only_watched && !items.is_empty()) {
            let kind = if field.kind == "Int" { "INTEGER" } else { "TEXT" };
            let values = items.iter().map(|item| field.values[*item]).collect_vec();
            attributes
                .push(json!({"name": field.name, "value": {"type": kind, "isArray": field.is_list, "values": values}}));
        }
        json!({"tempID": key.to_string(), "idMethod": {"byAttribute": {"names": ["key"]}}, "attributes": attributes})
    };
    let cis = fleet.cis.iter().enumerate().filter(|(_, ci)| ci.is_watched || !only_watched);
    let edges = fleet.edges.iter().filter(|_| !only_watched);
    let relations: Value =
        edges.map(|(from, predicate, to)| relation(&from.to_string(), predicate, &to.to_string())).collect();
    json!({"readLayers": ["*"], "cis": cis.map(candidate).collect::<Value>(), "relations": relations})
}

pub fn kinds() -> Value {
    let kind = |name: &str| {
        let fields = FIELDS.iter().map(|it| (it.name.to_owned(), json!({"type": it.kind, "list": it.is_list})));
        let spec = |it: &Relation| {
            (it.name.to_owned(), json!({"predicate": it.predicate, "direction": it.direction, "kind": it.kind}))
        };
        let relations: Map<_, _> = RELATIONS.iter().filter(|it| it.of == name).map(spec).collect();
        let fields: Map<_, _> = fields.chain([("key".to_owned(), json!({}))]).collect();
        (name.to_owned(), json!({"where": of_kind(name), "fields": fields, "relations": relations}))
    };
    json!({"kinds": KINDS.map(kind).into_iter().collect::<Map<_, _>>()})
}

fn of_kind(kind: &str) -> Value {
    json!({"attribute": {"name": "sort", "equals": kind}})
}

pub fn path(path: &Path) -> String {
    path.relations.iter().map(|it| RELATIONS[*it].name).chain([FIELDS[path.field].name]).join(".")
}

/// The part of a `TableInput` that chooses CIs.
pub fn table(question: &Question) -> Value {
    let mut conditions = clauses(&question.wanted, "");
    conditions.extend(question.name.map(|number| format!("name={}", name(number))));
    let not = question.unwanted.iter().flat_map(|it| clauses(it, "")).collect_vec();
    let layers = |is_watched| Vec::from_iter((question.is_watched == Some(is_watched)).then_some("watch"));
    json!({"kind": question.kind, "where": conditions, "not": not, "inLayer": layers(true), "notInLayer": layers(false)})
}

fn clauses(wanted: &Wanted, start: &str) -> Vec<String> {
    let own = wanted.tests.iter().map(|test| match *test {
        Test::Compare { field, operator, value } => {
            format!("{start}{}{operator}{}", FIELDS[field].name, FIELDS[field].values[value])
        }
        Test::Missing { field } => format!("{start}{}=", FIELDS[field].name),
        Test::MoreThan { relation, count } => format!("{start}count({})>{count}", RELATIONS[relation].name),
    });
    let further =
        wanted.related.iter().flat_map(|(it, inner)| clauses(inner, &format!("{start}{}.", RELATIONS[*it].name)));
    own.chain(further).collect()
}

pub fn typed(question: &Question) -> Value {
    let mut parts = vec![typed_part(&question.wanted)];
    parts.extend(question.name.map(|number| json!({"name": {"eq": name(number)}})));
    parts.extend(question.unwanted.iter().map(|it| json!({"not": typed_part(it)})));
    parts.extend(question.is_watched.map(in_layer));
    json!({"and": parts})
}

fn typed_part(wanted: &Wanted) -> Value {
    let own = wanted.tests.iter().map(|test| match *test {
        Test::Compare { field, operator, value } => {
            let Field { name, kind, values, .. } = FIELDS[field];
            let value = if kind == "Int" { json!(values[value].parse::<i32>().unwrap()) } else { json!(values[value]) };
            compared(operator, "eq", |condition| json!({name: {condition: value}}))
        }
        Test::Missing { field } => json!({(FIELDS[field].name): {"isNull": true}}),
        Test::MoreThan { relation, count } => json!({(RELATIONS[relation].name): {"count": {"gt": count}}}),
    });
    let further = wanted.related.iter().map(|(it, inner)| json!({(RELATIONS[*it].name): {"some": typed_part(inner)}}));
    json!({"and": own.chain(further).collect_vec()})
}

/// `None` if it counts, which the generic API cannot.
pub fn generic(question: &Question) -> Option<Value> {
    let mut parts = vec![generic_part(&question.wanted, question.kind)?];
    parts.extend(question.name.map(|number| json!({"attribute": {"name": "__name", "equals": name(number)}})));
    parts.extend(question.unwanted.iter().map(|it| json!({"not": generic_part(it, question.kind)})));
    parts.extend(question.is_watched.map(in_layer));
    Some(json!({"and": parts}))
}

fn generic_part(wanted: &Wanted, kind: &str) -> Option<Value> {
    let mut parts = vec![of_kind(kind)];
    for test in &wanted.tests {
        parts.push(match *test {
            Test::Compare { field, operator, value } => compared(operator, "equals", |condition| {
                let Field { name, values, .. } = FIELDS[field];
                json!({"attribute": {"name": name, "compareAs": compare_as(field), condition: values[value]}})
            }),
            Test::Missing { field } => json!({"not": {"attribute": {"name": FIELDS[field].name}}}),
            Test::MoreThan { .. } => return None,
        });
    }
    for (relation, inner) in &wanted.related {
        let Relation { predicate, direction, kind, .. } = RELATIONS[*relation];
        parts.push(
            json!({"relation": {"predicate": predicate, "direction": direction, "other": generic_part(inner, kind)?}}),
        );
    }
    Some(json!({"and": parts}))
}

pub fn compare_as(field: usize) -> Option<&'static str> {
    (FIELDS[field].kind == "Version").then_some("VERSION")
}

fn compared(operator: &str, equals: &str, with: impl Fn(&str) -> Value) -> Value {
    match operator {
        "=" => with(equals),
        "!=" => json!({"not": with(equals)}),
        "<" => with("lt"),
        _ => with("gte"),
    }
}

fn in_layer(is_watched: bool) -> Value {
    if is_watched { json!({"inLayer": "watch"}) } else { json!({"not": {"inLayer": "watch"}}) }
}
