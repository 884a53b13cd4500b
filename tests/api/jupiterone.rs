//! JupiterOne's upload protocol. `tests/interop` drives it with the real client.

use serde_json::{Value, json};

use crate::support::*;

const JOBS: &str = "/persister/synchronization/jobs";

fn start(server: &Server) -> String {
    server.query(r#"mutation { upsertLayer(input: { id: "j_1" }) { id } }"#);
    format!("{JOBS}/{}", text(&send(server.post(JOBS).json(&json!({"source": "api", "scope": "j-1"}))).1["job"]["id"]))
}

fn call(server: &Server, job: &str, route: &str, body: &Value) -> Value {
    send(server.post(&format!("{job}/{route}")).json(body)).1
}

fn sync(server: &Server, entities: Value, relationships: Value, partial: &[&str]) -> Value {
    let job = start(server);
    call(server, &job, "relationships", &json!({"relationships": relationships}));
    call(server, &job, "entities", &json!({"entities": entities}));
    call(server, &job, "finalize", &json!({"partialDatasets": {"types": partial}}))["job"].take()
}

fn entity(key: &str) -> Value {
    json!({"_key": key, "_type": &key[..1], "_class": ["Host"], "_rawData": [{"secret": 1}], "gone": null})
}

fn mapped(kind: &str, ip: &str, skip: bool) -> Value {
    json!({"_type": kind, "_mapping": {"sourceEntityKey": "h1", "relationshipDirection": "REVERSE", "skipTargetCreation": skip,
        "targetEntity": {"_type": "peer", "ip": ip}, "targetFilterKeys": [["_type", "_key"], "ip"]}})
}

#[test]
fn uploads_survive_repeats_and_a_restart_and_end_in_one_changeset() {
    let mut server = Server::start();
    let job = start(&server);
    let link =
        json!({"relationships": [{"_type": "Has-Disk", "_fromEntityKey": "h1", "_toEntityKey": "d1", "slot": 2}]});
    call(&server, &job, "relationships", &link);
    call(&server, &job, "relationships", &link);
    call(&server, &job, "entities", &json!({"entities": [entity("h1")]}));
    server.restart(&[]);
    call(&server, &job, "entities", &json!({"entities": [entity("d1"), entity("h1")]}));
    let finished = send(server.post(&format!("{job}/finalize"))).1;
    assert_eq!(call(&server, &job, "finalize", &json!({})), finished);
    let figures =
        ["status", "numEntitiesCreated", "numRelationshipsUploaded"].map(|name| finished["job"][name].clone());
    assert_eq!(figures, [json!("FINISHED"), json!(2), json!(1)]);

    assert_eq!(
        server.rows(&["j_1"]),
        ["_class=Host _key=d1 _source=j_1 _type=d", "_class=Host _key=h1 _source=j_1 _type=h"]
    );
    assert_has(&server.cli(&["show", "_key=h1"], "").out, "slot = 2");
    assert_eq!(server.count("issues"), 0);
    assert_eq!(call(&server, &job, "relationships", &link)["error"]["code"], "JOB_NOT_AWAITING_UPLOADS");
    assert_eq!(server.count("changesets"), 1);
}

#[test]
fn a_relationship_has_a_key_only_where_that_tells_properties_apart() {
    let server = Server::start();
    let rule = |key: &str, port: Value| {
        json!({"_key": key, "_type": "allows", "_class": "ALLOWS", "_fromEntityKey": "h1", "_toEntityKey": "h2",
            "displayName": "ALLOWS", "port": port})
    };
    let long = "k".repeat(600);
    let mut rules = vec![
        rule("ssh", json!(22)),
        rule("h1|allows|h2", json!(1)),
        rule(&long, json!(2)),
        rule(&(long + "2"), json!(3)),
    ];
    rules.push(json!({"_key": "any", "_type": "knows", "_fromEntityKey": "h1", "_toEntityKey": "h2"}));
    for _ in 0..2 {
        sync(&server, json!([entity("h1"), entity("h2")]), json!(rules), &[]);
        rules.reverse();
    }
    let reply =
        server.query("{ cis(first: 1) { nodes { relations { nodes { key attributes { value { values } } } } } } }");
    let summary = |it: &Value| (it["key"].as_str().map(str::len), texts(&it["attributes"], "/value/values/0").concat());
    let mut found: Vec<_> = items(&reply["cis"]["nodes"][0]["relations"]["nodes"]).iter().map(summary).collect();
    found.sort();
    let expected = [(None, ""), (None, "1"), (Some(3), "22"), (Some(512), "2"), (Some(512), "3")];
    assert_eq!(found, expected.map(|(key, port)| (key, port.to_owned())));
    assert_eq!((server.count("changesets"), server.count("issues")), (1, 0));
}

#[test]
fn mapped_targets_are_found_or_created_and_partial_types_stay() {
    let server = Server::start();
    server.ingest("other", json!({"cis": [host("known", "ip=10.0.0.1")]}));
    let links = json!([
        mapped("m", "10.0.0.1", true),
        mapped("m", "10.0.0.2", false),
        mapped("n", "10.0.0.2", false),
        mapped("m", "10.0.0.3", true)
    ]);
    assert_eq!(sync(&server, json!([entity("h1"), entity("d1")]), links.clone(), &[])["numRelationshipsCreated"], 3);
    let rows = server.rows(&["j_1", "other"]);
    assert_eq!(rows[0], "ip=10.0.0.1 name=known");
    assert_eq!(rows[3..], ["_mappedBy=m,n _source=j_1 _type=peer ip=10.0.0.2"]);

    sync(&server, json!([entity("d1"), entity("h1")]), links, &[]);
    sync(&server, json!([entity("h1")]), json!([]), &["d", "m", "n"]);
    assert_eq!(server.count(r#"changesets(layer: "j_1")"#), 1);
    assert_eq!(sync(&server, json!([entity("h1")]), json!([]), &[])["numEntitiesDeleted"], 2);
}

#[test]
fn a_job_that_was_aborted_or_lost_an_upload_ingests_nothing() {
    let server = Server::start();
    for (route, status) in [("abort", "ABORTED"), ("entities", "ERROR_BAD_DATA")] {
        let job = start(&server);
        call(&server, &job, route, &json!({"entities": [{"_type": "keyless"}]}));
        assert_eq!(call(&server, &job, "finalize", &json!({}))["error"]["code"], "JOB_NOT_AWAITING_UPLOADS");
        assert_eq!(send(server.get(&job)).1["job"]["status"], status);
    }
    let job = start(&server);
    send(server.post(&format!("{job}/entities")).header("content-encoding", "gzip").body("not gzip"));
    assert_eq!(send(server.get(&job)).1["job"]["status"], "ERROR_BAD_DATA");
    for (body, code) in [
        (json!({"scope": "j_1", "syncMode": "CROSS_SCOPE"}), "INVALID_INPUT"),
        (json!({"scope": "none"}), "UNKNOWN_LAYER"),
    ] {
        assert_eq!(send(server.post(JOBS).json(&body)).1["error"]["code"], code);
    }
    let runs = server.query("{ ingestRuns { nodes { status error } } }")["ingestRuns"]["nodes"].take();
    assert_eq!(texts(&runs, "/status"), ["FAILED"; 3]);
    assert_has(texts(&runs, "/error")[2], "the integration aborted it");
    assert_eq!(server.count("changesets"), 0);
}

#[test]
fn a_target_follows_the_jobs_values_and_goes_with_its_ci() {
    let server = Server::start();
    server.ingest("other", json!({"cis": [host("known", "ip=9")]}));
    let links = json!([mapped("m", "1", false), mapped("m", "9", true)]);
    let job = |ip: &str| json!([entity("h1"), {"_key": "d1", "_type": "d", "ip": ip}]);
    sync(&server, job("1"), links.clone(), &[]);
    assert_eq!(server.count("cis"), 3);
    sync(&server, json!([entity("h1")]), links.clone(), &["d"]);
    assert_eq!(server.rows(&["j_1"])[1], "_key=d1 _source=j_1 _type=d ip=1");

    server.ingest("other", json!({"cis": []}));
    let changed = [(); 2].map(|()| sync(&server, job("2"), links.clone(), &[])["numEntitiesUpdated"].take());
    assert_eq!((changed, server.count("cis"), server.count("issues")), ([json!(1), json!(0)], 3, 0));
}

#[test]
fn a_patch_job_changes_and_relates_stored_entities_and_removes_none() {
    let server = Server::start();
    sync(
        &server,
        json!([{"_key": "h1", "_type": "h", "os": "x", "rack": "4"}, {"_key": "d1", "_type": "d"}]),
        json!([]),
        &[],
    );
    let started = send(server.post(JOBS).json(&json!({"scope": "j-1", "syncMode": "PATCH"}))).1;
    let job = format!("{JOBS}/{}", text(&started["job"]["id"]));
    call(
        &server,
        &job,
        "entities",
        &json!({"entities": [{"_key": "h1", "os": null, "ram": "8"}, {"_key": "h2", "_type": "h"}]}),
    );
    call(
        &server,
        &job,
        "relationships",
        &json!({"relationships": [{"_type": "has", "_fromEntityKey": "h2", "_toEntityKey": "d1"}]}),
    );
    assert_eq!(call(&server, &job, "finalize", &json!({}))["job"]["numRelationshipsCreated"], 1);

    let rows =
        ["_key=d1 _source=j_1 _type=d", "_key=h1 _source=j_1 _type=h rack=4 ram=8", "_key=h2 _source=j_1 _type=h"];
    assert_eq!(server.rows(&["j_1"]), rows);
}

#[test]
fn a_filter_on_a_class_finds_an_entity_with_several() {
    let server = Server::start();
    let mut link = mapped("m", "1", true);
    link["_mapping"]["targetEntity"] = json!({"_class": "Device", "ip": "1"});
    link["_mapping"]["targetFilterKeys"] = json!([["_class", "ip"]]);
    let device = json!({"_key": "d", "_type": "d", "_class": ["Host", "Device"], "ip": "1"});
    assert_eq!(sync(&server, json!([entity("h1"), device]), json!([link]), &[])["numRelationshipsCreated"], 1);
}

#[test]
fn a_second_spelling_of_a_scope_cannot_replace_its_layer() {
    let server = Server::start();
    sync(&server, json!([entity("h1")]), json!([]), &[]);
    let refusal = send(server.post(JOBS).json(&json!({"source": "api", "scope": "j_1"}))).1;
    assert_has(text(&refusal["error"]["message"]), r#"which the scope "j-1" has written"#);
}

#[test]
fn a_relationship_and_a_job_have_few_filters() {
    let server = Server::start();
    let filtered = |names: Vec<String>| {
        let mut link = mapped("m", "1", true);
        link["_mapping"]["targetFilterKeys"] = json!(names);
        link
    };
    let repeated = filtered(vec!["ip".to_owned(); 17]);
    let reply = call(&server, &start(&server), "relationships", &json!({"relationships": [repeated]}));
    assert_has(text(&reply["error"]["message"]), "targetFilterKeys");

    let different = |count: usize| (0..count).map(|n| filtered(vec![format!("k{n}")])).collect::<Value>();
    assert_eq!(sync(&server, json!([entity("h1")]), different(200), &[])["status"], "FINISHED");
    let job = start(&server);
    call(&server, &job, "relationships", &json!({"relationships": different(201)}));
    assert_has(text(&call(&server, &job, "finalize", &json!({}))["error"]["message"]), "the job's targetFilterKeys");
    assert_eq!(server.count("cis"), 1);
}
