//! `stratigraph ingest`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde_json::json;
use stratigraph_model::{ALL_LAYERS, Code, Error, Extent, Scope, Time, quoted};
use stratigraph_sources::records::Syntax;
use stratigraph_sources::{File, Format};
use stratigraph_steps::Consent;

use super::client::{Client, Query};
use super::layer::date_or_time;
use super::records::{FileFormat, RecordArgs};
use super::refusal::Refusal;
use super::{api, files, print, print_json, render};
use crate::http::report::ReportBody;
use crate::http::{FILES_ROUTE, RAW_JSON_ROUTE};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders; - is standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The layer to replace
    #[arg(long, env = "STRATIGRAPH_LAYER", required_unless_present = "context")]
    layer: Option<String>,
    /// The context that converts the files, and names the layers
    #[arg(long, env = "STRATIGRAPH_CONTEXT", value_name = "ID")]
    context: Option<String>,
    /// What kind of files they are [default: payload; with --key, what each file's extension says]
    #[arg(long, env = "STRATIGRAPH_FORMAT", ignore_case = true)]
    format: Option<FileFormat>,
    /// A layer in which to look for CIs; repeat it for more, the first wins [default: the layer itself; with
    /// --match, and for Ansible and Insight, all]
    #[arg(long, env = "STRATIGRAPH_READ_LAYER", value_delimiter = ',', value_name = "LAYER")]
    read_layer: Vec<String>,
    /// Replace only the CIs that have the files' values of the attribute NAME; or with NAME=VALUE, which may be
    /// repeated, those that have these values
    #[arg(long, env = "STRATIGRAPH_SCOPE", value_name = "NAME[=VALUE]")]
    scope: Vec<String>,
    /// Only add and change, and remove only what the files say to
    #[arg(long, env = "STRATIGRAPH_PATCH", value_parser = BoolishValueParser::new())]
    patch: bool,
    /// When the source was read; fail if a later ingest has covered the same things
    #[arg(long, env = "STRATIGRAPH_OBSERVED_AT", value_name = "TIME", value_parser = date_or_time)]
    observed_at: Option<Time>,
    /// For Ansible: its fact_caching_prefix, if the names of the files do not show it
    #[arg(long, env = "STRATIGRAPH_CACHE_PREFIX", value_name = "PREFIX")]
    cache_prefix: Option<String>,
    /// For Ansible: remove the facts that were not gathered, which by default stay as stored
    #[arg(long, env = "STRATIGRAPH_REMOVE_MISSING_FACTS", value_parser = BoolishValueParser::new())]
    remove_missing_facts: bool,
    /// For Ansible: remove the hosts that have no file, which by default stay, as one that is down has none either
    #[arg(long, env = "STRATIGRAPH_REMOVE_MISSING_HOSTS", value_parser = BoolishValueParser::new())]
    remove_missing_hosts: bool,
    /// A field around the list that looks like a sign of more items and is none, such as meta.total; repeat it for more
    #[arg(long, value_name = "FIELD")]
    ignore_sign: Vec<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    records: RecordArgs,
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
    /// Let records, a scan, a context or an integration that yields no CI empty the layer
    #[arg(long, env = "STRATIGRAPH_ALLOW_EMPTY", value_parser = BoolishValueParser::new())]
    allow_empty: bool,
    /// Confirm that the fields which no record has any more are gone; by default their stored values stay
    #[arg(long, env = "STRATIGRAPH_REMOVE_MISSING_FIELDS", value_parser = BoolishValueParser::new())]
    remove_missing_fields: bool,
    /// Fail if there is any issue
    #[arg(long, env = "STRATIGRAPH_STRICT", value_parser = BoolishValueParser::new())]
    strict: bool,
    /// Fail if more than this share of what the ingest covers would be removed [default: the layer's setting, or else
    /// the source's policy]
    #[arg(long, env = "STRATIGRAPH_MAX_REMOVAL_PERCENT", value_name = "PERCENT")]
    max_removal_percent: Option<f64>,
    /// How many changes and issues to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: usize,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let report = send(&args).await.inspect_err(|error| args.client.show_failure(error))?;
    match args.client.json {
        true => print_json(&serde_json::to_string_pretty(&report)?)?,
        false => print(&render::report(&report))?,
    }
    Ok(())
}

