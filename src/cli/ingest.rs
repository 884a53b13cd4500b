//! `stratigraph ingest`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::BoolishValueParser;
use serde_json::{Value, json};

use super::client::{Client, Refusal};
use super::{files, print, render};
use crate::http::RAW_JSON_ROUTE;
use crate::http::report::ReportBody;
use crate::model::{Code, quoted};

#[derive(clap::Args)]
pub struct Args {
    /// The payload, in raw JSON; - is standard input
    path: PathBuf,
    /// The layer to replace
    #[arg(long, env = "STRATIGRAPH_LAYER")]
    layer: String,
    /// A layer in which to look for CIs; repeat it for more, the first wins [default: the layer itself]
    #[arg(long, env = "STRATIGRAPH_READ_LAYER", value_delimiter = ',', value_name = "LAYER")]
    read_layer: Vec<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    client: Client,
}

/// The options of every command that ends in an ingest.
#[derive(clap::Args)]
pub struct Options {
    /// Create the layer if it does not exist
    #[arg(long, env = "STRATIGRAPH_CREATE_LAYER", value_parser = BoolishValueParser::new())]
    create_layer: bool,
    /// Show what would change, and store nothing
    #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Fail if there is any issue
    #[arg(long, env = "STRATIGRAPH_STRICT", value_parser = BoolishValueParser::new())]
    strict: bool,
    /// Fail if more than this share of the layer would be removed [default: the layer's setting]
    #[arg(long, env = "STRATIGRAPH_MAX_REMOVAL_PERCENT", value_name = "PERCENT")]
    max_removal_percent: Option<f64>,
    /// How many changes and issues to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: usize,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = send(&args).await.inspect_err(|error| args.client.show_failure(error))?;
    print(&if args.client.json { serde_json::to_string_pretty(&report)? } else { render::report(&report) })?;
    Ok(ExitCode::SUCCESS)
}

async fn send(args: &Args) -> anyhow::Result<ReportBody> {
    let body = files::read(&args.path)?;
    args.options.check_layer(&args.client, &args.layer).await?;
    let mut query = args.options.query();
    query.push(("writeLayerID", args.layer.clone()));
    query.extend(args.read_layer.iter().map(|layer| ("readLayerIDs", layer.clone())));
    let reply = args.client.upload(RAW_JSON_ROUTE, &query, body.into()).await;
    reply.with_context(|| format!("{} was not ingested", args.path.display()))
}

impl Options {
    pub fn query(&self) -> Vec<(&'static str, String)> {
        let flags = [("createLayer", self.create_layer), ("dryRun", self.dry_run), ("strict", self.strict)];
        let mut query = vec![("first", self.show.to_string())];
        query.extend(flags.map(|(name, is_set)| (name, is_set.to_string())));
        query.extend(self.max_removal_percent.map(|percent| ("maxRemovalPercent", percent.to_string())));
        query
    }

    /// Finds a wrong server, token or layer before any long work is done.
    pub async fn check_layer(&self, client: &Client, layer: &str) -> anyhow::Result<()> {
        let found: Value = client.graphql("query($id: ID!) { layer(id: $id) { id } }", json!({"id": layer})).await?;
        if found.is_null() && !self.create_layer {
            let message = format!("there is no layer {}; --create-layer creates it", quoted(layer));
            return Err(Refusal { code: <&str>::from(Code::UnknownLayer).to_owned(), message }.into());
        }
        Ok(())
    }
}
