//! `query`, `show`, `graphql`, and names in place of IDs.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn csv(server: &Server, arguments: &str) -> String {
    let outcome = server.cli(&[&["query", "--format", "csv"], &*arguments.split(' ').collect::<Vec<_>>()].concat(), "");
    assert_eq!(outcome.err, "", "{arguments}");
    outcome.out.lines().skip(1).collect::<Vec<_>>().join(" ")
}

fn fleet(flags: &[&str]) -> Server {
    let server = Server::with(flags);
    let cis = [
        host("a", "__name=a ram=8 ip=10.0.0.1 owner=Ops stage=prod"),
        host("b", "__name=b ram=16 ip=10.1.0.1 stage=prod"),
        host("c", "__name=twin ram=4 stage=test"),
        host("d", "__name=twin"),
    ];
    server.ingest("l", json!({"cis": cis, "relations": [relation("b", "on", "a"), relation("c", "on", "a")]}));
    let kinds = "kinds: { Host: { where: { inLayer: l }, fields: { name: { from: name }, ram: { type: Int }, ip: { type: IP }, owner: {}, stage: {} },
        relations: { base: { predicate: on, kind: Host, one: true }, guests: { predicate: on, direction: INCOMING, kind: Host } } } }";
    assert_eq!(server.cli(&["kind", "save", "-"], kinds).err, "");
    server
}

#[test]
fn conditions_mean_the_same_with_a_kind_and_without() {
    let cases = [
        ("ram<8", "c"),
        ("ram<=8", "a c"),
        ("ram>8", "b"),
        ("ram>=8", "a b"),
        ("ram=16", "b"),
        ("stage!=prod", "c d"),
        ("owner~ops", "a"),
        ("owner=", "b c d"),
        ("owner!=", "a"),
        ("ip=10.1.0.0/16", "b"),
    ];
    for server in [fleet(&[]), fleet(&["--cache", "0"])] {
        for (condition, expected) in cases {
            assert_eq!(csv(&server, &format!("Host --field name --where {condition}")), expected, "{condition}");
            assert_eq!(csv(&server, &format!("--field name --where {condition}")), expected, "{condition}");
        }
        assert_eq!(
            csv(&server, "Host --field name,base.name,guests.name --sort ram:desc"),
            r#"b,a, a,,"b, c" c,a, d,,"#
        );
        assert_eq!(csv(&server, "Host --field name --where base.owner=Ops --where stage=test"), "c");
        assert_eq!(csv(&server, "Host --group-by stage --sum ram"), "prod,2,24 test,1,4 ,1,");
        assert_eq!(csv(&server, "Host --field name --as-of 2000-01-01"), "");
    }
}

#[test]
fn a_mistake_names_its_cause_and_writes_no_file() {
    let (server, folder) = (fleet(&[]), tempfile::tempdir().unwrap());
    let file = folder.path().join("out.csv");
    let cases: [(&[&str], &str); 10] = [
        (&["Hosts"], "the nearest are Host"),
        (&["Host", "--field", "onwer"], "the nearest are owner"),
        (&["--where", "stge=prod"], "the nearest are stage"),
        (&["Host", "--where", "ram"], "put it in quotes"),
        (&["Host", "--where", "ram==8"], "two operators"),
        (&["Host", "--where", "stage<>prod"], "two operators"),
        (&["Host", "--where", "ram>"], "it has no value"),
        (&["Host", "--where", "ip=10.0.0.0/33"], "is no network"),
        (&["--where", "ram>10GB"], "is no plain number"),
        (&["Host", "--sum", "stage"], "is no number"),
    ];
    for (arguments, cause) in cases {
        assert_has(&server.cli(&[&["query", "--output", file.to_str().unwrap()], arguments].concat(), "").err, cause);
    }
    assert!(!file.exists());
}

#[test]
fn a_name_stands_for_a_ci_unless_it_is_ambiguous() {
    let server = fleet(&[]);
    server.query(r#"mutation { upsertLayer(input: {id: "fix", manual: true}) { id } }"#);
    assert_eq!(
        server.cli(&["edit", "ip=10.1.0.1", "--layer", "fix", "--set", "owner=db", "--relate", "sees=a"], "").err,
        ""
    );
    let shown = server.cli(&["show", "b"], "").out;
    assert!(shown.contains("owner      fix    \"db\"") && shown.contains("b     sees      a   fix"), "{shown}");

    let refusal = server.cli(&["merge", "twin", "a"], "").err;
    assert_has(&refusal, "\"twin\" fits 2 CIs");
    assert_eq!((refusal.matches("twin (from l)").count(), server.count("changesets")), (2, 2));
    assert_has(&server.cli(&["show", "nobody"], "").err, "there is no CI \"nobody\"");
}

#[test]
fn any_document_can_be_sent() {
    let server = fleet(&[]);
    let document = "query($ram: Int) { hosts(where: {ram: {gt: $ram}}) { totalCount } }";
    let outcome = server.cli(&["graphql", "-", "--kinds", "--variables", r#"{"ram": 4}"#], document);
    assert_eq!(serde_json::from_str::<Value>(&outcome.out).unwrap(), json!({"data": {"hosts": {"totalCount": 2}}}));
    assert_eq!((outcome.code, server.cli(&["graphql", "-"], document).code), (0, 1));
}
