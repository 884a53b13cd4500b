//! `stratigraph run`: runs an integration here, and sends the result to a server.

mod outcome;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::builder::BoolishValueParser;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use serde_json::json;
use stratigraph_sources::raw;
use stratigraph_steps::connectors::Connector;
use stratigraph_steps::file::{self, Host, Overrides};
use stratigraph_steps::{Integration, Part, Run};

use self::outcome::{Outcome, table};
use super::client::Client;
use super::ingest::Options;
use super::refusal::in_flags;
use super::signals::stop_signal;
use super::{files, print, print_json, render};
use crate::http::RAW_JSON_ROUTE;
use crate::http::report::ReportBody;

/// The exit code of a run that was ingested in part.
const PARTIAL: u8 = 2;

#[derive(clap::Args)]
pub struct FileArgs {
    /// The integration, in YAML
    #[arg(required_unless_present = "connector")]
    file: Option<PathBuf>,
    /// The connector to run in place of a file; `stratigraph connectors` lists them
    #[arg(long = "use", conflicts_with = "file", value_name = "CONNECTOR")]
    connector: Option<String>,
    /// A value for an input; repeat it for more inputs, and for more regions or files
    #[arg(long, value_name = "INPUT=VALUE", value_parser = assignment)]
    with: Vec<(String, String)>,
    /// The layer to write [default: the file's, or the connector's name]
    #[arg(long)]
    layer: Option<String>,
    #[command(flatten)]
    args: Args,
}

/// Run the integration, and replace its layer with what it finds
#[derive(clap::Parser)]
pub struct Args {
    /// A step to leave out, with those that depend on it; their data stays
    #[arg(long, env = "STRATIGRAPH_DISABLE", value_delimiter = ',', value_name = "STEP")]
    disable: Vec<String>,
    /// Print the step graph as Mermaid, and call nothing
    #[arg(long, env = "STRATIGRAPH_GRAPH", value_parser = BoolishValueParser::new())]
    graph: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    client: Client,
}

struct Runner {
    integration: Arc<Integration>,
    args: Args,
    /// Ends when the user stops the program.
    stop: Shared<BoxFuture<'static, ()>>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name and a value, such as region=eu-west-1")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub async fn run_file(FileArgs { file, connector, with, layer, args }: FileArgs) -> anyhow::Result<ExitCode> {
    let overrides = Overrides { layer, with: with.into_iter().into_group_map().into_iter().collect() };
    let (name, integration) = match file {
        Some(path) => {
            let name = path.display().to_string();
            let is_connector = !path.is_file() && Connector::named(&name).is_ok();
            anyhow::ensure!(!is_connector, "there is no file {name}; for the connector, write --use {name}");
            let bytes = files::read(&path).inspect_err(|error| args.client.show_failure(error))?;
            (name, file::load(Host::Command, &bytes, &path, overrides))
        }
        None => {
            let name = connector.unwrap_or_default();
            (format!("--use {name}"), file::load_connector(&name, overrides))
        }
    };
    let integration = integration.context(name.clone()).inspect_err(|error| args.client.show_failure(error))?;
    // A file that is sound but for its environment, such as a token that is not set, still names its layer.
    if !args.graph
        && let Err(error) = integration.check().context(name)
    {
        args.options.create_layer_now(&args.client, integration.layer()).await.ok();
        args.options.report_failure(&args.client, integration.layer(), &integration.extent(), &error).await;
        args.client.show_failure(&error);
        return Err(error);
    }
    run(integration, args).await
}

pub async fn run(integration: Integration, mut args: Args) -> anyhow::Result<ExitCode> {
    args.options.default_removal_limit(integration.max_removal_percent());
    let integration = Arc::new(integration);
    // This finds a step that cannot be disabled, and the mistakes of an integration in Rust.
    Run::new(Arc::clone(&integration), &args.disable)?;
    if args.graph {
        return print(&integration.mermaid()).map(|()| ExitCode::SUCCESS);
    }
    // `ingest` reads these, so whoever has set one expects that not all of the layer is replaced.
    for variable in ["STRATIGRAPH_SCOPE", "STRATIGRAPH_PATCH", "STRATIGRAPH_OBSERVED_AT"] {
        anyhow::ensure!(
            !super::is_switched_on(variable),
            "{variable} is set, and `run` has no use for it; an integration's file gives its scope"
        );
    }
    let runner = Runner { integration, args, stop: stop_signal()?.boxed().shared() };
    let parts = runner.parts().await.inspect_err(|error| runner.args.client.show_failure(error))?;
    match parts.as_slice() {
        [only] if !runner.integration.has_inputs() => runner.run_whole(only).await,
        parts => runner.run_each(parts).await,
    }
}

