//! Keys through each route, and the commands that join and part CIs.

use serde_json::{Value, json};

use crate::support::*;

fn with_keys(mut candidate: Value) -> Value {
    candidate["match"] = json!(["serial", "mac"]);
    candidate
}

#[test]
fn the_mutation_and_the_route_say_which_key_decided() {
    let server = Server::start();
    server.ingest("assets", json!({"cis": [host("till", "serial=S1"), host("kiosk", "serial=S2 mac=m")]}));
    let query =
        "mutation($input: IngestInput!) { ingest(input: $input) { placements { matchedBy } joins { isJoined } } }";
    let cis = [with_keys(host("a", "serial=s1")), with_keys(host("b", "serial=S3 mac=m"))];
    let input = json!({"cis": cis, "readLayers": ["assets"], "dryRun": true});
    assert_eq!(
        server.request(query, ingest_variables("agent", input))["data"]["ingest"],
        json!({"placements": [{"matchedBy": "serial"}, {"matchedBy": null}], "joins": [{"isJoined": false}, {"isJoined": true}]})
    );

    let body = json!({"cis": [with_keys(raw_host("b", "serial=S3 mac=m"))]}).to_string();
    let outcome = server
        .cli(&["ingest", "-", "--layer", "agent", "--read-layer", "assets", "--create-layer", "--dry-run"], &body);
    assert_has(&outcome.out, r#"by the mac "m", as they differ in serial."#);
}

#[test]
fn a_split_and_an_unmerge_leave_the_past_as_it_read() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [with_keys(host("x", "serial=S1"))]}));
    server.ingest("b", json!({"cis": [with_keys(host("y", "serial=S1"))]}));
    let ids = || -> Vec<String> {
        texts(&server.query("{ cis { nodes { id } } }")["cis"]["nodes"], "/id").into_iter().map(str::to_owned).collect()
    };
    let apart = ids();
    assert_has(&server.cli(&["reconcile"], "").out, "Would regroup 1 CI");
    assert_has(&server.cli(&["reconcile", "--apply"], "").out, "changeset 3 of b");
    assert_has(&server.cli(&["unmerge", &apart[1], "--dry-run"], "").out, "Nothing was stored.");
    assert_eq!(ids(), apart[..1]);
    assert_has(&server.cli(&["unmerge", &apart[1]], "").out, "is a CI of its own again");
    assert_has(&server.cli(&["reconcile", "--apply"], "").out, "they were parted by hand");
    assert_eq!(ids(), apart);
    assert_eq!(server.count(r#"cis(asOf: { changeset: "3" })"#), 1);

    assert_has(&server.cli(&["split", &apart[0], "--layer", "a"], "").err, "nothing to split");
    assert_has(&server.cli(&["split", &apart[0], "--layer", "b"], "").err, "says nothing about");
    server.cli(&["merge", &apart[1], &apart[0]], "");
    assert_has(&server.cli(&["split", &apart[0], "--layer", "b"], "").out, "That record is now the CI");
    assert_eq!((ids().len(), server.count(r#"cis(asOf: { changeset: "5" })"#)), (2, 1));
}
