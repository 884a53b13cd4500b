use std::sync::atomic::Ordering;

use serde_json::json;
use stratigraph_model::Budget;
use stratigraph_plan::testing::{ci, payload};
use stratigraph_service::testing::TestService;

use super::{Api, Request};

async fn statements_for(queries: &[String], hosts: usize) -> usize {
    let test = TestService::start().await;
    let ring: Vec<String> = (0..hosts).map(|i| format!("{i} next {}", (i + 1) % hosts)).collect();
    for (layer, os) in [("a", 1), ("a", 2), ("b", 3)] {
        let cis = (0..hosts).map(|i| ci(&i.to_string(), &format!("name={i} os={os}")));
        test.ingest(layer, &["a"], &payload(cis, &ring.iter().map(String::as_str).collect::<Vec<_>>())).await.unwrap();
    }
    test.statements.store(0, Ordering::Relaxed);
    for query in queries {
        let request = Request::read(json!({"query": query}).to_string().as_bytes(), &Budget::default()).unwrap();
        let response = Api::default().execute(test.session(), request).await;
        assert_eq!(response.errors, []);
    }
    test.statements.load(Ordering::Relaxed)
}

#[tokio::test]
async fn the_number_of_statements_does_not_grow_with_the_number_of_cis() {
    let fields = [
        "cis(first: 0) { totalCount }",
        "cis(first: 500) { totalCount nodes { ...neighbours } }",
        r#"cis(first: 500, asOf: {changeset: "1"}) { totalCount nodes { ...neighbours } }"#,
        r#"cis(first: 500, where: {relation: {other: {not: {text: "x"}}}}, orderBy: {attribute: "os"}) { nodes { ...neighbours } }"#,
        "disagreements(first: 500) { nodes { ci { ...neighbours } attribute { changeset { id } } } }",
        r#"diff(from: {asOf: {changeset: "1"}}, first: 500) { nodes { __typename } }"#,
        r#"changeset(id: "3") { changes(first: 2000) { nodes { __typename } } }"#,
    ];
    let fragments = "
        fragment neighbours on CI { ...own relations { nodes { layers { id } to { ...own relations { totalCount } } } } }
        fragment own on CI { attributes { layer { latestChangeset { id } } changeset { id } overridden { changeset { id } } } }";
    // Within one request, the fields would race to fill the cache, and the count would depend on who wins.
    let queries = fields.map(|field| format!("{{ {field} }} {fragments}"));
    let few = statements_for(&queries, 3).await;
    assert!(few > 0);
    assert_eq!(statements_for(&queries, 150).await, few);
}
