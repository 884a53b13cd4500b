//! Webhooks on saved questions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use itertools::Itertools;
use serde_json::{Value, json};
use stratigraph_store::testing::execute;

use crate::mock::Mock;
use crate::support::*;

const KINDS: &str = "kinds: { Host: { where: { inLayer: a }, fields: { name: { from: name }, owner: {}, note: {} } } }
questions:
  unowned: { kind: Host, where: [owner=], fields: [name, note] }
  large: { kind: Host, where: [note>8] }
  silent: { kind: Host, where: [lastSeen<now-1d] }
  by_owner: { kind: Host, groupBy: [owner] }";

fn start(cis: &[Value]) -> (Server, Mock) {
    let server = Server::start();
    load(&server, cis);
    assert_eq!(server.cli(&["kind", "save", "-"], KINDS).err, "");
    (server, Mock::start(|_| StatusCode::OK.into_response()))
}

fn load(server: &Server, cis: &[Value]) {
    server.ingest("a", json!({"cis": cis, "maxRemovalPercent": 100}));
}

/// Gives the error.
fn add(server: &Server, receiver: &Mock, flags: &[&str]) -> String {
    server.cli(&[&["webhook", "add", &receiver.url], flags].concat(), "").err
}

/// Waits for so many calls.
fn bodies(receiver: &Mock, count: usize) -> Vec<Value> {
    wait_until(|| receiver.calls().len() >= count);
    receiver.calls().iter().map(|call| serde_json::from_str(&call.body).unwrap()).collect()
}

fn status(server: &Server) -> Value {
    server.query("{ webhooks { id lag lastError } }")["webhooks"][0].take()
}

#[test]
fn cis_that_enter_or_leave_come_with_their_rows() {
    let (server, receiver) = start(&[host("old", "note=then"), host("stays", ""), host("b", "owner=x")]);
    assert_eq!(add(&server, &receiver, &["--question", "unowned"]), "");
    load(&server, &[host("stays", "note=changed"), host("b", "note=now")]);

    let [entered, left]: [Value; 2] = bodies(&receiver, 2).try_into().unwrap();
    assert_eq!((text(&entered["type"]), text(&left["type"])), ("question.entered", "question.left"));
    let row = json!({"name": "b", "note": "now", "ciID": text(&entered["data"]["rows"][0]["ciID"])});
    assert_eq!(entered["data"], json!({"question": "unowned", "total": 1, "hasMoreRows": false, "rows": [row]}));
    assert_eq!(texts(&left["data"]["rows"], "/note"), ["then"]);
}

#[test]
fn many_cis_make_one_message_in_which_values_stay_text() {
    let (server, receiver) = start(&[host("old", "")]);
    assert_eq!(add(&server, &receiver, &["--question", "unowned", "--message", "No owner: {name}"]), "");
    load(&server, &[host("<!channel>", "")]);
    assert_eq!(bodies(&receiver, 1), [json!({"text": "No owner: &lt;!channel&gt;"})]);

    load(&server, &(0..1200).map(|n| host(&format!("h{n}"), "")).collect_vec());
    let message = bodies(&receiver, 2)[1]["text"].take();
    assert!(text(&message).starts_with("No owner: h0\nNo owner: h1\n") && text(&message).ends_with("1200 in all."));
    wait_until(|| status(&server)["lag"] == 0);
    assert_eq!(receiver.calls().len(), 2);
}

