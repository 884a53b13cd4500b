//! What real APIs need: POST, proxies, other logins, and lists under parents that fail one by one.

use axum::response::Response;
use serde_json::json;

use crate::integrations::{PARTS, THINGS, file, run_file, things};
use crate::mock::{Call, Mock, ok, status};
use crate::support::*;

#[test]
fn a_graphql_api_is_paged_through_the_body() {
    let (server, remote) = (Server::start(), Server::start());
    remote.ingest("a", json!({"cis": (0..250).map(|n| host(&format!("h{n}"), "")).collect::<Vec<_>>()}));
    let file = include_str!("../../examples/graphql.yaml").replace("http://127.0.0.1:8080", &remote.url);
    let outcome = run_file(&server, &file);
    assert_eq!((outcome.code, server.count("cis")), (0, 250), "{outcome:?}");
}

#[test]
fn an_offset_may_start_at_one() {
    let api = Mock::start(|call| {
        let start = call.number_in("startIndex").unwrap().max(1) - 1;
        ok(json!({"items": things(start.min(5)..(start + 2).min(5)), "totalResults": 5}))
    });
    let (server, paging) = (Server::start(), "paging: { style: offset, param: startIndex, firstOffset: 1 }");
    assert_eq!((run_file(&server, &file(&api, paging, THINGS)).code, server.count("cis")), (0, 5));
}

#[test]
fn behind_a_proxy_only_the_path_of_a_link_is_followed() {
    let (server, inner) = (Server::start(), Mock::start(|_| status(500, [])));
    let first = json!({"items": things(0..1), "next": format!("{}/things?page=2", inner.url)});
    let api = Mock::start(move |call| {
        ok(if call.target == "/things" { first.clone() } else { json!({"items": things(1..2)}) })
    });
    assert_has(&run_file(&server, &file(&api, "", THINGS)).out, "behindProxy");
    assert_eq!((run_file(&server, &file(&api, "behindProxy: true", THINGS)).code, server.count("cis")), (0, 2));
    assert!(inner.calls().is_empty());
}

#[test]
fn oauth_falls_back_to_basic_and_sends_further_parameters() {
    let api = Mock::start(|call| match (call.target.as_str(), call.header("authorization")) {
        ("/token", "Basic bWU6cw==") => ok(json!({"access_token": "t"})),
        (_, "Bearer t") => ok(json!({"items": things(0..1)})),
        _ => status(401, []),
    });
    let oauth = format!("tokenUrl: '{}/token', clientId: me, clientSecret: s, params: {{ audience: x }}", api.url);
    assert_eq!(run_file(&Server::start(), &file(&api, &format!("auth: {{ oauth2: {{ {oauth} }} }}"), THINGS)).code, 0);
    assert_eq!(api.calls()[1].body, "grant_type=client_credentials&audience=x");
}

#[test]
fn a_long_secret_that_an_error_repeats_is_hidden() {
    let secret = "s3cret".repeat(40);
    let api = Mock::start(|call| ok(json!({"errors": [{"message": call.header("authorization")}]})));
    let outcome = run_file(&Server::start(), &file(&api, &format!("auth: {{ bearer: {secret} }}"), THINGS));
    assert_has(&outcome.out, "but the error");
    assert!(!outcome.out.contains("s3cret"), "{outcome:?}");
}

#[test]
fn a_403_with_a_rate_limit_is_waited_out() {
    let api = Mock::start(|call| match call.number {
        0..3 => status(403, [("retry-after", "0")]),
        _ => ok(json!({"items": things(0..1)})),
    });
    assert_eq!(run_file(&Server::start(), &file(&api, "", THINGS)).code, 0);
}

#[test]
fn a_404_for_one_parent_keeps_its_descendants_and_nothing_else() {
    let screws = PARTS.replace("parts", "screws").replace("type: part", "type: screw").replace("thing", "part");
    let steps = format!("{THINGS}{PARTS}{screws}");
    let before = |call: &Call| -> Response {
        ok(json!({"items": if call.target.ends_with("screws") { things(0..1) } else { things(0..2) }}))
    };
    let after = move |call: &Call| match call.target.as_str() {
        "/things/0/parts" => status(404, []),
        "/things/1/parts" => ok(json!({"items": things(0..1)})),
        _ => before(call),
    };
    let server = Server::start();
    run_file(&server, &file(&Mock::start(before), "", &steps));
    assert_eq!(run_file(&server, &file(&Mock::start(after), "", &steps)).code, 2);
    let rows = server.rows(&["a"]);
    let mut keys: Vec<&str> =
        rows.iter().map(|row| row.split(' ').next().unwrap().trim_start_matches("_key=")).collect();
    keys.sort_unstable();
    assert_eq!(keys, ["0", "0/0", "0/0/0", "0/1", "0/1/0", "1", "1/0", "1/0/0"]);
}

#[test]
fn an_expression_that_is_always_null_raises_an_issue() {
    let api = Mock::start(|_| ok(json!({"items": [{"id": 1, "name": "x", "rack": null}]})));
    let steps = THINGS.replace("key: id", "key: id, properties: { name: nmae, rack: rack.name }");
    let outcome = run_file(&Server::start(), &file(&api, "", &steps));
    assert_has(&outcome.out, r#"got null for "nmae" from every item"#);
    assert_has(&outcome.out, "1 issue.");
}
