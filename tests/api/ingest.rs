//! The `ingest` mutation: what it stores besides data.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_run_is_recorded_and_only_a_difference_makes_a_changeset() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("x", "")]}));
    assert_eq!(server.ingest("a", json!({"cis": [host("x", "")]}))["changeset"], Value::Null);
    let bad = json!({"cis": [], "relations": [relation("x", "ok", "x"), relation("x", "Runs On", "x")]});
    assert_has(&server.refusal(INGEST, ingest_variables("a", bad)), "INVALID_INPUT: relations[1].predicate");

    let runs = &server.query("{ ingestRuns { nodes { status error changeset { id } } } }")["ingestRuns"]["nodes"];
    assert_eq!(texts(runs, "/status"), ["FAILED", "UNCHANGED", "CHANGED"]);
    assert_has(text(&runs[0]["error"]), "Runs On");
    assert_eq!((server.count("changesets"), server.rows(&["a"])), (1, vec!["name=x".to_owned()]));
}

#[test]
fn a_dry_run_lists_its_changes_and_stores_nothing() {
    let server = Server::start();
    let query = "mutation($input: IngestInput!) { ingest(input: $input) { changeset { id } placements { outcome ci }
        issues { layer { id } } changes { ... on AttributeChange { kind ciName name after { values } } } } }";
    let input = json!({"cis": [host("x", "__name=X"), host("x", "")], "dryRun": true});
    let report = &server.graphql(query, ingest_variables("a", input))["ingest"];

    assert_eq!(
        report["changes"][1],
        json!({"kind": "ADDED", "ciName": "X", "name": "name", "after": {"values": ["x"]}})
    );
    assert_eq!(report["placements"][0], json!({"outcome": "CREATED", "ci": null}));
    assert_eq!((&report["changeset"], texts(&report["issues"], "/layer/id")), (&Value::Null, vec!["a"]));
    assert_eq!(server.query("{ layers { id } }"), json!({"layers": []}));
}

#[test]
fn issues_open_persist_and_resolve_and_a_failed_ingest_leaves_them() {
    let server = Server::start();
    let flawed =
        json!({"cis": [host("x\0", "os=1 os=2")], "sourceIssues": [{"subject": "api", "message": "timed out"}]});
    let first = server.ingest("a", flawed.clone());
    assert_eq!(texts(&first["issues"], "/subject"), ["x\0/os", "api"]);
    assert_eq!(server.ingest("a", flawed)["issues"], first["issues"]);
    assert_eq!(server.count(&format!("issues(ci: {})", first["placements"][0]["ci"])), 1);
    assert_eq!(server.count("issues(kind: SOURCE_PROBLEM)"), 1);

    let strict = json!({"cis": [host("y", ""), host("y", "")], "strict": true});
    assert_has(&server.refusal(INGEST, ingest_variables("a", strict)), "STRICT: ");
    assert_eq!(server.count("issues"), 2);

    assert_eq!(server.ingest("a", json!({"cis": [host("x\0", "os=1")]}))["changeset"], Value::Null);
    assert_eq!((server.count("issues"), server.count("issues(state: RESOLVED)")), (0, 2));
}

#[test]
fn the_removal_limit_is_the_layers_unless_the_ingest_gives_one() {
    let server = Server::start();
    server.query(r#"mutation { upsertLayer(input: {id: "a", maxRemovalPercent: 50}) { id } }"#);
    server.ingest("a", json!({"cis": [host("x", "")]}));
    assert_has(&server.refusal(INGEST, ingest_variables("a", json!({"cis": []}))), "REMOVAL_LIMIT: ");
    assert_eq!(server.ingest("a", json!({"cis": [], "maxRemovalPercent": 100}))["counts"]["attributesRemoved"], 1);
}

#[test]
fn bad_input_is_refused_with_its_place_and_creates_no_layer() {
    let server = Server::start();
    let nameless = json!({"tempID": "t", "idMethod": {"byTempID": "u"}, "attributes": [{"name": "n"}, {"name": ""}]});
    for (input, expected) in [
        (json!({"cis": [host("x", ""), host("", "")]}), "INVALID_INPUT: cis[1].tempID"),
        (json!({"cis": [nameless]}), "INVALID_INPUT: cis[0].attributes[1].name"),
        (json!({"cis": [], "readLayers": []}), "INVALID_INPUT: readLayers"),
        (json!({"cis": [], "readLayers": ["other"]}), r#"UNKNOWN_LAYER: there is no layer "other""#),
        (json!({"cis": [], "maxRemovalPercent": -1}), "INVALID_INPUT: `maxRemovalPercent`"),
        (json!({"cis": [], "keep": {"predicates": ["Has"]}}), "INVALID_INPUT: keep.predicates[0]"),
    ] {
        assert_has(&server.refusal(INGEST, ingest_variables("a", input)), expected);
    }
    assert_has(&server.refusal(INGEST, ingest_variables("My Layer", json!({"cis": []}))), "is not a layer ID");
    assert_eq!(server.query("{ layers { id } }"), json!({"layers": []}));
}

#[test]
fn what_was_acknowledged_survives_a_kill() {
    let mut server = Server::start();
    let hosts = json!({"cis": (0..1200).map(|i| host(&i.to_string(), "os=1")).collect::<Vec<_>>()});
    let first = server.ingest("a", hosts.clone());
    server.restart(&[]);
    let second = server.ingest("a", hosts);
    assert_eq!(second["changeset"], Value::Null);
    assert_eq!(texts(&second["placements"], "/ci"), texts(&first["placements"], "/ci"));
    assert!(texts(&first["placements"], "/ci").is_sorted());
}

#[test]
fn records_of_any_size_are_found_unchanged() {
    let server = Server::start();
    let cis: Vec<_> = (0..4100)
        .map(|n| host(&n.to_string(), &format!("text=\0{}", "é".repeat(if n % 2000 == 0 { 70_000 } else { 99 }))))
        .collect();
    let changesets = [(); 2].map(|()| server.ingest("a", json!({"cis": cis}))["changeset"]["id"].take());
    assert_eq!(changesets, [json!("1"), json!(null)]);
    assert_eq!(server.count(r#"cis(where: { attribute: { name: "text", contains: "é" } })"#), 4100);
}
