//! Integrations against APIs that page, ask for a login, and fail.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};

use crate::mock::{Call, Mock, ok, status};
use crate::support::*;

pub const THINGS: &str = "  - { id: things, fetchEntities: { get: /things, entity: { type: thing, key: id } } }\n";
pub const PARTS: &str = "  - id: parts
    fetchChildEntities: { forEach: thing, get: '/things/{id}/parts', class: HAS, entity: { type: part, key: id } }\n";

pub fn file(api: &Mock, settings: &str, steps: &str) -> String {
    format!("id: a\napi: {{ baseUrl: '{}', items: items, retries: 1, {settings} }}\nsteps:\n{steps}", api.url)
}

pub fn run_file(server: &Server, file: &str) -> Outcome {
    server.cli(&["run", "-", "--create-layer"], file)
}

pub fn things(range: impl Iterator<Item = usize>) -> Value {
    range.map(|id| json!({"id": id})).collect()
}

/// Five things, two at a time, in every style at once.
fn paged(call: &Call) -> Response {
    let start =
        call.number_in("offset").or(call.number_in("cursor")).or(call.number_in("page").map(|page| page * 2 - 2));
    let (start, end) = (start.unwrap_or(0), (start.unwrap_or(0) + 2).min(5));
    let (cursor, next) = ((end < 5).then_some(end), (end < 5).then(|| format!("/things?offset={end}")));
    let mut reply = ok(json!({"items": things(start..end), "total": 5, "pages": 3, "cursor": cursor, "next": next}));
    reply.headers_mut().extend(
        next.map(|url| {
            ("link".parse::<axum::http::HeaderName>().unwrap(), format!("<{url}>; rel=next").parse().unwrap())
        }),
    );
    reply
}

#[test]
fn every_paging_style_reads_the_whole_list() {
    let (server, api) = (Server::start(), Mock::start(paged));
    for style in [
        "none",
        "link",
        "nextUrl, next: next",
        "cursor, next: cursor",
        "offset, total: total",
        "offset",
        "page, totalPages: pages",
        "page",
    ] {
        let outcome = run_file(&server, &file(&api, &format!("paging: {{ style: {style} }}"), THINGS));
        assert_eq!((outcome.code, server.count("cis"), server.count("changesets")), (0, 5, 1), "{style}: {outcome:?}");
    }
}

