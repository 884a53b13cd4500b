//! What the past read as stays as it was, and a copy is whole or absent.

use serde_json::{Value, json};

use crate::support::*;

const ADMIN: &str = "an-admin-token-of-the-tests";

fn first_ci(server: &Server, layer: &str, input: Value) -> String {
    text(&server.ingest(layer, input)["placements"][0]["ci"]).to_owned()
}

fn leads_to(server: &Server, id: &str, changeset: Option<u8>) -> Value {
    let as_of = changeset.map(|number| json!({"changeset": number.to_string()}));
    let query = "query($id: ID!, $asOf: AsOf) { ci(id: $id, asOf: $asOf) { id } }";
    server.graphql(query, json!({"id": id, "asOf": as_of}))["ci"]["id"].take()
}

#[test]
fn a_past_view_has_the_priorities_of_its_time() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("h", "os=a")]}));
    server.ingest("b", json!({"cis": [host("h", "os=b")], "readLayers": ["*"]}));
    server.cli(&["layer", "set", "b", "--priority", "1"], "");
    server.ingest("c", json!({"cis": [host("other", "")]}));
    server.cli(&["layer", "set", "a", "--manual"], "");

    let os = |as_of: &str| {
        let reply = server.query(&format!(
            r#"{{ cis(first: 1 {as_of}) {{ nodes {{ attribute(name: "os") {{ value {{ json }} }} }} }} }}"#
        ));
        text(&reply["cis"]["nodes"][0]["attribute"]["value"]["json"]).to_owned()
    };
    assert_eq!([r#"asOf: { changeset: "2" }"#, r#"asOf: { changeset: "3" }"#, ""].map(os), ["a", "b", "a"]);
}

#[test]
fn a_merged_id_leads_on_exactly_while_its_merge_holds() {
    let server = Server::start();
    let stays = first_ci(&server, "a", json!({"cis": [host("a", "")]}));
    let gone = first_ci(&server, "b", json!({"cis": [host("b", "")]}));
    server.cli(&["merge", &gone, &stays], "");
    for changeset in ["3", "4", "5"] {
        server.cli(&["revert", changeset], "");
    }
    server.ingest("b", json!({"cis": []}));

    let moments = [Some(2), Some(3), Some(4), Some(5), Some(6), None].map(|moment| leads_to(&server, &gone, moment));
    assert_eq!(json!(moments), json!([gone, stays, gone, stays, gone, null]));
}

#[test]
fn the_changesets_of_a_merge_are_one_moment() {
    let server = Server::start();
    let stays = first_ci(&server, "a", json!({"cis": [host("a", "")]}));
    let gone = first_ci(&server, "b", json!({"cis": [host("b", "")]}));
    server.ingest("c", json!({"cis": [host("b", "")], "readLayers": ["b"]}));
    server.cli(&["merge", &gone, &stays], "");
    assert_eq!([3, 4, 5].map(|number| server.count(&format!(r#"cis(asOf: {{ changeset: "{number}" }})"#))), [2, 1, 1]);
}

#[test]
fn an_export_keeps_its_ids_in_another_database() {
    let (server, other) = (Server::start(), Server::start());
    for os in ["os=1", "os=2"] {
        let id = first_ci(&server, "a", json!({"cis": [host("h", os)]}));
        other.cli(&["ingest", "-", "--layer", "a", "--create-layer"], &server.cli(&["export", "layer", "a"], "").out);
        assert_eq!((leads_to(&other, &id, None), other.count("cis")), (json!(id), 1));
    }
}

#[test]
fn a_token_neither_learns_nor_takes_the_id_of_a_hidden_ci() {
    let server = Server::with(&["--admin-token", ADMIN]);
    let as_holder =
        |token: &str, arguments: &[&str], input: &str| server.cli(&[arguments, &["--token", token]].concat(), input);
    let admin = |arguments: &[&str], input: Value| as_holder(ADMIN, arguments, &input.to_string()).out;
    let mut by_rack = raw_host("t", "rack=4");
    by_rack["idMethod"]["attributes"] = json!(["rack"]);
    admin(
        &["ingest", "-", "--layer", "secret", "--create-layer"],
        json!({"cis": [raw_host("a", "rack=4"), raw_host("b", "rack=4")]}),
    );
    admin(&["ingest", "-", "--layer", "open", "--create-layer", "--read-layer", "secret"], json!({"cis": [by_rack]}));
    admin(&["ingest", "-", "--layer", "open", "--read-layer", "secret", "--strict"], json!({"cis": [by_rack]}));
    let export = admin(&["export", "layer", "secret"], Value::Null);
    let hidden = text(&serde_json::from_str::<Value>(&export).unwrap()["cis"][1]["tempID"]).to_owned();
    let token = admin(&["token", "create", "t", "--write", "open"], Value::Null).trim().to_owned();

    let query = format!(
        r#"{{ issues {{ nodes {{ message ciIDs }} }} about: issues(ci: "{hidden}") {{ totalCount }}
              ingestRuns {{ nodes {{ error }} }} layers {{ latestRun {{ error }} }} }}"#
    );
    let ask =
        |token: &str| send(server.post("/graphql").bearer_auth(token).json(&json!({"query": query}))).1["data"].take();
    let seen = |reply: Value| (reply.to_string().matches(&hidden).count(), reply["about"]["totalCount"].clone());
    assert_eq!([seen(ask(ADMIN)), seen(ask(&token))], [(4, json!(1)), (0, json!(0))]);
    assert_has(&as_holder(&token, &["ingest", "-", "--layer", "open"], &export).err, "(FORBIDDEN)");
}

#[test]
fn a_new_layer_in_a_backup_does_not_take_the_key_of_a_deleted_one() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let id = first_ci(&server, "retired", json!({"cis": [host("h", "")]}));
    server.cli(&["layer", "delete", "retired", "--with-content"], "");
    let copy = std::sync::Arc::new(stratigraph_store::testing::TestDatabase::new());
    let file = folder.path().join("copy.db").display().to_string();
    assert_eq!(run(program().args(["backup", &file, "--database", &server.database.url]), "").err, "");
    assert_eq!(run(program().args(["backup", &copy.url, "--database", &format!("sqlite://{file}")]), "").err, "");

    let copied = Server::on(copy, &["--admin-token", ADMIN]);
    copied.cli(&["layer", "set", "notes", "--token", ADMIN], "");
    let token = copied.cli(&["token", "create", "t", "--write", "notes", "--token", ADMIN], "").out;
    assert_has(
        &copied.cli(&["edit", &id, "--layer", "notes", "--set", "a=b", "--token", token.trim()], "").err,
        "(NOT_FOUND)",
    );
}

#[test]
#[cfg(unix)]
fn a_backup_that_is_cut_short_is_no_database_and_can_be_made_again() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    server.ingest("a", json!({"cis": [host("h", &format!("notes={}", "x".repeat(4 << 20)))]}));
    let file = folder.path().join("copy.db").display().to_string();
    let backup = ["backup", &file, "--database", &server.database.url];
    let limited = ["-c", r#"ulimit -c 0; ulimit -f 4096; exec "$@""#, "sh", env!("CARGO_BIN_EXE_stratigraph")];
    assert!(!std::process::Command::new("sh").args(limited).args(backup).output().unwrap().status.success());

    assert!(!std::path::Path::new(&file).exists());
    let serve = ["serve", "--listen", "127.0.0.1:0", "--database", &format!("sqlite://{file}.unfinished")];
    assert_has(&run(program().args(serve), "").err, "cut short");
    assert_has(&run(program().args(backup), "").out, "1 CI");
}
