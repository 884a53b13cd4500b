//! Layers, merged views and edits.

use serde_json::{Value, json};

use crate::support::*;

const EDIT: &str = "mutation($input: EditInput!) { edit(input: $input) { author counts { attributesAdded } } }";

/// Layer `a` has the hosts x and y, whose IDs are returned; layer `manual` is above it and empty.
fn start() -> (Server, Value, Value) {
    let server = Server::start();
    let hosts =
        json!({"cis": [host("x", "os=linux rack=4"), host("y", "")], "relations": [relation("x", "uses", "y")]});
    let placements = server.ingest("a", hosts)["placements"].take();
    server.query(r#"mutation { upsertLayer(input: {id: "manual", priority: 5}) { id } }"#);
    (server, placements[0]["ci"].clone(), placements[1]["ci"].clone())
}

#[test]
fn an_absent_setting_stays_and_null_resets_it() {
    let server = Server::start();
    let upsert = |input: Value| {
        let query = "mutation($i: LayerInput!) { upsertLayer(input: $i) { description priority maxRemovalPercent } }";
        server.graphql(query, json!({"i": input}))["upsertLayer"].take()
    };
    upsert(json!({"id": "a", "description": "d\0", "priority": -3, "maxRemovalPercent": 2.5}));
    assert_eq!(
        upsert(json!({"id": "a", "priority": null})),
        json!({"description": "d\0", "priority": 0, "maxRemovalPercent": 2.5})
    );
}

#[test]
fn the_first_layer_wins_and_a_mask_hides() {
    let (server, x, _) = start();
    let set = json!([
        {"ci": x, "name": "os", "value": {"values": ["bsd"]}},
        {"ci": x, "name": "rack", "value": {"type": "MASK", "values": []}},
    ]);
    let edit = json!({"input": {"layer": "manual", "set": set}});
    assert_eq!(
        server.graphql(EDIT, edit.clone())["edit"],
        json!({"author": "anonymous", "counts": {"attributesAdded": 2}})
    );
    assert_eq!(server.graphql(EDIT, edit)["edit"], Value::Null);

    assert_eq!(server.rows(&["manual", "a"])[0], "name=x os=bsd");
    assert_eq!(server.rows(&["a", "manual"])[0], "name=x os=linux rack=4");
    let query = r#"query($x: ID!) { ci(id: $x) { rack: attribute(name: "rack") { name } attributes(names: ["os"]) {
        layer { id } changeset { id } overridden { layer { id } changeset { id } value { values } } } } }"#;
    let lower = json!({"layer": {"id": "a"}, "changeset": {"id": "1"}, "value": {"values": ["linux"]}});
    let os = json!({"layer": {"id": "manual"}, "changeset": {"id": "2"}, "overridden": [lower]});
    assert_eq!(server.graphql(query, json!({"x": x}))["ci"], json!({"rack": null, "attributes": [os]}));
}

#[test]
fn relations_are_the_union_of_the_layers_and_come_in_pages() {
    let (server, x, y) = start();
    let relate =
        [json!({"from": x, "predicate": "uses", "to": y}), json!({"from": y, "predicate": "backs_up", "to": x})];
    server.graphql(EDIT, json!({"input": {"layer": "manual", "relate": relate}}));

    let query = "query($x: ID!, $after: String) { ci(id: $x) { relations(first: 1, after: $after) {
        totalCount pageInfo { hasNextPage endCursor } edges { node { predicate layers { id } } } } } }";
    let first = server.graphql(query, json!({"x": x}))["ci"]["relations"].take();
    assert_eq!((&first["totalCount"], &first["pageInfo"]["hasNextPage"]), (&json!(2), &json!(true)));
    assert_eq!(texts(&first["edges"][0]["node"]["layers"], "/id"), ["manual", "a"]);
    let second =
        server.graphql(query, json!({"x": x, "after": first["pageInfo"]["endCursor"]}))["ci"]["relations"].take();
    assert_eq!(
        (texts(&second["edges"], "/node/predicate"), &second["pageInfo"]["hasNextPage"]),
        (vec!["backs_up"], &json!(false))
    );

    server.graphql(EDIT, json!({"input": {"layer": "manual", "unrelate": relate}}));
    assert_eq!(server.count(r#"cis(layers: ["manual"])"#), 0);
}

#[test]
fn a_bad_edit_changes_nothing() {
    let (server, x, _) = start();
    let set = |ci: &Value, kind: &str| json!({"ci": ci, "name": "n", "value": {"type": kind, "values": ["one"]}});
    for (mut input, expected) in [
        (json!({"set": [set(&x, "TEXT"), set(&x, "INTEGER")]}), r#"INVALID_INPUT: set[1].value: "one" is no Integer"#),
        (json!({"set": [set(&x, "TEXT")], "unset": [{"ci": x, "name": "n"}]}), "INVALID_INPUT: unset[0]"),
        (json!({"set": [set(&json!("018bcfe5-687b-7abc-b780-000000000000"), "TEXT")]}), "NOT_FOUND: set[0]"),
        (json!({"relate": [{"from": x, "predicate": "", "to": x}]}), "INVALID_INPUT: relate[0].predicate"),
    ] {
        input["layer"] = json!("manual");
        assert_has(&server.refusal(EDIT, json!({"input": input})), expected);
    }
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn a_value_is_also_json_of_its_own_type() {
    let server = Server::start();
    let mut candidate = host("x", "");
    for (kind, is_array, given) in
        [("INTEGER", true, "07"), ("BOOLEAN", false, "TRUE"), ("JSON", false, r#"{"a": [1.5]}"#)]
    {
        let value = json!({"type": kind, "isArray": is_array, "values": [given]});
        candidate["attributes"].as_array_mut().unwrap().push(json!({"name": kind, "value": value}));
    }
    server.ingest("a", json!({"cis": [candidate]}));
    let ci = &server.query("{ cis { nodes { attributes { value { json } } } } }")["cis"]["nodes"][0];
    let values: Value = items(&ci["attributes"]).iter().map(|it| it["value"]["json"].clone()).collect();
    assert_eq!(values, json!([true, [7], {"a": [1.5]}, "x"]));
}

#[test]
fn bad_arguments_have_codes_and_null_only_their_field() {
    let (server, ..) = start();
    for (field, expected) in [
        ("cis(layers: [])", "INVALID_INPUT: layers"),
        (r#"cis(layers: ["b"])"#, "UNKNOWN_LAYER"),
        ("cis(first: 10001)", "LIMIT_EXCEEDED: first"),
        ("cis(first: -1)", "INVALID_INPUT: first"),
        (r#"cis(after: "x")"#, "INVALID_INPUT: after"),
        (r#"cis(asOf: {changeset: "7"})"#, "NOT_FOUND"),
    ] {
        assert_has(&server.refusal(&format!("{{ {field} {{ totalCount }} }}"), json!({})), expected);
    }
    let reply = server.request(r#"{ ci(id: "web-1") { id } layer(id: "a") { id } }"#, json!({}));
    assert_eq!((&reply["data"], items(&reply["errors"]).len()), (&json!({"ci": null, "layer": {"id": "a"}}), 1));
}
