//! `stratigraph kind` and `stratigraph check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::{files, print, render};
use crate::graphql;
use crate::kinds::KindsFile;
use crate::sources::text::decode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create or replace the kinds in a YAML file; other kinds stay
    Save {
        file: PathBuf,
        /// Check the file and say what it would break, but store nothing
        #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
        dry_run: bool,
        #[command(flatten)]
        client: Client,
    },
    /// List the kinds
    List(Client),
    /// Print the saved kinds, or one of them, as YAML
    Show {
        kind: Option<String>,
        #[command(flatten)]
        client: Client,
    },
    /// Delete kinds; no CI changes
    Delete {
        #[arg(required = true, value_name = "KIND")]
        kinds: Vec<String>,
        #[command(flatten)]
        client: Client,
    },
    /// Print kinds for what is stored, to edit and save
    Draft {
        /// Look only at this layer; repeat it for more
        #[arg(long, value_delimiter = ',')]
        layer: Vec<String>,
        #[command(flatten)]
        client: Client,
    },
    /// Print the GraphQL schema that a file of kinds gives; this needs no server
    Schema { file: PathBuf },
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Check only this kind
    kind: Option<String>,
    /// How many findings to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

#[derive(Deserialize)]
struct Saved {
    names: Vec<String>,
    breaks: Vec<String>,
}

#[derive(Deserialize)]
struct KindHealth {
    kind: String,
    count: usize,
    stale: Option<usize>,
    findings: usize,
    fields: Vec<FieldHealth>,
}

#[derive(Deserialize)]
struct FieldHealth {
    name: String,
    filled: usize,
    agreed: usize,
    disputed: usize,
    findings: usize,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    let as_file = |text: String| render::printable(&text);
    match command {
        Command::Save { file, dry_run, client } => {
            let query = "mutation($file: String!, $dryRun: Boolean!) { saveKinds(file: $file, dryRun: $dryRun) { names breaks } }";
            let describe = |Saved { names, breaks }| {
                let verb = if dry_run { "Would save" } else { "Saved" };
                let breaks = breaks.iter().map(|sentence| format!("Breaks clients: {sentence}"));
                breaks
                    .chain([format!(
                        "{verb} {}.",
                        if names.is_empty() { "no kind".to_owned() } else { names.join(", ") }
                    )])
                    .join("\n")
            };
            let variables = json!({"file": read(&file)?, "dryRun": dry_run});
            client.show(query, variables, describe).await.with_context(|| format!("{} was not saved", file.display()))
        }
        Command::List(client) => {
            let row = |it: &Value| ["/name", "/plural", "/description"].map(|field| render::cell(it, field));
            let table = |all: Vec<Value>| render::table(["Kind", "List", "Description"], all.iter().map(row));
            client.show("{ kinds { name plural description fields relations } }", json!({}), table).await
        }
        Command::Show { kind, client } => {
            client.show("query($kind: String) { kindsFile(kind: $kind) }", json!({"kind": kind}), as_file).await
        }
        Command::Delete { kinds, client } => {
            let query = "mutation($names: [String!]!) { deleteKinds(names: $names) }";
            client
                .show(query, json!({"names": kinds}), |names: Vec<String>| format!("Deleted {}.", names.join(", ")))
                .await
        }
        Command::Draft { layer, client } => {
            let layers = Some(layer).filter(|layers| !layers.is_empty());
            client
                .show("query($layers: [ID!]) { draftKinds(layers: $layers) }", json!({"layers": layers}), as_file)
                .await
        }
        Command::Schema { file } => {
            let kinds = KindsFile::read(&read(&file)?).and_then(|it| it.compile_with(&Default::default()));
            print(graphql::typed_sdl(kinds.with_context(|| file.display().to_string())?)?.trim_end())
        }
    }
}

/// Fails if there is a finding.
pub async fn check(CheckArgs { kind, show, client }: CheckArgs) -> anyhow::Result<ExitCode> {
    let ask = async |query: &str, variables| {
        client.graphql::<Value>(query, variables).await.inspect_err(|it| client.show_failure(it))
    };
    let counts = "kind count stale findings fields { name filled agreed disputed findings }";
    let health =
        ask(&format!("query($kind: String) {{ health(kind: $kind) {{ {counts} }} }}"), json!({"kind": kind})).await?;
    let fields = "totalCount nodes { kind ci { id name } field rule value layer { id } message }";
    let query = format!("query($kind: String, $first: Int!) {{ findings(kind: $kind, first: $first) {{ {fields} }} }}");
    let findings = ask(&query, json!({"kind": kind, "first": show})).await?;
    let total = findings["totalCount"].as_u64().unwrap_or_default();

    if client.json {
        print(&format!("{:#}", json!({"health": health, "findings": findings})))?;
    } else {
        let kinds = Vec::<KindHealth>::deserialize(&health)?;
        anyhow::ensure!(!kinds.is_empty(), "there are no kinds to check; `stratigraph kind draft` proposes some");
        let mut parts = kinds.iter().map(describe_health).collect_vec();
        parts.extend(findings["nodes"].as_array().filter(|nodes| !nodes.is_empty()).map(|nodes| list_findings(nodes)));
        parts.push(format!("{}.", counted(total as usize, "finding")));
        print(&parts.join("\n\n"))?;
    }
    Ok(if total == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe_health(health: &KindHealth) -> String {
    let stale = health.stale.map(|stale| format!(", {stale} stale")).unwrap_or_default();
    let row = |field: &FieldHealth| {
        let filled = format!("{}%", field.filled * 100 / health.count.max(1));
        [field.name.clone(), filled, field.agreed.to_string(), field.disputed.to_string(), field.findings.to_string()]
    };
    let table = render::table(["Field", ">Filled", ">Agreed", ">Disputed", ">Findings"], health.fields.iter().map(row));
    format!("{}: {}{stale}, {}\n{table}", health.kind, counted(health.count, "CI"), counted(health.findings, "finding"))
}

fn list_findings(findings: &[Value]) -> String {
    let row = |finding: &Value| {
        let ci = if finding["ci"]["name"].is_null() { "/ci/id" } else { "/ci/name" };
        ["/kind", ci, "/field", "/rule", "/layer/id", "/message"].map(|place| render::cell(finding, place))
    };
    render::table(["Kind", "CI", "Field", "Rule", "Layer", "Finding"], findings.iter().map(row))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn read(file: &Path) -> anyhow::Result<String> {
    Ok(decode(&files::read(file)?).with_context(|| file.display().to_string())?.into_owned())
}
