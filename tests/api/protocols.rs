//! What other programs rely on: WebSocket clients, receivers of webhooks, token endpoints and spreadsheets.

use serde_json::{Value, json};
use stratigraph_store::testing::execute;

use crate::folder::{Folder, command};
use crate::mock::{Mock, ok, status};
use crate::socket::Socket;
use crate::support::*;

const CHANGESETS: &str = "subscription { changesets { id } }";

fn run_step(server: &Server, top: Value, mut fetch: Value) -> Outcome {
    fetch["entity"] = json!({"type": "host", "key": "id"});
    let mut integration = top;
    integration["id"] = "a".into();
    integration["steps"] = json!([{"id": "hosts", "fetchEntities": fetch}]);
    server.cli(&["run", &Folder::new().write("a.yaml", integration), "--create-layer"], "")
}

#[test]
fn a_socket_answers_faults_as_its_protocol_says() {
    let server = Server::start();
    let open = || Socket::open(&server, &[], json!({})).unwrap();
    let mut socket = open();
    socket.subscribe("1", "subscription { nothing }");
    let refusal = socket.receive();
    assert_eq!(
        (text(&refusal["type"]), text(&refusal["payload"][0]["extensions"]["code"])),
        ("error", "INVALID_INPUT")
    );
    socket.subscribe("2", "{ layers { id } }");
    assert_eq!([socket.receive()["type"].take(), socket.receive()["type"].take()], ["next", "complete"]);
    for _ in 0..2 {
        socket.subscribe("2", CHANGESETS);
    }
    assert_eq!(socket.closing_code(), 4409);

    let mut socket = open();
    socket.send(json!({"type": "subscribe", "id": "1"}));
    assert_eq!(socket.closing_code(), 4400);
}

#[test]
fn a_subscription_ends_when_its_last_changeset_has_become_another() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("x", "")]}));
    server.ingest("a", json!({"cis": [host("x", "n=1")]}));
    let mut socket = Socket::open(&server, &[], json!({})).unwrap();
    socket.subscribe("1", r#"subscription { changesets(after: "1") { id } }"#);
    assert_eq!(socket.receive()["payload"]["data"]["changesets"]["id"], "2");
    execute(&server.database.url, "UPDATE changeset SET created_at = created_at + 1");
    assert_eq!(socket.receive()["payload"]["errors"][0]["extensions"]["code"], "CONFLICT");
}

#[test]
fn a_receiver_that_is_gone_pauses_its_webhook_until_that_is_resumed() {
    let receiver = Mock::start(|call| status(if call.number == 0 { 410 } else { 204 }, []));
    let server = Server::start();
    server.cli(&["webhook", "add", &receiver.url], "");
    server.ingest("a", json!({"cis": [host("x", "")]}));
    let webhook = || server.query("{ webhooks { id lag paused lastError } }")["webhooks"][0].take();
    wait_until(|| webhook()["paused"] == true);
    assert_eq!(webhook()["lastError"], "HTTP 410");
    server.cli(&["webhook", "resume", text(&webhook()["id"])], "");
    wait_until(|| webhook()["lag"] == 0);
    let calls = receiver.calls();
    assert_eq!((calls.len(), calls[0].header("webhook-id")), (2, calls[1].header("webhook-id")));
}

#[test]
fn a_token_may_come_with_201_and_an_error_with_200() {
    let api = Mock::start(|call| match call.target.as_str() {
        "/token" => {
            axum::response::IntoResponse::into_response((status(201, []).status(), r#"{"access_token": "t0ken"}"#))
        }
        _ => ok(json!({"jsonrpc": "2.0", "error": {"message": "Invalid params.", "data": "Not authorized."}})),
    });
    let auth =
        json!({"oauth2": {"tokenUrl": format!("{}/token", api.url), "clientId": "id", "clientSecret": "s3cret"}});
    let top = json!({"api": {"baseUrl": api.url, "auth": auth}});
    let outcome = run_step(&Server::start(), top, json!({"get": "/hosts", "items": "result"}));
    assert_has(&(outcome.out + &outcome.err), r#"the error "Invalid params. Not authorized.""#);
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_that_has_timed_out_leaves_no_process() {
    let folder = Folder::new();
    let script = format!("sleep 600 & echo $! > {}; wait", folder.path("pid"));
    run_step(&Server::start(), json!({}), json!({"command": {"run": ["sh", "-c", script], "timeoutSeconds": 2}}));
    let pid = std::fs::read_to_string(folder.path("pid")).unwrap();
    // One that has ended has no command line, even before it is reaped.
    wait_until(|| std::fs::read(format!("/proc/{}/cmdline", pid.trim())).unwrap_or_default().is_empty());
}

#[test]
fn a_saved_csv_is_for_excel_and_comes_back_in_unchanged() {
    let (server, folder) = (Server::start(), Folder::new());
    server.ingest("a", json!({"cis": [host("Zürich", "phone=+4420 quoted='=1 town='s-Hertogenbosch")]}));
    let file = folder.path("out.csv");
    command(&server, &format!("query --field name,phone,quoted,town --output {file}"), "");
    assert_eq!(
        std::fs::read_to_string(&file).unwrap(),
        "\u{feff}name,phone,quoted,town\nZürich,'+4420,''=1,'s-Hertogenbosch\n"
    );
    command(&server, &format!("ingest {file} --layer copy --create-layer --key name"), "");
    let table =
        |layer: &str| command(&server, &format!("query --layer {layer} --field name,phone,quoted,town"), "").out;
    assert_eq!(table("copy"), table("a"));
}
