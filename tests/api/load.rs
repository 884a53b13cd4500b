//! Slow and vanished clients, which must cost the others nothing.

use std::io::Write;
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::socket::Socket;
use crate::support::*;

fn post_and_leave_open(server: &Server, path: &str, length: usize, body: &str) -> TcpStream {
    let mut connection = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(connection, "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n{body}").unwrap();
    connection
}

#[test]
fn an_ingest_that_arrived_whole_ends_without_its_client() {
    let server = Server::start();
    for n in 0..4 {
        let mutation =
            json!({"query": INGEST, "variables": ingest_variables(&format!("g{n}"), json!({"cis": [host("a", "")]}))});
        let route = format!("{RAW_ROUTE}?createLayer&writeLayerID=r{n}");
        for (path, body) in
            [("/graphql", mutation.to_string()), (&route, json!({"cis": [raw_host("a", "")]}).to_string())]
        {
            drop(post_and_leave_open(&server, path, body.len(), &body));
        }
    }
    wait_until(|| server.count("changesets") == 8);
}

#[test]
fn a_body_that_is_only_announced_holds_no_memory() {
    let server = Server::with(&["--max-body", "4MiB", "--max-pending", "4MiB"]);
    let _idle = [(); 3].map(|()| post_and_leave_open(&server, "/graphql", 4 << 20, "{"));
    server.ingest("a", json!({"cis": [host("a", &format!("notes={}", "x".repeat(1 << 20)))]}));
}

#[test]
fn a_socket_that_reads_nothing_holds_no_connection_to_the_database() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("a", &format!("notes={}", "x".repeat(1 << 20)))]}));
    let mut socket = Socket::open(&server, &[], json!({})).unwrap();
    for id in 0..40 {
        socket.subscribe(&id.to_string(), "{ cis { nodes { attributes { value { values } changeset { id } } } } }");
    }
    socket.receive();
    assert!((0..40).all(|_| server.count("cis") == 1));
}

#[test]
fn a_heavy_filter_ends_at_the_time_limit() {
    let server = Server::with(&["--max-query-seconds", "0.2"]);
    let cis: Value = (0..30).map(|n| host(&n.to_string(), &format!("notes={n}{}", "Ä".repeat(100_000)))).collect();
    server.ingest("a", json!({"cis": cis}));
    let parts: Value = (0..99).map(|n| json!({"text": format!("w{n}")})).collect();
    let refusal = server.refusal("query($f: CIFilter) { cis(where: $f) { totalCount } }", json!({"f": {"or": parts}}));
    assert_has(&refusal, "--max-query-seconds");
}

#[test]
#[cfg(unix)]
fn a_stop_does_not_wait_for_ever_for_a_client() {
    let mut server = Server::start();
    let _trickling = post_and_leave_open(&server, "/graphql", 1000, "{");
    let mut silent = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    silent.write_all(b"GET /health HTTP/1.1\r\n").unwrap();
    server.count("cis");
    run(std::process::Command::new("kill").arg(server.process.id().to_string()), "");
    wait_until(|| server.process.try_wait().unwrap().is_some_and(|status| status.success()));
}
