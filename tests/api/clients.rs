//! What GraphQL clients expect. `web/test` runs real ones.

use serde_json::json;

use crate::support::*;

#[test]
fn another_site_can_do_nothing_by_get() {
    let server = Server::start();
    let get = |query: &str, headers: &[(&str, &str)]| {
        let request = server.get("/graphql").query(&[("query", query)]);
        send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value))).0
    };
    assert_eq!(get("{ layers { id } }", &[]), 200);
    assert_eq!(get(r#"mutation { upsertLayer(input: {id: "a"}) { id } }"#, &[]), 405);
    for header in [("sec-fetch-site", "cross-site"), ("origin", "https://example.com"), ("host", "example.com")] {
        assert_eq!(get("{ layers { id } }", &[header]), 403, "{header:?}");
    }
    assert_eq!(server.query("{ layers { id } }"), json!({"layers": []}));
}

#[test]
fn fragments_apply_within_the_members_of_a_union() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("a", "")], "relations": [relation("a", "has", "a")]}));
    let query = r#"{ changeset(id: "1") { changes { nodes {
        ... on AttributeChange { ...Label ... @include(if: true) { text: name } }
        ... on RelationChange { ...Label ... @include(if: true) { text: predicate } } } } } }
        fragment Label on Change { __typename ... on RelationChange { isMask } }"#;
    let expected = json!([
        {"__typename": "AttributeChange", "text": "name"},
        {"__typename": "RelationChange", "isMask": false, "text": "has"},
    ]);
    assert_eq!(server.query(query)["changeset"]["changes"]["nodes"], expected);
    let unions: Vec<_> =
        include_str!("../../schema.graphql").lines().filter(|line| line.starts_with("union ")).collect();
    assert_eq!(unions.len(), 1, "graphql/request/document.rs knows of one union");
}

#[test]
fn counters_begin_at_zero() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("a", "")]}));
    assert_has(&server.get("/metrics").send().unwrap().text().unwrap(), r#"ingest_failures_total{layer="a"} 0"#);
}
