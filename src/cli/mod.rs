//! The command line: `serve`, and the commands that are clients of a server.

mod api;
mod backup;
mod client;
mod connectors;
mod context;
mod correct;
mod database;
mod demo;
mod erase;
mod expire;
mod export;
mod export_tables;
mod files;
mod identity;
mod impact;
mod ingest;
mod integrations;
mod kind;
mod layer;
mod lists;
mod mcp;
mod query;
mod question;
mod records;
mod refusal;
mod render;
mod run;
mod serve;
mod show;
mod signals;
mod token;
mod upload;
mod webhook;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use stratigraph_query::kinds;
use stratigraph_steps::scaffold::{Choice, scaffold};
use stratigraph_steps::{self as steps, Integration};

use crate::graphql;

/// Leaves room for the deepest query and expression that the limits allow. Only what is used is paid for.
const STACK_BYTES: usize = 16 << 20;

/// Keeps one inventory graph true from many sources.
#[derive(Parser)]
#[command(name = "stratigraph", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(Box<serve::Args>),
    /// Replace a layer's content, or a part of it, with what files say
    Ingest(Box<ingest::Args>),
    /// Try, save and list the JMESPath expressions that convert JSON files
    #[command(subcommand)]
    Context(context::Command),
    /// Run a connector or an integration, and replace its layer with what it finds
    Run(run::FileArgs),
    /// List the ready-made sources for `run --use`, or print the file of one
    Connectors { name: Option<String> },
    /// Print a starting integration for an API
    Scaffold {
        /// The API's OpenAPI document, in JSON or YAML
        file: PathBuf,
        /// Take only the endpoints at or under this path, such as /api/dcim/devices; repeat it for more
        #[arg(long, value_name = "PATH")]
        path: Vec<String>,
        /// Take the endpoints and fields that look like secrets too
        #[arg(long)]
        include_secrets: bool,
    },
    /// Draft, save and list the kinds of the typed API
    #[command(subcommand)]
    Kind(kind::Command),
    /// Show how complete the kinds' CIs are, and what breaks their rules; fail if anything does
    Check(kind::CheckArgs),
    /// Print CIs as a table, or write them to a CSV file or a workbook
    Query(query::QueryArgs),
    /// List and delete saved questions
    #[command(subcommand)]
    Question(question::Command),
    /// Show one CI, with the layer of each value
    Show(show::Args),
    /// List what goes down with a CI; with a kind and fields, as a table
    Impact(impact::Args),
    /// Send a GraphQL document, and print the response
    Graphql(query::GraphqlArgs),
    /// Let an assistant read the inventory, by the Model Context Protocol on standard input and output
    Mcp(client::Client),
    /// List the layers, with their last runs
    Layers(client::Client),
    /// List the open issues
    Issues(lists::ListArgs),
    /// List the changesets, newest first
    Changesets(lists::ListArgs),
    /// Show what one changeset changed
    Changeset(lists::ChangesetArgs),
    /// List the CIs that share the values of some attributes
    Duplicates(lists::DuplicatesArgs),
    /// List the corrections on CIs that no source reports any more
    Orphans(lists::OrphansArgs),
    /// Change one CI by hand, or create one
    Edit(correct::EditArgs),
    /// Undo a changeset, with a new one
    Revert(correct::RevertArgs),
    /// Move all that is known about one CI onto another
    Merge(identity::MergeArgs),
    /// Move what one layer says about a CI to a new CI
    Split(identity::SplitArgs),
    /// Undo a merge
    Unmerge(identity::UnmergeArgs),
    /// Join and part the records of all layers by their keys
    Reconcile(identity::ReconcileArgs),
    /// Remove the CIs that a layer has not seen for some days
    Expire(expire::Args),
    /// Create, change or delete a layer
    #[command(subcommand)]
    Layer(layer::Command),
    /// Forget old history, runs and resolved issues, for good
    Prune(layer::PruneArgs),
    /// Take an attribute out of the present and the history, for good
    Erase(erase::Args),
    /// Print a layer, a view, a neighbourhood or an inventory for Ansible, or write tables for SQL
    #[command(subcommand)]
    Export(export::Command),
    /// Add, list, resume and remove webhooks
    #[command(subcommand)]
    Webhook(webhook::Command),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::Command),
    /// Copy a database with all its history, also from SQLite to PostgreSQL
    Backup(backup::Args),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Print the GraphQL schema
    Schema {
        /// Print the JSON Schema of integration files instead
        #[arg(long)]
        integration: bool,
        /// Print the JSON Schema of files of kinds instead
        #[arg(long, conflicts_with = "integration")]
        kinds: bool,
    },
}

