//! Changesets, and views of the past.

use serde_json::json;

use crate::support::*;

#[test]
fn a_changeset_shows_values_before_and_after_however_old_it_is() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("x", "__name=X os=1 old=1")], "relations": [relation("x", "has", "x")]}));
    server.ingest("a", json!({"cis": [host("x", "__name=X os=2")]}));
    server.ingest("a", json!({"cis": []}));

    let query = r#"{ changeset(id: "2") { changes { totalCount nodes {
        ... on AttributeChange { kind ciName name before { values } after { values } }
        ... on RelationChange { kind predicate } } } } }"#;
    let nodes = json!([
        {"kind": "REMOVED", "ciName": "X", "name": "old", "before": {"values": ["1"]}, "after": null},
        {"kind": "CHANGED", "ciName": "X", "name": "os", "before": {"values": ["1"]}, "after": {"values": ["2"]}},
        {"kind": "REMOVED", "predicate": "has"},
    ]);
    assert_eq!(server.query(query)["changeset"]["changes"], json!({"totalCount": 3, "nodes": nodes}));
    let page = server.query(r#"{ changesets(after: "3") { nodes { id } } layer(id: "a") { latestChangeset { id } } }"#);
    assert_eq!(
        (texts(&page["changesets"]["nodes"], "/id"), &page["layer"]["latestChangeset"]["id"]),
        (vec!["2", "1"], &json!("3"))
    );
}

#[test]
fn a_view_can_be_read_as_of_a_time() {
    let server = Server::start();
    let first = server.ingest("a", json!({"cis": [host("x", "")]}));
    server.ingest("a", json!({"cis": []}));
    let count_at = |time: &str| server.count(&format!("cis(asOf: {{time: {time:?}}})"));
    assert_eq!(
        ["2001-01-01T00:00:00+01:00", text(&first["changeset"]["createdAt"]), "2999-01-01T00:00:00Z"].map(count_at),
        [0, 1, 0]
    );
}
