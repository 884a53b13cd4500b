//! What the tools for assistants answer. `web/test` has the official client.

use serde_json::{Value, json};

use crate::folder::{records, send_records};
use crate::support::*;

const ADMIN: &str = "secret";

fn demo() -> Server {
    Server::with(&["--demo", "--admin-token", ADMIN])
}

fn call(server: &Server, token: &str, tool: &str, arguments: Value) -> Result<String, String> {
    let body =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let request = server.post("/mcp").bearer_auth(token).header("Accept", "application/json, text/event-stream");
    let result = send(request.json(&body)).1["result"].take();
    let reply = text(&result["content"][0]["text"]).to_owned();
    if result["isError"] == true { Err(reply) } else { Ok(reply) }
}

#[test]
fn each_tool_answers_in_a_few_lines() {
    let server = demo();
    for (tool, arguments, expected) in [
        ("describe", json!({}), "Host | 6 | 5 | 0 | A machine, physical or virtual\n"),
        ("describe", json!({}), "Open issues: 1\nlayer | issue\ndemo_monitoring | "),
        ("describe", json!({"kind": "host"}), "vulnerabilities | many Vulnerability | vulnerabilities@severity,"),
        ("search", json!({"text": "DB-1"}), "name | class | match | ID\ndb-1 | Host | name=db-1 | "),
        ("show", json!({"ci": "db-1"}), "os | Debian 12 | demo_manual | Debian 11 (demo_monitoring); Linux (demo_hyp"),
        ("query", json!({"kind": "Host", "where": "cores>8", "groupBy": ["cores"], "text": null}), "64 | 2\n"),
        (
            "query",
            json!({"kind": "Host", "fields": ["name"], "sort": "name ASC", "limit": "1", "skip": 1}),
            "name\ndb-1\n",
        ),
        ("impact", json!({"ci": "fqdn=db-1.example.com"}), "orders-db | Service | 1 | orders-db runs_on db-1\n"),
        ("changes", json!({}), "Changesets, newest first: 13\n"),
        ("changes", json!({"changeset": 3, "attribute": "owner"}), "added | db-1 | owner: grace@example.com\n"),
        ("changes", json!({"ci": "db-1", "since": "20d"}), "Changes since then: 2\n"),
        ("changes", json!({"ci": "db-1"}), "removed | db-1 | relation affected_by CVE-2024-6387"),
        (
            "changes",
            json!({"since": "20d", "layer": "demo_agent"}),
            "removed | db-1 | relation affected_by CVE-2024-6387",
        ),
    ] {
        assert_has(&call(&server, ADMIN, tool, arguments).unwrap(), expected);
    }
}

#[test]
fn a_query_says_what_its_rows_leave_out() {
    let server = demo();
    for (condition, expected) in [
        ("os='Debian 12'", r#"The commonest values of os are: "Debian 12" (3), no value (2), "Windows" (1)"#),
        ("vulnerabilities@severity=critical", r#""CRITICAL" (2)"#),
        ("release.eol<now", r#"CIs that have no release.eol, and so cannot meet "release.eol<now": 2."#),
        ("services.name=wiki", r#"The columns show only those services that meet "services.name=wiki"."#),
    ] {
        let arguments = json!({"kind": "Host", "where": [condition], "fields": "name,services"});
        assert_has(&call(&server, ADMIN, "query", arguments).unwrap(), expected);
    }
}

#[test]
fn an_error_says_what_would_have_worked() {
    let server = demo();
    for (tool, arguments, expected) in [
        ("describe", json!({"kind": "Server"}), "The kinds are: Host,"),
        ("query", json!({"kind": "Host", "where": ["ram>1"]}), "the nearest are ramMB"),
        ("query", json!({"filter": "a"}), "expected one of `kind`, `where`"),
        ("query", json!({"where": {"os": "Linux"}}), "where: expected a list of texts"),
        ("show", json!({"ci": "web"}), "These have it in some value:\n"),
        ("changes", json!({"ci": "db-1", "attribute": "ramMB"}), "memory_gb"),
        ("changes", json!({"since": "last week"}), "write 7d, 2026-01-31"),
    ] {
        assert_has(&call(&server, ADMIN, tool, arguments).unwrap_err(), expected);
    }
}

#[test]
fn a_reply_stays_small_and_no_value_passes_for_a_row() {
    let server = Server::start();
    let note = format!("a|b\nRows:{}", "é".repeat(1000));
    send_records(&server, &records(0..500, &json!({"note": note})), "");
    for (tool, arguments) in [
        ("query", json!({"fields": ["note"], "limit": 2000})),
        ("search", json!({"text": "rows", "limit": 2000})),
        ("changes", json!({"changeset": 1, "attribute": "note", "limit": 2000})),
    ] {
        let reply = call(&server, "", tool, arguments).unwrap();
        assert!((20_000..=25_000).contains(&reply.len()), "{tool}: {}", reply.len());
        assert_has(&reply, &format!(": 500, of which {} are shown. ", reply.lines().count() - 2));
        assert_has(&reply, r"a\|b\nRows:");
    }
}

#[test]
fn a_token_sees_only_its_layers() {
    let server = demo();
    let created = server.cli(&["token", "create", "viewer", "--read", "demo_hypervisor", "--token", ADMIN], "");
    for (tool, arguments) in [
        ("describe", json!({})),
        ("describe", json!({"kind": "Host"})),
        ("search", json!({"text": "example.com"})),
        ("show", json!({"ci": "db-1"})),
        ("query", json!({"kind": "Host", "fields": ["name", "ownerName", "services"]})),
        ("impact", json!({"ci": "db-1"})),
        ("changes", json!({})),
        ("changes", json!({"ci": "db-1"})),
        ("changes", json!({"since": "60d", "attribute": "owner"})),
        ("changes", json!({"changeset": 3})),
    ] {
        let has_hidden = |token: &str| {
            let reply = call(&server, token, tool, arguments.clone()).unwrap_or_else(|error| error);
            ["grace@", "orders-db", "demo_manual", "demo_agent", "192.0.2."].iter().any(|it| reply.contains(it))
        };
        assert_eq!((has_hidden(ADMIN), has_hidden(created.out.trim())), (true, false), "{tool} {arguments}");
    }
}
