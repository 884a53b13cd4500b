//! Webhooks. `tests/interop` checks their signatures, and kills their server.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};

use crate::mock::Mock;
use crate::support::*;

fn bodies(receiver: &Mock) -> Vec<Value> {
    receiver.calls().iter().map(|call| serde_json::from_str(&call.body).unwrap()).collect()
}

fn status(server: &Server) -> Value {
    server.query("{ webhooks { id lag failures lastError } }")["webhooks"][0].clone()
}

#[test]
fn a_webhook_hears_only_what_it_asked_for() {
    let (server, receiver) = (Server::start(), Mock::start(|_| StatusCode::NO_CONTENT.into_response()));
    server.ingest("a", json!({"cis": [host("x", "os=1")]}));
    assert_has(&server.cli(&["webhook", "add", &receiver.url, "--layer", "typo"], "").err, "UNKNOWN_LAYER");
    assert_has(&server.cli(&["webhook", "add", &receiver.url, "--layer", "a", "--attribute", "os"], "").out, "whsec_");
    server.ingest("b", json!({"cis": [host("x", "os=2")]}));
    server.ingest("a", json!({"cis": [host("x", "os=1 rack=1")]}));
    server.ingest("a", json!({"cis": [host("x", "os=3 rack=2")]}));
    server.query(r#"mutation { reportFailedRun(layer: "a", error: "it is down") }"#);
    wait_until(|| status(&server)["lag"] == 0);

    let [changed, failed]: [Value; 2] = bodies(&receiver).try_into().unwrap();
    assert_eq!((text(&changed["data"]["id"]), texts(&changed["data"]["changes"], "/name")), ("4", vec!["os"]));
    assert_eq!(failed["data"], json!({"layer": "a", "error": "it is down", "isPartial": false}));
    assert_eq!(server.cli(&["webhook", "remove", text(&status(&server)["id"])], "").out, "Removed.\n");
    assert_eq!(status(&server), Value::Null);
}

#[test]
fn a_redirect_is_a_failure_and_two_servers_deliver_each_event_once() {
    let receiver = Mock::start(|call| match call.number {
        0 | 1 => Redirect::temporary("/elsewhere").into_response(),
        _ => StatusCode::OK.into_response(),
    });
    let server = Server::start();
    let twin = server.twin(&[]);
    server.cli(&["webhook", "add", &receiver.url], "");
    server.ingest("a", json!({"cis": [host("x", "")]}));
    wait_until(|| status(&twin)["lastError"] == "HTTP 307");
    for (step, server) in [&twin, &server, &twin].into_iter().enumerate() {
        server.ingest("a", json!({"cis": [host("x", &format!("step={step}"))]}));
    }
    wait_until(|| status(&server)["lag"] == 0);
    assert_eq!(texts(&bodies(&receiver).into(), "/data/id"), ["1", "1", "1", "2", "3", "4"]);
    assert!(receiver.calls().iter().all(|call| call.target == "/") && status(&server)["failures"] == 0);
}
