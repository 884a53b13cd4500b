//! Links and the fields of relations against a plain model, over seeded random layers, masks, times and tokens.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

const KINDS: &str = r#"kinds:
  Host:
    where: { attribute: { name: role, equals: host } }
    fields: { n: {}, peer: {}, long: {}, short: {}, ip: { type: IP }, net: {} }
    relations:
      uses:
        { predicate: uses, kind: Host, link: { from: peer, split: ",", to: [long, short] }, fields: { port: { type: Int } } }
      users: { predicate: uses, direction: INCOMING, kind: Host }
      networks: { predicate: has, direction: INCOMING, kind: Host, link: { from: ip, within: net } }
      twins: { predicate: like, kind: Host, link: { all: { long: short, short: long } } }"#;

const QUESTIONS: &str = r#"{
    all: hosts(VIEW) { nodes {
        n uses { edges { key port node { n } } } users { nodes { n } } networks { nodes { n } } twins { nodes { n } } } }
    open: hosts(VIEW, where: { uses: { someEdge: { port: { gt: 30 }, node: { short: { isNull: false } } } } }) { nodes { n } }
    unknown: hosts(VIEW, where: { uses: { noEdge: { port: { isNull: true } } } }) { nodes { n } }
    outside: hosts(VIEW, where: { networks: { none: {} } }) { nodes { n } }
}"#;

const GENERIC: &str = r#"{
    table(VIEW, input: { kind: "Host", where: ["uses@port<100"], groupBy: ["uses.n"], sums: ["uses@port"] }) {
        rows { nodes { cells { values } } } }
    findings(VIEW, field: "uses") { nodes { rule value layer { id } } }
}"#;

const LAYERS: [&str; 3] = ["a", "b", "c"];
const TOKEN_READS: [&str; 2] = ["a", "c"];
const CIS: usize = 7;
const MASK: &str = "!";
const VALUES: [(&str, &[&str]); 6] = [
    ("role", &["host", "host", "host", "host", "host", "other"]),
    ("peer", &["p", "Q", "r, P", "s,t", "u", MASK]),
    ("long", &["p", "q", "r", "s", MASK]),
    ("short", &["p", "q", "s", "t", "U", MASK]),
    ("ip", &["10.0.0.1", "10.0.1.1", "10.1.0.1", "11.0.0.1", MASK]),
    ("net", &["10.0.0.0/8", "10.0.0.0/16", "10.0.1.0/24", MASK]),
];

/// From, predicate, to and key.
type Edge = (usize, &'static str, usize, &'static str);

#[derive(Clone, Default)]
struct Layer {
    values: BTreeMap<(usize, &'static str), &'static str>,
    /// Each with its port, if it has one.
    relations: BTreeMap<Edge, Option<&'static str>>,
    masks: BTreeSet<Edge>,
}

/// Highest first.
struct View<'a>(Vec<(&'a str, &'a Layer)>);

impl Layer {
    /// Small steps too, so that what the server keeps of its links is put to use.
    fn change(&mut self, rng: &mut StdRng) {
        for _ in 0..*[1, 2, 25].choose(rng).unwrap() {
            let (name, values) = VALUES.choose(rng).unwrap();
            let [from, to] = [(); 2].map(|()| rng.random_range(0..CIS));
            let edge = (from, *["uses", "uses", "has"].choose(rng).unwrap(), to, *["", "", "k"].choose(rng).unwrap());
            match rng.random_range(0..12) {
                0 => self.values.retain(|(ci, _), _| *ci != from),
                1 => self.relations.retain(|edge, _| edge.0 != from),
                2 | 3 => {
                    _ = self.relations.insert(edge, *[None, Some("22"), Some("80"), Some(MASK)].choose(rng).unwrap())
                }
                4 => self.masks = (0..CIS).map(|to| (edge.0, edge.1, to, edge.3)).collect(),
                _ => self.values.extend([((from, *name), *values.choose(rng).unwrap()), ((to, "role"), "host")]),
            }
        }
    }

    fn to_input(&self) -> Value {
        let attribute = |name: &str, text: &str| match text {
            MASK => json!({"name": name, "value": {"type": "MASK", "values": [""]}}),
            text => json!({"name": name, "value": {"values": [text]}}),
        };
        let candidate = |ci: usize| {
            let own =
                self.values.iter().filter(|((each, _), _)| *each == ci).map(|((_, name), it)| attribute(name, it));
            let attributes: Value = own.chain([attribute("n", &ci.to_string())]).collect();
            json!({"tempID": ci.to_string(), "idMethod": {"byAttribute": {"names": ["n"]}}, "attributes": attributes})
        };
        let edge = |(from, predicate, to, key): &Edge, mask: bool, port: Option<&str>| {
            let attributes: Value = port.map(|port| attribute("port", port)).into_iter().collect();
            json!({"from": from.to_string(), "predicate": predicate, "to": to.to_string(), "key": key, "mask": mask,
                "attributes": attributes})
        };
        let stated = self.relations.iter().map(|(it, port)| edge(it, false, *port));
        let relations: Value = stated.chain(self.masks.iter().map(|it| edge(it, true, None))).collect();
        json!({"cis": (0..CIS).map(candidate).collect::<Value>(), "relations": relations, "readLayers": ["a"]})
    }
}

impl View<'_> {
    /// With the place of its layer.
    fn value(&self, ci: usize, name: &'static str) -> Option<(usize, &'static str)> {
        let mut values = self.0.iter().enumerate().filter_map(|(i, (_, it))| Some((i, *it.values.get(&(ci, name))?)));
        values.next().filter(|(_, value)| *value != MASK)
    }

