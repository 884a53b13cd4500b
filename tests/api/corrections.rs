//! Things that go wrong with real sources, and how each is put right.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn cli(server: &Server, line: &str) -> String {
    let outcome = server.cli(&line.split(' ').collect::<Vec<_>>(), "");
    outcome.out + &outcome.err
}

fn ids(report: &Value) -> Vec<String> {
    texts(&report["placements"], "/ci").into_iter().map(str::to_owned).collect()
}

/// A host, and a disk that is known only as that host's.
fn host_with_disk() -> Value {
    let mut disk = host("sda", "");
    disk["idMethod"] = json!({"byIntersect": [{"byRelatedTempID": {"tempID": "web", "predicate": "has", "direction": "INCOMING"}}, disk["idMethod"]]});
    json!({"cis": [host("web", "serial=S1"), disk], "relations": [relation("web", "has", "sda")]})
}

fn start() -> (Server, Vec<String>) {
    let server = Server::start();
    cli(&server, "layer set fixes --manual");
    cli(&server, "layer set scan --priority 500 --remember-days 30");
    let ids = ids(&server.ingest("scan", host_with_disk()));
    cli(&server, &format!("edit {} --layer fixes --set owner=ops --set serial=S-1", ids[0]));
    (server, ids)
}

#[test]
fn a_host_that_was_missing_for_a_day_comes_back_to_its_corrections() {
    let (server, before) = start();
    server.ingest("scan", json!({"cis": []}));
    assert_has(&cli(&server, "orphans"), &format!("{}  owner=ops", before[0]));
    assert_eq!(ids(&server.ingest("scan", host_with_disk())), before);
    assert_eq!(server.rows(&["fixes", "scan"]), ["name=web owner=ops serial=S-1", "name=sda"]);
    assert_eq!(server.count("orphans"), 0);
}

#[test]
fn a_host_that_was_split_in_two_is_joined_and_stays_so() {
    let (server, scanned) = start();
    let assets = || json!({"cis": [host("WEB", "rack=7")], "readLayers": ["assets", "scan"]});
    let (web, twin) = (&scanned[0], &ids(&server.ingest("assets", assets()))[0]);
    cli(&server, &format!("edit {twin} --layer fixes --set owner=dev"));
    assert_has(&cli(&server, "duplicates name"), &format!("web     {twin}"));
    assert_has(
        &cli(&server, &format!("merge {web} {twin}")),
        r#"the layer fixes describes both CIs, and differently: "owner" is "ops" and "dev""#,
    );
    assert_has(&cli(&server, &format!("merge {web} {twin} --prefer from")), "The layer scan has changeset 6");

    assert_eq!(server.rows(&["fixes", "scan", "assets"]), ["name=sda", "name=web owner=ops rack=7 serial=S-1"]);
    for (layer, payload) in [("scan", host_with_disk()), ("assets", assets())] {
        assert_eq!(server.ingest(layer, payload)["changeset"], Value::Null);
    }
    let read = server.graphql(
        r#"query($id: ID!) { now: ci(id: $id) { id } then: ci(id: $id, asOf: { changeset: "4" }) { id } }"#,
        json!({"id": web}),
    );
    assert_eq!(read, json!({"now": {"id": twin}, "then": {"id": web}}));
    assert_has(&cli(&server, &format!("edit {web} --layer fixes --set note=x")), twin);
}

#[test]
fn an_ingest_cannot_wipe_the_corrections_and_a_wipe_can_be_undone() {
    let (server, _) = start();
    assert_eq!(texts(&server.query("{ layers { id } }")["layers"], "/id"), ["fixes", "scan"]);
    assert_has(
        &server.refusal(INGEST, ingest_variables("fixes", json!({"cis": []}))),
        "CONFLICT: the layer fixes is manual",
    );
    cli(&server, "layer set fixes --manual=false");
    server.ingest("fixes", json!({"cis": []}));
    assert_has(&cli(&server, "revert 3"), "+ owner = \"ops\"");
    assert_eq!(server.rows(&["fixes"]), ["owner=ops serial=S-1"]);
    assert_has(&cli(&server, "revert 3"), "--include-later undoes those too (CONFLICT)");
}

#[test]
fn a_wrong_relation_is_hidden_from_views_filters_and_walks() {
    let (server, ids) = start();
    let related = || {
        let walk = format!(r#"reach(walk: {{ from: "{}" }})"#, ids[0]);
        [
            server.count("cis(where: { relation: {} })"),
            server.count(&walk),
            items(&server.query("{ predicates { name } }")["predicates"]).len() as u64,
        ]
    };
    assert_has(&cli(&server, &format!("edit {} --layer fixes --hide has={}", ids[0], ids[1])), "(masked)");
    assert_eq!(related(), [0, 0, 0]);
    assert_eq!(server.ingest("scan", host_with_disk())["changeset"], Value::Null);
    assert_eq!(server.count(r#"cis(layers: ["scan", "fixes"], where: { relation: {} })"#), 2);
    cli(&server, &format!("edit {} --layer fixes --unrelate has={}", ids[0], ids[1]));
    assert_eq!(related(), [2, 1, 1]);
}

#[test]
fn a_ci_made_by_hand_is_no_orphan_and_a_layer_goes_only_when_asked() {
    let (server, ids) = start();
    assert_has(
        &cli(&server, &format!("edit new --layer fixes --type integer --set units=42 --relate holds={}", ids[0])),
        "1 created",
    );
    assert_has(&cli(&server, "edit new --layer fixes"), "gets no attribute");
    assert_eq!((server.count("cis"), server.count("orphans")), (3, 0));
    assert_has(&cli(&server, "layer delete scan"), "--with-content");
    assert_eq!(cli(&server, "layer delete scan --with-content"), "Deleted the layer scan.\n");
    assert_eq!((server.count("orphans"), server.count("changesets"), server.count("ingestRuns")), (1, 2, 0));
}

#[test]
fn an_edit_without_a_type_keeps_the_one_that_the_attribute_has() {
    let server = Server::start();
    let mut web = host("web", "");
    web["attributes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "cores", "value": {"type": "INTEGER", "values": ["64"]}}));
    let id = text(&server.ingest("a", json!({"cis": [web]}))["placements"][0]["ci"]).to_owned();
    let edit = |flags: &[&str]| server.cli(&[&["edit", &id, "--layer", "a"], flags].concat(), "");

    assert_has(&edit(&["--set", "cores=96", "--set", "rack=04"]).out, "~ cores = 64 -> 96\n  + rack = \"04\"");
    assert_has(&edit(&["--set", "cores=many"]).err, "is no Integer");
    assert_has(&edit(&["--set", "cores=many", "--type", "text"]).out, "-> \"many\"");
}
