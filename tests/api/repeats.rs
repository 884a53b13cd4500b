//! The shortcuts for what a source sends again, and for the fields of a long page, change no answer.

use serde_json::{Value, json};

use crate::support::*;

/// Large enough to be read in blocks. The hosts in `renamed` have another name.
fn fleet(candidate: fn(&str, &str) -> Value, renamed: &[usize]) -> Value {
    let notes = format!("notes={}", "x".repeat(2000));
    let name = |n: usize| if renamed.contains(&n) { format!("new{n}") } else { format!("h{n}") };
    json!({"cis": Vec::from_iter((0..2500).map(|n| candidate(&name(n), &notes)))})
}

#[test]
fn an_item_that_is_sent_again_is_compared_with_the_layer_as_it_is_now() {
    let server = Server::start();
    let by_mutation = |renamed: &[usize]| {
        // Only variables that follow their query are read while they arrive.
        let variables = ingest_variables("typed", fleet(host, renamed));
        let body = format!(r#"{{"query": {}, "variables": {variables}}}"#, json!(INGEST));
        send(server.post("/graphql").body(body)).1["data"]["ingest"]["counts"].clone()
    };
    let by_route = |renamed: &[usize]| post_raw(&server, "&createLayer", &fleet(raw_host, renamed)).1["counts"].clone();

    for ingest in [&by_mutation as &dyn Fn(&[usize]) -> Value, &by_route] {
        let created = |renamed: &[usize]| ingest(renamed)["cisCreated"].as_u64().unwrap();
        assert_eq!([created(&[]), created(&[]), created(&[3, 900]), created(&[3, 900])], [2500, 0, 2, 0]);
        let latest = server.query("{ changesets(first: 1) { nodes { id } } }");
        server.query(&format!("mutation {{ revert(changeset: {}) {{ id }} }}", latest["changesets"]["nodes"][0]["id"]));
        assert_eq!([created(&[3, 900]), created(&[3]), created(&[3])], [2, 1, 0]);
    }
}

#[test]
fn a_selection_gives_the_same_however_it_is_written() {
    let server = Server::with(&["--demo"]);
    let page = |selection: &str| server.query(&format!("{{ cis {{ nodes {{ {selection} }} }} }}"));
    let attributes = "attributes { __typename name value { __typename type isArray json values } }";
    let relations = "relations { totalCount nodes { to { name a: attribute(name: \"fqdn\") { layer { id } } } } }";
    let plain = page(&format!("id {attributes} {relations}"));
    assert_has(&plain.to_string(), r#""__typename":"Attribute""#);
    // A field that is selected twice leaves its object to the library.
    let twice = attributes.replace(" name ", " name name ").replace("json", "json json");
    for other in [
        format!("... on CI {{ id ... {{ {attributes} }} }} {relations}"),
        format!("id attributes {{ __typename }} {attributes} {relations} id"),
        format!("id @include(if: true) name @skip(if: true) {twice} {relations}"),
    ] {
        assert_eq!(page(&other), plain);
    }
}
