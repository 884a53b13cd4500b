//! What connectors need, in files of a user's own: inputs, variables, shared sources, and a server that follows its folder.

use serde_json::json;

use super::*;
use crate::folder::Folder;
use crate::mock::{Mock, ok};

#[test]
fn a_printed_connector_runs_as_a_file_of_ones_own_with_paths_from_where_they_are_typed() {
    let (server, folder) = (company(), Folder::new());
    settle(&server, "terraform file=examples/connectors/prod.tfstate");
    let copy = folder.write("mine.yaml", command(&server, "connectors terraform", "").out);
    let outcome = command(&server, &format!("run {copy} --with file=examples/connectors/prod.tfstate --json"), "");
    let reply: serde_json::Value = serde_json::from_str(&outcome.out).unwrap();
    assert_eq!((outcome.code, server.count("changesets")), (0, 1));
    assert_eq!(reply["scopes"][0]["scope"], "0b6f1c52-7d1e-4c0a-9a55-3e2f6d8c1a47");
    let kinds = folder.write("kinds.yaml", command(&server, "kind show --standard", "").out);
    assert_has(&command(&server, &format!("kind save {kinds}"), "").out, "Saved Host, ");
}

#[test]
fn a_mistake_in_the_inputs_names_its_cause() {
    let server = Server::start();
    for (line, cause) in [
        ("terrafrom file=a", r#"there is no connector "terrafrom"; there are aws, "#),
        ("terraform", "the input file is missing (A state"),
        ("terraform file=a fiel=b", r#"there is no input "fiel"; it has file, name"#),
        ("terraform file=", "the input file: it is empty"),
        ("terraform file=nothing/*.json", "there is no such file"),
        ("terraform file=examples/connectors/cart.cdx.json", "it is neither a state"),
        ("kubernetes cluster=a cluster=b file=x", "the input cluster takes one value, and has 2"),
        ("kubernetes cluster=a", "give exactly one of the inputs file and context"),
        ("kubernetes file=examples/connectors/cluster.json", "give the input cluster"),
        (
            "vsphere url=http://127.0.0.1:1 user=a",
            "the input password: it is not given: the environment variable VSPHERE_PASSWORD",
        ),
    ] {
        let outcome = connect(&server, line);
        assert_eq!(outcome.code, 1, "{line}");
        assert_has(&outcome.err, cause);
    }
}

#[test]
#[cfg(unix)]
fn a_command_gets_its_values_as_text_and_runs_once_for_all_its_steps() {
    let (server, folder) = (Server::start(), Folder::new());
    let file = r#"
id: own
inputs: { site: { each: true }, extra: {}, word: { default: plain } }
scope: "${site}"
steps:
  - id: words
    fetchEntities:
      command: &words
        run: [sh, -c, 'echo ran >> log; echo word; printf "%s\n" ${word} "${#}" "$@"', sh, "${site}", "--x=${extra}", "${GREETING}", "${Package}"]
        format: csv
      entity: { type: word, key: word, properties: { site: $inputs.site, from: $file } }
  - id: again
    fetchEntities: { command: *words, entity: { type: again, key: word, transient: true } }
"#;
    let path = folder.write("own.yaml", file);
    let start = |inputs: &[&str]| {
        let mut command = program();
        command.args(["run", &path, "--create-layer", "--server", &server.url]).env("GREETING", "hello");
        run(command.args(inputs.iter().map(|input| format!("--with={input}"))), "")
    };
    let outcome = start(&["site=a b; $(c)"]);
    assert_eq!(outcome.code, 0, "{outcome:?}");
    let expected = ["${Package}", "3", "a b; $(c)", "hello", "plain"].map(|key| format!("{key}|a b; $(c)|sh"));
    assert_eq!(table(&server, "--field _key,site,from"), expected);
    assert_eq!(std::fs::read_to_string(folder.path("log")).unwrap(), "ran\n");
    assert_has(&start(&["site=a", "word=x; rm y"]).out, "could change the script");
    assert_has(&start(&["site=--force"]).out, r#"would make "--force" an option"#);
}

#[test]
fn steps_that_share_an_endpoint_still_get_each_page_of_a_cursor_that_the_api_keeps() {
    let api = Mock::start(|call| match call.number {
        page @ 0..3 => ok(json!({"items": [{"id": page}], "next": format!("/list?n={page}")})),
        _ => ok(json!({"items": []})),
    });
    let step =
        |kind: &str| json!({"id": kind, "fetchEntities": {"get": "/list", "entity": {"type": kind, "key": "id"}}});
    let file = json!({"id": "own", "api": {"baseUrl": api.url, "items": "items"}, "steps": [step("a"), step("b")]});
    let (server, folder) = (Server::start(), Folder::new());
    let outcome = command(&server, &format!("run {} --create-layer", folder.write("own.yaml", file)), "");
    assert_eq!((outcome.code, server.count("cis"), api.calls().len()), (0, 6, 4), "{outcome:?}");
}

#[test]
fn entities_that_are_listed_under_others_stay_while_any_list_on_the_way_is_unread() {
    let (server, folder) = (Server::start(), Folder::new());
    let file = r#"
id: own
steps:
  - { id: sites, fetchEntities: { file: { path: sites.json }, entity: { type: site, key: id } } }
  - { id: racks, fetchChildEntities: { forEach: site, file: { path: "{id}.json" }, class: HAS, entity: { type: rack, key: id } } }
  - { id: hosts, fetchEntities: { forEach: rack, items: hosts, entity: { type: host, key: id, properties: { rack: $parent.id } } } }
"#;
    let line = format!("run {} --create-layer", folder.write("own.yaml", file));
    folder.write("sites.json", json!([{"id": "a"}, {"id": "b"}]));
    for site in ["a", "b"] {
        folder
            .write(&format!("{site}.json"), json!([{"id": format!("r{site}"), "hosts": [{"id": format!("h{site}")}]}]));
    }
    assert_eq!(command(&server, &line, "").code, 0);
    folder.write("b.json", "[");
    assert_eq!(command(&server, &line, "").code, 2);
    assert_eq!(table(&server, "--where _type=host --field _key,rack"), ["ha|ra", "hb|rb"]);
}

#[test]
fn a_server_follows_its_folder_and_runs_a_connector_in_parts() {
    let folder = Folder::new();
    let server = Server::with(&["--integrations", &folder.path("")]);
    let loaded = || texts(&server.query("{ integrations { id } }")["integrations"], "/id").join(" ");
    for name in ["web-1.json", "cart.json"] {
        std::fs::copy(format!("examples/connectors/scans/{name}"), folder.path(name)).unwrap();
    }
    folder.write("scans.yaml", "id: nightly\nuse: trivy\nwith: { file: '*.json' }");
    wait_until(|| loaded() == "nightly");
    let start = || {
        let query = r#"mutation { runIntegration(id: "nightly", wait: true) { status steps { entities } } }"#;
        server.query(query)["runIntegration"].take()
    };
    assert_eq!(start(), json!({"status": "SUCCESS", "steps": [{"entities": 2}, {"entities": 2}, {"entities": 1}]}));
    assert_eq!(server.rows(&["trivy"]).len(), 5);
    folder.write("cart.json", "{");
    assert_eq!((start()["status"].take(), server.rows(&["trivy"]).len()), (json!("PARTIAL"), 5));

    // A file with a mistake leaves its last version in use, and does not stop the others.
    folder.write("scans.yaml", "id: nightly\nuse: trivvy");
    folder.write("state.yaml", "id: state\nuse: terraform\nwith: { file: a }");
    wait_until(|| loaded() == "nightly state");
    folder.write("state.yaml", "id: renamed\nuse: terraform\nwith: { file: a }");
    std::fs::remove_file(folder.path("scans.yaml")).unwrap();
    wait_until(|| loaded() == "renamed");
}