#[test]
fn a_list_that_may_not_be_whole_removes_nothing() {
    let server = Server::start();
    run_file(&server, &file(&Mock::start(paged), "paging: { style: link }", THINGS));
    let elsewhere = Mock::start(paged);
    let (next, location) = (format!("{}/things", elsewhere.url), elsewhere.url.clone());
    let always = |body: Value| Mock::start(move |_| ok(body.clone()));
    let pages = |pages: [Value; 3]| Mock::start(move |call| ok(pages[call.number].clone()));
    let page = |ids: &[usize], total: usize| json!({"items": things(ids.iter().copied()), "total": total});
    for (api, paging, cause) in [
        (pages([page(&[0, 1], 4), page(&[3], 3), page(&[], 3)]), "offset, total: total", "shrank while it was read"),
        (pages([page(&[0, 1], 4), page(&[1, 3], 4), page(&[], 4)]), "offset, total: total", "have 3 items, but"),
        (pages([page(&[0, 1], 3), page(&[1, 3], 3), page(&[], 3)]), "page", "came on two pages"),
        (always(json!({"items": things(0..2)})), "offset", "repeats itself"),
        (always(json!({"items": [], "next": "/things"})), "nextUrl, next: next", "repeats itself"),
        (always(json!({"items": things(0..2), "total": 5})), "link, total: total", "says that there are 5"),
        (always(json!({"items": things(0..2)})), "link, total: total", "no count at total"),
        (always(json!({"error": "log in"})), "none", r#"no list, but the error "log in""#),
        (always(json!({"things": []})), "none", "no list at items"),
        (always(json!({"items": [{"name": "x"}]})), "none", "no key at id"),
        (always(json!({"items": [], "next": next})), "nextUrl, next: next", "not the origin of baseUrl"),
        (Mock::start(move |_| status(302, [("location", &location)])), "none", "not the origin of baseUrl"),
        (Mock::start(|_| Html("<h1>Log in</h1>").into_response()), "none", "is not JSON"),
        (Mock::start(|_| status(500, [])), "none", "500 Internal Server Error"),
        (always(json!({"items": things(0..2), "has_more": true})), "none", "by has_more that there is more"),
    ] {
        let outcome = run_file(&server, &file(&api, &format!("paging: {{ style: {paging} }}"), THINGS));
        assert_eq!((outcome.code, server.count("changesets")), (2, 1), "{cause}: {outcome:?}");
        assert_has(&outcome.out, cause);
        assert_has(&outcome.out, "Step \"things\" failed: GET ");
    }
    assert_has(&run_file(&server, &file(&always(json!({"items": []})), "", THINGS)).err, "--allow-empty");
    assert!(elsewhere.calls().is_empty());
}

#[test]
fn one_parents_failure_spares_its_children_and_the_next_run_resolves_it() {
    let (server, is_broken) = (Server::start(), Arc::new(AtomicBool::new(false)));
    let broken = Arc::clone(&is_broken);
    let api = Mock::start(move |call| match (call.target.as_str(), broken.load(Ordering::SeqCst)) {
        ("/things", _) => ok(json!({"items": [{"id": "a/../b?"}, {"id": "c"}]})),
        ("/things/a%2F..%2Fb%3F/parts", true) => status(404, []),
        (_, is_later) => ok(json!({"items": [{"id": 1, "later": is_later}]})),
    });
    let file = file(&api, "", &format!("{THINGS}{PARTS}"));
    assert_eq!(run_file(&server, &file).code, 0);
    is_broken.store(true, Ordering::SeqCst);
    assert_eq!(run_file(&server, &file).code, 2);
    let parts =
        ["_key=a/../b?/1 _source=a _type=part id=1 later=false", "_key=c/1 _source=a _type=part id=1 later=true"];
    assert_eq!(server.rows(&["a"])[..2], parts);
    assert_eq!(server.count("issues"), 1);
    is_broken.store(false, Ordering::SeqCst);
    assert_eq!((run_file(&server, &file).code, server.count("issues"), server.count("cis")), (0, 0, 4));
}

#[test]
fn requests_are_tried_again() {
    let api = Mock::start(|call| match call.number {
        0..3 => status(429, [("retry-after", "0")]),
        3 => status(503, [("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]),
        _ => ok(json!({"items": things(0..1)})),
    });
    assert_eq!(run_file(&Server::start(), &file(&api, "requestsPerSecond: 100", THINGS)).code, 0);
    assert_eq!(api.calls().len(), 5);
}

#[test]
fn each_credential_is_sent_and_never_shown() {
    let server = Server::start();
    for (auth, header, sent) in [
        ("bearer: s3cret", "authorization", "Bearer s3cret"),
        ("basic: { username: u, password: s3cret }", "authorization", "Basic dTpzM2NyZXQ="),
        ("header: { name: X-Key, value: s3cret }", "x-key", "s3cret"),
        ("query: { name: key, value: s3cret }", "", "/things?key=s3cret"),
    ] {
        let first = json!({"items": things(0..1), "next": "/more?echo=s3cret"});
        let api = Mock::start(move |call| if call.number == 0 { ok(first.clone()) } else { status(403, []) });
        let outcome = run_file(
            &server,
            &file(&api, &format!("auth: {{ {auth} }}, paging: {{ style: nextUrl, next: next }}"), THINGS),
        );
        let call = &api.calls()[0];
        assert_eq!(if header.is_empty() { &call.target } else { call.header(header) }, sent);
        assert_has(&outcome.out, "/more?echo=***: the API answered 403");
        assert!(!format!("{outcome:?}").contains("s3cret"));
    }
}

#[test]
fn an_oauth_token_is_renewed_and_a_rejected_credential_stops_the_run() {
    let server = Server::start();
    let api = Mock::start(|call| match (call.target.as_str(), call.header("authorization")) {
        ("/token", _) => ok(json!({"access_token": format!("t{}", call.number)})),
        (_, "Bearer t2") => ok(json!({"items": things(0..1)})),
        _ => status(401, []),
    });
    let file = file(
        &api,
        &format!("auth: {{ oauth2: {{ tokenUrl: '{}/token', clientId: me, clientSecret: s }} }}", api.url),
        THINGS,
    );
    assert_eq!(run_file(&server, &file).code, 0);
    assert_eq!(api.calls()[0].body, "grant_type=client_credentials&client_id=me&client_secret=s");
    let outcome = run_file(&server, &file);
    assert_has(&outcome.err, "rejected the credential");
    assert_eq!((outcome.code, server.count("ingestRuns")), (1, 2));
}

#[test]
fn a_new_entity_joins_a_ci_of_another_layer() {
    let server = Server::with(&["--demo"]);
    server.ingest("hr", json!({"cis": [host("someone", "email=User-3@example.com")]}));
    let file = include_str!("../../examples/acme.yaml").replace("http://127.0.0.1:8080", &server.url);
    run_file(&server, &file);
    assert_has(&run_file(&server, &file).out, "no changes, 0 issues");
    assert_eq!(server.rows(&["acme", "hr"]).len(), server.rows(&["acme"]).len());
}

#[test]
fn the_rust_example_counts_products() {
    let server = Server::with(&["--demo"]);
    let example =
        std::path::Path::new(env!("CARGO_BIN_EXE_stratigraph")).with_file_name("examples").join("acme_software");
    let mut command = std::process::Command::new(example);
    command.args(["--create-layer", "--server", &server.url]).env("ACME_BASE_URL", format!("{}/demo/acme", server.url));
    assert_eq!(run(&mut command, "").code, 0);
    assert_has(
        &server.rows(&["acme_software"]).join("\n"),
        "_key=Editor _source=acme_software _type=acme_product installations=8",
    );
}

fn serve_integration(text: &str) -> (Server, Server, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.yaml"), text).unwrap();
    let flags = ["--integrations", folder.path().to_str().unwrap()];
    let first = Server::with(&flags);
    let second = first.twin(&flags);
    (first, second, folder)
}

#[test]
fn servers_never_run_one_integration_twice_at_a_time() {
    let gate = Arc::new(Mutex::new(()));
    let (closed, passage) = (gate.lock().unwrap(), Arc::clone(&gate));
    let api = Mock::start(move |_| passage.lock().map(|_| ok(json!({"items": things(0..2)}))).unwrap());
    let (first, second, _folder) = serve_integration(&file(&api, "", THINGS));
    let start = r#"mutation { runIntegration(id: "a") { status } }"#;
    assert_eq!(first.query(start)["runIntegration"]["status"], "RUNNING");
    assert_eq!(second.refusal(start, json!({})), "CONFLICT: a is already running");
    drop(closed);

    let runs =
        "{ integrations { runs { nodes { status changeset { id } steps { step status requests entities } } } } }";
    let last = || second.query(runs)["integrations"][0]["runs"]["nodes"][0].take();
    wait_until(|| last()["status"] != "RUNNING");
    let step = json!({"step": "things", "status": "SUCCESS", "requests": 1, "entities": 2});
    assert_eq!(last(), json!({"status": "SUCCESS", "changeset": {"id": "1"}, "steps": [step]}));
    let again = second.query(r#"mutation { runIntegration(id: "a", wait: true) { status changeset { id } } }"#);
    assert_eq!(again["runIntegration"], json!({"status": "SUCCESS", "changeset": null}));
}

#[test]
fn of_two_servers_one_runs_each_time_on_the_schedule() {
    let api = Mock::start(|_| ok(json!({"items": things(0..1)})));
    let (server, _other, _folder) = serve_integration(&format!("schedule: '* * * * * *'\n{}", file(&api, "", THINGS)));
    wait_until(|| api.calls().len() >= 3);
    let reply = server.query("{ integrations { runs { nodes { startedAt } } } }");
    let seconds: Vec<&str> =
        texts(&reply["integrations"][0]["runs"]["nodes"], "/startedAt").iter().map(|it| &it[..19]).collect();
    assert!(seconds.len() >= 3 && seconds.is_sorted_by(|a, b| a > b), "{seconds:?}");
}
