//! The mutation and the raw route have their own readers, and must give equal payloads.

use std::mem::discriminant;

use async_graphql::InputType;
use itertools::Itertools;
use serde_json::{Value, json};
use stratigraph_model::{Budget, IdMethod, Payload};
use stratigraph_sources::raw;
use strum::EnumCount;

use super::{Direct, Request};
use crate::graphql::writing::ingest::IngestInput;

/// One thing, as each of the two spells it.
#[derive(Clone)]
struct Twins {
    graphql: Value,
    raw: Value,
}

fn twins(graphql: Value, raw: Value) -> Twins {
    Twins { graphql, raw }
}

fn leaves() -> Vec<Twins> {
    let id = "018bcfe5-687b-7abc-b780-000000000000";
    let mut all = vec![
        twins(json!({"byAttribute": {"names": ["a"]}}), json!({"type": "ByAttribute", "attributes": ["a"]})),
        twins(
            json!({"byAttributeExists": {"names": ["a", "b"]}}),
            json!({"type": "ByAttributeExists", "attributes": ["a", "b"]}),
        ),
        twins(
            json!({"byItem": {"name": "a", "item": "x"}}),
            json!({"type": "ByItem", "attributes": ["a"], "value": "x"}),
        ),
        twins(json!({"byTempID": "t"}), json!({"type": "ByTempID", "tempID": "t"})),
        twins(json!({"byID": id}), json!({"type": "ByID", "id": id})),
    ];
    for (direction, is_outgoing) in [("OUTGOING", true), ("INCOMING", false)] {
        all.push(twins(
            json!({"byRelatedTempID": {"tempID": "t", "predicate": "has", "direction": direction}}),
            json!({"type": "ByRelatedTempID", "tempID": "t", "predicateID": "has", "outgoingRelation": is_outgoing}),
        ));
    }
    for (case, placeholders) in [(false, false), (true, false), (false, true)] {
        let modifiers = json!({"caseInsensitive": case, "ignorePlaceholders": placeholders});
        let with_modifiers = |field: &str, list: Value| {
            let mut input = modifiers.clone();
            input[field] = list;
            input
        };
        all.push(twins(
            json!({"byAttribute": with_modifiers("names", json!(["b", "a"]))}),
            json!({"type": "ByAttribute", "attributes": ["b", "a"], "modifiers": modifiers}),
        ));
        all.push(twins(
            json!({"byData": with_modifiers("attributes", attributes().graphql)}),
            json!({"type": "ByData", "attributes": attributes().raw, "modifiers": modifiers}),
        ));
    }
    all
}

/// Each method that has inner ones, around these two.
fn around(first: &Twins, second: &Twins) -> [Twins; 5] {
    let pair = twins(json!([first.graphql, second.graphql]), json!([first.raw, second.raw]));
    [
        twins(json!({"byUnion": pair.graphql}), json!({"type": "ByUnion", "inner": pair.raw})),
        twins(json!({"byIntersect": pair.graphql}), json!({"type": "ByIntersect", "inner": pair.raw})),
        twins(json!({"inOtherLayers": first.graphql}), json!({"type": "InOtherLayers", "inner": first.raw})),
        twins(json!({"onlyIfUnique": first.graphql}), json!({"type": "OnlyIfUnique", "inner": first.raw})),
        twins(
            json!({"except": {"method": first.graphql, "without": second.graphql}}),
            json!({"type": "Except", "inner": pair.raw}),
        ),
    ]
}

/// A text, an array in another form than its canonical one, an invalid value and a null.
fn attributes() -> Twins {
    twins(
        json!([
            {"name": "a", "value": {"values": ["x"]}},
            {"name": "b", "value": {"type": "INTEGER", "isArray": true, "values": ["01", "2"]}},
            {"name": "c", "value": {"type": "BOOLEAN", "values": ["maybe"]}},
            {"name": "d", "value": null},
        ]),
        json!([
            {"name": "a", "value": {"type": "Text", "isArray": false, "values": ["x"]}},
            {"name": "b", "value": {"type": "Integer", "isArray": true, "values": ["01", "2"]}},
            {"name": "c", "value": {"type": "Boolean", "isArray": false, "values": ["maybe"]}},
            {"name": "d", "value": null},
        ]),
    )
}

fn payload_with(method: &Twins) -> Twins {
    let Twins { graphql, raw } = attributes();
    twins(
        json!({
            "writeLayer": "a",
            "cis": [{"tempID": "u", "idMethod": method.graphql, "attributes": graphql, "match": ["a"], "sameTargetCIHandling": "EVADE"}],
            "relations": [{"from": "u", "predicate": "has", "to": "t"}],
            "scope": {"attribute": "a", "values": ["x"]},
            "keep": {"predicates": ["runs_on"]},
        }),
        json!({
            "cis": [{"tempID": "u", "idMethod": method.raw, "attributes": raw, "match": ["a"], "sameTargetCIHandling": "Evade"}],
            "relations": [{"from": "u", "predicate": "has", "to": "t"}],
            "scope": {"attribute": "a", "values": ["x"]},
            "keep": {"predicates": ["runs_on"]},
        }),
    )
}

/// As the library reads an input that stands in the query.
fn from_literal(input: async_graphql::Value, direct: &Direct) -> Payload {
    let input = IngestInput::parse(Some(input))
        .unwrap_or_else(|error| panic!("{:?}", error.into_server_error(Default::default())));
    input.into_parts(direct).1.unwrap()
}

/// As serde reads one that is a variable.
fn from_variable(input: &Value) -> Payload {
    let query = "mutation($input: IngestInput!) { ingest(input: $input) { issueCount } }";
    let request = Request::read(
        json!({"query": query, "variables": {"input": input}}).to_string().as_bytes(),
        &Budget::default(),
    )
    .unwrap();
    from_literal(request.inner.variables["input"].clone(), &request.direct)
}

#[test]
fn every_id_method_gives_the_same_payload_by_each_reader() {
    let leaves = leaves();
    let nested = leaves.iter().circular_tuple_windows().flat_map(|(first, second)| around(first, second)).collect_vec();
    let deeper = nested.iter().tuples().flat_map(|(first, second)| around(first, second)).collect_vec();

    let mut variants = Vec::new();
    for method in [leaves, nested, deeper].concat() {
        let Twins { graphql, raw } = payload_with(&method);
        let expected = raw::read(&raw.to_string()).unwrap();
        assert_eq!(from_variable(&graphql), expected);
        assert_eq!(from_literal(async_graphql::Value::from_json(graphql).unwrap(), &Direct::default()), expected);
        variants.push(discriminant(&expected.cis[0].id_method));
    }
    assert_eq!(variants.into_iter().unique().count(), IdMethod::COUNT);
}
