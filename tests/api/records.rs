//! Records from files and commands, through the command line, the mutation and integrations.

use base64::prelude::{BASE64_STANDARD, Engine};
use rust_xlsxwriter::{Formula, Workbook};
use serde_json::json;
use tempfile::TempDir;

use crate::support::*;

const ASSETS: &str = "Assets\nTag;Site;Serial No.;Bought\nA1;x;s1;1.3.2027\nA2;x;s2;\nA3;y;s3;\nA4;y;s4;\n";

struct Scene {
    server: Server,
    folder: TempDir,
}

impl Scene {
    fn new() -> Self {
        Self { server: Server::start(), folder: TempDir::new().unwrap() }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        path.to_str().unwrap().to_owned()
    }

    fn ingest(&self, text: &str, flags: &[&str]) -> Outcome {
        let path = self.write("assets.csv", text);
        self.server.cli(&[&["ingest", &path, "--layer", "a", "--create-layer", "--key", "Tag"], flags].concat(), "")
    }

    /// Each step is one line of YAML.
    fn run(&self, steps: &[&str]) -> Outcome {
        let steps = steps.iter().enumerate().map(|(position, step)| format!("  - {{ id: s{position}, {step} }}\n"));
        let path = self.write("a.yaml", format!("id: a\nsteps:\n{}", steps.collect::<String>()));
        self.server.cli(&["run", &path, "--create-layer"], "")
    }
}

