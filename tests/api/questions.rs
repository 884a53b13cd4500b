//! Traversal, surveys and subscriptions. `crates/service/src/tests` holds filters and diffs against a model.

use serde_json::{Value, json};

use crate::socket::Socket;
use crate::support::*;

/// The IDs of `a → b → c → a`, `c → d` and `a ⇢ d`.
fn cycle(server: &Server) -> Vec<String> {
    let relations =
        [("a", "next", "b"), ("b", "next", "c"), ("c", "next", "a"), ("c", "next", "d"), ("a", "knows", "d")];
    let cis = ["a", "b", "c", "d"].map(|name| host(name, &format!("__name={name}\"]")));
    let report =
        server.ingest("x", json!({"cis": cis, "relations": relations.map(|(from, it, to)| relation(from, it, to))}));
    texts(&report["placements"], "/ci").into_iter().map(str::to_owned).collect()
}

#[test]
fn a_walk_visits_each_ci_once_by_the_shortest_way() {
    let server = Server::start();
    let ids = cycle(&server);
    let reach = |walk: Value| {
        let reply = server
            .graphql("query($w: WalkInput!) { reach(walk: $w) { nodes { depth ci { name } } } }", json!({"w": walk}));
        items(&reply["reach"]["nodes"])
            .iter()
            .map(|it| format!("{}{}", &text(&it["ci"]["name"])[..1], it["depth"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(reach(json!({"from": ids[0], "direction": "OUTGOING", "predicates": ["next"]})), ["b1", "c2", "d3"]);
    assert_eq!(reach(json!({"from": ids[0], "direction": "INCOMING", "depth": 1})), ["c1"]);
    assert_eq!(reach(json!({"from": ids[1]})), ["a1", "c1", "d2"]);

    let path = |from: usize, to: usize| {
        let query = "query($from: ID!, $to: ID!) { shortestPath(walk: { from: $from, direction: OUTGOING }, to: $to) { predicate } }";
        server.graphql(query, json!({"from": ids[from], "to": ids[to]}))["shortestPath"].take()
    };
    assert_eq!(texts(&path(2, 1), "/predicate"), ["next", "next"]);
    assert_eq!((path(0, 3), path(0, 0), path(3, 0)), (json!([{"predicate": "knows"}]), json!([]), Value::Null));
}

#[test]
fn a_name_stays_text_in_mermaid() {
    let server = Server::start();
    let drawn = server.cli(&["export", "mermaid", &cycle(&server)[3], "--predicate", "knows"], "").out;
    assert_eq!(drawn, "flowchart LR\n  n0[\"d#34;#93;\"]\n  n1[\"a#34;#93;\"]\n  n1 -->|\"knows\"| n0\n");
}

#[test]
fn a_subscription_hears_of_another_servers_changesets_in_order() {
    let (server, ingest) =
        (Server::start(), |server: &Server, layer, os| server.ingest(layer, json!({"cis": [host("h", os)]})));
    ingest(&server, "a", "os=1");
    ingest(&server, "a", "os=2");
    let mut socket = Socket::open(&server, &[], json!({})).unwrap();
    socket.subscribe(
        "1",
        r#"subscription { changesets(layers: ["a"], after: "1") { id layer { latestChangeset { id } } } }"#,
    );
    let mut next = || socket.receive()["payload"]["data"]["changesets"].take();
    assert_eq!(next()["id"], "2");
    let other = server.twin(&[]);
    ingest(&other, "b", "os=3");
    ingest(&other, "a", "os=4");
    assert_eq!(next(), json!({"id": "4", "layer": {"latestChangeset": {"id": "4"}}}));
}

#[test]
fn a_socket_has_the_checks_of_any_request() {
    let server = Server::with(&["--admin-token", "secret"]);
    let login = json!({"Authorization": "Bearer secret"});
    assert!(Socket::open(&server, &[], json!({})).is_none());
    assert!(Socket::open(&server, &[("origin", "http://example.com")], login.clone()).is_none());
    assert!(Socket::open(&Server::start(), &[("host", "example.com")], json!({})).is_none());
    assert!(Socket::open(&server, &[("authorization", "Bearer secret")], Value::Null).is_some());
    let mut socket = Socket::open(&server, &[], login).unwrap();
    socket.subscribe("1", &format!("{{ cis(layers: {}) }}", "[".repeat(10_000)));
    assert_eq!(socket.receive()["payload"][0]["extensions"]["code"], "LIMIT_EXCEEDED");
}

#[test]
fn a_bound_that_fits_no_value_is_an_error_and_not_an_empty_answer() {
    let server = Server::start();
    let mut web = host("web", "");
    web["attributes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "ram", "value": {"type": "INTEGER", "values": ["16"]}}));
    server.ingest("numbers", json!({"cis": [web]}));
    let above = |bound: &str| format!(r#"cis(where: {{ attribute: {{ name: "ram", gt: "{bound}" }} }})"#);

    let refusal = || server.refusal(&format!("{{ {} {{ totalCount }} }}", above("8 GB")), json!({}));
    assert_has(&refusal(), r#"INVALID_INPUT: where: "8 GB" is no plain number"#);
    assert_eq!(server.count(&above("99")), 0);
    server.ingest("texts", json!({"cis": [host("db", "ram=1GB")]}));
    assert_eq!(server.count(&above("8 GB")), 0);
}

#[test]
fn both_small_sigmas_are_one_letter_when_case_is_ignored() {
    let server = Server::start();
    server.ingest("a", json!({"cis": [host("ΚΟΣΜΟΣ", "")]}));
    for condition in [r#"contains: "ΚΟΣ""#, r#"contains: "κος""#, r#"equals: "κοσμοσ""#, r#"equals: "κοσμος""#]
    {
        let filter = format!(r#"cis(where: {{ attribute: {{ name: "name", {condition}, caseInsensitive: true }} }})"#);
        assert_eq!(server.count(&filter), 1, "{condition}");
    }
    assert_eq!(server.count(r#"cis(where: { text: "ΚΟΣ" })"#), 1);
}
