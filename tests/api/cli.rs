//! `stratigraph ingest`. The docs' examples cover its ordinary output.

use serde_json::Value;

use crate::support::*;

const HOSTS: &str = include_str!("../../examples/hosts.json");

#[test]
fn a_dry_run_shows_changes_and_no_text_acts_on_the_terminal() {
    let server = Server::start();
    server.cli(&["ingest", "-", "--layer", "a", "--create-layer"], HOSTS);
    let changed = HOSTS.replace("[64]", "[96]").replace("mail-1", r"new\u001b[2J");
    let outcome = server.cli(&["ingest", "-", "--layer", "a", "--dry-run"], &changed);
    for line in
        ["  ~ cores = 64 -> 96", "  - hostname = \"mail-1\"", "  + new\\u{1b}[2J runs_on esx-4", "nothing was stored"]
    {
        assert_has(&outcome.out, line);
    }
    assert!(!outcome.out.contains('\x1b'));
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn a_failure_exits_with_1_and_says_what_to_do() {
    let server = Server::start();
    let outcome = server.cli(&["ingest", "-", "--layer", "a", "--json"], HOSTS);
    assert_eq!(outcome.code, 1);
    assert_has(&outcome.err, "--create-layer");
    assert_eq!(serde_json::from_str::<Value>(&outcome.out).unwrap()["error"]["code"], "UNKNOWN_LAYER");
    assert_has(&server.cli(&["ingest", "missing.json", "--layer", "a"], "").err, "cannot read missing.json");
}

#[test]
fn records_that_are_read_as_a_payload_ask_for_a_key() {
    let server = Server::start();
    let failure = |text: &str| server.cli(&["ingest", "-", "--layer", "a", "--create-layer"], text).err;
    for records in [r#"[{"benchmark": "CIS"}]"#, r#"{"vms": [{"id": 1}]}"#, "- id: 1\n"] {
        assert_has(&failure(records), "a file of records needs --key");
    }
    for message in [r#"{"cis": 1}"#, ""].map(failure) {
        assert!(message.contains("INVALID_INPUT") && !message.contains("--key"), "{message}");
    }
}

#[test]
fn a_question_before_any_kind_says_how_to_get_some() {
    assert_has(&Server::start().cli(&["query", "Host"], "").err, "kind save --standard");
}

#[test]
fn the_token_is_sent_and_json_is_the_report() {
    let server = Server::with(&["--admin-token", "secret"]);
    let arguments = ["ingest", "examples/hosts.json", "--layer", "a", "--create-layer", "--json", "--token", "secret"];
    let report: Value = serde_json::from_str(&server.cli(&arguments, "").out).unwrap();
    assert_eq!(report["counts"]["relationsAdded"], 1);
    assert_has(&server.cli(&arguments[..5], "").err, "UNAUTHENTICATED");
}

#[test]
fn json_output_keeps_its_value_and_cannot_steer_a_terminal() {
    let server = Server::start();
    let name = "a\u{9b}31m\u{202e}b";
    server.ingest("a", serde_json::json!({"cis": [host(name, "")]}));
    for command in [&["export", "view"][..], &["export", "layer", "a"], &["changeset", "1", "--json"]] {
        let output = server.cli(command, "").out;
        assert!(!output.contains(['\u{9b}', '\u{202e}']), "{output}");
        assert_has(&serde_json::from_str::<serde_json::Value>(&output).unwrap().to_string(), name);
    }
}
