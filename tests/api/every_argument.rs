//! Sends a very long list and a very long text to every argument of both schemas, and to every field within one.
//!
//! The places come from introspection, so a new argument is tried without a change here.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::socket::Socket;
use crate::support::*;

const LONG_LIST: usize = 20_000;
/// A WebSocket's message has room for it.
const LONG_TEXT: usize = 900_000;
const MAX_MEBIBYTES: usize = 700;
/// Only work that grows faster than its input takes this long.
const HANG: Duration = Duration::from_secs(120);

const KINDS: &str = "kinds: {Thing: {where: {and: []}, fields: {os: {}, tags: {list: true}},
    relations: {next: {predicate: p, kind: Thing}}}}";
const INTROSPECTION: &str = "{ __schema { types { name kind isOneOf enumValues { name }
      inputFields { ...input } fields { name type { ...type } args { ...input } } } } }
    fragment input on __InputValue { name defaultValue type { ...type } }
    fragment type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } }";

struct Schema {
    types: BTreeMap<String, Value>,
    /// The ID of a CI.
    ci: String,
}

/// A value for an argument, in which one place is very long.
struct Trial {
    place: String,
    value: Value,
}

/// The fields that lead from a root to one that takes arguments.
struct Way<'a> {
    root: &'a str,
    fields: Vec<&'a Value>,
}

fn named(kind: &Value) -> &str {
    kind["name"].as_str().unwrap_or_else(|| named(&kind["ofType"]))
}

fn written(kind: &Value) -> String {
    match text(&kind["kind"]) {
        "NON_NULL" => format!("{}!", written(&kind["ofType"])),
        "LIST" => format!("[{}]", written(&kind["ofType"])),
        _ => named(kind).to_owned(),
    }
}

fn is_required(input: &Value) -> bool {
    input["type"]["kind"] == "NON_NULL" && input["defaultValue"].is_null()
}

impl Schema {
    fn of(server: &Server, path: &str, ci: &str) -> Self {
        let reply = send(server.post(path).json(&json!({"query": INTROSPECTION}))).1;
        let types = items(&reply["data"]["__schema"]["types"]).iter();
        Self { types: types.map(|it| (text(&it["name"]).to_owned(), it.clone())).collect(), ci: ci.to_owned() }
    }

