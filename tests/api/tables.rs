//! What the table syntax has beyond the other ones: paths, text without a type, time, and saved questions.

use chrono::{TimeDelta, Utc};
use serde_json::json;
use stratigraph_store::testing::execute;

use crate::support::*;

const KINDS: &str = "kinds:
  Host:
    where: { attribute: { name: is, equals: host } }
    fields: { name: { from: name }, size: {}, ends: { type: Date }, tags: { type: JSON }, on: { type: Boolean } }
    relations:
      packages: { predicate: has, kind: Package }
      owner: { predicate: owned_by, kind: Person, one: true }
  Package:
    where: { attribute: { name: is, equals: package } }
    fields: { name: { from: title }, version: { type: Version }, size: {} }
    relations: { hosts: { predicate: has, direction: INCOMING, kind: Host } }
  Person: { where: { attribute: { name: is, equals: person } }, fields: { name: { from: name }, team: {} } }
questions:
  unowned: { title: Hosts without an owner, kind: Host, where: [owner=], fields: [name] }
  lacks_old: { kind: Host, where: [packages.version!=1.0.2k], fields: [name] }
  by_team: { kind: Host, groupBy: [owner.team], sort: ['count:desc'] }";

fn fleet(flags: &[&str]) -> Server {
    let server = Server::with(flags);
    let in_days = |days| (Utc::now() + TimeDelta::days(days)).date_naive();
    let cis = [
        host("a", &format!(r#"is=host size=1.5 ends={} tags={{"Team":"shop","a.b":1}}"#, in_days(100))),
        host("b", &format!("is=host size=1.25 ends={}", in_days(500))),
        host("c", "is=host size=n/a"),
        host("p1", "is=package title=openssl version=1:1.0.2k size=10kB"),
        host("p2", "is=package title=openssl version=3.0.2"),
        host("p3", "is=package title=zlib version=1.2"),
        host("ada", "is=person team=shop"),
    ];
    let has = [("a", "p1"), ("a", "p3"), ("b", "p2"), ("b", "p3")].map(|(from, to)| relation(from, "has", to));
    let relations = [&has[..], &[relation("a", "owned_by", "ada")]].concat();
    server.ingest("l", json!({"cis": cis, "relations": relations}));
    assert_has(
        &server.cli(&["kind", "save", "-"], KINDS).out,
        "Person, and the questions unowned, lacks_old, by_team.",
    );
    server
}

/// The rows of a CSV, or the error.
fn ask(server: &Server, arguments: &str) -> String {
    let outcome = server.cli(&[&["query", "--format", "csv"], &*arguments.split(' ').collect::<Vec<_>>()].concat(), "");
    outcome.out.lines().skip(1).collect::<Vec<_>>().join(" ") + &outcome.err
}

#[test]
fn paths_and_times_reach_what_they_say() {
    let cases = [
        (
            "Host --field name,packages.version --where packages.name=openssl --where packages.version<1.1.1",
            "a,1:1.0.2k",
        ),
        ("Host --field name --where packages.name=openssl --where packages.version!=3.0.2", "a"),
        ("Host --field name --where packages.name!=zlib", "c"),
        ("Host --field name --where packages.version=3.0.2 --not packages.name!=zlib", "b"),
        ("Host --field name --not packages.version<1.1", "b c"),
        ("Host --field name,owner,count(packages.hosts) --where owner!=", "a,ada,2"),
        ("Host --field name --where owner.team!=shop --sort count(packages)", "c b"),
        ("Host --field name --sort packages.version:desc", "a b c"),
        ("Host --group-by packages.version --where packages.name=openssl", "3.0.2,1 1:1.0.2k,1"),
        ("Host --group-by owner.team --sum size --where size!=n/a --sort sum(size)", ",1,1.25 shop,1,1.5"),
        (r#"Host --field name,tags."a.b" --where tags.Team=shop"#, "a,1"),
        ("Host --field name --where ends<now+1y", "a"),
        ("--field name --where ends>now+1y", "b"),
        ("Host --field name --where lastSeen<now-1h", ""),
        ("Host --field name --where lastSeen>now-1h --where name=b", "b"),
        // Packages have sizes that are no numbers, and those are not in this column.
        ("Host --field name --sort size", "b a c"),
        ("Host --field name --where size>1.3 --where name!=c", "a"),
        ("Host --field name --sort size:DESC", "a b c"),
        ("Host --sum packages.hosts.size --where name=a", "1,4.25"),
        ("--question lacks_old --where packages.name=zlib", "b"),
        ("--question unowned", "b c"),
        ("--question unowned --where name!=b", "c"),
        ("--question unowned --group-by size", "1.25,1 n/a,1"),
        ("--question by_team", ",2 shop,1"),
        ("--question by_team --where owner.team==null --field name", "b c"),
    ];
    for server in [fleet(&[]), fleet(&["--cache", "0"])] {
        cases.iter().for_each(|(arguments, rows)| assert_eq!(ask(&server, arguments), *rows, "{arguments}"));
    }
}

#[test]
fn an_error_names_its_cause_with_the_cache_and_without() {
    let cases = [
        ("Host --where size>1", r#"the value "n/a" of "size" cannot be compared with "1""#),
        ("Host --where name=c --not size>1", r#"the value "n/a""#),
        ("Host --sum size", r#"the value "n/a" of "size" is no number"#),
        ("Host --sum ends", "its type is Date"),
        ("Host --where packages.vresion=1", r#"Package: there is no field "vresion"; the nearest are version"#),
        ("Host --where pakages.name=a", "the nearest are packages"),
        ("Host --field size.unit", "is neither a relation nor JSON"),
        ("Host --field count(size)", r#"there is no relation "size""#),
        ("--field count(packages)", "needs a kind"),
        (&format!("Host --field {}name", "packages.hosts.".repeat(5)), "at most 8 relations"),
        ("Host --where on=yes", "expected true or false"),
        ("Host --where ends<now+1x", "no length of time"),
        ("Host --where lastSeen<now --as-of 1", "no history"),
        ("Host --in-layer m", r#"there is no layer "m""#),
        ("Host --group-by size --sort name", "no column of the groups"),
        ("Host --since 3d --field name", "a series has counts and sums"),
        ("Host --every 1d", "it needs since"),
        ("--question unowend", "the nearest are unowned"),
    ];
    for server in [fleet(&[]), fleet(&["--cache", "0"])] {
        cases.iter().for_each(|(arguments, cause)| assert_has(&ask(&server, arguments), cause));
    }
}

#[test]
fn the_typed_api_counts_and_knows_layers_and_times() {
    let server = fleet(&[]);
    let names = |arguments: &str| {
        texts(&server.typed(&format!("{{ hosts({arguments}) {{ nodes {{ name }} }} }}"))["hosts"]["nodes"], "/name")
            .join(" ")
    };
    assert_eq!(names("where: { packages: { count: { lt: 1 } } }"), "c");
    assert_eq!(names("orderBy: [{ count: packages }, { field: size }]"), "c b a");
    assert_eq!(names(r#"where: { inLayer: "l", ends: { gt: "now+1y" }, lastSeen: { gt: "now-1h" } }"#), "b");
    assert!(server.typed("{ hosts { nodes { lastSeen } } }")["hosts"]["nodes"][0]["lastSeen"].is_string());
}

#[test]
fn a_series_has_a_row_for_each_time_and_group() {
    let server = fleet(&[]);
    execute(&server.database.url, "UPDATE changeset SET created_at = created_at - 129600000000");
    server.ingest("m", json!({"cis": [host("d", "is=host")]}));
    let without_times = |arguments| {
        ask(&server, arguments).split(' ').map(|row| row.split_once(',').unwrap().1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(without_times("--question unowned --since 2d"), "0 2 3");
    assert_eq!(without_times("--question by_team --since 2d --every 1d"), ",2 shop,1 ,3 shop,1");
    assert_eq!(without_times("--question unowned --since 2d --sort time:desc"), "3 2 0");
    assert_eq!(without_times("Host --since 1d --as-of 1"), "0 3");
}

#[test]
fn saved_questions_are_counted_and_kept_whole() {
    let server = fleet(&[]);
    let metrics = server.get("/metrics").send().unwrap().text().unwrap();
    assert_has(&metrics, "stratigraph_question_rows{question=\"unowned\"} 2\n");
    assert_has(&server.cli(&["question", "list"], "").out, "unowned    Host  Hosts without an owner");
    assert_eq!(server.cli(&["kind", "save", "-"], &server.cli(&["kind", "show"], "").out).err, "");

    let without_team = "kinds: { Person: { where: { and: [] } } }";
    assert_has(&server.cli(&["kind", "save", "-"], without_team).err, "it would break the saved question by_team");
    assert_has(&server.cli(&["kind", "delete", "Host", "Package"], "").err, "the question by_team is about it");
    assert_eq!(server.cli(&["question", "delete", "by_team", "unowned"], "").out, "Deleted by_team, unowned.\n");
    assert_eq!(server.query("{ questions { name } }")["questions"], json!([{"name": "lacks_old"}]));
}

#[test]
fn a_page_goes_on_when_a_write_changes_how_text_is_ordered() {
    let server = Server::start();
    let cis = [host("a", "ram=8"), host("b", "ram=16"), host("c", "ram=128")];
    server.ingest("l", json!({"cis": cis}));
    let query = r#"query($after: String) { cis(orderBy: {attribute: "ram"}, first: 2, after: $after) {
        pageInfo { endCursor } nodes { attribute(name: "ram") { value { json } } } } }"#;
    let after = server.graphql(query, json!({}))["cis"]["pageInfo"]["endCursor"].take();
    server.ingest("m", json!({"cis": [host("d", "ram=64GB")]}));
    let next = server.graphql(query, json!({"after": after}));
    assert_eq!(texts(&next["cis"]["nodes"], "/attribute/value/json"), ["64GB", "128"]);
}

#[test]
fn a_column_of_text_is_ordered_by_its_kinds_values_or_refused() {
    let server = Server::start();
    let csv = "id,load,usage,cost,note\na,1.25,12.5%,\"1,200\",x\nb,1.5,12.25%,950,\nc,TBD 2027,5%,\"12,500.50\",y\n";
    assert_eq!(
        server.cli(&["ingest", "-", "--format", "csv", "--layer", "vms", "--create-layer", "--key", "id"], csv).err,
        ""
    );
    server.ingest("other", json!({"cis": [host("switch", "load=1.2.3 note=")]}));
    server.cli(
        &["kind", "save", "-"],
        "kinds: { Vm: { where: { inLayer: vms }, fields: { load: {}, usage: {}, cost: {} } } }",
    );
    for server in [&server, &server.twin(&["--cache", "0"])] {
        assert_eq!(ask(server, "Vm --field name --where load>1.3 --not load~TBD"), "b");
        assert_eq!(ask(server, "Vm --field name --sort usage"), "c b a");
        assert_has(&ask(server, "Vm --sort cost"), r#"the value "1,200" of "cost" can be read in two ways"#);
        assert_eq!(ask(server, "Vm --field name --where name!=a --sort cost"), "b c");
        assert_eq!(ask(server, "--group-by note"), "x,1 y,1 ,2");
        let groups = server.typed("{ vmGroups { nodes { min { load } max { load } } } }");
        assert_eq!(groups["vmGroups"]["nodes"][0], json!({"min": {"load": "1.25"}, "max": {"load": "1.5"}}));
    }
}

#[test]
fn groups_that_lists_multiply_are_refused_within_the_budget() {
    let server = Server::with(&["--request-memory", "16MiB"]);
    let list = |name: &str| json!({"name": name, "value": {"isArray": true, "values": (0..500).map(|n| n.to_string()).collect::<Vec<_>>()}});
    let mut ci = host("a", "");
    ci["attributes"].as_array_mut().unwrap().extend(["x", "y", "z"].map(list));
    server.ingest("l", json!({"cis": [ci]}));
    assert_has(&ask(&server, "--group-by x,y,z"), "LIMIT_EXCEEDED");
    assert_eq!(ask(&server, "--group-by x").split(' ').count(), 500);
}
