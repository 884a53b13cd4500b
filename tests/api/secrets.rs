//! Secrets: not stored unasked, not handed to commands, and gone for good once they are erased.

use std::sync::Arc;

use serde_json::{Value, json};
use stratigraph_store::testing::TestDatabase;

use crate::folder::*;
use crate::mock::{Mock, ok};
use crate::support::*;

const SECRET: &str = "c0rrect-horse-battery";

fn has_secret(bytes: &[u8]) -> bool {
    bytes.windows(SECRET.len()).any(|window| window == SECRET.as_bytes())
}

#[test]
fn a_secret_is_stored_only_if_its_user_names_it() {
    let folder = Folder::new();
    let list =
        folder.write("list.json", json!([{"id": "h", "password": "s1", "bmc": {"user": "root", "apiToken": "s2"}}]));
    let table = folder.write("list.csv", "id,Admin Password\nh,s1\n");
    let pairs = folder.write("pairs.json", json!([{"id": "h", "name": "DB_PASSWORD", "value": "s1"}]));
    let table_of_pairs = folder.write("pairs.csv", "id,Key,Value\nh,DB_PASSWORD,s1\n");
    let step_on = |path: &str, name: &str, entity: &str| {
        let step = format!(
            "{{ id: s, fetchEntities: {{ file: {{ path: {path} }}, entity: {{ type: host, key: id, {entity} }} }} }}"
        );
        format!("run {}", folder.write(name, format!("id: a\nsteps: [{step}]")))
    };
    let step = |name: &str, entity: &str| step_on("list.json", name, entity);
    let ingest = |path: &str, flags: &str| format!("ingest {path} --key id --layer a {flags}");
    for (line, stored, issues) in [
        (ingest(&list, ""), [false, false], 1),
        (ingest(&list, "--column password"), [true, false], 1),
        (ingest(&table, ""), [false, false], 1),
        (ingest(&table, "--column admin_password"), [true, false], 0),
        (ingest(&pairs, ""), [false, false], 1),
        (ingest(&pairs, "--column value"), [true, false], 0),
        (ingest(&table_of_pairs, ""), [false, false], 1),
        (step_on("pairs.json", "pairs.yaml", ""), [false, false], 1),
        (step("all.yaml", ""), [false, false], 1),
        (step("chosen.yaml", "properties: { login: password, bmc: bmc }"), [true, false], 1),
        (step("named.yaml", "storeSecrets: [password, apiToken]"), [true, true], 0),
    ] {
        let server = Server::start();
        assert_eq!(command(&server, &format!("{line} --create-layer"), "").code, 0, "{line}");
        let row = server.rows(&["a"]).remove(0);
        assert_eq!(
            (["s1", "s2"].map(|secret| row.contains(secret)), server.count("issues")),
            (stored, issues),
            "{line}"
        );
    }
}

