//! A folder of files that a test writes, for the commands to read.

use serde_json::{Value, json};

use crate::support::*;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Of the folder itself, if the name is empty.
    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Gives its path.
    pub fn write(&self, name: &str, content: impl ToString) -> String {
        std::fs::write(self.path(name), content.to_string()).unwrap();
        self.path(name)
    }
}

/// A list of records, each with its `id` and the fields of `rest`.
pub fn records(ids: std::ops::Range<usize>, rest: &Value) -> Value {
    let record = |id: usize| {
        let mut record = rest.clone();
        record["id"] = json!(format!("h{id}"));
        record
    };
    ids.map(record).collect()
}

/// Runs a command whose arguments have no spaces.
pub fn command(server: &Server, line: &str, input: impl ToString) -> Outcome {
    server.cli(&line.split_whitespace().collect::<Vec<_>>(), &input.to_string())
}

/// Ingests records into the layer `a`.
pub fn send_records(server: &Server, list: &Value, flags: &str) -> Outcome {
    command(server, &format!("ingest - --format json --key id --layer a --create-layer {flags}"), list)
}

/// The value at a JSON pointer in some fields of the layer `a`.
pub fn of_layer(server: &Server, fields: &str, pointer: &str) -> Value {
    server.query(&format!(r#"{{ layer(id: "a") {{ {fields} }} }}"#))["layer"].pointer(pointer).unwrap().clone()
}

pub fn status_of_layer(server: &Server) -> Value {
    of_layer(server, "latestRun { status }", "/latestRun/status")
}
