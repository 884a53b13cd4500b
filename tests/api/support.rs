//! Starts a server, and talks to it as any client would.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use stratigraph_store::testing::TestDatabase;

pub const RAW_ROUTE: &str = "/api/v1/ingest/genericJSON/data";

pub struct Server {
    pub url: String,
    pub process: Child,
    pub database: Arc<TestDatabase>,
    client: Client,
}

impl Server {
    pub fn start() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        Self::on(Arc::new(TestDatabase::new()), flags)
    }

    /// A second server on the same database.
    pub fn twin(&self, flags: &[&str]) -> Self {
        Self::on(Arc::clone(&self.database), flags)
    }

    pub fn on(database: Arc<TestDatabase>, flags: &[&str]) -> Self {
        Self::by(program(), database, flags)
    }

    /// `command` runs the program with the arguments that are added to it.
    pub fn by(command: Command, database: Arc<TestDatabase>, flags: &[&str]) -> Self {
        let (process, url) = spawn(command, &database, flags);
        #[allow(deprecated, reason = "it is the provider that the program is built with")]
        rustls::crypto::ring::default_provider().install_default().ok();
        Self { url, process, database, client: Client::builder().no_proxy().timeout(None).build().unwrap() }
    }

    /// Kills the server, and starts another on its database.
    pub fn restart(&mut self, flags: &[&str]) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        (self.process, self.url) = spawn(program(), &self.database, flags);
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.client.post(format!("{}{path}", self.url))
    }

    /// The whole reply, with any errors.
    pub fn request(&self, query: &str, variables: Value) -> Value {
        send(self.post("/graphql").json(&json!({"query": query, "variables": variables}))).1
    }

    #[track_caller]
    pub fn graphql(&self, query: &str, variables: Value) -> Value {
        let mut reply = self.request(query, variables);
        assert_eq!(reply["errors"], Value::Null, "{query}");
        reply["data"].take()
    }

    #[track_caller]
    pub fn query(&self, query: &str) -> Value {
        self.graphql(query, json!({}))
    }

    /// The whole reply of the typed API.
    pub fn typed_reply(&self, query: &str) -> Value {
        send(self.post("/graphql/kinds").json(&json!({"query": query}))).1
    }

    #[track_caller]
    pub fn typed(&self, query: &str) -> Value {
        let mut reply = self.typed_reply(query);
        assert_eq!(reply["errors"], Value::Null, "{query}");
        reply["data"].take()
    }

    /// The first error, as `CODE: message`.
    #[track_caller]
    pub fn refusal(&self, query: &str, variables: Value) -> String {
        let reply = self.request(query, variables);
        let error = &reply["errors"][0];
        format!("{}: {}", error["extensions"]["code"].as_str().expect("no error"), text(&error["message"]))
    }

    /// `input` has the fields of `IngestInput` but for the layer, which is created.
    #[track_caller]
    pub fn ingest(&self, layer: &str, input: Value) -> Value {
        self.graphql(INGEST, ingest_variables(layer, input))["ingest"].take()
    }

    /// Each CI of the view, as its attributes in one line.
    pub fn rows(&self, layers: &[&str]) -> Vec<String> {
        let query =
            "query($l: [ID!]) { cis(layers: $l, first: 10000) { nodes { attributes { name value { values } } } } }";
        let pair = |it: &Value| format!("{}={}", text(&it["name"]), texts(&it["value"]["values"], "").join(","));
        let row = |ci: &Value| items(&ci["attributes"]).iter().map(pair).collect::<Vec<_>>().join(" ");
        items(&self.graphql(query, json!({"l": layers}))["cis"]["nodes"]).iter().map(row).collect()
    }

    /// The `totalCount` of a field such as `issues(layer: "a")`.
    #[track_caller]
    pub fn count(&self, field: &str) -> u64 {
        self.query(&format!("{{ all: {field} {{ totalCount }} }}"))["all"]["totalCount"].as_u64().unwrap()
    }

    /// The most memory that it has had, or 0 where the system does not tell.
    pub fn peak_mebibytes(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        peak.map_or(0, |kibibytes| kibibytes.parse::<usize>().unwrap() / 1024)
    }

    /// Runs a client command against this server.
    pub fn cli(&self, arguments: &[&str], input: &str) -> Outcome {
        run(program().args(arguments).env("STRATIGRAPH_SERVER", &self.url), input)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn spawn(mut command: Command, database: &TestDatabase, flags: &[&str]) -> (Child, String) {
    command.args(["serve", "--listen", "127.0.0.1:0", "--log", "error", "--database", &database.url]).args(flags);
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let line =
        BufReader::new(process.stdout.take().unwrap()).lines().next().expect("the server did not start").unwrap();
    (process, line.rsplit(' ').next().unwrap().trim_end_matches("/graphql").to_owned())
}

pub fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stratigraph"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("STRATIGRAPH_")) {
        command.env_remove(name);
    }
    command
}

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command, input: &str) -> Outcome {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
    Outcome {
        code: status.code().unwrap(),
        out: String::from_utf8(stdout).unwrap(),
        err: String::from_utf8(stderr).unwrap(),
    }
}

pub fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    (response.status().as_u16(), response.json().unwrap())
}

pub const INGEST: &str = "mutation($input: IngestInput!) { ingest(input: $input) {
    changeset { id createdAt } counts { cisCreated attributesAdded attributesChanged attributesRemoved }
    issues { kind subject message ciIDs firstSeenAt } placements { tempID outcome ci } } }";

pub fn ingest_variables(layer: &str, mut input: Value) -> Value {
    input["writeLayer"] = json!(layer);
    input["createLayer"] = json!(true);
    json!({"input": input})
}

/// A candidate that is matched by its `name`, with further attributes as `name=text`.
pub fn host(name: &str, others: &str) -> Value {
    let pairs = [("name", name)].into_iter().chain(others.split_whitespace().filter_map(|pair| pair.split_once('=')));
    let attributes: Vec<_> = pairs.map(|(name, text)| json!({"name": name, "value": {"values": [text]}})).collect();
    json!({"tempID": name, "idMethod": {"byAttribute": {"names": ["name"]}}, "attributes": attributes})
}

/// As [`host`], for the raw route.
pub fn raw_host(name: &str, others: &str) -> Value {
    let mut candidate = host(name, others);
    candidate["idMethod"] = json!({"type": "ByData", "attributes": ["name"]});
    candidate
}

/// Posts a raw payload to the layer `a`. Each of the `parameters` starts with `&`.
pub fn post_raw(server: &Server, parameters: &str, body: &Value) -> (u16, Value) {
    send(server.post(&format!("{RAW_ROUTE}?writeLayerID=a{parameters}")).json(body))
}

pub fn relation(from: &str, predicate: &str, to: &str) -> Value {
    json!({"from": from, "predicate": predicate, "to": to})
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[track_caller]
pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

/// The string at a JSON pointer in each item.
#[track_caller]
pub fn texts<'a>(list: &'a Value, pointer: &str) -> Vec<&'a str> {
    items(list).iter().map(|item| text(item.pointer(pointer).unwrap())).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(60), "it did not happen within a minute");
        std::thread::sleep(Duration::from_millis(20));
    }
}
