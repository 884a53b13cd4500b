//! Files through each route: contexts, Ansible and Insight.

use reqwest::blocking::multipart::{Form, Part};
use serde_json::{Value, json};

use crate::support::*;

const CONTEXTS: &str = "/api/v1/ingest/genericJSON/manage/context";
const SCAN: &str = include_str!("../../examples/insight.xml");

fn upload(server: &Server, route: &str, part: &'static str, text: &str) -> (u16, Value) {
    send(server.post(route).multipart(Form::new().part(part, Part::text(text.to_owned()).file_name("é.json"))))
}

fn context(expression: &str) -> Value {
    json!({"id": "Hosts", "transformConfig": {"expression": expression}, "loadConfig": {"writeLayerID": "a"}})
}

#[test]
fn a_context_is_kept_used_and_deleted() {
    let server = Server::start();
    let (status, refusal) = send(server.post(CONTEXTS).json(&context("{cis: nope()}")));
    assert_eq!(status, 400);
    assert_has(text(&refusal["error"]["message"]), "column 11");
    let expression = "{cis: [].data[].{tempID: @, idMethod: idMethodByData(['n']), attributes: [attribute('n', @)]}}";
    let saved = send(server.post(CONTEXTS).json(&context(expression))).1;
    assert_eq!(send(server.get(CONTEXTS)).1, json!([saved]));
    assert_eq!(send(server.get(&format!("{CONTEXTS}/Hosts"))).1, saved);

    let route = "/api/v1/ingest/genericJSON/files?context=hosts&createLayer";
    assert_eq!(upload(&server, route, "files", r#"["x", "y"]"#).0, 200);
    for (part, body, cause) in [
        ("files", "[\n", "\"é.json\": EOF while parsing a list at line 2"),
        ("files", "[]", "allowEmpty"),
        ("data", "[]", "name each one files"),
    ] {
        assert_has(text(&upload(&server, route, part, body).1["error"]["message"]), cause);
    }
    assert_eq!(server.rows(&["a"]), ["n=x", "n=y"]);
    assert_eq!(upload(&server, &format!("{route}&allowEmpty"), "files", "[]").1["counts"]["attributesRemoved"], 2);
    server.query(r#"mutation { deleteContext(id: "HOSTS") { id } }"#);
    assert_eq!(upload(&server, route, "files", "[]").0, 404);
}

#[test]
fn a_scan_goes_through_a_context_as_a_list_of_hosts() {
    let server = Server::start();
    let expression =
        "{cis: [].{tempID: FQDN, idMethod: idMethodByData(['n']), attributes: [attribute('n', length(Patches))]}}";
    send(server.post(CONTEXTS).json(&context(expression)));
    upload(&server, "/api/v1/ingest/insight-discovery/file?context=Hosts&createLayer", "file", SCAN);
    assert_eq!(server.rows(&["a"]), ["n=0", "n=1"]);
}

#[test]
fn ansible_and_insight_join_by_name_but_clones_stay_apart() {
    let server = Server::start();
    assert_eq!(
        upload(&server, "/api/v1/ingest/insight-discovery/file?writeLayerID=scan&createLayer", "file", SCAN).0,
        200
    );
    server.ingest("other", json!({"cis": [host("decoy", "fqdn=localhost hostname=clone")]}));
    let mut facts = json!({"web.json": {"ansible_facts": {"ansible_fqdn": "WEB-1.example.com"}}});
    for n in 0..7 {
        facts[format!("clone{n}")] =
            json!({"ansible_fqdn": "localhost", "ansible_hostname": "clone", "ansible_machine_id": "1"});
    }
    let route =
        "/api/v1/Ingest/AnsibleInventoryScan?writeLayerID=facts&searchLayerIDs=scan&searchLayerIDs=other&createLayer";
    let created =
        [(); 2].map(|()| send(server.post(route).json(&json!({"setupFacts": facts}))).1["counts"]["cisCreated"].take());
    assert_eq!(created, [7, 0]);
    assert_eq!(server.count(r#"changesets(layer: "facts")"#), 1);
    let joined = &server.rows(&["facts", "scan"])[0];
    assert!(joined.contains("ansible.host=web") && joined.contains("insight_discovery.cpu_count=4"), "{joined}");
}

#[test]
fn graphql_takes_files_too() {
    let server = Server::start();
    let files = json!({"files": [{"name": "scan.xml", "content": SCAN}]});
    let ingest = r#"mutation($files: [FileInput!]!) {
        ingestFiles(input: { files: $files, format: INSIGHT, writeLayer: "a", createLayer: true, dryRun: true }) { counts { cisCreated } } }"#;
    assert_eq!(server.graphql(ingest, files.clone())["ingestFiles"]["counts"]["cisCreated"], 4);
    let preview = r#"query($files: [FileInput!]!) { previewContext(expression: "{cis: [].{tempID: Hostname}}", files: $files, format: INSIGHT) }"#;
    assert_has(&server.refusal(preview, files), "cis[0]: missing field `idMethod`");
    assert_eq!(server.query("{ layers { id } }")["layers"], json!([]));
}

#[test]
fn an_error_page_that_passes_for_one_host_empties_nothing() {
    let server = Server::start();
    send(server.post(CONTEXTS).json(&context(
        "{cis: [].data.{tempID: 't', idMethod: idMethodByData(['n']), attributes: [attribute('n', n)]}}",
    )));
    let route = "/api/v1/ingest/genericJSON/files?context=hosts&createLayer";
    let statuses = [r#"{"n": "x"}"#, r#"{"error": "denied"}"#].map(|body| upload(&server, route, "files", body).0);
    assert_eq!((statuses, server.count("cis")), ([200, 400], 1));
}