#[test]
fn flags_and_an_integration_write_the_same_layer() {
    let scene = Scene::new();
    let flags = ["--key", "Site", "--name", "Tag", "--match", "serial=Serial No.", "--column", "Bought:Date"];
    assert_has(&scene.ingest(ASSETS, &flags).out, "changeset 1, 0 issues");
    let expected = "__name=A1 _key=A1/x _source=a _type=a bought=2027-03-01 serial=s1 site=x tag=A1";
    assert_eq!(scene.server.rows(&["a"])[0], expected);
    let step = "fetchEntities: { file: { path: 'ass*.csv' }, entity: { type: a, key: [tag, site], name: tag, match: [serial], \
        properties: { tag: tag, site: site, serial: serial_no, bought: bought }, types: { bought: Date } } }";
    assert_has(&scene.run(&[step]).out, "no changes, 0 issues");
    assert_eq!(scene.server.count(r#"cis(where: { attribute: { name: "bought", gt: "2027-02-28" } })"#), 1);
}

#[test]
fn a_filtered_export_is_refused_unless_it_is_a_scope() {
    let scene = Scene::new();
    scene.ingest(ASSETS, &[]);
    let filtered = "Tag;Site;Serial No.\nA3;y;s3\n";
    assert_has(
        &scene.ingest(filtered, &[]).err,
        "the limit is 50%. If the source is complete, send it once with --max-removal-percent 100. If it is only a part on purpose, use --scope",
    );
    assert_has(&scene.ingest(&ASSETS[..ASSETS.len() - 5], &[]).err, "looks cut");
    assert_eq!((scene.server.count("cis"), scene.server.count("changesets")), (4, 1));
    assert_has(&scene.ingest("Tag;Site\nA3;y\n", &["--scope", "Site"]).err, "of the covered");
    assert_eq!(scene.ingest(filtered, &["--scope", "Site"]).err, "");
    assert_eq!(scene.ingest("Tag,Owner\nA1,ops\n", &["--patch"]).err, "");
    assert_eq!(scene.server.count("cis"), 3);
    assert_has(&scene.server.rows(&["a"])[0], "owner=ops serial_no=s1");
    assert_has(&scene.server.cli(&["ingest", &scene.write("b.csv", ASSETS), "--layer", "a"], "").err, "needs --key");
}

#[test]
fn the_mutation_takes_a_workbook_and_joins_other_layers() {
    let server = Server::start();
    server.ingest("agent", json!({"cis": [host("web", "serial=S1")]}));
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_row_matrix(0, 0, [["Tag", "Serial"], ["A1", "s1"]]).unwrap();
    let file = json!({"name": "a.xlsx", "content": BASE64_STANDARD.encode(workbook.save_to_buffer().unwrap()), "base64": true});
    let input = json!({"files": [file], "writeLayer": "a", "createLayer": true, "records": {"key": ["Tag"], "match": ["serial"]}});
    server.graphql(
        "mutation($input: IngestFilesInput!) { ingestFiles(input: $input) { issueCount } }",
        json!({"input": input}),
    );
    assert_eq!((server.count("cis"), server.count(r#"cis(layers: ["a"])"#)), (1, 1));
}

#[test]
fn a_step_keeps_what_an_error_cell_would_have_given() {
    let scene = Scene::new();
    let step = "fetchEntities: { file: { path: a.xlsx }, entity: { type: t, key: id, properties: { ram: to_number(ram) } }, \
        parent: { type: t, class: HAS, key: up } }";
    for (ram, up) in [("8", "a"), ("#N/A", "#N/A")] {
        let mut workbook = Workbook::new();
        let sheet = workbook
            .add_worksheet()
            .write_row_matrix(0, 0, [["id", "RAM", "up"], ["a", "1", ""], ["b", "", ""]])
            .unwrap();
        sheet.write_row(2, 1, [ram, up].map(|result| Formula::new("=X1").set_result(result))).unwrap();
        scene.write("a.xlsx", workbook.save_to_buffer().unwrap());
        let outcome = scene.run(&[step]);
        assert_has(
            &outcome.out,
            if ram == "8" { "changeset 1, 0 issues" } else { r#"row 3: column B ("RAM"): the cell shows"# },
        );
    }
    assert_eq!(scene.server.count("changesets"), 1);
}

#[test]
#[cfg(unix)]
fn a_command_or_a_file_that_fails_removes_nothing() {
    let scene = Scene::new();
    let step = |source: &str| format!("fetchEntities: {{ {source}, entity: {{ type: t, key: id }} }}");
    scene.write("all.csv", "id\n1\n2\n3\n");
    assert_eq!(scene.run(&[&step("command: { run: [cat, all.csv], format: csv }")]).code, 0);
    for (source, cause) in [
        (
            "command: { run: [sh, -c, 'head -n 3 all.csv; echo lost it >&2; exit 3'], format: csv }",
            r#"status: 3, and said "lost it""#,
        ),
        ("command: { run: [sleep, '60'], timeoutSeconds: 1 }", "was stopped after 1 s"),
        ("command: { run: [no-such-program] }", "did not start"),
        ("command: { run: ['true'] }", "it is empty"),
        ("command: { run: [echo, '[]'] }", "set allowEmpty"),
        ("file: { path: all.csv }, parent: { type: t, class: HAS, key: up }", r#"no column has the name "up""#),
        ("file: { path: 'gone*.csv' }", "there is no such file"),
    ] {
        let outcome = scene.run(&[&step(source)]);
        assert_has(&outcome.out, cause);
        assert_eq!((outcome.code, scene.server.count("cis")), (2, 3));
    }
    assert_has(&scene.run(&[&step("get: /all")]).err, "so the file needs api");
}

#[test]
#[cfg(unix)]
fn a_parents_value_stays_inside_its_argument_and_its_folder() {
    let scene = Scene::new();
    scene.write(
        "parents.json",
        json!([{"id": "a b; echo $HOME"}, {"id": "-n"}, {"id": "../x"}, {"id": "*"}]).to_string(),
    );
    scene.write("-n.csv", "id\nfound\n");
    let outcome = scene.run(&[
        "fetchEntities: { file: { path: parents.json }, entity: { type: p, key: id } }",
        r"fetchChildEntities: { forEach: p, command: { run: [printf, 'id\n%s\n', '{id}'], format: csv }, class: HAS, entity: { type: c, key: id } }",
        "fetchChildEntities: { forEach: p, file: { path: '{id}.csv' }, class: HAS, entity: { type: f, key: id } }",
    ]);
    assert_has(&outcome.out, r#"would make "-n" an option"#);
    assert_has(&outcome.out, r#""../x" cannot be part of a file's name"#);
    let rows = scene.server.rows(&["a"]);
    let ids = |kind: &str| {
        rows.iter().filter_map(|row| Some(row.split_once(&format!("_type={kind} id="))?.1)).collect::<Vec<_>>()
    };
    assert_eq!((ids("c"), ids("f")), (vec!["*", "../x", "a b; echo $HOME"], vec!["found"]));
}
