//! Scopes, patches and last-seen times through every route. The rules themselves are tested in `src`.

use serde_json::{Value, json};

use crate::mock::{Mock, ok};
use crate::support::*;

fn accounts() -> Server {
    let server = Server::start();
    server
        .ingest("a", json!({"cis": [host("a1", "account=1 os=x"), host("a2", "account=1"), host("b1", "account=2")]}));
    server
}

const WITHOUT_A2: [&str; 2] = ["account=1 name=a1", "account=2 name=b1"];

#[test]
fn every_route_takes_a_scope() {
    let body = json!({"cis": [raw_host("a1", "account=1")]});
    let scope = json!({"attribute": "account", "values": ["1"]});
    let routes: [&dyn Fn(&Server); 6] = [
        &|server| _ = server.ingest("a", json!({"cis": [host("a1", "account=1")], "scope": scope})),
        &|server| _ = post_raw(server, "&scope=account&scopeValue=1&scopeValue=3", &body),
        &|server| {
            _ = post_raw(server, "", &json!({"cis": body["cis"], "scope": {"attribute": "account", "values": [1]}}))
        },
        &|server| _ = server.cli(&["ingest", "-", "--layer", "a", "--scope", "account"], &body.to_string()),
        &|server| _ = server.cli(&["ingest", "-", "--layer", "a", "--scope", "account=1"], &body.to_string()),
        &|server| {
            let input =
                json!({"writeLayer": "a", "scope": scope, "files": [{"name": "f", "content": body.to_string()}]});
            server.graphql(
                "mutation($i: IngestFilesInput!) { ingestFiles(input: $i) { issueCount } }",
                json!({"i": input}),
            );
        },
    ];
    for route in routes {
        let server = accounts();
        route(&server);
        assert_eq!(server.rows(&["a"]), WITHOUT_A2);
    }
}

#[test]
fn every_route_takes_a_patch() {
    let patch = |candidate: fn(&str, &str) -> Value| {
        let (mut changed, mut removed) = (candidate("a1", ""), candidate("a2", ""));
        changed["attributes"].as_array_mut().unwrap().push(json!({"name": "os", "value": null}));
        removed["remove"] = json!(true);
        json!([changed, removed])
    };
    let body = json!({"cis": patch(raw_host)});
    let routes: [&dyn Fn(&Server); 4] = [
        &|server| _ = server.ingest("a", json!({"cis": patch(host), "patch": true})),
        &|server| _ = post_raw(server, "&patch=true", &body),
        &|server| _ = post_raw(server, "", &json!({"cis": body["cis"], "patch": true})),
        &|server| _ = server.cli(&["ingest", "-", "--layer", "a", "--patch"], &body.to_string()),
    ];
    for route in routes {
        let server = accounts();
        route(&server);
        assert_eq!(server.rows(&["a"]), WITHOUT_A2);
    }
}

#[test]
fn a_scope_that_cannot_be_meant_is_refused_by_its_field_and_changes_nothing() {
    let server = accounts();
    for (parameters, body, field) in [
        ("&scope=account&patch", json!({"cis": []}), "scope: a patch"),
        ("&patch", json!({"cis": [], "scope": {"attribute": "account"}}), "scope: a patch"),
        ("&scope=os", json!({"cis": [], "scope": {"attribute": "account"}}), "scope: the request and"),
        ("&scopeValue=1", json!({"cis": []}), "scopeValue"),
        ("&scope=", json!({"cis": []}), "scope.attribute"),
        ("&scope=account&scopeValue=", json!({"cis": []}), "scope.values"),
        ("", json!({"cis": [], "scope": {"attribute": "account", "values": []}}), "scope.values"),
        ("", json!({"cis": [], "scope": {"attribute": "account", "value": ["1"]}}), "scope.value"),
        ("", json!({"cis": [], "scope": "account"}), "scope"),
        ("&observedAt=noon", json!({"cis": []}), "observedAt"),
    ] {
        let (status, reply) = post_raw(&server, parameters, &body);
        assert!(status == 400 && text(&reply["error"]["message"]).starts_with(field), "{field}: {reply}");
    }
    for flags in [["account", "account=1"], ["account=1", "os=x"]] {
        let outcome =
            server.cli(&["ingest", "-", "--layer", "a", "--scope", flags[0], "--scope", flags[1]], r#"{"cis": []}"#);
        assert_has(&outcome.err, "--scope: ");
    }
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn sources_say_when_they_last_saw_a_ci_and_expire_removes_the_silent() {
    let server = Server::start();
    let agent = |name: &str| json!({"cis": [raw_host(name, "")]}).to_string();
    let flags = ["ingest", "-", "--layer", "agents", "--create-layer", "--scope", "name"];
    server.cli(&[&flags[..], &["--observed-at", "2020-01-02"]].concat(), &agent("old"));
    server.cli(&flags, &agent("new"));
    server.ingest("other", json!({"cis": [host("third", "")]}));
    assert_has(&server.cli(&[&flags[..], &["--observed-at", "2020-01-01"]].concat(), &agent("old")).err, "(CONFLICT)");

    let sources = |arguments: &str| {
        server.query(&format!("{{ cis({arguments}) {{ nodes {{ sources {{ layer {{ id }} lastSeen }} }} }} }}"))["cis"]
            ["nodes"]
            .take()
    };
    let source = |time: Value| json!([{"sources": [{"layer": {"id": "agents"}, "lastSeen": time}]}]);
    assert_eq!(
        sources(r#"where: { notSeenSince: "2021-01-01T00:00:00Z" }"#),
        source(json!("2020-01-02T00:00:00+00:00"))
    );
    assert_eq!(sources(r#"asOf: { changeset: "1" }, where: { inLayer: "agents" }"#), source(Value::Null));
    assert_eq!(server.count(r#"cis(where: { not: { inLayer: "agents" } })"#), 1);
    let outside = r#"{ cis(layers: ["other"], where: { inLayer: "agents" }) { totalCount } }"#;
    assert_has(&server.refusal(outside, json!({})), "not among the view's layers");

    assert_has(&server.cli(&["expire", "--layer", "agents", "--days", "30", "--dry-run"], "").out, "Would remove 1 CI");
    assert_eq!(server.rows(&["agents"]), ["name=old", "name=new"]);
    assert_has(&server.cli(&["expire", "--layer", "agents", "--days", "30"], "").out, "Removed 1 CI");
    assert_eq!(server.rows(&["agents"]), ["name=new"]);
}

#[test]
fn the_runs_of_an_integration_for_two_accounts_share_a_layer_and_their_keys() {
    let (server, api) = (
        Server::start(),
        Mock::start(|call| ok(if call.number < 2 { json!([{"id": 1}, {"id": 2}]) } else { json!([{"id": 1}]) })),
    );
    let file = format!(
        "{{ id: a, scope: '${{ACCOUNT}}', api: {{ baseUrl: '{}' }},
           steps: [{{ id: s, fetchEntities: {{ get: /things, entity: {{ type: t, key: id, properties: {{}} }} }} }}] }}",
        api.url
    );
    let run_for = |account: &str| {
        run(program().args(["run", "-", "--create-layer", "--server", &server.url]).env("ACCOUNT", account), &file)
    };
    assert_eq!(["north", "south", "north"].map(|account| run_for(account).code), [0; 3]);
    let row = |key: u8, scope: &str| format!("_key={key} _scope={scope} _source=a _type=t");
    assert_eq!(server.rows(&["a"]), [row(1, "north"), row(1, "south"), row(2, "south")]);
    assert_has(&run_for("").err, "scope: the environment variable ACCOUNT is not set");
}
