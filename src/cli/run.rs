//! `stratigraph run`: runs an integration here, and sends the result to a server.

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use clap::builder::BoolishValueParser;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use serde_json::json;
use stratigraph_model::{StepResult, StepStatus};
use stratigraph_sources::raw;
use stratigraph_steps::{Integration, Run, file};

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
    file: PathBuf,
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

pub async fn run_file(FileArgs { file, args }: FileArgs) -> anyhow::Result<ExitCode> {
    let bytes = files::read(&file).inspect_err(|error| args.client.show_failure(error))?;
    let integration = if args.graph { file::outline(&bytes, &file) } else { file::read(&bytes, &file) };
    let integration = integration.with_context(|| file.display().to_string());
    // A file that is sound but for its environment, such as a token that is not set, still names its layer.
    if let Err(error) = &integration
        && let Ok(outline) = file::outline(&bytes, &file)
    {
        args.options.create_layer_now(&args.client, outline.layer()).await.ok();
        args.options.report_failure(&args.client, outline.layer(), &outline.extent(), error).await;
    }
    run(integration.inspect_err(|error| args.client.show_failure(error))?, args).await
}

pub async fn run(integration: Integration, mut args: Args) -> anyhow::Result<ExitCode> {
    args.options.default_removal_limit(integration.max_removal_percent());
    let integration = Arc::new(integration);
    let run = Run::new(Arc::clone(&integration), &args.disable)?;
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
    let report = ingest(&integration, &run, &args).await.inspect_err(|error| args.client.show_failure(error))?;
    let steps = run.results();
    match args.client.json {
        true => print_json(&format!("{:#}", json!({"steps": steps, "report": report})))?,
        false => print(&render::report(&report))?,
    }
    let is_whole = !report.partial && steps.iter().all(|step| step.status == StepStatus::Success);
    Ok(if is_whole { ExitCode::SUCCESS } else { PARTIAL.into() })
}

async fn ingest(integration: &Integration, run: &Run, args: &Args) -> anyhow::Result<ReportBody> {
    let layer = integration.layer();
    args.options.create_layer_now(&args.client, layer).await?;
    args.options.check_layer(&args.client, layer).await?;
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{msg}")?);
    let show_progress = async {
        loop {
            bar.set_message(table(&run.results()));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let mut stop = pin!(stop_signal()?);
    let harvest = tokio::select! {
        harvest = run.execute(args.options.consent()) => harvest.map_err(in_flags),
        () = &mut stop => Err(anyhow!("the run was stopped before it ended")),
        never = show_progress => never,
    };
    bar.finish_and_clear();
    if !args.client.json {
        print(&table(&run.results()))?;
        print("")?;
    }
    if let Err(error) = &harvest {
        args.options.report_failure(&args.client, layer, &integration.extent(), error).await;
    }
    let harvest = harvest?;
    let mut query = args.options.query();
    query.extend([("writeLayerID", layer.to_owned()), ("integration", true.to_string())]);
    query.extend(harvest.read_layers.into_iter().map(|id| ("readLayerIDs", id)));
    let body = raw::write(&harvest.payload)?;
    tokio::select! {
        report = args.client.upload_json(RAW_JSON_ROUTE, &query, body.into()) => report.context("the run was not ingested"),
        () = stop => bail!("the run was stopped while it was being sent; the layer's runs show whether it arrived"),
    }
}

fn table(results: &[StepResult]) -> String {
    let rows = results.iter().map(|step| {
        let [requests, entities, relationships] =
            [step.requests, step.entities, step.relationships].map(|count| HumanCount(count as u64).to_string());
        let time =
            if step.status.has_ended() { format!("{:.1} s", step.milliseconds as f64 / 1000.0) } else { String::new() };
        [step.id.clone(), <&str>::from(step.status).to_owned(), requests, entities, relationships, time]
    });
    render::table(["Step", "Status", ">Requests", ">Entities", ">Relationships", ">Time"], rows)
}