impl Command {
    /// Whether it changes what a server stores, and cannot only show what it would do. There is no `_` arm,
    /// so that each new command must answer.
    fn lacks_a_dry_run(&self) -> bool {
        match self {
            Self::Edit(_) | Self::Revert(_) | Self::Layer(_) | Self::Graphql(_) => true,
            Self::Webhook(command) => !matches!(command, webhook::Command::List(_)),
            Self::Context(command) => !matches!(command, context::Command::Preview { .. } | context::Command::List(_)),
            Self::Token(command) => !matches!(command, token::Command::List(_)),
            Self::Kind(command) => matches!(command, kind::Command::Delete { .. }),
            Self::Question(command) => matches!(command, question::Command::Delete { .. }),
            Self::Reconcile(args) => args.apply,
            Self::Ingest(_)
            | Self::Run(_)
            | Self::Merge(_)
            | Self::Split(_)
            | Self::Unmerge(_)
            | Self::Expire(_)
            | Self::Erase(_)
            | Self::Prune(_) => false,
            Self::Serve(_)
            | Self::Connectors { .. }
            | Self::Scaffold { .. }
            | Self::Check(_)
            | Self::Query(_)
            | Self::Show(_)
            | Self::Impact(_)
            | Self::Mcp(_)
            | Self::Layers(_)
            | Self::Issues(_)
            | Self::Changesets(_)
            | Self::Changeset(_)
            | Self::Duplicates(_)
            | Self::Orphans(_)
            | Self::Export(_)
            | Self::Backup(_)
            | Self::Completions { .. }
            | Self::Schema { .. } => false,
        }
    }
}

/// Reads a variable as the flags do. What is neither true nor false counts as true.
fn is_switched_on(variable: &str) -> bool {
    let value = std::env::var_os(variable).filter(|value| !value.is_empty());
    value.is_some_and(|value| BoolishValueParser::new().parse_ref(&Cli::command(), None, &value).unwrap_or(true))
}

/// JSON has no NaN and no infinity, so those would travel as null, which is no limit.
fn percent(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|percent: &f64| percent.is_finite()).ok_or("expected a number from 0 to 100")
}

/// Runs the `stratigraph` program with this process's arguments.
pub fn main() -> ExitCode {
    exit_with(async {
        let command = parse::<Cli>().command;
        anyhow::ensure!(
            !(command.lacks_a_dry_run() && is_switched_on("STRATIGRAPH_DRY_RUN")),
            "this command has no dry run, and STRATIGRAPH_DRY_RUN is set"
        );
        match command {
            Command::Run(args) => return run::run_file(args).await,
            Command::Check(args) => return kind::check(args).await,
            Command::Graphql(args) => return query::graphql(args).await,
            Command::Query(args) => query::query(args).await?,
            Command::Connectors { name } => connectors::run(name.as_deref())?,
            Command::Show(args) => show::run(args).await?,
            Command::Impact(args) => impact::run(args).await?,
            Command::Webhook(command) => webhook::run(command).await?,
            Command::Question(command) => question::run(command).await?,
            Command::Kind(command) => kind::run(command).await?,
            Command::Serve(args) => serve::run(*args).await?,
            Command::Ingest(args) => ingest::run(*args).await?,
            Command::Context(command) => context::run(command).await?,
            Command::Mcp(client) => mcp::run(client).await?,
            Command::Layers(client) => lists::layers(client).await?,
            Command::Issues(args) => lists::issues(args).await?,
            Command::Changesets(args) => lists::changesets(args).await?,
            Command::Changeset(args) => lists::changeset(args).await?,
            Command::Duplicates(args) => lists::duplicates(args).await?,
            Command::Orphans(args) => lists::orphans(args).await?,
            Command::Edit(args) => correct::edit(args).await?,
            Command::Revert(args) => correct::revert(args).await?,
            Command::Merge(args) => identity::merge(args).await?,
            Command::Split(args) => identity::split(args).await?,
            Command::Unmerge(args) => identity::unmerge(args).await?,
            Command::Reconcile(args) => identity::reconcile(args).await?,
            Command::Expire(args) => expire::run(args).await?,
            Command::Layer(command) => layer::run(command).await?,
            Command::Prune(args) => layer::prune(args).await?,
            Command::Erase(args) => erase::run(args).await?,
            Command::Token(command) => token::run(command).await?,
            Command::Backup(args) => backup::run(args).await?,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "stratigraph", &mut script);
                print(str::from_utf8(&script)?)?;
            }
            Command::Export(command) => export::run(command).await?,
            Command::Scaffold { file, path, include_secrets } => {
                let choice = Choice { paths: path, includes_secrets: include_secrets };
                print(&scaffold(&files::read(&file)?, &choice).with_context(|| file.display().to_string())?)?
            }
            Command::Schema { integration: true, .. } => print(&steps::file::json_schema())?,
            Command::Schema { kinds: true, .. } => print(&kinds::json_schema())?,
            Command::Schema { .. } => print(&graphql::sdl())?,
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// Runs an integration as `stratigraph run` does, with this process's arguments as that command's flags.
///
/// Call it from `main`, outside any async runtime. The exit code is 0 if every step succeeded, 2 if
/// the run was ingested in part, and 1 if it was not ingested.
pub fn run(integration: Integration) -> ExitCode {
    exit_with(run::run(integration, parse()))
}

/// Wrong arguments exit with 1, because 2 says that something was ingested.
fn parse<T: Parser>() -> T {
    T::try_parse().unwrap_or_else(|error| {
        error.print().ok();
        std::process::exit(error.use_stderr().into())
    })
}

fn exit_with(command: impl Future<Output = anyhow::Result<ExitCode>>) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let result = runtime.map_err(anyhow::Error::from).and_then(|runtime| runtime.block_on(command));
    result.unwrap_or_else(|error| {
        eprintln!("error: {}", render::printable(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// Writes to standard output. A reader that has seen enough, as `head` has, is no error.
fn print_json(json: &str) -> anyhow::Result<()> {
    print(&render::printable_json(json))
}

fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
