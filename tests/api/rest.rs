//! The raw JSON route.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::*;

const HOSTS: &str = include_str!("../../examples/hosts.json");

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn paths_and_parameters_take_any_letter_case_and_bodies_may_be_gzipped() {
    let server = Server::start();
    let (status, first) = send(server.post(&format!("{RAW_ROUTE}?writeLayerID=a&createLayer=True")).body(HOSTS));
    assert_eq!((status, &first["changeset"], &first["counts"]["cisCreated"]), (200, &json!({"id": "1"}), &json!(2)));

    let path = "/API/v1/Ingest/GenericJSON/Data?writelayerid=b&createLayer&readLayerIDs=b&readLayerIDs=a&first=1";
    let (_, second) = send(server.post(path).header("Content-Encoding", "gzip").body(gzip(HOSTS)));
    assert_eq!((&second["counts"]["cisCreated"], texts(&second["changes"], "/ciName")), (&json!(0), vec!["esx-4"]));
}

#[test]
fn a_failure_has_a_code_and_deletes_nothing() {
    let server = Server::start();
    send(server.post(&format!("{RAW_ROUTE}?writeLayerID=a&createLayer")).body(HOSTS));
    for (query, body, expected) in [
        ("writeLayerID=a", "<html>", "line 1 column 1"),
        ("writeLayerID=a", "{}", r#""cis" is missing"#),
        ("writeLayerID=a&dry_run=true", r#"{"cis": []}"#, r#"no parameter "dry_run""#),
        ("writeLayerID=a&dryRun=yes", r#"{"cis": []}"#, "neither true nor false"),
        ("writeLayerID=a&maxRemovalPercent=NaN", r#"{"cis": []}"#, "not between 0 and 100"),
        ("writeLayerID=a&maxRemovalPercent=10", r#"{"cis": []}"#, "the limit is 10%"),
        ("writeLayerID=%00", HOSTS, "there is no layer"),
        ("", HOSTS, "writeLayerID is missing"),
    ] {
        let (status, reply) = send(server.post(&format!("{RAW_ROUTE}?{query}")).body(body));
        assert_eq!(status, 400);
        assert_has(text(&reply["error"]["message"]), expected);
        assert_ne!(reply["error"]["code"], Value::Null);
    }
    assert_eq!((server.count("cis"), server.count("ingestRuns")), (2, 5));
}

#[test]
fn the_body_limit_is_counted_after_decompression() {
    let server = Server::with(&["--max-body", "10kB"]);
    for path in [&format!("{RAW_ROUTE}?writeLayerID=a"), "/graphql"] {
        let padded = " ".repeat(20_000);
        for request in [
            server.post(path).body(padded.clone()),
            server.post(path).header("Content-Encoding", "gzip").body(gzip(&padded)),
        ] {
            let (status, reply) = send(request);
            assert_eq!(status, 413);
            assert_has(&reply.to_string(), "LIMIT_EXCEEDED");
        }
    }
}
