//! Small requests that ask for much, and what the server keeps of them.

use std::io::{Cursor, Write};

use reqwest::blocking::multipart::{Form, Part};
use serde_json::{Value, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::socket::Socket;
use crate::support::*;

const SMALL_BUDGET: [&str; 2] = ["--request-memory", "8MiB"];

fn upload(server: &Server, name: &str, content: impl Into<Vec<u8>>, options: &[(&str, &str)]) -> (u16, String) {
    let form = Form::new().part("files", Part::bytes(content.into()).file_name(name.to_owned()));
    let request = server.post("/api/v1/ingest/files?writeLayerID=a&createLayer&key=id").query(options);
    let (status, reply) = send(request.multipart(form));
    (status, reply["error"]["message"].as_str().unwrap_or_default().to_owned())
}

fn archive(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A sheet with a header and a record, and then these rows.
fn ods(rows: &str) -> Vec<u8> {
    let start = ["id", "a"].map(|text| ods_row(1, &ods_cell(1, text))).concat();
    let content = format!(r#"<office:body><table:table table:name="S">{start}{rows}</table:table></office:body>"#);
    let media_type = "application/vnd.oasis.opendocument.spreadsheet";
    archive(&[("mimetype", media_type), ("META-INF/manifest.xml", "<manifest/>"), ("content.xml", &content)])
}

fn ods_row(repeats: usize, cells: &str) -> String {
    format!(r#"<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>"#)
}

fn ods_cell(repeats: usize, content: &str) -> String {
    let kind = if content.is_empty() { "" } else { r#"office:value-type="string""# };
    format!(r#"<table:table-cell {kind} table:number-columns-repeated="{repeats}">{content}</table:table-cell>"#)
}

#[test]
fn each_option_for_records_draws_on_the_budget() {
    let server = Server::with(&SMALL_BUDGET);
    let doubling = format!("id{}", "|join('',[@,@,@,@,@,@,@,@,@,@])".repeat(10));
    let copies = format!("id{}=copies", "|[@,@,@,@,@,@,@,@,@,@]".repeat(10));
    let items = format!("@{}", "|[@,@,@,@,@,@,@,@,@,@][]".repeat(10));
    let joined = format!("serial={doubling}");
    for option in [("key", &doubling), ("name", &doubling), ("match", &joined), ("column", &copies), ("items", &items)]
    {
        let (status, message) = upload(&server, "a.json", r#"[{"id": "a"}]"#, &[(option.0, option.1)]);
        assert_eq!(status, 413, "{}: {message}", option.0);
        assert_has(&message, "a.json");
        assert_has(&message, "--request-memory");
    }
    assert_eq!(server.query("{ layers { id } }")["layers"], json!([]));
}

#[test]
fn a_nested_file_is_measured_before_it_is_read() {
    let server = Server::with(&SMALL_BUDGET);
    let tiny = r#"{"n":1},"#;
    let aliases = |count| format!("id: 1\na: &a [{}]\nb: [{}]", "{n: 1}, ".repeat(100), "*a, ".repeat(count / 100));
    let files = |count: usize| {
        let json = format!(r#"{{"id": 1, "ports": [{}1]}}"#, tiny.repeat(count));
        let xml = format!(r#"<host id="1">{}</host>"#, r#"<p n="1"/>"#.repeat(count));
        [("a.json", json.clone()), ("a.jsonl", json), ("a.xml", xml), ("a.yaml", aliases(count))]
    };
    for (name, content) in files(20_000) {
        assert_eq!(upload(&server, name, content, &[]).0, 413, "{name}");
    }
    for (name, content) in files(1000) {
        assert_eq!(upload(&server, name, content, &[("removeMissingFields", "true")]), (200, String::new()), "{name}");
    }
}

#[test]
fn a_workbook_is_measured_with_its_repeats_written_out() {
    let server = Server::start();
    // As LibreOffice ends a sheet.
    let empty_rest = ods_row(1_048_000, &ods_cell(16_384, ""));
    assert_eq!(upload(&server, "a.ods", ods(&empty_rest), &[]), (200, String::new()));

    let styles = format!("<styleSheet><cellXfs>{}</cellXfs></styleSheet>", "<xf/>".repeat(1_000_000));
    let bombs = [
        ods(&(ods_row(999_000, &ods_cell(1, "")) + &ods_row(1, &(ods_cell(90, "") + &ods_cell(1, "x"))))),
        ods(&ods_row(950_000, &ods_cell(100, "a"))),
        ods(&ods_row(500_000, &ods_cell(1, &"a".repeat(30_000)))),
        ods(&ods_row(500_000, &ods_cell(1, r#"<text:s text:c="30000"/>"#))),
        ods(&ods_row(1, &ods_cell(8000, "").repeat(2)).repeat(5000)),
        archive(&[("xl/styles.xml", &styles)]),
    ];
    for (position, bomb) in bombs.into_iter().enumerate() {
        assert_eq!(upload(&server, "a.ods", bomb, &[]).0, 413, "{position}");
    }
    let hiding = format!("<office:annotation><table:table-cell/></office:annotation>{}", "a".repeat(1 << 20));
    assert_has(&upload(&server, "a.ods", ods(&ods_row(1, &ods_cell(16_384, &hiding))), &[]).1, "a table within it");
    assert!(server.peak_mebibytes() < 300);
}

#[test]
fn a_request_is_counted_with_its_variables_and_fragments_written_out() {
    let server = Server::with(&SMALL_BUDGET);
    let long = "x".repeat(100_000);
    let many = |each: &str| (0..500).map(|n| format!("a{n}: {each} ")).collect::<String>();
    let with_variable = format!("query($t: String!) {{ {} }}", many("cis(where: {text: $t}) { totalCount }"));
    let fragment = format!(r#"fragment f on CIConnection {{ nodes {{ attribute(name: "{long}") {{ name }} }} }}"#);
    let with_fragment = format!("{{ {} }} {fragment}", many("cis { ...f }"));
    for query in [with_variable, with_fragment] {
        assert_has(&server.refusal(&query, json!({"t": long})), "--request-memory");
    }
    assert_has(&server.refusal(&format!("{{ {long}: layers {{ id }} }}"), json!({})), "a name of more than 512");
}

#[test]
fn an_answer_that_multiplies_is_refused_and_the_next_is_not() {
    let server = Server::with(&SMALL_BUDGET);
    let cis: Value = (0..100).map(|n| host(&n.to_string(), "")).collect();
    let relations: Value = (1..100).map(|n| relation(&n.to_string(), "p", "0")).collect();
    server.ingest("a", json!({"cis": cis, "relations": relations}));
    let there_and_back =
        |inner: &str| format!("relations {{ nodes {{ to {{ relations {{ nodes {{ from {{ {inner} }} }} }} }} }} }}");
    let once = there_and_back("id");

    let query = format!("{{ cis {{ nodes {{ {} }} }} }}", there_and_back(&there_and_back(&once)));
    assert_has(&server.refusal(&query, json!({})), "LIMIT_EXCEEDED: it would take more than the 8 MiB");
    let typenames: String = (0..4000).map(|n| format!("a{n}: __typename ")).collect();
    assert_has(
        &server.refusal(&format!("{{ cis {{ edges {{ node {{ {typenames} }} }} }} }}"), json!({})),
        "--request-memory",
    );
    server.query(&format!("{{ cis(first: 2) {{ nodes {{ {once} }} }} }}"));
}

#[test]
fn a_write_whose_answer_is_too_large_says_that_it_was_carried_out() {
    let server = Server::with(&SMALL_BUDGET);
    let cis: Value = (0..100).map(|n| host(&n.to_string(), "")).collect();
    let typenames: String = (0..4000).map(|n| format!("a{n}: __typename ")).collect();
    let mutation = format!(
        "mutation($input: IngestInput!) {{ ingest(input: $input) {{ placements {{ {typenames} }} issueCount }} }}"
    );

    let reply = server.request(&mutation, ingest_variables("a", json!({"cis": cis})));
    assert_eq!(reply["data"], json!({"ingest": {"placements": [], "issueCount": 0}}));
    assert_has(text(&reply["errors"][0]["message"]), "the mutation was carried out");
    assert_eq!(server.count("cis"), 100);
}

#[test]
fn a_subscription_holds_no_memory_that_all_share() {
    let server = Server::start();
    server.ingest("a", json!({"cis": []}));
    let mut socket = Socket::open(&server, &[], json!({})).unwrap();
    let payload = json!({"query": "subscription($l: [ID!]) { changesets(layers: $l) { id } }", "variables": {"l": vec!["a"; 100_000]}});
    socket.send(json!({"id": "1", "type": "subscribe", "payload": payload}));
    assert_has(&socket.receive().to_string(), "may take 1 MiB");
}

#[test]
fn every_get_but_that_of_health_is_timed() {
    let server = Server::start();
    let cis: Value = (0..3000).map(|n| host(&n.to_string(), "")).collect();
    server.ingest("a", json!({"cis": cis}));
    let hasty = server.twin(&["--max-query-seconds", "0", "--cache", "0"]);
    for path in ["/api/v1/export/layer/a", "/api/v1/export/view", "/api/v1/export/table", "/metrics"] {
        assert_has(text(&send(hasty.get(path)).1["error"]["message"]), "--max-query-seconds");
    }
    assert_eq!(send(hasty.get("/health")).0, 200);
}

#[test]
fn no_further_mutation_begins_when_the_time_is_up() {
    let server = Server::with(&["--max-query-seconds", "0"]);
    let mutation = r#"mutation { a: revokeToken(id: "x") b: revokeToken(id: "x") }"#;
    let error = &server.request(mutation, json!({}))["errors"][0];
    assert_eq!(error["path"], json!(["b"]));
    assert_has(text(&error["message"]), "--max-query-seconds");
}

#[test]
fn a_long_name_is_not_copied_to_each_change_and_issue() {
    let server = Server::start();
    let long = "n".repeat(500_000);
    let mut candidate = raw_host("a", &format!("__name={long}"));
    candidate["tempID"] = json!(long);
    for number in 0..2000 {
        let value = json!({"type": "Integer", "values": [if number % 2 == 0 { "1" } else { "x" }]});
        candidate["attributes"].as_array_mut().unwrap().push(json!({"name": format!("a{number}"), "value": value}));
    }
    let (status, report) = post_raw(&server, "&createLayer&first=5000", &json!({"cis": [candidate]}));
    assert_eq!((status, items(&report["issues"]).len()), (200, 1000));
    assert!(report.to_string().len() < 5_000_000);
}

#[test]
fn an_id_method_cannot_multiply_a_value_by_naming_it_again() {
    let server = Server::start();
    let mut candidate = host("a", "");
    candidate["idMethod"] = json!({"byAttribute": {"names": vec!["name"; 900]}});
    assert_has(&server.refusal(INGEST, ingest_variables("a", json!({"cis": [candidate]}))), "named more than once");
}

#[test]
fn an_export_counts_long_values_by_their_size() {
    let server = Server::start();
    let notes = format!("notes={}", "n".repeat(500_000));
    let cis: Value = (0..20).map(|n| raw_host(&n.to_string(), &notes)).collect();
    assert_eq!(post_raw(&server, "&createLayer", &json!({"cis": cis})).0, 200);

    // An export may take the memory of all answers, which is 16 MiB here, and it counts twice.
    let frugal = server.twin(&["--request-memory", "2MiB"]);
    for path in ["/api/v1/export/layer/a", "/api/v1/export/view"] {
        assert_has(text(&send(frugal.get(path)).1["error"]["message"]), "--request-memory");
        assert!(server.get(path).send().unwrap().text().unwrap().len() > 10_000_000);
    }
}

#[test]
fn a_layer_keeps_no_long_name() {
    let server = Server::start();
    let long = "n".repeat(300);
    let refusal = |input: Value| server.refusal(INGEST, ingest_variables("a", input));
    assert_has(&refusal(json!({"cis": [], "scope": {"attribute": long, "values": ["x"]}})), "longer than 255 bytes");
    let mut candidate = host("b", &format!("{long}=1"));
    candidate["match"] = json!([long]);
    assert_has(&refusal(json!({"cis": [candidate]})), "cis[0].match");

    // An ID method needs no index, so its name may be of any length.
    candidate["match"] = Value::Null;
    candidate["idMethod"] = json!({"byAttribute": {"names": [long]}});
    server.ingest("a", json!({"cis": [candidate]}));
    assert_eq!(server.ingest("a", json!({"cis": [candidate], "patch": true}))["changeset"], Value::Null);

    let scoped = |n: usize| json!({"cis": [], "scope": {"attribute": format!("s{n}"), "values": ["x"]}});
    (0..32).chain([0]).for_each(|n| _ = server.ingest("a", scoped(n)));
    assert_has(&refusal(scoped(32)), "32 other attributes");
}

#[test]
fn kinds_are_limited_together() {
    let server = Server::start();
    let save = "mutation($file: String!) { saveKinds(file: $file) { names } }";
    let kinds = |count: usize, fields: Vec<String>| {
        let copies: String = (1..count).map(|n| format!("  Host{n}: *kind\n")).collect();
        let kind = format!("{{ where: {{ and: [] }}, fields: {{ {} }} }}", fields.join(", "));
        json!({"file": format!("kinds:\n  Host: &kind {kind}\n{copies}")})
    };
    let fields = |count: usize, each: fn(usize) -> String| (0..count).map(|n| format!("f{n}: {}", each(n))).collect();

    assert_has(&server.refusal(save, kinds(200, fields(300, |_| "{}".into()))), "at most 25000 fields");
    assert_has(
        &server.refusal(save, kinds(1, fields(300, |n| format!("{{pattern: a{n}}}")))),
        "200 different patterns",
    );
    server.graphql(save, kinds(30, fields(100, |_| r"{pattern: '^\w{1,15}$'}".into())));
    assert!(server.peak_mebibytes() < 300);
}