impl Runner {
    async fn parts(&self) -> anyhow::Result<Vec<Part>> {
        let Args { options, client, .. } = &self.args;
        options.create_layer_now(client, self.integration.layer()).await?;
        options.check_layer(client, self.integration.layer()).await?;
        self.unless_stopped(self.integration.parts()).await
    }

    /// For an integration without inputs. Its failure is the command's.
    async fn run_whole(&self, part: &Part) -> anyhow::Result<ExitCode> {
        let outcome = self.run_part(part).await;
        let (steps, is_whole) = (outcome.steps(), outcome.is_whole());
        if !self.args.client.json && !steps.is_empty() {
            print(&table(&steps))?;
            print("")?;
        }
        let report = outcome.report.inspect_err(|error| self.args.client.show_failure(error))?;
        match self.args.client.json {
            true => print_json(&format!("{:#}", json!({"steps": steps, "report": report})))?,
            false => print(&render::report(&report))?,
        }
        Ok(if is_whole { ExitCode::SUCCESS } else { PARTIAL.into() })
    }

    /// Says what has become of each part as soon as it has ended.
    async fn run_each(&self, parts: &[Part]) -> anyhow::Result<ExitCode> {
        let mut described = Vec::new();
        let (mut ingested, mut failed, mut is_whole) = (0, 0, true);
        for part in parts.iter().take_while(|_| self.stop.peek().is_none()) {
            if let Some(other) = &part.superseded_by {
                let sentence =
                    format!("{} is passed over for {other}, as the two are about the same thing.", part.title);
                match self.args.client.json {
                    true => described.push(json!({"inputs": part.title, "supersededBy": other})),
                    false => print(&render::one_line(&sentence))?,
                }
                continue;
            }
            let outcome = self.run_part(part).await;
            ingested += usize::from(outcome.report.is_ok());
            failed += usize::from(outcome.report.is_err());
            is_whole &= outcome.is_whole();
            match self.args.client.json {
                true => described.push(outcome.to_json(part)),
                false => outcome.show(part)?,
            }
        }
        if self.args.client.json {
            print_json(&format!("{:#}", json!({"scopes": described})))?;
        } else if failed > 0 && ingested > 0 {
            eprintln!("error: {failed} of {} scopes failed, and what is stored of those stays", failed + ingested);
        }
        Ok(match ingested {
            0 => ExitCode::FAILURE,
            _ if is_whole => ExitCode::SUCCESS,
            _ => PARTIAL.into(),
        })
    }

    async fn run_part(&self, part: &Part) -> Outcome {
        let prepared = async { Run::new(part.prepare().await?, &self.args.disable) };
        match self.unless_stopped(prepared).await {
            Ok(run) => Outcome { report: self.ingest(&run, part).await, run: Some(run) },
            Err(error) => Outcome { report: Err(self.report_failure(&self.integration, part, error).await), run: None },
        }
    }

    async fn ingest(&self, run: &Run, part: &Part) -> anyhow::Result<ReportBody> {
        let Args { options, client, .. } = &self.args;
        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{msg}")?);
        let show_progress = async {
            loop {
                bar.set_message(table(&run.results()));
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        let harvest = tokio::select! {
            harvest = self.unless_stopped(run.execute(options.consent())) => harvest,
            never = show_progress => never,
        };
        bar.finish_and_clear();
        let harvest = match harvest {
            Ok(harvest) => harvest,
            Err(error) => return Err(self.report_failure(run.integration(), part, error).await),
        };
        let mut query = options.query();
        query.extend([("writeLayerID", self.integration.layer().to_owned()), ("integration", true.to_string())]);
        query.extend(harvest.read_layers.into_iter().map(|id| ("readLayerIDs", id)));
        let body = raw::write(&harvest.payload)?;
        let sent = client.upload_json(RAW_JSON_ROUTE, &query, body.into());
        let in_doubt = "the run was stopped while it was being sent; the layer's runs show whether it arrived";
        let report = tokio::select! {
            report = sent => report.context("the run was not ingested"),
            () = self.stop.clone() => Err(anyhow!(in_doubt)),
        };
        report.map_err(|error| in_part(part, error))
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = stratigraph_model::Result<T>>) -> anyhow::Result<T> {
        tokio::select! {
            outcome = work => outcome.map_err(in_flags),
            () = self.stop.clone() => Err(anyhow!("the run was stopped before it ended")),
        }
    }

    /// Tells the server, and gives the error back with its place.
    async fn report_failure(&self, integration: &Integration, part: &Part, error: anyhow::Error) -> anyhow::Error {
        let error = in_part(part, error);
        self.args.options.report_failure(&self.args.client, integration.layer(), &integration.extent(), &error).await;
        error
    }
}

fn in_part(part: &Part, error: anyhow::Error) -> anyhow::Error {
    if part.title.is_empty() { error } else { error.context(part.title.clone()) }
}