#[test]
fn each_entry_arrives_in_order_through_an_outage_and_a_kill() {
    let (mut first, _) = start(&[host("old", "")]);
    let second = first.twin(&[]);
    let is_up = Arc::new(AtomicBool::new(false));
    let answers = Arc::clone(&is_up);
    let receiver = Mock::start(move |_| {
        if answers.load(Ordering::Relaxed) { StatusCode::OK } else { StatusCode::BAD_GATEWAY }.into_response()
    });
    add(&first, &receiver, &["--question", "unowned", "--event", "entered"]);

    // Each has left again before the receiver is back.
    for turn in 1..=4 {
        load(&second, &[host(&format!("h{turn}"), "")]);
        if turn == 2 {
            first.restart(&[]);
        }
        wait_until(|| status(&second)["lag"] == turn);
    }
    is_up.store(true, Ordering::Relaxed);
    wait_until(|| status(&second)["lag"] == 0);
    let calls = receiver.calls().into_iter().dedup_by(|a, b| a.header("webhook-id") == b.header("webhook-id"));
    let bodies: Value = calls.map(|call| serde_json::from_str::<Value>(&call.body).unwrap()).collect();
    assert_eq!(texts(&bodies, "/data/rows/0/name"), ["h1", "h2", "h3", "h4"]);
}

#[test]
fn a_question_that_fails_reports_nothing_until_it_has_an_answer() {
    let (server, receiver) = start(&[host("a", "note=16")]);
    add(&server, &receiver, &["--question", "large"]);
    load(&server, &[host("a", "note=16"), host("b", "note=n/a")]);
    wait_until(|| status(&server)["lastError"].is_string());
    load(&server, &[host("a", "note=16"), host("b", "note=32")]);
    assert_eq!(texts(&bodies(&receiver, 1)[0]["data"]["rows"], "/name"), ["b"]);
    assert_eq!(status(&server)["lastError"], Value::Null);
}

#[test]
fn time_alone_is_noticed_within_an_hour() {
    let (server, receiver) = start(&[host("a", "")]);
    add(&server, &receiver, &["--question", "silent", "--message", "{name}"]);
    execute(&server.database.url, "UPDATE sighting SET seen_at = seen_at - 172800000000");
    let year = format!(r#""askedAt":"{}"#, chrono::Utc::now().format("%Y"));
    let older = |state: &str| format!(r#"replace({state}, '{year}', '"askedAt":"2000')"#);
    let state = match server.database.url.starts_with("postgres") {
        true => format!("convert_to({}, 'UTF8')", older("convert_from(state, 'UTF8')")),
        false => format!("CAST({} AS BLOB)", older("CAST(state AS TEXT)")),
    };
    execute(&server.database.url, &format!("UPDATE alert SET state = {state}"));
    assert_eq!(bodies(&receiver, 1), [json!({"text": "a"})]);
}

#[test]
fn an_alert_that_could_not_work_is_refused() {
    let (server, receiver) = start(&[host("a", "")]);
    let cases: [(&[&str], &str); 6] = [
        (&["--question", "unknown"], "there is no question"),
        (&["--question", "by_owner"], "its rows are groups"),
        (&["--question", "unowned", "--message", "{nmae}"], "the nearest are name"),
        (&["--question", "unowned", "--message", "{name}", "--event", "left"], "only CIs that enter"),
        (&["--question", "unowned", "--attribute", "os"], "has no attributes"),
        (&["--event", "entered"], "need a question"),
    ];
    cases.iter().for_each(|(flags, cause)| assert_has(&add(&server, &receiver, flags), cause));

    add(&server, &receiver, &["--question", "silent", "--message", "{owner}"]);
    assert_has(&server.cli(&["question", "delete", "silent"], "").err, "remove that first");
    let changed = KINDS.replace("owner: {}", "team: {}").replace("[owner", "[team");
    assert_has(&server.cli(&["kind", "save", "-"], &changed).err, "it would break the webhook");
    server.cli(&["webhook", "remove", text(&status(&server)["id"])], "");
    assert_eq!(server.cli(&["question", "delete", "silent"], "").err, "");
}

#[test]
fn a_message_is_never_empty() {
    let (server, receiver) = start(&[host("old", "")]);
    add(&server, &receiver, &["--question", "unowned", "--message", "{note}"]);
    load(&server, &[host("new", "")]);
    let id = server.query("{ cis { nodes { id } } }")["cis"]["nodes"][0]["id"].take();
    assert_eq!(bodies(&receiver, 1), [json!({"text": id})]);
}