async fn send(args: &Args) -> anyhow::Result<ReportBody> {
    let Args { client, options, .. } = args;
    let extent = Extent::new(scope(&args.scope)?, args.patch)?;
    let mut query = options.query();
    query.extend(extent_query(&extent));
    query.extend(args.observed_at.map(|time| ("observedAt", time.to_rfc3339())));
    query.extend(args.cache_prefix.clone().map(|prefix| ("cachePrefix", prefix)));
    query.extend(args.remove_missing_facts.then(|| ("removeMissingFacts", true.to_string())));
    query.extend(args.remove_missing_hosts.then(|| ("removeMissingHosts", true.to_string())));
    query.extend(args.ignore_sign.iter().map(|place| ("ignoreSign", place.clone())));
    let files = files::gather(&args.paths);
    if let (Err(error), Some(layer)) = (&files, &args.layer) {
        options.report_failure(client, layer, &extent, error).await;
    }
    let files = files?;
    if let Some(layer) = &args.layer {
        options.check_layer(client, layer).await?;
        query.push(("writeLayerID", layer.clone()));
    }
    query.extend(args.read_layers().into_iter().map(|layer| ("readLayerIDs", layer)));
    query.extend(args.context.iter().map(|id| ("context", id.clone())));
    let for_records = args.records.parameters();
    let format = args.format.map(Format::from).unwrap_or_default();
    let reply = match (files.as_slice(), format, &args.context) {
        ([file], Format::Payload, None) if for_records.is_empty() => send_payload(args, &query, file).await,
        _ => {
            query.push(("format", <&str>::from(format).to_owned()));
            query.extend(for_records);
            client.upload_files(FILES_ROUTE, &query, files).await
        }
    };
    let what = if let [only] = args.paths.as_slice() { only.display().to_string() } else { "the input".to_owned() };
    reply.with_context(|| format!("{what} was not ingested"))
}

/// Whoever has only forgotten `--key` comes here too, and is told so.
async fn send_payload(args: &Args, query: Query<'_>, file: &File) -> anyhow::Result<ReportBody> {
    const NEEDS_KEY: &str = "needs --key, which names the column or field that identifies a record";
    let syntax = Syntax::of_file(&file.name).ok().filter(|_| args.format.is_none());
    if syntax.is_some_and(Syntax::is_table) {
        bail!("a table {NEEDS_KEY}");
    }
    let reply = args.client.upload_json(RAW_JSON_ROUTE, query, file.bytes.clone()).await;
    reply.map_err(|mut error| {
        if let Some(refusal) = error.downcast_mut::<Refusal>()
            && refusal.code == <&str>::from(Code::InvalidInput)
            && args.format.is_none()
            && may_be_records(&file.bytes)
        {
            refusal.message += &format!(". It was read as a payload in JSON; a file of records {NEEDS_KEY}");
        }
        error
    })
}

