//! A few hosts and services of two teams, with a manual layer above them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

const KINDS: &str = r#"kinds:
  Host:
    where: { attribute: { name: _class, equals: Host } }
    fields:
      name: { from: name }
      team: {}
      ownerName: { from: owner }
      ramMB: { type: Int, from: [ram_mb, { name: ram_gb, times: 1024 }] }
      tags: { type: JSON }
    relations:
      hypervisor: { predicate: runs_on, kind: Host, one: true }
      services: { predicate: runs_on, direction: INCOMING, kind: Service }
      owner: { predicate: owned_by, kind: Person, one: true, link: { from: ownerName, to: name } }
    staleAfterDays: 7
  Service:
    where: { or: [{ inLayer: catalogue }, { attribute: { name: _class, in: [Service, App] } }] }
    fields: { name: { from: name }, team: {} }
    relations: { hosts: { predicate: runs_on, kind: Host } }
  Person:
    plural: people
    where: { attribute: { name: _class, equals: Person } }
    fields: { name: { from: name } }
  Scanned:
    plural: scanned_cis
    where: { inLayer: scan }
"#;

pub struct Company {
    pub server: Server,
    ids: BTreeMap<String, String>,
}

impl Company {
    pub const ADMIN: &str = "secret";

    /// `flags` are the server's.
    pub fn start(flags: &[&str]) -> Self {
        let server = Server::with(&[&["--admin-token", Self::ADMIN], flags].concat());
        let mut company = Self { server, ids: BTreeMap::new() };
        let cis = [
            host("web", "_class=Host team=shop ram_gb=8 owner=ada"),
            host("db", "_class=Host team=data ram_gb=64"),
            host("hv1", "_class=Host team=ops"),
            host("hv2", "_class=Host team=ops"),
            host("cart", "_class=Service team=shop"),
            host("reports", "_class=Service team=data"),
            host("ada", "_class=Person"),
            host("grace", "_class=Person"),
        ];
        let relations = [relation("web", "runs_on", "hv1"), relation("reports", "runs_on", "web")];
        let report = company.ingest("scan", json!({"cis": cis, "relations": relations}));
        let placed = items(&report["placements"]).iter();
        company.ids = placed.map(|it| (text(&it["tempID"]).to_owned(), text(&it["ci"]).to_owned())).collect();
        company.admin(r#"mutation { upsertLayer(input: {id: "fixes", manual: true}) { id } }"#);
        company.admin(&format!("mutation {{ saveKinds(file: {}) {{ names }} }}", json!(KINDS)));
        company
    }

    pub fn ingest(&self, layer: &str, input: Value) -> Value {
        let body = json!({"query": INGEST, "variables": ingest_variables(layer, input)});
        let mut reply = send(self.server.post("/graphql").bearer_auth(Self::ADMIN).json(&body)).1;
        assert_eq!(reply["errors"], Value::Null);
        reply["data"]["ingest"].take()
    }

    /// The only field of the answer, or its error as `CODE: message`. In the query, `@web` stands for that CI's ID.
    pub fn ask(&self, token: &str, query: &str) -> Result<Value, String> {
        self.ask_at("/graphql", token, query)
    }

    pub fn ask_typed(&self, token: &str, query: &str) -> Result<Value, String> {
        self.ask_at("/graphql/kinds", token, query)
    }

    #[track_caller]
    pub fn admin(&self, query: &str) -> Value {
        self.ask(Self::ADMIN, query).unwrap()
    }

    /// The rows of a table, with a space between the cells and commas between their items.
    #[track_caller]
    pub fn table(&self, input: &str) -> Vec<String> {
        let table =
            self.admin(&format!("{{ table(input: {{{input}}}) {{ rows {{ nodes {{ cells {{ values }} }} }} }} }}"));
        let cell = |cell: &Value| if cell.is_null() { "-".to_owned() } else { texts(&cell["values"], "").join(",") };
        let row = |row: &Value| items(&row["cells"]).iter().map(cell).collect::<Vec<_>>().join(" ");
        items(&table["rows"]["nodes"]).iter().map(row).collect()
    }

    fn ask_at(&self, path: &str, token: &str, query: &str) -> Result<Value, String> {
        let query = self
            .ids
            .iter()
            .fold(query.to_owned(), |query, (name, id)| query.replace(&format!("@{name}"), &format!("{id:?}")));
        let reply = send(self.server.post(path).bearer_auth(token).json(&json!({"query": query}))).1;
        match reply["errors"].get(0) {
            Some(error) => Err(format!("{}: {}", text(&error["extensions"]["code"]), text(&error["message"]))),
            None => Ok(reply["data"].as_object().unwrap().values().next().unwrap().clone()),
        }
    }
}

/// Runs a test with the whole view in the cache, and again without a cache, where only parts of it are loaded.
pub fn with_and_without_cache(test: impl Fn(Company)) {
    test(Company::start(&[]));
    test(Company::start(&["--cache", "0"]));
}