    fn hosts(&self) -> Vec<usize> {
        (0..CIS).filter(|ci| self.value(*ci, "role").is_some_and(|(_, role)| role == "host")).collect()
    }

    fn having(&self, name: &'static str, text: &str) -> Vec<usize> {
        let has = |ci: &usize| self.value(*ci, name).is_some_and(|(_, value)| value.eq_ignore_ascii_case(text));
        self.hosts().into_iter().filter(has).collect()
    }

    /// For each item of the CI's `peer`, the place of its layer and the hosts that it finds.
    fn peers(&self, ci: usize) -> Vec<(usize, &'static str, Vec<usize>)> {
        let Some((layer, text)) = self.value(ci, "peer") else { return Vec::new() };
        let find =
            |item: &str| ["long", "short"].map(|name| self.having(name, item)).into_iter().find(|it| !it.is_empty());
        text.split(',').map(|item| (layer, item.trim(), find(item.trim()).unwrap_or_default())).collect()
    }

    fn derived(&self, ci: usize) -> Vec<(usize, Edge)> {
        let only = |found: Vec<usize>| found.into_iter().exactly_one().ok();
        let mut all = Vec::new();
        for (layer, _, found) in self.peers(ci) {
            all.extend(only(found).map(|to| (layer, (ci, "uses", to, ""))));
        }
        if let Some((layer, ip)) = self.value(ci, "ip") {
            let around = [("10.0.1.", "10.0.1.0/24"), ("10.0.", "10.0.0.0/16"), ("10.", "10.0.0.0/8")].into_iter();
            let mut found = around.filter(|(start, _)| ip.starts_with(start)).map(|(_, net)| self.having("net", net));
            all.extend(
                found.find(|it| !it.is_empty() && *it != [ci]).and_then(only).map(|net| (layer, (net, "has", ci, ""))),
            );
        }
        if let Some(((a, long), (b, short))) = self.value(ci, "long").zip(self.value(ci, "short")) {
            let found = self.having("short", long).into_iter().filter(|it| self.having("long", short).contains(it));
            all.extend(only(found.collect()).map(|to| (a.min(b), (ci, "like", to, ""))));
        }
        all
    }

    /// Those between hosts, each with its port.
    fn relations(&self) -> BTreeMap<Edge, Option<i64>> {
        let is_hidden = |layer: usize, edge: Edge| {
            let masks = [edge, (edge.0, edge.1, edge.2, "")];
            self.0[..layer].iter().any(|(_, above)| masks.iter().any(|mask| above.masks.contains(mask)))
        };
        let stated =
            self.0.iter().enumerate().flat_map(|(i, (_, it))| it.relations.iter().map(move |(e, p)| (i, *e, *p)));
        let derived = self.hosts().into_iter().flat_map(|ci| self.derived(ci)).map(|(layer, edge)| (layer, edge, None));
        let mut ports: BTreeMap<Edge, Option<&str>> = BTreeMap::new();
        for (_, edge, port) in stated.chain(derived).filter(|(layer, edge, _)| !is_hidden(*layer, *edge)) {
            let above = ports.entry(edge).or_default();
            *above = above.or(port);
        }
        ports.retain(|edge, _| self.hosts().contains(&edge.0) && self.hosts().contains(&edge.2));
        ports.into_iter().map(|(edge, port)| (edge, port.and_then(|port| port.parse().ok()))).collect()
    }