/// Whether it has some text, but not the field `cis`, which each payload has.
fn may_be_records(bytes: &[u8]) -> bool {
    let Ok(text) = stratigraph_text::decode(bytes) else { return true };
    let text = text.to_ascii_lowercase();
    // A colon tells the field from a value such as "CIS".
    let mut after_mentions = text.split(r#""cis""#).skip(1);
    let has_cis = after_mentions.any(|after| after.trim_start().starts_with(':'));
    !has_cis && !text.trim().is_empty()
}

impl Args {
    fn read_layers(&self) -> Vec<String> {
        let has_keys = matches!(self.format, Some(FileFormat::Ansible | FileFormat::Insight)) && self.context.is_none();
        if has_keys && self.read_layer.is_empty() { vec![ALL_LAYERS.to_owned()] } else { self.read_layer.clone() }
    }
}

/// From the values of `--scope`.
fn scope(flags: &[String]) -> anyhow::Result<Option<Scope>> {
    let split =
        flags.iter().map(|flag| flag.split_once('=').map_or((flag.as_str(), None), |(name, it)| (name, Some(it))));
    let (names, values): (Vec<&str>, Vec<Option<&str>>) = split.unzip();
    let Some(name) = names.first() else { return Ok(None) };
    if !names.iter().all_equal() {
        bail!(
            "--scope: a scope has one attribute, and these name {}",
            names.into_iter().unique().map(quoted).join(" and ")
        );
    }
    if !values.iter().map(Option::is_some).all_equal() {
        bail!("--scope: give either NAME alone, or NAME=VALUE for each value");
    }
    Ok(Some(Scope::new(name, values.into_iter().collect::<Option<Vec<_>>>())))
}

fn extent_query(extent: &Extent) -> Vec<(&'static str, String)> {
    match extent {
        Extent::Whole => Vec::new(),
        Extent::Patch => vec![("patch", true.to_string())],
        Extent::Scope(scope) => {
            let values = scope.labels().map(|label| ("scopeValue", label.to_owned()));
            [("scope", scope.attribute.to_string())].into_iter().chain(values).collect()
        }
    }
}

impl Options {
    pub fn query(&self) -> Vec<(&'static str, String)> {
        let flags = [
            ("createLayer", self.create_layer),
            ("dryRun", self.dry_run),
            ("strict", self.strict),
            ("allowEmpty", self.allow_empty),
            ("removeMissingFields", self.remove_missing_fields),
        ];
        let mut query = vec![("first", self.show.to_string())];
        query.extend(flags.map(|(name, is_set)| (name, is_set.to_string())));
        query.extend(self.max_removal_percent.map(|percent| ("maxRemovalPercent", percent.to_string())));
        query
    }

    pub fn consent(&self) -> Consent {
        Consent { allows_empty: self.allow_empty, removes_missing_fields: self.remove_missing_fields }
    }

    /// The flag wins over an integration's own limit.
    pub fn default_removal_limit(&mut self, percent: Option<f64>) {
        self.max_removal_percent = self.max_removal_percent.or(percent);
    }

    /// An integration that never succeeds is a source too, and its failures need a layer to show in.
    pub async fn create_layer_now(&self, client: &Client, layer: &str) -> anyhow::Result<()> {
        if self.create_layer
            && !self.dry_run
            && client.fetch(api::FIND_LAYER, json!({"id": layer})).await?.value.is_none()
        {
            client.fetch(api::SET_LAYER, json!({"input": {"id": layer}})).await?;
        }
        Ok(())
    }

    /// Tells the server of a run that ends here, so that its layer does not look healthy. The run's own error
    /// matters more than one in telling it.
    pub async fn report_failure(&self, client: &Client, layer: &str, extent: &Extent, error: &anyhow::Error) {
        let scope = extent.scope().map(|scope| json!({"attribute": scope.attribute, "values": scope.values}));
        let run =
            json!({"layer": layer, "error": format!("{error:#}"), "scope": scope, "patch": *extent == Extent::Patch});
        if !self.dry_run {
            client.fetch(api::REPORT_FAILED_RUN, run).await.ok();
        }
    }

    /// Finds a wrong server, token or layer before any long work is done.
    pub async fn check_layer(&self, client: &Client, layer: &str) -> anyhow::Result<()> {
        let found = client.fetch(api::FIND_LAYER, json!({"id": layer})).await?;
        if found.value.is_none() && !self.create_layer {
            let message = format!("there is no layer {}; --create-layer creates it", quoted(layer));
            return Err(Refusal::from(Error::new(Code::UnknownLayer, message)).into());
        }
        Ok(())
    }
}