    /// The shortest to each field that has arguments.
    fn ways(&self) -> Vec<Way<'_>> {
        let roots = ["Query", "Mutation", "Subscription"].into_iter().filter(|root| self.types.contains_key(*root));
        let mut open: VecDeque<(&str, Way)> = roots.map(|root| (root, Way { root, fields: Vec::new() })).collect();
        let mut seen: Vec<&str> = Vec::new();
        let mut ways = Vec::new();
        while let Some((name, way)) = open.pop_front() {
            for field in self.types[name]["fields"].as_array().into_iter().flatten() {
                let further = || Way { root: way.root, fields: [way.fields.as_slice(), &[field]].concat() };
                ways.extend((!items(&field["args"]).is_empty()).then(further));
                let inner = named(&field["type"]);
                if !seen.contains(&inner) {
                    seen.push(inner);
                    open.push_back((inner, further()));
                }
            }
        }
        ways
    }

    /// A small value that gets past the first checks, as far as its name tells. `number` makes texts differ.
    fn plain(&self, name: &str, kind: &Value, number: Option<usize>) -> Value {
        let definition = &self.types[named(kind)];
        match (text(&kind["kind"]), named(kind)) {
            ("NON_NULL", _) => self.plain(name, &kind["ofType"], number),
            ("LIST", _) => json!([self.plain(name, &kind["ofType"], number)]),
            ("ENUM", _) => definition["enumValues"][0]["name"].clone(),
            ("INPUT_OBJECT", _) => self.object(definition, number).into(),
            (_, "Int" | "BigInt" | "Float") => json!(1),
            (_, "Boolean") => json!(false),
            (_, "DateTime") => json!("2020-01-01T00:00:00Z"),
            _ => json!(number.map_or_else(|| self.word(name).to_owned(), |number| format!("n{number}"))),
        }
    }

    fn word(&self, name: &str) -> &str {
        match name {
            "layer" => "fixes",
            "layers" | "readLayers" => "scan",
            "writeLayer" => "other",
            "ci" | "cis" | "id" | "ids" | "from" | "to" | "into" | "create" => &self.ci,
            "changeset" => "1",
            "kind" => "Thing",
            "url" => "http://127.0.0.1:1/",
            "content" => "os\nlinux\n",
            "predicate" | "predicates" => "p",
            _ => "os",
        }
    }

    fn object(&self, definition: &Value, number: Option<usize>) -> Map<String, Value> {
        let fields = items(&definition["inputFields"]).iter();
        let wanted: Vec<&Value> = match definition["isOneOf"] == true {
            true => fields.filter(|field| named(&field["type"]) != definition["name"]).take(1).collect(),
            false => fields.filter(|field| is_required(field)).collect(),
        };
        let entry = |field: &&Value| {
            let name = text(&field["name"]);
            // Of an object in a long list, only the names differ.
            let number = number.filter(|_| ["name", "tempID", "subject", "attribute"].contains(&name));
            (name.to_owned(), self.plain(name, &field["type"], number))
        };
        let mut object: Map<String, Value> = wanted.iter().map(entry).collect();
        if definition["name"] == "IngestFilesInput" {
            object
                .extend([("writeLayer", json!("other")), ("format", json!("CSV"))].map(|(name, it)| (name.into(), it)));
            object.insert("records".into(), json!({"key": ["os"]}));
        }
        object
    }

    /// `outer` has the input types around it, none of which is entered again.
    fn trials(&self, name: &str, kind: &Value, outer: &[&str]) -> Vec<Trial> {
        let trial = |place: &str, value: Value| Trial { place: format!("{name}{place}"), value };
        let definition = &self.types[named(kind)];
        match (text(&kind["kind"]), named(kind)) {
            ("NON_NULL", _) => self.trials(name, &kind["ofType"], outer),
            ("LIST", _) => {
                let item = |number| self.plain(name, &kind["ofType"], number);
                let same = trial(" (repeats)", vec![item(None); LONG_LIST].into());
                let different = trial(" (many)", (0..LONG_LIST).map(Some).map(item).collect());
                let within = self.trials(name, &kind["ofType"], outer).into_iter();
                within.map(|it| Trial { value: json!([it.value]), ..it }).chain([same, different]).collect()
            }
            ("INPUT_OBJECT", own) if !outer.contains(&own) => {
                let mut trials = Vec::new();
                for field in items(&definition["inputFields"]) {
                    let inner = text(&field["name"]);
                    for Trial { place, value } in self.trials(inner, &field["type"], &[outer, &[own]].concat()) {
                        let is_one_of = definition["isOneOf"] == true;
                        let mut object = if is_one_of { Map::new() } else { self.object(definition, None) };
                        object.insert(inner.to_owned(), value);
                        trials.push(trial(&format!(".{place}"), object.into()));
                    }
                }
                trials
            }
            ("SCALAR", "Int") => vec![trial(" (large)", json!(i32::MAX))],
            ("SCALAR", "Boolean" | "Float") | ("INPUT_OBJECT" | "ENUM", _) => Vec::new(),
            _ => vec![trial(" (long)", json!("z".repeat(LONG_TEXT)))],
        }
    }

    /// The request in which the last field of the way has `value` for that argument.
    fn request(&self, way: &Way, argument: &str, value: Value) -> (String, Value) {
        let mut declared = Vec::new();
        let mut variables = Map::new();
        let mut value = Some(value);
        let last_type = &self.types[named(&way.fields.last().unwrap()["type"])];
        let mut selection = if last_type["kind"] == "SCALAR" { "" } else { "{ __typename }" }.to_owned();
        for field in way.fields.iter().rev() {
            let mut given = Vec::new();
            let mut tried = value.take();
            for input in items(&field["args"]) {
                let name = text(&input["name"]);
                let plain = || is_required(input).then(|| self.plain(name, &input["type"], None));
                let Some(value) = tried.take_if(|_| name == argument).or_else(plain) else { continue };
                let variable = format!("v{}", variables.len());
                declared.push(format!("${variable}: {}", written(&input["type"])));
                given.push(format!("{name}: ${variable}"));
                variables.insert(variable, value);
            }
            let given = if given.is_empty() { String::new() } else { format!("({})", given.join(", ")) };
            selection = format!("{{ {}{given} {selection} }}", text(&field["name"]));
        }
        (format!("{}({}) {selection}", way.root.to_lowercase(), declared.join(", ")), variables.into())
    }
}

