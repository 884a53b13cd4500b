//! Every run leaves a record, and only a whole one is a success.

use serde_json::{Value, json};

use crate::integrations::{THINGS, file, run_file, things};
use crate::mock::{Mock, ok, status};
use crate::support::*;

fn last_run(server: &Server) -> Value {
    server.query("{ ingestRuns(first: 1) { nodes { status error } } }")["ingestRuns"]["nodes"][0].take()
}

#[test]
fn failed_and_partial_runs_are_recorded_and_are_no_success() {
    let server = Server::start();
    let last_success = || server.query("{ layers { lastSuccessAt } }")["layers"][0]["lastSuccessAt"].take();
    run_file(&server, &file(&Mock::start(|_| ok(json!({"items": things(0..2)}))), "", THINGS));
    let success = last_success();
    assert!(success.is_string());

    for (api, status, cause) in [
        (Mock::start(|_| status(401, [])), "FAILED", "rejected the credential"),
        (Mock::start(|_| ok(json!({"items": things(0..3), "total": 9}))), "PARTIAL", "there are 9"),
    ] {
        run_file(&server, &file(&api, "", THINGS));
        assert_eq!(last_run(&server)["status"], status);
        assert_has(text(&last_run(&server)["error"]), cause);
        assert_eq!(last_success(), success);
    }
    let metrics = server.get("/metrics").send().unwrap().text().unwrap();
    assert_has(&metrics, r#"stratigraph_ingest_partial_total{layer="a"} 1"#);
    assert_has(&metrics, r#"stratigraph_ingest_failures_total{layer="a"} 1"#);
}

#[test]
fn a_file_that_does_not_parse_leaves_a_failed_run() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("h", "")]}));
    assert_eq!(server.cli(&["ingest", "-", "--layer", "a"], "<html>").code, 1);
    assert_eq!(last_run(&server)["status"], "FAILED");
    assert_has(text(&last_run(&server)["error"]), "line 1");
}