#[test]
#[cfg(unix)]
fn a_command_gets_none_of_our_variables_and_on_a_server_only_what_its_file_gives_it() {
    let folder = Folder::new();
    folder.write("key.txt", "first\n");
    folder.write("print.sh", r#"echo "[{\"id\": \"$GIVEN/$OTHER/$STRATIGRAPH_SHOW\"}]""#);
    let step = "{ id: s, fetchEntities: { command: { run: [sh, print.sh] }, entity: { type: host, key: id } } }";
    let file = folder.write("a.yaml", format!("id: a\nenv: {{ GIVEN: '${{file:key.txt}}' }}\nsteps: [{step}]"));
    let with_variables = || {
        let mut program = program();
        program.env("OTHER", "other").env("STRATIGRAPH_SHOW", "7");
        program
    };
    let server = Server::by(with_variables(), Arc::new(TestDatabase::new()), &["--integrations", &folder.path("")]);
    run(with_variables().args(["run", &file, "--create-layer", "--server", &server.url]), "");
    assert_has(&server.rows(&["a"])[0], "_key=first/other/ ");

    folder.write("key.txt", "rotated");
    server.query(r#"mutation { runIntegration(id: "a", wait: true) { status } }"#);
    assert_has(&server.rows(&["a"])[0], "_key=rotated// ");
}

#[test]
#[cfg(unix)]
fn a_parents_value_cannot_become_part_of_a_script() {
    let (server, folder) = (Server::start(), Folder::new());
    folder.write("list.json", json!([{"id": "web-1"}, {"id": "x; touch broken"}]));
    let hosts = "{ id: h, fetchEntities: { file: { path: list.json }, entity: { type: host, key: id } } }";
    let disks =
        "forEach: host, command: { run: [sh, -c, 'echo []; true {id}'] }, class: HAS, entity: { type: disk, key: id }";
    let file =
        folder.write("a.yaml", format!("id: a\nsteps: [{hosts}, {{ id: d, fetchChildEntities: {{ {disks} }} }}]"));
    assert_has(&command(&server, &format!("run {file} --create-layer"), "").out, "could change the script");
    assert!(server.count("issues") == 1 && !std::fs::exists(folder.path("broken")).unwrap());
}

#[test]
fn an_erased_value_is_in_no_answer_no_backup_and_no_byte_of_the_file() {
    let (server, folder) = (Server::start(), Folder::new());
    let receiver = Mock::start(|_| ok(Value::Null));
    for step in 0..4 {
        let cis: Value =
            (0..300).map(|n| host(&format!("h{n}"), &format!("step={step} pin={SECRET}-{}", n * step))).collect();
        server.ingest("a", json!({"cis": cis}));
    }
    let mut invalid = host("h0", "");
    invalid["attributes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "pin", "value": {"type": "INTEGER", "values": [SECRET]}}));
    server.ingest("a", json!({"cis": [invalid], "patch": true}));
    server.request(INGEST, ingest_variables("a", json!({"cis": [invalid], "strict": true})));
    command(&server, &format!("webhook add {}", receiver.url), "");
    let changes = "changes(first: 10000) { nodes { ... on AttributeChange { before { values } after { values } } } }";
    let everything = format!(
        "{{ cis {{ nodes {{ attributes {{ value {{ values }} }} }} }} past: cis(asOf: {{changeset: \"1\"}}) {{ nodes {{ attributes {{ value {{ values }} }} }} }}
           changesets {{ nodes {{ erasedAttribute {changes} }} }} issues {{ nodes {{ message }} }} ingestRuns {{ nodes {{ error }} }} }}"
    );
    assert_has(
        &command(&server, "erase --attribute pin --dry-run", "").out,
        "Would erase 1,197 values of \"pin\" from 300 CIs in a, and 2 messages",
    );
    assert!(has_secret(server.query(&everything).to_string().as_bytes()));

    assert_has(&command(&server, "erase --attribute pin", "").out, "Changeset 5 is the record");
    let answer = server.query(&everything);
    assert_eq!(answer["changesets"]["nodes"][0], json!({"erasedAttribute": "pin", "changes": {"nodes": []}}));
    wait_until(|| !receiver.calls().is_empty());
    run(program().args(["backup", "--database", &server.database.url, &folder.path("copy.db")]), "");
    let file = server.database.url.strip_prefix("sqlite://");
    let files =
        file.into_iter().flat_map(|file| [file.to_owned(), format!("{file}-wal")]).chain([folder.path("copy.db")]);
    let texts = [answer.to_string(), command(&server, "export layer a", "").out, receiver.calls().remove(0).body];
    for (position, bytes) in
        texts.map(String::into_bytes).into_iter().chain(files.map(|it| std::fs::read(it).unwrap())).enumerate()
    {
        assert!(!has_secret(&bytes), "{position}");
    }
}

#[test]
fn a_backup_is_for_its_owner_alone_and_its_webhooks_wait_for_the_admin() {
    let (server, receiver) = (Server::start(), Mock::start(|_| ok(Value::Null)));
    command(&server, &format!("webhook add {}", receiver.url), "");
    let copy = Arc::new(TestDatabase::sqlite());
    assert_has(
        &run(program().args(["backup", "--database", &server.database.url, &copy.url]), "").out,
        "webhooks are paused",
    );

    let trial = Server::on(Arc::clone(&copy), &[]);
    trial.ingest("a", json!({"cis": [host("x", "")]}));
    let webhook = trial.query("{ webhooks { id paused lag } }")["webhooks"][0].take();
    assert_eq!((&webhook["paused"], &webhook["lag"], receiver.calls().len()), (&json!(true), &json!(1), 0));
    command(&trial, &format!("webhook resume {}", text(&webhook["id"])), "");
    wait_until(|| receiver.calls().len() == 1);

    #[cfg(unix)]
    for ending in ["", "-wal", "-shm"] {
        use std::os::unix::fs::PermissionsExt;
        let file = format!("{}{ending}", copy.url.trim_start_matches("sqlite://"));
        assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600, "{file}");
    }
}