/// Gives how many requests were answered, and how many refused.
fn try_every_argument(path: &str, roots: &[&str]) -> (usize, usize) {
    let server = Server::start();
    let cis: Value = (0..50).map(|n| host(&n.to_string(), "os=linux")).collect();
    let report = server.ingest("scan", json!({"cis": cis, "relations": [relation("0", "p", "1")]}));
    server.query(r#"mutation { a: upsertLayer(input: {id: "fixes", manual: true}) { id } b: upsertLayer(input: {id: "other"}) { id } }"#);
    server.graphql("mutation($file: String!) { saveKinds(file: $file) { names } }", json!({"file": KINDS}));
    let schema = Schema::of(&server, path, text(&report["placements"][0]["ci"]));

    let (mut answered, mut refused) = (0, 0);
    for way in schema.ways().iter().filter(|way| roots.contains(&way.root)) {
        let field = way.fields.last().unwrap();
        for argument in items(&field["args"]) {
            let name = text(&argument["name"]);
            for Trial { place, value } in schema.trials(name, &argument["type"], &[]) {
                let place = format!("{}: {place}", text(&field["name"]));
                let (query, variables) = schema.request(way, name, value);
                let errors = match way.root {
                    "Subscription" => subscription_errors(&server, &query, variables),
                    _ => {
                        let request =
                            server.post(path).timeout(HANG).json(&json!({"query": query, "variables": variables}));
                        let reply = request.send().and_then(|reply| reply.json::<Value>());
                        reply.unwrap_or_else(|error| panic!("{place}: {error}"))["errors"].take()
                    }
                };
                let code = &errors[0]["extensions"]["code"];
                assert!(code != "INTERNAL" && code != "UNAVAILABLE", "{place}: {:.300}", errors.to_string());
                assert!(server.peak_mebibytes() < MAX_MEBIBYTES, "{place} took {} MiB", server.peak_mebibytes());
                *(if code.is_null() { &mut answered } else { &mut refused }) += 1;
            }
        }
    }
    // Nothing that was stored on the way may have made the layers' settings large.
    assert!(server.query("{ layers { id description } }").to_string().len() < LONG_TEXT);
    (answered, refused)
}

/// With `after`, one that is accepted has an event at once.
fn subscription_errors(server: &Server, query: &str, variables: Value) -> Value {
    let query =
        if query.contains("after") { query.to_owned() } else { query.replace("layers:", r#"after: "1", layers:"#) };
    server.ingest("scan", json!({"patch": true, "cis": [host(&format!("{}", server.count("changesets") + 100), "")]}));
    let mut socket = Socket::open(server, &[], json!({})).unwrap();
    socket.send(json!({"id": "1", "type": "subscribe", "payload": {"query": query, "variables": variables}}));
    let mut message = socket.receive();
    if message["type"] == "error" { message["payload"].take() } else { message["payload"]["errors"].take() }
}

#[test]
fn each_query_answers_or_refuses() {
    let (answered, refused) = try_every_argument("/graphql", &["Query", "Subscription"]);
    assert!(answered > 100 && refused > 100, "{answered} answered, {refused} refused");
}

#[test]
fn each_mutation_answers_or_refuses() {
    let (answered, refused) = try_every_argument("/graphql", &["Mutation"]);
    assert!(answered > 30 && refused > 30, "{answered} answered, {refused} refused");
}

#[test]
fn each_typed_field_answers_or_refuses() {
    let (answered, refused) = try_every_argument("/graphql/kinds", &["Query", "Mutation"]);
    assert!(answered > 30 && refused > 30, "{answered} answered, {refused} refused");
}
