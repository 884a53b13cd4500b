//! The connectors, each on a small sample. `tests/interop` has the real programs and other people's files.

mod apis;
mod files;
mod inputs;

use itertools::Itertools;

use crate::folder::command;
use crate::support::*;

/// Each sample has it somewhere.
const SECRET: &str = "example-of-a-secret";

/// A server with the standard kinds.
fn company() -> Server {
    let server = Server::start();
    assert_eq!(command(&server, "kind save --standard", "").err, "");
    server
}

/// `line` is a connector's name, and then its inputs.
fn connect(server: &Server, line: &str) -> Outcome {
    command(server, &format!("run --create-layer --use {}", line.split_whitespace().join(" --with ")), "")
}

/// Runs a connector twice. The second run, with its inputs in the opposite order, must change nothing.
#[track_caller]
fn settle(server: &Server, line: &str) {
    let first = connect(server, line);
    assert_eq!(first.code, 0, "{first:?}");
    let changesets = server.count("changesets");
    let (name, inputs) = line.split_once(' ').unwrap();
    let second = connect(server, &format!("{name} {}", inputs.split_whitespace().rev().join(" ")));
    assert_eq!((second.code, server.count("changesets"), server.count("issues")), (0, changesets, 0), "{second:?}");
    assert!(!command(server, "export view", "").out.contains(SECRET));
}

/// The rows of `stratigraph query`, in order, with bars between their cells.
#[track_caller]
fn table(server: &Server, line: &str) -> Vec<String> {
    let outcome = command(server, &format!("query {line} --format csv --raw"), "");
    assert_eq!(outcome.code, 0, "{outcome:?}");
    let rows = csv::Reader::from_reader(outcome.out.as_bytes()).into_records();
    rows.map(|row| row.unwrap().iter().join("|")).sorted().collect()
}
