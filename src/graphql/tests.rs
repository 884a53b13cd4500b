use std::sync::atomic::Ordering;

use serde_json::json;

use super::{Api, Request};
use crate::plan::testing::{ci, payload};
use crate::service::testing::TestService;

async fn statements_for(query: &str, hosts: usize) -> usize {
    let test = TestService::start().await;
    let ring: Vec<String> = (0..hosts).map(|i| format!("{i} next {}", (i + 1) % hosts)).collect();
    for (layer, os) in [("a", 1), ("a", 2), ("b", 3)] {
        let cis = (0..hosts).map(|i| ci(&i.to_string(), &format!("name={i} os={os}")));
        test.ingest(layer, &["a"], &payload(cis, &ring.iter().map(String::as_str).collect::<Vec<_>>())).await.unwrap();
    }
    test.statements.store(0, Ordering::Relaxed);
    let request = Request::read(json!({"query": query}).to_string().as_bytes()).unwrap();
    assert_eq!(
        Api::new(std::time::Duration::MAX).execute(test.session(), request, |response| response).await.errors,
        []
    );
    test.statements.load(Ordering::Relaxed)
}

#[tokio::test]
async fn the_number_of_statements_does_not_grow_with_the_number_of_cis() {
    let query = r#"{
        now: cis(first: 500) { totalCount nodes { ...neighbours } }
        then: cis(first: 500, asOf: {changeset: "1"}) { totalCount nodes { ...neighbours } }
        some: cis(first: 500, where: {relation: {other: {not: {text: "x"}}}}, orderBy: {attribute: "os"}) { nodes { ...neighbours } }
        disagreements(first: 500) { nodes { ci { ...neighbours } attribute { changeset { id } } } }
        diff(from: {asOf: {changeset: "1"}}, first: 500) { nodes { __typename } }
        changeset(id: "3") { changes(first: 2000) { nodes { __typename } } }
    }
    fragment neighbours on CI { ...own relations { nodes { layers { id } to { ...own relations { totalCount } } } } }
    fragment own on CI { attributes { layer { latestChangeset { id } } changeset { id } overridden { changeset { id } } } }"#;
    let few = statements_for(query, 3).await;
    assert!(few > 0);
    assert_eq!(statements_for(query, 150).await, few);
}
