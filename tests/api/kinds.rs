//! Saving kinds, and the typed API, on the demo's data.

use serde_json::{Value, json};

use crate::folder::command;
use crate::support::*;

fn delete_the_demos_kinds(server: &Server) {
    let questions = "question delete exposed_services critical_hosts critical_trend unowned unmonitored end_of_life hosts_by_system";
    for line in [questions, "kind delete Host Service Person Package Vulnerability Release"] {
        assert_eq!(command(server, line, "").err, "");
    }
}

fn demo() -> Server {
    Server::with(&["--demo"])
}

fn save(server: &Server, file: &str) -> Outcome {
    server.cli(&["kind", "save", "-"], file)
}

fn id_of(server: &Server, name: &str) -> String {
    let found = server.typed(&format!(r#"{{ hosts(where: {{ name: {{ eq: "{name}" }} }}) {{ nodes {{ id }} }} }}"#));
    text(&found["hosts"]["nodes"][0]["id"]).to_owned()
}

#[test]
fn another_server_follows_at_once_and_a_bad_file_changes_nothing() {
    let server = Server::start();
    let twin = server.twin(&[]);
    assert_eq!(twin.typed("{ kinds }"), json!({"kinds": []}));
    server.ingest("a", json!({"cis": [host("x", "ram=8")]}));
    let good = "kinds:\n  Host:\n    where: { and: [] }\n    fields:\n      ram: { type: Int }\n";
    assert_eq!(save(&server, good).out, "Saved Host.\n");
    assert_eq!(twin.typed("{ hosts { nodes { ram } } }")["hosts"]["nodes"], json!([{"ram": 8}]));

    let as_text = good.replace("Int", "String");
    let refused = save(&server, &format!("{as_text}  Query:\n    where: {{ and: [] }}\n"));
    assert_has(&refused.err, "line 6: Query: ");
    assert_has(&server.cli(&["kind", "save", "-", "--dry-run"], &as_text).out, "Host.ram was Int, and becomes String.");
    assert_eq!(twin.typed("{ hosts { nodes { ram } } }")["hosts"]["nodes"], json!([{"ram": 8}]));

    assert_eq!(server.cli(&["kind", "delete", "Host"], "").code, 0);
    assert_eq!(twin.typed("{ kinds }"), json!({"kinds": []}));
}

#[test]
fn a_kind_that_another_leads_to_is_not_deleted() {
    let server = demo();
    assert_has(&server.cli(&["kind", "delete", "Service"], "").err, "Host.relations.services leads to it");
    delete_the_demos_kinds(&server);
}

#[test]
fn a_correction_reads_back_and_can_be_taken_away() {
    let server = demo();
    let (id, changesets) = (id_of(&server, "db-1"), server.count("changesets"));
    let fields = "{ ramMB cores addresses origin(field: ramMB) { layer } }";
    let update = |arguments: &str| format!(r#"mutation {{ updateHost(id: "{id}", {arguments}) {fields} }}"#);
    let before = server.typed(&format!(r#"{{ host(id: "{id}") {fields} }}"#))["host"].take();

    let set = r#"layer: "demo_manual", set: { ramMB: 1000, cores: null, addresses: "10.0.0.1" }"#;
    let expected = json!({"ramMB": 1000, "cores": null, "addresses": ["10.0.0.1"], "origin": {"layer": "demo_manual"}});
    assert_eq!(server.typed(&update(set))["updateHost"], expected);
    assert_eq!(server.typed("{ hosts(where: { ramMB: { eq: 1000 } }) { totalCount } }")["hosts"]["totalCount"], 1);
    assert_eq!(
        server.typed(&update(r#"layer: "demo_manual", unset: [ramMB, cores, addresses]"#))["updateHost"],
        before
    );

    let refusals = [
        (r#"layer: "demo_hypervisor", set: { cores: 1 }"#, "is not manual"),
        (r#"layer: "demo_manual", set: { cores: 1, addresses: ["nowhere"] }"#, "addresses"),
    ];
    for (arguments, cause) in refusals {
        assert_has(text(&server.typed_reply(&update(arguments))["errors"][0]["message"]), cause);
    }
    assert_eq!(server.count("changesets"), changesets + 2);
}

#[test]
fn deleting_a_layer_that_a_kind_names_breaks_nothing() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("x", "os=from-a")]}));
    server.ingest("b", json!({"readLayers": ["b", "a"], "cis": [host("x", "os=from-b"), host("y", "")]}));
    let file =
        r#"kinds: { Host: { where: { or: [{ inLayer: b }, { inLayer: a }] }, fields: { os: { layers: [b] } } } }"#;
    assert_eq!(save(&server, file).err, "");
    assert_eq!(server.typed("{ hosts { nodes { os } } }")["hosts"]["nodes"], json!([{"os": "from-b"}, {"os": null}]));
    server.query(r#"mutation { deleteLayer(id: "b", withContent: true) }"#);
    assert_eq!(server.typed("{ hosts { nodes { os } } }")["hosts"]["nodes"], json!([{"os": "from-a"}]));
    assert_eq!(server.cli(&["check"], "").code, 0);
}

#[test]
fn each_rule_gives_its_finding() {
    let server = Server::start();
    let cis = [host("a", "serial=S1 ram=lots stage=dev"), host("b", "serial=s1 ram=1 stage=prod"), host("c", "ram=99")];
    server.ingest("l", json!({"cis": cis, "relations": [relation("a", "on", "b"), relation("a", "on", "c")]}));
    let file = "kinds:\n  Host:\n    where: { and: [] }\n    fields:
      name: { from: name }
      serial: { required: true, unique: true, pattern: '^S' }
      ram: { type: Int, min: 2, max: 64 }
      stage: { oneOf: [prod] }
    relations:
      base: { predicate: on, kind: Host, one: true, required: true }";
    assert_eq!(save(&server, file).err, "");
    let found =
        server.query(r#"{ findings { nodes { field rule ci { attribute(name: "name") { value { json } } } } } }"#);
    let line = |it: &Value| {
        format!("{} {} {}", text(&it["ci"]["attribute"]["value"]["json"]), text(&it["field"]), text(&it["rule"]))
    };
    let expected = "a serial UNIQUE, b serial PATTERN, b serial UNIQUE, c serial REQUIRED, a ram TYPE, b ram MIN, \
        c ram MAX, a stage ONE_OF, a base ONE, b base REQUIRED, c base REQUIRED";
    assert_eq!(items(&found["findings"]["nodes"]).iter().map(line).collect::<Vec<_>>().join(", "), expected);
    let fields = "nodes { ci { id } field rule message }";
    let all = server.query(&format!("{{ findings {{ {fields} }} }}"));
    for ci in texts(&all["findings"]["nodes"], "/ci/id") {
        let own = server.query(&format!(r#"{{ findings(ci: "{ci}") {{ {fields} }} }}"#));
        let among_all = items(&all["findings"]["nodes"]).iter().filter(|finding| finding["ci"]["id"] == ci);
        assert_eq!(own["findings"]["nodes"], among_all.cloned().collect::<Value>());
    }
    assert_eq!(server.typed("{ hosts(first: 1) { nodes { ram } } }")["hosts"]["nodes"], json!([{"ram": null}]));
    assert_eq!(server.cli(&["check"], "").code, 1);
    assert_has(&server.get("/metrics").send().unwrap().text().unwrap(), r#"stratigraph_kind_findings{kind="Host"} 11"#);
}

#[test]
fn a_draft_saves_unchanged_and_has_no_misfits() {
    let server = demo();
    delete_the_demos_kinds(&server);
    command(
        &server,
        "ingest examples/ansible --format ansible --layer ansible --read-layer ansible --create-layer",
        "",
    );
    let draft = server.cli(&["kind", "draft"], "").out;
    assert_has(&draft, "memtotalMb: { type: Int, from: [memtotal_mb] }");
    assert_eq!(save(&server, &draft).err, "");
    assert_eq!(server.count("findings"), 0);
    assert_eq!(server.typed("{ hosts { nodes { memtotalMb } } }")["hosts"]["nodes"], json!([{"memtotalMb": 7940}]));
}

#[test]
fn the_limits_of_the_generic_api_hold() {
    let server = demo();
    let code = |server: &Server, query: &str| server.typed_reply(query)["errors"][0]["extensions"]["code"].take();
    let nested = |depth: usize, around: &dyn Fn(String) -> String, inner: &str| {
        (0..depth).fold(inner.to_owned(), |it, _| around(it))
    };
    let too_deep = nested(60, &|inner| format!("hypervisor {{ {inner} }}"), "id");
    let conditions = vec!["{ cores: { eq: 1 } }"; 101].join(" ");
    for query in [
        format!("{{ hosts {{ nodes {{ {too_deep} }} }} }}"),
        format!("{{ hosts(where: {{ or: [{conditions}] }}) {{ totalCount }} }}"),
        "{ hosts(first: 10001) { totalCount } }".to_owned(),
    ] {
        assert_eq!(code(&server, &query), "LIMIT_EXCEEDED", "{query}");
    }

    let names = || (0..40).map(|number| number.to_string());
    let cis: Value = names().map(|name| host(&name, &format!("notes={}", "x".repeat(100_000)))).collect();
    let relations: Value = names().flat_map(|from| names().map(move |to| relation(&from, "sees", &to))).collect();
    server.ingest("mesh", json!({"cis": cis, "relations": relations}));
    save(
        &server,
        "kinds: { Peer: { where: { inLayer: mesh }, fields: { notes: {} }, relations: { sees: { predicate: sees, kind: Peer } } } }",
    );
    let huge = |leaf| {
        format!("{{ peers {{ nodes {{ {} }} }} }}", nested(4, &|it| format!("sees {{ nodes {{ {it} }} }}"), leaf))
    };
    assert_has(text(&server.typed_reply(&huge("notes"))["errors"][0]["message"]), "--request-memory");
    let hasty = server.twin(&["--max-query-seconds", "0.05"]);
    assert_has(text(&hasty.typed_reply(&huge("id"))["errors"][0]["message"]), "--max-query-seconds");
}

#[test]
fn a_scalar_in_place_of_an_object_is_refused() {
    let server = demo();
    let arguments = [
        r#"where: {name: "db-1"}"#,
        "where: [{}]",
        "where: {services: 1}",
        "where: {not: 1}",
        "asOf: 1",
        "orderBy: name",
    ];
    for argument in arguments {
        let reply = server.typed_reply(&format!("{{ hosts({argument}) {{ totalCount }} }}"));
        assert_has(text(&reply["errors"][0]["message"]), "expected an object");
    }
}

#[test]
fn a_field_reads_only_what_it_was_told_to() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("x", "__name=X ram=32 serial= serial_no=N3 role=host")]}));
    server.query(
        r#"mutation { a: upsertLayer(input: {id: "low", manual: true, priority: -5}) { id }
        b: upsertLayer(input: {id: "high", manual: true}) { id } }"#,
    );
    let file = "kinds: { Host: { where: { attribute: { name: role, equals: host } }, fields: { name: { required: true },
        role: {}, serial: { from: [serial, serial_no] }, ram: { type: Int, from: [{ name: ram_gb, times: 1024 }] } } } }";
    assert_eq!(save(&server, file).err, "");
    let expected = json!([{"name": "X", "ram": null, "serial": "N3"}]);
    assert_eq!(server.typed("{ hosts { nodes { name ram serial } } }")["hosts"]["nodes"], expected);

    let id = id_of(&server, "X");
    let update = |arguments: &str| {
        server.typed_reply(&format!(r#"mutation {{ updateHost(id: "{id}", {arguments}) {{ role }} }}"#))
    };
    assert_has(text(&update(r#"layer: "low", set: {serial: "S"}"#)["errors"][0]["message"]), "it would not show");
    assert_eq!(update(r#"layer: "high", set: {role: "other"}"#)["data"]["updateHost"], Value::Null);
    assert_eq!(update(r#"layer: "high", unset: role"#)["data"]["updateHost"], json!({"role": "host"}));
}