    fn typed_answers(&self) -> Value {
        let all = self.relations();
        let list = |cis: Vec<usize>| json!({"nodes": cis.iter().sorted().dedup().map(|ci| json!({"n": ci.to_string()})).collect::<Value>()});
        let from =
            |ci: usize, predicate: &'static str| all.iter().filter(move |(it, _)| it.0 == ci && it.1 == predicate);
        let starts =
            |ci: usize, predicate| all.keys().filter(|it| it.2 == ci && it.1 == predicate).map(|it| it.0).collect_vec();
        let edge = |((.., to, key), port): (&Edge, &Option<i64>)| json!({"key": Some(key).filter(|key| !key.is_empty()), "port": port, "node": {"n": to.to_string()}});
        let node = |ci: usize| {
            json!({"n": ci.to_string(), "uses": {"edges": from(ci, "uses").map(edge).collect::<Value>()},
                "users": list(starts(ci, "uses")), "networks": list(starts(ci, "has")),
                "twins": list(from(ci, "like").map(|(it, _)| it.2).collect())})
        };
        let passing = |test: &dyn Fn(usize) -> bool| list(self.hosts().into_iter().filter(|ci| test(*ci)).collect());
        json!({
            "all": {"nodes": self.hosts().into_iter().map(node).collect::<Value>()},
            "open": passing(&|ci| from(ci, "uses").any(|(it, port)| *port > Some(30) && self.value(it.2, "short").is_some())),
            "unknown": passing(&|ci| from(ci, "uses").all(|(_, port)| port.is_some())),
            "outside": passing(&|ci| starts(ci, "has").is_empty()),
        })
    }

    fn generic_answers(&self) -> Value {
        let with_ports = self
            .relations()
            .into_iter()
            .filter_map(|(it, port)| Some((it.2, (it.0, port.filter(|_| it.1 == "uses")?))));
        let row = |(to, users): (usize, Vec<(usize, i64)>)| {
            let (count, sum) = (users.iter().unique_by(|it| it.0).count(), users.iter().map(|it| it.1).sum::<i64>());
            json!({"cells": ([to as i64, count as i64, sum].map(|it| json!({"values": [it.to_string()]})))})
        };
        let misses = self.hosts().into_iter().flat_map(|ci| self.peers(ci)).filter(|(.., found)| found.len() != 1);
        let finding = |(layer, value, found): (usize, &str, Vec<usize>)| {
            let rule = if found.is_empty() { "UNLINKED" } else { "AMBIGUOUS_LINK" };
            json!({"rule": rule, "value": value, "layer": {"id": self.0[layer].0}})
        };
        json!({
            "table": {"rows": {"nodes": with_ports.into_group_map().into_iter().sorted().map(row).collect::<Value>()}},
            "findings": {"nodes": misses.map(finding).collect::<Value>()},
        })
    }
}

#[test]
fn links_and_the_fields_of_relations_equal_those_of_a_plain_model() {
    for seed in 0..3 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let cached = Server::with(&["--admin-token", "admin"]);
        let uncached = cached.twin(&["--admin-token", "admin", "--cache", "0"]);
        let ask = |server: &Server, route: &str, token: &str, query: &str, variables: Value| {
            let mut reply =
                send(server.post(route).bearer_auth(token).json(&json!({"query": query, "variables": variables}))).1;
            assert_eq!(reply["errors"], Value::Null);
            reply["data"].take()
        };
        let admin =
            |arguments: &[&str], input: &str| cached.cli(&[arguments, &["--token", "admin"]].concat(), input).out;
        admin(&["kind", "save", "-"], KINDS);
        let mut layers = BTreeMap::from(LAYERS.map(|id| (id, Layer::default())));
        let ingest = |id: &str, layer: &Layer| {
            ask(&cached, "/graphql", "admin", INGEST, ingest_variables(id, layer.to_input()))["ingest"]["changeset"]["id"].take()
        };
        layers.iter().for_each(|(id, layer)| drop(ingest(id, layer)));
        let token = admin(&["token", "create", "reader", "--read", &TOKEN_READS.join(",")], "");

        let mut past = Vec::new();
        for step in 0..40 {
            let id = LAYERS.choose(rng).unwrap();
            layers.get_mut(id).unwrap().change(rng);
            let changeset = ingest(id, &layers[id]);
            past.extend(changeset.is_string().then(|| (format!("asOf: {{ changeset: {changeset} }}"), layers.clone())));

            let now = (String::new(), layers.clone());
            let mut order = LAYERS;
            order.shuffle(rng);
            let named = &order[..rng.random_range(1..=3)];
            for (token, ids, layers, (moment, then)) in [
                ("admin", &LAYERS[..], "null".to_owned(), &now),
                (token.trim(), &TOKEN_READS, "null".to_owned(), &now),
                ("admin", named, format!("{named:?}"), past.choose(rng).unwrap_or(&now)),
            ] {
                let view = View(ids.iter().map(|id| (*id, &then[id])).collect());
                let arguments = format!("layers: {layers} {moment}");
                for server in [&cached, &uncached] {
                    let answers =
                        |route, query: &str| ask(server, route, token, &query.replace("VIEW", &arguments), json!({}));
                    let place = format!("seed {seed}, step {step}, {ids:?} {moment}");
                    assert_eq!(answers("/graphql/kinds", QUESTIONS), view.typed_answers(), "{place}");
                    assert_eq!(answers("/graphql", GENERIC), view.generic_answers(), "{place}");
                }
            }
        }
    }
}
