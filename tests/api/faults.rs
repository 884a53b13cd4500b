//! Crashes, hang-ups, a full disk, and the limits that keep a server up.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use stratigraph_store::testing::TestDatabase;

use crate::support::*;

const HOSTS: u64 = 2000;

fn fleet(generation: u64) -> Value {
    let cis: Value = (0..HOSTS)
        .map(|n| host(&n.to_string(), &format!("generation={generation} filler={}", "x".repeat(500))))
        .collect();
    json!({"query": INGEST, "variables": ingest_variables("a", json!({"cis": cis}))})
}

/// Sends a request's head, and as much of its body as is given.
fn begin(server: &Server, target: &str, length: usize, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(
        stream,
        "POST {target} HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n{body}"
    )
    .unwrap();
    stream
}

fn status(stream: &TcpStream) -> String {
    BufReader::new(stream).lines().next().unwrap().unwrap()
}

fn of_generation(server: &Server, generation: u64) -> u64 {
    server.count(&format!(r#"cis(where: {{ attribute: {{ name: "generation", equals: "{generation}" }} }})"#))
}

#[test]
fn a_server_that_is_killed_has_all_of_an_ingest_or_none() {
    let mut server = Server::start();
    let started = std::time::Instant::now();
    send(server.post("/graphql").json(&fleet(0)));
    let duration = started.elapsed();
    server.restart(&[]);
    let mut stored = 0;
    for generation in 1..=6 {
        assert_eq!(of_generation(&server, stored), HOSTS);
        let (body, changesets) = (fleet(generation).to_string(), server.count("changesets"));
        let _open = begin(&server, "/graphql", body.len(), &body);
        std::thread::sleep(duration * generation as u32 / 5);
        server.restart(&[]);
        // A commit that PostgreSQL already has may still be on its way; this write waits for it.
        server.query(r#"mutation { upsertLayer(input: { id: "a" }) { id } }"#);
        if server.count("changesets") > changesets {
            stored = generation;
        }
    }
    assert_eq!((of_generation(&server, stored), server.count("ingestRuns")), (HOSTS, server.count("changesets")));
}

#[test]
fn a_client_that_hangs_up_leaves_nothing_half_done() {
    let (server, body) = (Server::start(), fleet(1).to_string());
    drop(begin(&server, "/graphql", body.len(), &body[..body.len() / 2]));
    for pause in [0, 100, 300] {
        let _open = begin(&server, "/graphql", body.len(), &body);
        std::thread::sleep(Duration::from_millis(pause));
        assert!([0, HOSTS].contains(&of_generation(&server, 1)));
    }
    send(server.post("/graphql").json(&fleet(1)));
    assert_eq!((server.count("cis"), server.count("changesets")), (HOSTS, 1));
}

#[test]
#[cfg(unix)]
fn a_full_disk_refuses_the_ingest_and_loses_nothing() {
    let mut shell = std::process::Command::new("sh");
    // Past this size a write fails, as it does on a full disk.
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 4000; exec "$@""#, "sh", env!("CARGO_BIN_EXE_stratigraph")]);
    let mut server = Server::by(shell, Arc::new(TestDatabase::sqlite()), &[]);
    server.ingest("a", json!({"cis": [host("first", "")]}));
    let mut large = fleet(1);
    large["variables"]["input"]["cis"][0] = host("large", &format!("filler={}", "x".repeat(3 << 20)));
    assert_eq!(send(server.post("/graphql").json(&large)).1["errors"][0]["extensions"]["code"], "UNAVAILABLE");
    assert_eq!(server.rows(&["a"]), ["name=first"]);
    server.restart(&[]);
    assert_eq!(server.rows(&["a"]), ["name=first"]);
    send(server.post("/graphql").json(&large));
    assert_eq!(server.count("cis"), HOSTS);
}

#[test]
fn servers_that_start_together_migrate_once() {
    let database = Arc::new(TestDatabase::new());
    let servers = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| Server::on(Arc::clone(&database), &[]))).map(|thread| thread.join().unwrap())
    });
    servers.iter().for_each(|server| _ = server.ingest("a", json!({"cis": [host("h", "")]})));
    assert_eq!((servers[0].count("changesets"), servers[0].count("ingestRuns")), (1, 4));
}

