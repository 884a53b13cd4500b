//! Expiry, silence and pruning: what the server concludes from the runs that did not come.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use crate::folder::*;
use crate::mock::{Mock, status};
use crate::support::*;

fn days_ago(days: i64) -> String {
    (Utc::now() - TimeDelta::days(days)).format("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// One site's hosts, as they were read so many days ago.
fn send_site(server: &Server, site: &str, hosts: usize, days: i64) {
    let cis: Value = (0..hosts).map(|n| host(&format!("{site}{n}"), &format!("site={site}"))).collect();
    server.ingest("a", json!({"cis": cis, "scope": {"attribute": "site"}, "observedAt": days_ago(days)}));
}

#[test]
fn expiry_spares_what_its_source_could_not_read() {
    let server = Server::start();
    for site in ["failing", "unread", "retired"] {
        send_site(&server, site, 1, 9);
    }
    let keep = json!({"cis": [{"attribute": "site", "values": ["unread"]}]});
    server.ingest("a", json!({"cis": [], "scope": {"attribute": "site", "values": ["unread"]}, "keep": keep}));
    server.query(
        r#"mutation { reportFailedRun(layer: "a", error: "401", scope: {attribute: "site", values: ["failing"]}) }"#,
    );
    assert_has(&command(&server, "expire --layer a --days 7", "").err, "the last run of its source failed");

    send_site(&server, "well", 1, 0);
    assert_has(&command(&server, "expire --layer a --days 7", "").out, "Spared 2 CIs");
    assert_eq!(server.rows(&["a"]), ["name=failing0 site=failing", "name=unread0 site=unread", "name=well0 site=well"]);
}

#[test]
fn the_server_expires_by_the_setting_unless_the_layer_would_shrink_by_half() {
    let server = Server::start();
    send_site(&server, "old", 6, 9);
    send_site(&server, "new", 1, 0);
    command(&server, "layer set a --expire-after-days 7", "");
    wait_until(|| !of_layer(&server, "expiryError", "/expiryError").is_null());
    assert_has(text(&of_layer(&server, "expiryError", "/expiryError")), "6 of the layer's 7 CIs");
    assert_eq!(of_layer(&server, "silentScopes { label }", "/silentScopes"), json!([{"label": "old"}]));
    let metrics = server.get("/metrics").send().unwrap().text().unwrap();
    ["silent{layer=\"a\"} 1", "expiry_failed{layer=\"a\"} 1"].iter().for_each(|line| assert_has(&metrics, line));

    let _twin = server.twin(&[]);
    command(&server, "layer set a --max-removal-percent 100", "");
    wait_until(|| server.count("cis") == 1);
    assert_eq!(of_layer(&server, "silent expiryError", ""), json!({"silent": false, "expiryError": null}));
    assert_eq!(server.count("changesets"), 3);
}

#[test]
fn an_old_file_of_facts_is_not_seen_today_and_does_not_come_back() {
    let (server, folder) = (Server::start(), Folder::new());
    for (name, days) in [("retired", 40), ("web", 0)] {
        folder.write(
            name,
            json!({"hostname": name, "mounts": [{"mount": "/"}], "date_time": {"iso8601": days_ago(days)}}),
        );
    }
    let scan =
        || command(&server, &format!("ingest {} --format ansible --layer a --create-layer", folder.path("")), "");
    scan();
    scan();
    assert_eq!(server.count(&format!(r#"cis(where: {{notSeenSince: "{}"}})"#, days_ago(30))), 2);
    command(&server, "layer set a --expire-after-days 30", "");
    wait_until(|| server.count("cis") == 2);
    let again = scan().out;
    ["no changes", r#"older than what has expired: "retired""#].iter().for_each(|part| assert_has(&again, part));
}

#[test]
fn a_host_whose_clock_was_never_set_does_not_expire() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.write("pi", json!({"hostname": "pi", "date_time": {"iso8601": "1970-01-01T00:10:00Z"}}));
    command(&server, &format!("ingest {} --format ansible --layer a --create-layer", folder.path("")), "");
    assert_has(&command(&server, "expire --layer a --days 7", "").out, "There is no CI");
}

#[test]
fn a_failure_that_shows_no_label_may_be_that_of_any_scope() {
    let server = Server::start();
    send_site(&server, "failing", 1, 9);
    server.query(r#"mutation { reportFailedRun(layer: "a", error: "401", scope: {attribute: "site"}) }"#);
    send_site(&server, "well", 1, 0);
    assert_has(&command(&server, "expire --layer a --days 7", "").err, r#"before it showed its value of "site""#);
}

#[test]
fn an_integration_that_never_succeeded_is_a_source_too() {
    let folder = Folder::new();
    let step = "{ id: s, fetchEntities: { get: /hosts, entity: { type: host, key: id } } }";
    let file = folder.write("a.yaml", format!("id: a\napi: {{ baseUrl: '${{NOT_SET_ANYWHERE}}' }}\nsteps: [{step}]"));
    let by_command = Server::start();
    assert_eq!(command(&by_command, &format!("run {file} --create-layer"), "").code, 1);
    let by_itself = Server::with(&["--integrations", &folder.path("")]);
    by_itself.query(r#"mutation { runIntegration(id: "a", wait: true) { status } }"#);
    for server in [by_command, by_itself] {
        assert_has(text(&of_layer(&server, "latestRun { error }", "/latestRun/error")), "NOT_SET_ANYWHERE is not set");
    }
}

#[test]
fn a_prune_keeps_the_state_of_each_source_and_what_a_webhook_waits_for() {
    let (server, receiver) = (Server::start(), Mock::start(|_| status(503, [])));
    command(&server, &format!("webhook add {}", receiver.url), "");
    for _ in 0..2 {
        server.ingest("a", json!({"cis": [host("x", "")]}));
        server.query(r#"mutation { reportFailedRun(layer: "a", error: "down") }"#);
    }
    let state = || of_layer(&server, "lastSuccessAt latestRun { id }", "");
    let before = state();
    let prune = format!("prune --before {}", Utc::now().to_rfc3339());
    assert_has(&command(&server, "prune --before 2205-01-01", "").err, "is in the future");
    assert_has(&command(&server, &prune, "").err, "still waits");

    command(
        &server,
        &format!("webhook remove {}", text(&server.query("{ webhooks { id } }")["webhooks"][0]["id"])),
        "",
    );
    assert_has(&command(&server, &prune, "").out, "1 changeset, 2 runs");
    assert_eq!(state(), before);
}
