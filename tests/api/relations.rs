//! Links, impact and the attributes of relations, on the files of `docs/reference/relations.md`.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::folder::Folder;
use crate::support::*;

const SOURCES: [&str; 4] = [
    "ingest examples/relations/services.csv --layer services --create-layer --key service",
    "ingest examples/relations/people.csv --layer people --create-layer --key email --name name",
    "run examples/relations/hypervisor.yaml --create-layer",
    "kind save examples/relations/kinds.yaml",
];
const WHOSE: &str = "impact hv-1 Service --field name,owner.email --sort name --format csv";

fn command(server: &Server, line: &str) -> Outcome {
    server.cli(&line.split(' ').collect_vec(), "")
}

#[track_caller]
fn lines(server: &Server, line: &str) -> Vec<String> {
    let outcome = command(server, line);
    assert_eq!(outcome.code, 0, "{line}: {}", outcome.err);
    outcome.out.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
}

fn company() -> Server {
    let server = Server::start();
    SOURCES.iter().for_each(|source| drop(lines(&server, source)));
    server
}

fn findings(server: &Server, field: &str) -> Vec<String> {
    let query =
        format!(r#"{{ findings(field: "{field}") {{ nodes {{ ci {{ name }} rule value layer {{ id }} }} }} }}"#);
    let line =
        |it: &Value| ["/ci/name", "/rule", "/value", "/layer/id"].map(|at| text(it.pointer(at).unwrap())).join(" ");
    items(&server.query(&query)["findings"]["nodes"]).iter().map(line).sorted().collect()
}

fn id_of(server: &Server, name: &str) -> String {
    let query =
        format!(r#"{{ cis(where: {{ attribute: {{ name: "__name", equals: "{name}" }} }}) {{ nodes {{ id }} }} }}"#);
    text(&server.query(&query)["cis"]["nodes"][0]["id"]).to_owned()
}

/// The hypervisor's files, with each text replaced in both.
fn run_changed(server: &Server, changes: &[(&str, &str)]) -> Outcome {
    let folder = Folder::new();
    let [_, file] = ["hypervisor.json", "hypervisor.yaml"].map(|name| {
        let text = std::fs::read_to_string(format!("examples/relations/{name}")).unwrap();
        folder.write(name, changes.iter().fold(text, |text, (old, new)| text.replace(old, new)))
    });
    server.cli(&["run", &file], "")
}

#[test]
fn sources_in_any_order_say_whose_services_go_down() {
    for order in SOURCES.iter().permutations(SOURCES.len()).step_by(5) {
        let server = Server::start();
        for source in order {
            lines(&server, source);
            // The links are then in the cache, and must follow each later source.
            command(&server, WHOSE);
        }
        assert_eq!(lines(&server, WHOSE), ["name,owner.email", "shop,ada@example.com", "wiki,grace@example.com"]);
        assert!(command(&server, WHOSE).err.starts_with("Service.hosts has 1 unlinked value, so CIs may be missing"));
    }
}

#[test]
fn a_host_that_leaves_or_has_a_twin_is_a_finding_at_once() {
    let server = company();
    assert_eq!(findings(&server, "hosts"), ["billing UNLINKED mainframe services"]);
    let before = server.count("changesets");

    assert_eq!(run_changed(&server, &[("web-1", "web-9")]).code, 0);
    assert_eq!(findings(&server, "hosts")[1..], ["shop UNLINKED web-1 services"]);
    let then = format!("query Service --where name=shop --field count(hosts) --as-of {before} --format csv");
    assert_eq!(lines(&server, &then)[1], "3");

    run_changed(&server, &[("web-1.example", "web-2.example")]);
    assert_eq!(findings(&server, "hosts")[1..], ["wiki AMBIGUOUS_LINK web-2.example.com services"]);
    assert_eq!(lines(&server, "query Service --where hosts= --field name --format csv"), ["name", "wiki"]);
}

#[test]
fn a_link_is_shown_as_derived_and_is_stored_nowhere() {
    let server = company();
    assert_has(&lines(&server, "show wiki").join("\n"), r#"link from "grace@example.com" in services"#);
    assert!(!lines(&server, "export layer services").concat().contains("owned_by"));
    assert_has(&lines(&server, "export view").concat(), r#""relation":"owner","value":"grace@example.com""#);
    let wiki = id_of(&server, "wiki");
    let reply =
        server.query(&format!(r#"{{ mermaid(walk: {{ from: "{wiki}", depth: 1 }}) predicates {{ name count }} }}"#));
    assert_has(text(&reply["mermaid"]), r#"n0 -.->|"owned_by"|"#);
    assert!(items(&reply["predicates"]).contains(&json!({"name": "runs_on", "count": 5})));

    let kind = "kinds: { Owned: { where: { relation: { predicate: owned_by } } } }";
    assert_eq!(server.cli(&["kind", "save", "-"], kind).err, "");
    let generic =
        server.query(r#"{ cis(where: { relation: { predicate: "owned_by", direction: OUTGOING } }) { totalCount } }"#);
    let typed = server.typed("{ owneds { totalCount } }");
    assert_eq!([&generic["cis"]["totalCount"], &typed["owneds"]["totalCount"]], [3, 0]);
}

#[test]
fn impact_follows_what_kinds_declare_and_names_its_guesses() {
    let server = company();
    let impact = |name: &str, arguments: &str| {
        let fields = "reached { nodes { ci { name } } } guesses { predicate dependent }";
        let reply =
            server.query(&format!(r#"{{ impact(ci: "{}" {arguments}) {{ {fields} }} }}"#, id_of(&server, name)));
        let guesses = items(&reply["impact"]["guesses"]).iter();
        let guesses = guesses.map(|it| format!("{}:{}", text(&it["predicate"]), text(&it["dependent"])));
        let names = texts(&reply["impact"]["reached"]["nodes"], "/ci/name").into_iter().sorted();
        names.map(str::to_owned).chain(guesses).join(" ")
    };
    assert_eq!(impact("archive", ""), "billing db-1 shop");
    assert_eq!(impact("archive", "depth: 1"), "db-1");
    assert_eq!(impact("wiki", "side: DEPENDENCIES"), "fast hv-1 web-2");
    assert_eq!(impact("Grace", ""), "");
    assert_eq!(impact("Grace", r#"assume: [{ predicate: "owned_by", dependent: START }]"#), "wiki");

    // Neither relation is one that a kind declares, and the second has the predicate of one.
    let by_name = |name: &str| json!({"tempID": name, "idMethod": {"byID": id_of(&server, name)}});
    let mut cis = vec![by_name("hv-2"), host("ups", "__name=ups"), host("job", "__name=job")];
    cis[0]["attributes"] = json!([]);
    server.ingest(
        "power",
        json!({"cis": cis, "relations": [relation("ups", "powers", "hv-2"), relation("job", "runs_on", "hv-2")]}),
    );
    assert_eq!(impact("ups", ""), "billing db-1 hv-2 job shop powers:END runs_on:START");
    assert_has(&command(&server, "impact ups").err, r#"in "A powers B", B depends on A"#);
    assert_eq!(impact("job", ""), "runs_on:START");

    let query =
        format!(r#"{{ impact(ci: "{}", layers: ["people"]) {{ guesses {{ predicate }} }} }}"#, id_of(&server, "ups"));
    assert_has(&server.refusal(&query, json!({})), "NOT_FOUND");
}

#[test]
fn a_bad_link_is_refused_with_its_line() {
    let server = Server::start();
    for (link, cause) in [
        ("{ from: owner, to: mail }", r#"link.to: there is no field of Person called "mail"; the nearest are email"#),
        ("{ from: ownr, to: email }", r#"link.from: there is no field of Service called "ownr""#),
        ("{ from: owner }", "a link has from and to, or from and within, or all alone"),
        ("{ from: owner, to: email, all: { owner: email } }", "a link has from and to"),
        ("{ from: owner, to: [] }", "name between 1 and 16 fields"),
        ("{ from: port, within: email }", "Service.port is neither a String nor an IP"),
        ("{ from: port, split: x, to: email }", "link.split: it needs at least one character, and a from of the type"),
        ("{ all: { tags: email } }", "Service.tags is a list"),
        ("{ form: owner, to: email }", "form"),
    ] {
        let kinds = format!(
            "kinds:
  Person: {{ where: {{ and: [] }}, fields: {{ email: {{}} }} }}
  Service:
    where: {{ and: [] }}
    fields: {{ owner: {{}}, port: {{ type: Int }}, tags: {{ list: true }} }}
    relations:
      boss:
        kind: Person
        predicate: owned_by
        link: {link}"
        );
        let refusal = server.cli(&["kind", "save", "-"], &kinds).err;
        assert_has(&refusal, "line 10");
        assert_has(&refusal, cause);
    }
}

#[test]
fn a_step_keeps_the_properties_that_it_could_not_read() {
    let server = company();
    let sizes = || lines(&server, "query Host --sum stores@sizeGB --format csv")[1].clone();
    assert_eq!(sizes(), "3,2620");
    let changesets = server.count("changesets");
    for (change, cause) in [
        (("\"500\"", "\"large\""), r#"could not read "size_gb" of "db-1 stores_on fast [sdb]""#),
        (("\"size\"", "\"capacity\""), r#"got null for "size" from every item"#),
        (("\"slot\": \"sdb\", ", ""), "an item has no key for its relation at slot"),
    ] {
        assert_has(&run_changed(&server, &[change]).out, cause);
        assert_eq!((sizes().as_str(), server.count("changesets")), ("3,2620", changesets));
    }
    assert_has(&run_changed(&server, &[("key: slot, ", "")]).out, "Give it a key that tells them apart");
    assert_has(
        &run_changed(&server, &[("type: store, key: store", "type: person, key: store")]).err,
        "docs/reference/relations.md",
    );
}

#[test]
fn an_edit_corrects_one_attribute_of_a_relation() {
    let server = company();
    lines(&server, "layer set fixes --manual --priority 100");
    let [db, fast] = ["db-1", "fast"].map(|name| id_of(&server, name));
    let edit = |list: &str, rest: &str| {
        let input = format!(
            r#"{{ layer: "fixes", {list}: [{{ from: "{db}", predicate: "stores_on", to: "{fast}" {rest} }}] }}"#
        );
        let change = "... on RelationChange { kind key attributes { name before { values } after { values } } }";
        server.request(
            &format!("mutation {{ edit(input: {input}) {{ id changes {{ nodes {{ {change} }} }} }} }}"),
            json!({}),
        )
    };
    let size = |value: &str| {
        format!(r#"key: "sdb", attributes: [{{ name: "size_gb", value: {{ type: INTEGER, values: ["{value}"] }} }}]"#)
    };
    edit("relate", &size("600"));
    let second = edit("relate", &size("700"))["data"]["edit"].take();
    let values = json!([{"name": "size_gb", "before": {"values": ["600"]}, "after": {"values": ["700"]}}]);
    assert_eq!(second["changes"]["nodes"], json!([{"kind": "CHANGED", "key": "sdb", "attributes": values}]));
    assert_has(text(&edit("relate", &size("many"))["errors"][0]["message"]), "relate[0].attributes");

    let fields = "key attributes { value { values } layer { id } changeset { id } overridden { value { values } } }";
    let read = |after: &Value| {
        let arguments = format!(r#"predicate: "stores_on", first: 1, after: {after}"#);
        let query = format!(
            r#"{{ ci(id: "{db}") {{ relations({arguments}) {{ totalCount edges {{ cursor node {{ {fields} }} }} }} }} }}"#
        );
        server.query(&query)["ci"]["relations"].take()
    };
    let pages = std::iter::successors(Some(read(&Value::Null)), |page| Some(read(&page["edges"].get(0)?["cursor"])));
    let nodes = pages.filter_map(|page| Some(page["edges"].get(0)?["node"].clone())).sorted_by_key(Value::to_string);
    let nodes = nodes.sorted_by_key(|node| node["key"].to_string()).collect_vec();
    assert_eq!(texts(&json!(nodes), "/key"), ["sda", "sdb", "sdc"]);
    let expected = json!([{"value": {"values": ["700"]}, "layer": {"id": "fixes"}, "changeset": {"id": second["id"]},
        "overridden": [{"value": {"values": ["500"]}}]}]);
    assert_eq!(nodes[1]["attributes"], expected);

    let changes = r#"{ changesets(first: 1) { nodes { size: changes(attributes: ["size_gb"]) { totalCount }
        other: changes(attributes: ["name"]) { totalCount } } } }"#;
    assert_eq!(
        server.query(changes)["changesets"]["nodes"],
        json!([{"size": {"totalCount": 1}, "other": {"totalCount": 0}}])
    );

    assert_eq!(lines(&server, "orphans"), ["There are no orphans."]);
    run_changed(&server, &[("sdb", "sdd")]);
    assert_has(&lines(&server, "orphans").concat(), "stores_on#sdb");
    lines(&server, "edit db-1 --layer fixes --unrelate stores_on#sdb=fast");
    assert_eq!(lines(&server, "orphans"), ["There are no orphans."]);
    edit("hide", "");
    assert_eq!(read(&Value::Null)["totalCount"], 1);
}

#[test]
fn an_exported_layer_ingests_back_with_its_relations_attributes() {
    let server = company();
    let exported = lines(&server, "export layer hypervisor").join("\n");
    let changesets = server.count("changesets");
    assert_eq!(server.cli(&["ingest", "-", "--layer", "hypervisor", "--strict"], &exported).err, "");
    assert_eq!(server.count("changesets"), changesets);
    assert_has(&exported, r#""key":"sdc","attributes":[{"name":"size_gb""#);
}

#[test]
fn columns_of_a_relation_and_of_its_end_line_up() {
    let server = company();
    let table = lines(&server, "query Host --where name=db-1 --field stores.name,stores@sizeGB --format json").concat();
    let [row]: [Value; 1] = serde_json::from_str(&table).unwrap();
    let pairs = items(&row["stores.name"]).iter().zip(items(&row["stores@sizeGB"]));
    let pairs = pairs.map(|(store, size)| format!("{} {size}", text(store))).sorted().collect_vec();
    assert_eq!(pairs, ["archive 2000", "fast 40", "fast 500"]);
    assert_has(&command(&server, "query Host --field stores.sizeGB").err, "write stores@sizeGB");
}

#[test]
fn a_placeholder_links_nothing_and_an_unreadable_network_is_a_finding() {
    let server = Server::start();
    let kinds = r#"kinds:
  Thing:
    where: { inLayer: a }
    fields: { name: { from: name }, vendor: {}, serial: {}, ip: {}, cidr: { type: IP } }
    relations:
      same: { kind: Thing, predicate: same, link: { all: { vendor: vendor, serial: name } } }
      named: { kind: Thing, predicate: named, link: { from: serial, split: /, to: name } }
      network: { kind: Thing, predicate: within, link: { from: ip, within: cidr } }"#;
    assert_eq!(server.cli(&["kind", "save", "-"], kinds).err, "");
    let values = ["unknown", "tbd", "123456789", "n/a", "default", "0"];
    let targets = values.iter().chain(&["n"]).map(|name| host(name, "vendor=Dell"));
    let seekers = values.map(|serial| host(&format!("has-{serial}"), &format!("vendor=dell serial={serial}")));
    let networks = [
        host("wide", "cidr=10.0.0.0/8"),
        host("masked", "cidr=10.1.0.0/255.255.0.0"),
        host("bad", "__name=bad cidr=10.1.1.0/33"),
    ];
    let cis: Value = targets.chain(seekers).chain(networks).chain([host("pc", "ip=10.1.1.1")]).collect();
    server.ingest("a", json!({"cis": cis}));

    let having =
        |relation: &str| lines(&server, &format!("query Thing --where {relation}!= --field {relation} --format csv"));
    assert_eq!(having("named")[1..], ["default", "0"]);
    assert_eq!(having("same")[1..], ["default", "0"]);
    assert_eq!(having("network")[1..], ["masked"]);
    assert_eq!(findings(&server, "cidr"), ["bad TYPE 10.1.1.0/33 a"]);
}

#[test]
fn two_kinds_may_not_contradict_each_other_on_impact() {
    let kinds = std::fs::read_to_string("examples/relations/kinds.yaml").unwrap();
    let with = |impact: &str| {
        kinds.replace("runs_on, direction: INCOMING", &format!("runs_on, direction: INCOMING, impact: {impact}"))
    };
    let server = Server::start();
    assert_has(
        &server.cli(&["kind", "save", "-"], &with("DEPENDS")).err,
        "line 15: Host.relations.services.impact: it contradicts that of Service.hosts",
    );
    assert_eq!(server.cli(&["kind", "save", "-"], &with("SUPPORTS")).err, "");
}

#[test]
fn steps_that_share_a_predicate_lose_nothing_when_a_list_fails() {
    let server = Server::start();
    let folder = Folder::new();
    let file = folder.write(
        "cloud.yaml",
        "id: cloud
steps:
  - { id: accounts, fetchEntities: { file: { path: cloud.json }, entity: { type: account, key: id, properties: {} } } }
  - id: projects
    fetchChildEntities:
      { forEach: account, items: projects, predicate: has, entity: { type: project, key: id, properties: {} },
        relation: { properties: { role: role } } }
  - { id: vms, fetchChildEntities: { forEach: project, items: vms, predicate: has, entity: { type: vm, key: id } } }
  - { id: buckets, fetchChildEntities: { forEach: project, items: buckets, predicate: owns, entity: { type: bucket, key: id } } }
  - id: quotas
    fetchRelationships:
      { forEach: account, items: projects, predicate: has, to: { type: project, key: path },
        relation: { properties: { quota: quota } } }",
    );
    let account = |id: &str| {
        let project = json!({"id": "p", "path": format!("{id}/p"), "role": "admin", "quota": 5, "vms": [{"id": "v"}], "buckets": [{"id": "b"}]});
        json!({"id": id, "projects": [project]})
    };
    folder.write("cloud.json", json!([account("a"), account("b")]));
    lines(&server, &format!("run {file} --create-layer"));
    assert_has(&lines(&server, "export view").concat(), r#""attributes":{"quota":5,"role":"admin"}"#);
    assert_eq!((server.count("cis"), server.count("issues")), (8, 0));

    folder.write("cloud.json", json!([{"id": "a", "projects": [{"name": "it has no key"}]}, account("b")]));
    assert_has(&server.cli(&["run", &file], "").out, r#"What it has stored for "a" stays"#);
    assert_eq!((server.count("cis"), server.count("changesets")), (8, 1));
}

#[test]
fn the_attributes_of_a_relation_may_be_null_or_a_single_item() {
    let server = Server::start();
    let send = |attributes: Value| {
        let relation = json!({ "from": "a", "predicate": "allows", "to": "b", "attributes": attributes });
        let variables =
            ingest_variables("rules", json!({ "cis": [host("a", ""), host("b", "")], "relations": [relation] }));
        let query =
            "mutation($input: IngestInput!) { ingest(input: $input) { counts { relationsAdded relationsChanged } } }";
        let answer = server.graphql(query, variables);
        ["relationsAdded", "relationsChanged"].map(|count| answer["ingest"]["counts"][count].clone())
    };
    let port = json!({ "name": "port", "value": { "type": "TEXT", "values": ["443"] } });
    assert_eq!(send(Value::Null), [1, 0]);
    assert_eq!(send(json!([])), [0, 0]);
    assert_eq!(send(port.clone()), [0, 1]);
    assert_eq!(send(json!([port])), [0, 0]);
}
