//! The conditions, orders, groups and narrowed changes, as a client writes them.

use serde_json::{Value, json};

use crate::support::*;

const HOSTS: &str = r#"[
    {"id": "a", "site": "x", "kernel": "5.9.1", "cores": 8, "bought": "1.3.2027", "nics": [{"ip": "10.1.0.1"}, {"ip": "192.0.2.1"}]},
    {"id": "b", "site": "x", "kernel": "5.10.0-28-amd64", "cores": 16, "bought": "2026-12-01", "nics": [{"ip": "192.0.2.2"}]},
    {"id": "c", "site": "y", "kernel": "6.1", "cores": 8},
    {"id": "d"}]"#;

fn load(server: &Server, hosts: &str) {
    let outcome =
        server.cli(&["ingest", "-", "--format", "json", "--layer", "a", "--create-layer", "--key", "id"], hosts);
    assert_eq!(outcome.err, "");
}

#[test]
fn conditions_and_orders_choose_the_right_cis() {
    for cache in ["1GiB", "0"] {
        let server = Server::with(&["--cache", cache]);
        load(&server, HOSTS);
        for (arguments, expected) in [
            (r#"where: {attribute: {name: "cores", gte: "8", lte: "8.0"}}"#, "a c"),
            (r#"where: {attribute: {name: "kernel", lt: "5.10", compareAs: VERSION}}"#, "a"),
            (r#"where: {attribute: {name: "bought", gt: "2027-01-01", compareAs: DATE}}"#, "a"),
            (
                r#"where: {attribute: {name: "kernel", startsWith: "5.", matches: "AMD\\d+$", caseInsensitive: true}}"#,
                "b",
            ),
            (r#"where: {attribute: {name: "nics", path: "ip", inNetwork: "192.0.2.0/24"}}"#, "a b"),
            (r#"where: {attribute: {name: "nics", path: ["1", "ip"]}}"#, "a"),
            (r#"orderBy: {attribute: "kernel", compareAs: VERSION, descending: true}"#, "c b a d"),
            (r#"orderBy: {attribute: "cores", then: {attribute: "site", descending: true}}"#, "c a b d"),
        ] {
            let found = server.query(&format!("{{ cis({arguments}) {{ nodes {{ name }} }} }}"));
            assert_eq!(texts(&found["cis"]["nodes"], "/name").join(" "), expected, "{arguments}");
        }
        let unclosed = r#"{ cis(where: {attribute: {name: "kernel", matches: "("}}) { totalCount } }"#;
        assert_has(&server.refusal(unclosed, json!({})), r#"INVALID_INPUT: where: "kernel": matches: "#);

        let fields = "key { json } count aggregates { sum avg min { json } max { json } }";
        let groups = server.query(&format!(
            r#"{{ groups(by: {{attribute: "site"}}, of: {{attribute: "cores"}}) {{ nodes {{ {fields} }} }} }}"#
        ));
        let [x, _, none] = items(&groups["groups"]["nodes"]) else { panic!("{groups}") };
        let aggregates = json!([{"sum": 24.0, "avg": 12.0, "min": {"json": 8}, "max": {"json": 16}}]);
        assert_eq!(*x, json!({"key": [{"json": "x"}], "count": 2, "aggregates": aggregates}));
        assert_eq!((&none["key"], &none["aggregates"][0]["sum"]), (&json!([null]), &Value::Null));
    }
}

#[test]
fn changes_are_narrowed_by_attribute_and_by_ci() {
    let server = Server::start();
    load(&server, HOSTS);
    load(
        &server,
        &HOSTS
            .replace("5.9.1", "5.9.2")
            .replace("6.1", "6.2")
            .replace("16", "32")
            .replace(r#""id": "b""#, r#""id": "e""#),
    );
    let narrow = r#"attributes: ["kernel"], where: {attribute: {name: "site", equals: "x"}}"#;
    let fields = "totalCount nodes { ... on AttributeChange { ciName kind } }";
    let found = server.query(&format!(
        r#"{{ diff(from: {{asOf: {{changeset: "1"}}}}, {narrow}) {{ {fields} }} changeset(id: "2") {{ changes({narrow}) {{ {fields} }} }} }}"#
    ));
    let nodes =
        [("a", "CHANGED"), ("b", "REMOVED"), ("e", "ADDED")].map(|(name, kind)| json!({"ciName": name, "kind": kind}));
    let expected = json!({"totalCount": 3, "nodes": nodes});
    assert_eq!((&found["diff"], &found["changeset"]["changes"]), (&expected, &expected));
}