#[test]
fn waiting_bodies_are_capped_while_queries_pass() {
    let server = Server::with(&["--max-body", "4MiB", "--max-pending", "4MiB"]);
    let (route, payload) =
        (format!("{RAW_ROUTE}?writeLayerID=a&createLayer"), format!("{{\"cis\": []}}{}", " ".repeat(2 << 20)));
    let hog = begin(&server, &route, 4 << 20, &" ".repeat(3 << 20));
    wait_until(|| {
        let reply = BufReader::new(begin(&server, &route, payload.len(), "")).lines().map_while(Result::ok);
        reply.take_while(|line| !line.is_empty()).any(|line| line == "retry-after: 5")
    });
    assert_eq!((server.count("cis"), send(server.get("/health")).0), (0, 200));
    // These bodies would fit into what is left, but the issues that they raise would not.
    let stray = |n: usize| json!({"from": n.to_string(), "predicate": "p", "to": "x"});
    let strays = json!({"cis": [], "relations": (0..4000).map(stray).collect::<Value>()});
    let bad = |n: usize| json!({"name": format!("a{n}"), "value": {"type": "Integer", "values": ["x"]}});
    let flawed = json!({"cis": [{"tempID": "t", "idMethod": {"type": "ByData", "attributes": ["a0"]},
        "attributes": (0..4000).map(bad).collect::<Value>()}]});
    assert_eq!([&strays, &flawed].map(|body| send(server.post(&route).json(body)).0), [503, 503]);
    drop(hog);
    wait_until(|| send(server.post(&route).json(&strays)).0 == 200);
    wait_until(|| server.post(&route).body(payload.clone()).send().is_ok_and(|reply| reply.status() == 200));
}

#[test]
fn a_caller_is_refused_before_the_body_is_sent() {
    assert_has(&status(&begin(&Server::with(&["--admin-token", "a"]), "/graphql", 1 << 29, "")), "401");
    assert_has(&status(&begin(&Server::start(), "/graphql", 1 << 31, "")), "413");
}

#[test]
fn each_limit_has_its_own_message() {
    let server = Server::with(&["--max-query-seconds", "0.001"]);
    let nested = |depth, key: &str, inner: Value| (0..depth).fold(inner, |inner, _| json!({key: inner}));
    let by = |method| ingest_variables("a", json!({"cis": [{"tempID": "t", "idMethod": method}]}));
    let large = ingest_variables("a", json!({"cis": [host("h", &format!("big={}", "x".repeat(17 << 20)))]}));
    let filter = "query($f: CIFilter) { cis(where: $f) { totalCount } }";
    send(server.post("/graphql").json(&fleet(1)));
    for (query, variables, cause) in [
        (INGEST, by(nested(32, "inOtherLayers", json!({"byTempID": "t"}))), "idMethod: it is nested more than 32 deep"),
        (INGEST, large, r#"cis[0].attributes: "big" is larger than 16 MiB"#),
        (filter, json!({"f": nested(200, "not", json!({"ids": []}))}), "nested more than 127 deep"),
        (filter, json!({"f": {"text": "y"}}), "--max-query-seconds"),
    ] {
        let refusal = server.refusal(query, variables);
        assert!(refusal.starts_with("LIMIT_EXCEEDED") && refusal.contains(cause), "{refusal}");
    }
    assert_has(
        &server.twin(&[]).refusal(filter, json!({"f": nested(101, "not", json!({"ids": []}))})),
        "at most 100 conditions",
    );
}

#[test]
fn a_backup_of_a_running_server_opens() {
    let (server, copy) = (Server::with(&["--demo"]), Arc::new(TestDatabase::sqlite()));
    let backup =
        |from: &str| run(program().args(["backup", copy.url.trim_start_matches("sqlite://"), "--database", from]), "");
    assert_has(&backup("sqlite://no-such.db").err, "cannot open");
    assert_eq!(backup(&server.database.url).out, "Copied 7 layers, 20 CIs and 13 changesets.\n");
    assert_eq!(Server::on(Arc::clone(&copy), &[]).rows(&["demo_monitoring"]), server.rows(&["demo_monitoring"]));
}
