//! Joins on a fleet's second day, types across layers, and things that many report.

use serde_json::{Value, json};

use crate::folder::*;
use crate::support::*;

fn send(server: &Server, layer: &str, list: Value) -> String {
    let line =
        format!("ingest - --format json --key id --match serial --match hostname --layer {layer} --create-layer");
    let outcome = command(server, &line, list);
    assert_eq!(outcome.code, 0, "{}", outcome.err);
    outcome.out
}

fn of_type(server: &Server, kind: &str) -> u64 {
    server.count(&format!(r#"cis(where: {{attribute: {{name: "_type", equals: "{kind}"}}}})"#))
}

#[test]
fn the_report_and_the_history_say_what_moved_and_why() {
    let server = Server::start();
    send(&server, "assets", json!([{"id": "A-1", "serial": "old"}]));
    send(&server, "agent", json!([{"id": "web-1", "serial": "old"}]));
    let reason = "as its serial has changed, and differs from that of another record there.";
    assert_has(&send(&server, "agent", json!([{"id": "web-1", "serial": "new"}])), reason);
    assert_has(&command(&server, "changeset 3", "").out, reason);
    assert_eq!(
        server.query(r#"{ changeset(id: "3") { cause moveCount } }"#)["changeset"],
        json!({"cause": "INGEST", "moveCount": 1})
    );
    assert_eq!(server.count("cis"), 2);
}

#[test]
fn a_joined_ci_is_of_each_of_its_types() {
    let server = Server::start();
    send(&server, "assets", json!([{"id": "A-1", "serial": "p", "room": "1"}, {"id": "A-2", "serial": "q"}]));
    send(&server, "hosts", json!([{"id": 1, "serial": "p", "room": "2"}, {"id": 2, "serial": "q"}, {"id": 3}]));
    send(&server, "phones", json!([{"id": 1, "serial": "r"}]));
    assert_eq!([of_type(&server, "assets"), of_type(&server, "hosts")], [2, 3]);
    let disputed = server.query("{ disagreements { nodes { attribute { name } } } }");
    assert_eq!(texts(&disputed["disagreements"]["nodes"], "/attribute/name"), ["id", "room", "id"]);

    let draft = command(&server, "kind draft", "").out;
    assert!(draft.contains("Hosts:") && draft.contains("Phones:") && !draft.contains("Assets:"), "{draft}");
}

#[test]
fn a_server_reconciles_on_its_schedule_and_says_what_waits() {
    let server = Server::start();
    send(&server, "assets", json!([{"id": 1, "serial": "p"}]));
    send(&server, "monitor", json!([{"id": 1, "hostname": "h"}]));
    send(&server, "agent", json!([{"id": 1, "serial": "p", "hostname": "h"}]));
    let waiting = || server.query("{ waitingRegroupings }")["waitingRegroupings"].clone();
    assert_eq!(waiting(), 1);
    assert_has(&server.get("/metrics").send().unwrap().text().unwrap(), "stratigraph_waiting_regroupings 1");

    let _scheduled = server.twin(&["--reconcile", "* * * * * *"]);
    wait_until(|| waiting() == 0);
    assert_eq!(server.count("cis"), 1);
}

#[test]
fn an_export_that_is_sent_back_keeps_its_keys() {
    let server = Server::start();
    send(&server, "a", json!([{"id": 1, "serial": "p"}]));
    send(&server, "b", json!([{"id": 1, "serial": "q"}]));
    send(&server, "b", json!([{"id": 1, "serial": "p"}]));
    assert_has(&command(&server, "ingest - --layer a", command(&server, "export layer a", "").out).out, "no changes");
    assert_eq!(server.query("{ waitingRegroupings }")["waitingRegroupings"], 1);
}

#[test]
fn a_container_does_not_have_the_board_of_its_host() {
    let (server, folder) = (Server::start(), Folder::new());
    send(&server, "assets", json!([{"id": "A-1", "serial": "7KQ2W18"}]));
    for (name, role) in [("container", "guest"), ("machine", "host")] {
        let facts = json!({"hostname": name, "product_serial": "7KQ2W18", "virtualization_type": "lxc", "virtualization_role": role});
        folder.write(name, facts);
        command(
            &server,
            &format!("ingest {} --format ansible --layer a --read-layer assets --create-layer", folder.path("")),
            "",
        );
    }
    let rows = server.rows(&["a", "assets"]);
    assert!(
        rows.len() == 2 && rows.iter().all(|row| row.contains("A-1") == row.contains("hostname=machine")),
        "{rows:?}"
    );
}

#[test]
fn two_clusters_share_one_image_which_has_the_scanners_findings() {
    let (server, folder) = (Server::start(), Folder::new());
    let run = |cluster: &str, digests: &[&str]| {
        let pod = |n: usize| json!({"id": n, "images": digests.iter().map(|it| json!({"digest": it, "pod": n})).collect::<Value>()});
        folder.write("pods.json", json!([pod(1), pod(2)]));
        let steps = "
  - { id: pods, fetchEntities: { file: { path: pods.json }, entity: { type: pod, key: id, properties: {} } } }
  - id: images
    fetchChildEntities: { forEach: pod, items: images, class: RUNS, entity: { type: image, key: digest, shared: true, match: [digest] } }";
        let file = folder.write("cluster.yaml", format!("id: clusters\nscope: {cluster}\nsteps:{steps}"));
        command(&server, &format!("run {file} --create-layer"), "").out
    };
    command(
        &server,
        "ingest - --format json --key digest --match digest --layer scan --create-layer",
        json!([{"digest": "d1", "cve": 7}]),
    );
    run("north", &["d1", "d2"]);
    run("south", &["d1"]);
    assert_has(&run("north", &["d1", "d2"]), "no changes, 0 issues");
    let images =
        || server.rows(&["clusters", "scan"]).into_iter().filter(|row| row.contains("_type=image")).collect::<Vec<_>>();
    assert!(images().len() == 2 && images()[0].contains("cve=7") && !images()[0].contains("_scope"), "{:?}", images());

    run("north", &[]);
    assert_eq!(images().len(), 1);
    run("south", &[]);
    assert_eq!((images().len(), server.count("issues")), (0, 0));
}

#[test]
fn each_item_of_a_shared_entity_adds_its_fields_and_its_children() {
    let (server, folder) = (Server::start(), Folder::new());
    let steps = "
  - { id: images, fetchEntities: { file: { path: scans.json }, entity: { type: image, key: id, shared: true, omit: [cves] } } }
  - { id: cves, fetchChildEntities: { forEach: image, items: cves, class: HAS, entity: { type: cve, key: id } } }";
    let run = format!("run {} --create-layer", folder.write("scans.yaml", format!("id: a\nsteps:{steps}")));
    let first = json!({"id": "i", "tag": "1", "owner": "ops", "cves": [{"id": "x"}, {"id": "y"}]});
    let second = json!({"id": "i", "tag": "2", "cves": [{"id": "y"}, {"id": "z"}]});
    folder.write("scans.json", json!([first, second]));
    command(&server, &run, "");
    assert!(server.rows(&["a"]).iter().any(|row| row.ends_with("owner=ops tag=2")));
    assert_eq!(of_type(&server, "cve"), 3);

    folder.write("scans.json", json!([second, first]));
    assert_has(&command(&server, &run, "").out, "no changes, 0 issues");
}
