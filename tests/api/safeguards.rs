//! An instruction that would prevent a deletion is honoured or refused, and never ignored.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

fn two_hosts() -> Server {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("a", ""), host("b", "os=x")]}));
    server
}

#[test]
fn in_a_raw_body() {
    let server = two_hosts();
    let keep = json!({"CIs": [{"Attribute": "name", "Values": ["a", "b"]}]});
    for (field, value, expected) in [
        ("dryRun", json!(true), 200),
        ("dry_run", json!(true), 200),
        ("Keep", keep, 200),
        ("PATCH", json!(true), 200),
        ("maxRemovalPercent", json!(10), 400),
        ("writeLayerID", json!("b"), 400),
        ("dryRnu", json!(true), 400),
        ("dryRun", json!("yes"), 400),
        ("scpoe", json!({"attribute": "name"}), 400),
        ("keepAttributes", json!(["os"]), 400),
    ] {
        let (status, reply) =
            post_raw(&server, "&dryRun=false&maxRemovalPercent=100", &json!({"cis": [], field: value}));
        assert_eq!(status, expected, "{field}: {reply}");
    }
    assert_eq!(
        post_raw(&server, "", &json!({"cis": [], "relations": [], "strict": true, "colour": 1})).1["error"]["code"],
        "STRICT"
    );
    server.cli(&["layer", "set", "a", "--max-removal-percent", "10"], "");
    assert_eq!(
        post_raw(&server, "", &json!({"cis": [], "maxRemovalPercent": 100})).1["error"]["code"],
        "REMOVAL_LIMIT"
    );
    for (field, expected) in [("KeepAttributes", 200), ("keepAttribute", 400), ("keep", 400)] {
        let mut candidate = raw_host("b", "");
        candidate[field] = json!(["os"]);
        assert_eq!(post_raw(&server, "", &json!({"cis": [raw_host("a", ""), candidate]})).0, expected, "{field}");
    }
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn beside_a_graphql_mutation() {
    let server = two_hosts();
    let variables = r#""variables": {"input": {"writeLayer": "a", "cis": []"#;
    let query = format!(r#""query": {}"#, json!(INGEST));
    for (parameters, body) in [
        ("?dryRun=true", format!("{{{query}, {variables}}}}}}}")),
        ("", format!(r#"{{{query}, "dryRun": true, {variables}}}}}}}"#)),
        ("", format!(r#"{{{query}, {variables}}}, "dryRun": true}}}}"#)),
        ("", format!(r#"{{{query}, {variables}, "dryRun": true, "dryRun": false}}}}}}"#)),
    ] {
        let reply = send(server.post(&format!("/graphql{parameters}")).body(body)).1;
        assert_has(text(&reply["errors"][0]["message"]), "dryRun");
    }
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn in_jupiterones_protocol() {
    let (server, jobs) = (two_hosts(), "/persister/synchronization/jobs");
    assert_eq!(send(server.post(jobs).json(&json!({"scope": "a", "sync_mode": "PATCH"}))).0, 400);
    let job = send(server.post(jobs).json(&json!({"scope": "a", "source": "api"}))).1;
    let finalize = |parameters: &str, body: Value| {
        send(server.post(&format!("{jobs}/{}/finalize{parameters}", text(&job["job"]["id"]))).json(&body)).0
    };
    assert_eq!([finalize("?dryRun", json!({})), finalize("", json!({"partialDataSets": {"types": ["t"]}}))], [400; 2]);
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn in_the_environment_of_a_command_without_a_dry_run() {
    let server = Server::start();
    server.cli(&["context", "save", "examples/facter.jmespath"], "");
    let delete = |value: &str| {
        run(
            program().args(["context", "delete", "facter", "--server", &server.url]).env("STRATIGRAPH_DRY_RUN", value),
            "",
        )
    };
    for value in ["1", "yes", "perhaps"] {
        assert_has(&delete(value).err, "has no dry run");
    }
    assert_eq!(delete("no").code, 0);
}

#[test]
fn the_second_member_of_a_gzip_body_is_read_too() {
    let (server, body) = (two_hosts(), json!({"cis": [raw_host("a", ""), raw_host("b", "os=x")]}).to_string());
    let members = body.as_bytes().chunks(50).flat_map(|part| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(part).unwrap();
        encoder.finish().unwrap()
    });
    let request = server.post(&format!("{RAW_ROUTE}?writeLayerID=a")).header("content-encoding", "gzip");
    assert_eq!(send(request.body(members.collect::<Vec<u8>>())).1["candidates"], 2);
}
