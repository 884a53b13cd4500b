//! `stratigraph kind` and `stratigraph check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde_json::json;
use stratigraph_query::kinds::KindsFile;
use stratigraph_text::decode;

use super::api::{self, FieldHealth, Finding, KindHealth, Reference, SavedKinds};
use super::client::Client;
use super::{files, print, print_json, render};
use crate::graphql;

pub const STANDARD_KINDS: &str = include_str!("../../connectors/standard/kinds.yaml");

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create or replace the kinds and questions in a YAML file; others stay
    Save {
        #[arg(required_unless_present = "standard")]
        file: Option<PathBuf>,
        /// Save the standard kinds and questions, which fit the connectors
        #[arg(long, conflicts_with = "file")]
        standard: bool,
        /// Check the file and say what it would break, but store nothing
        #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
        dry_run: bool,
        #[command(flatten)]
        client: Client,
    },
    /// List the kinds
    List(Client),
    /// Print the saved kinds and questions, or one kind, as YAML
    Show {
        kind: Option<String>,
        /// Print the file of the standard kinds, to extend it; this needs no server
        #[arg(long, conflicts_with = "kind")]
        standard: bool,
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

pub async fn run(command: Command) -> anyhow::Result<()> {
    let as_file = |text: String| render::printable(&text);
    match command {
        Command::Save { file, dry_run, client, .. } => {
            let text = file.as_deref().map_or(Ok(STANDARD_KINDS.to_owned()), read)?;
            let variables = json!({"file": text, "dryRun": dry_run});
            let outcome = client.show(api::SAVE_KINDS, variables, |saved| describe_saved(saved, dry_run)).await;
            let name = file.map_or("the file of standard kinds".to_owned(), |file| file.display().to_string());
            outcome.with_context(|| format!("{name} was not saved"))
        }
        Command::List(client) => {
            let row = |kind: api::Kind| [kind.name, kind.plural, kind.description.unwrap_or_default()];
            let headings = ["Kind", "List", "Description"];
            client.show(api::KINDS, json!({}), |kinds| render::table(headings, kinds.into_iter().map(row))).await
        }
        Command::Show { standard: true, .. } => print(STANDARD_KINDS.trim_end()),
        Command::Show { kind, client, .. } => client.show(api::KINDS_FILE, json!({"kind": kind}), as_file).await,
        Command::Delete { kinds, client } => {
            let describe = |names: Vec<String>| format!("Deleted {}.", names.join(", "));
            client.show(api::DELETE_KINDS, json!({"names": kinds}), describe).await
        }
        Command::Draft { layer, client } => {
            let layers = Some(layer).filter(|layers| !layers.is_empty());
            client.show(api::DRAFT_KINDS, json!({"layers": layers}), as_file).await
        }
        Command::Schema { file } => {
            let kinds = KindsFile::read(&read(&file)?).and_then(|it| it.compile_with(&Default::default()));
            print(graphql::typed_sdl(&kinds.with_context(|| file.display().to_string())?)?.trim_end())
        }
    }
}

fn describe_saved(SavedKinds { names, questions, breaks }: SavedKinds, dry_run: bool) -> String {
    let verb = if dry_run { "Would save" } else { "Saved" };
    let noun = if questions.len() == 1 { "question" } else { "questions" };
    let kinds = match (names.join(", "), questions.join(", ")) {
        (kinds, questions) if kinds.is_empty() && questions.is_empty() => "no kind".to_owned(),
        (kinds, questions) if questions.is_empty() => kinds,
        (kinds, questions) if kinds.is_empty() => format!("the {noun} {questions}"),
        (kinds, questions) => format!("{kinds}, and the {noun} {questions}"),
    };
    let warnings = breaks.iter().map(|sentence| format!("Breaks clients: {sentence}"));
    warnings.chain([format!("{verb} {kinds}.")]).join("\n")
}

/// Fails if there is a finding.
pub async fn check(CheckArgs { kind, show, client }: CheckArgs) -> anyhow::Result<ExitCode> {
    let health = client.ask(api::HEALTH, json!({"kind": kind})).await?;
    let findings = client.ask(api::FINDINGS, json!({"kind": kind, "first": show})).await?;
    let waiting = client.ask(api::WAITING_REGROUPINGS, json!({})).await?.value;
    let api::Connection { total_count, nodes } = findings.value;

    if client.json {
        let all = json!({"health": health.json, "findings": findings.json, "waitingRegroupings": waiting});
        print_json(&format!("{all:#}"))?;
    } else {
        anyhow::ensure!(
            !health.value.is_empty(),
            "there are no kinds to check; `stratigraph kind save --standard` saves some, and `kind draft` proposes others"
        );
        let mut parts = health.value.iter().map(describe_health).collect_vec();
        if !nodes.is_empty() {
            parts.push(list_findings(nodes));
        }
        if let Some(waiting) = waiting.filter(|waiting| *waiting > 0) {
            parts.push(format!("`stratigraph reconcile` would regroup {}.", counted(waiting, "CI")));
        }
        parts.push(format!("{}.", counted(total_count, "finding")));
        print(&parts.join("\n\n"))?;
    }
    Ok(if total_count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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

fn list_findings(findings: Vec<Finding>) -> String {
    let row = |Finding { kind, ci, field, rule, layer, message }| {
        [kind, ci.name_or_id(), field.unwrap_or_default(), rule, Reference::id_of(layer.as_ref()), message]
    };
    render::table(["Kind", "CI", "Field", "Rule", "Layer", "Finding"], findings.into_iter().map(row))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn read(file: &Path) -> anyhow::Result<String> {
    Ok(decode(&files::read(file)?).with_context(|| file.display().to_string())?.into_owned())
}
