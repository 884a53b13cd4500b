//! `stratigraph query` and `stratigraph graphql`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};
use stratigraph_query::output::Format;
use stratigraph_text::decode;
use strum::VariantNames;

use super::client::Client;
use super::layer::date_or_time;
use super::{files, print, print_json, render};
use crate::http::EXPORT_ROUTE;

/// Which layers to read, and at what time.
#[derive(clap::Args)]
pub struct ViewArgs {
    /// A layer of the view; repeat it for more, the first wins [default: all]
    #[arg(long, value_delimiter = ',')]
    pub layer: Vec<String>,
    /// A changeset's ID, a date, or a time such as 2026-01-31T12:00:00Z
    #[arg(long, value_name = "MOMENT")]
    pub as_of: Option<String>,
}

/// Which CIs to take.
#[derive(clap::Args)]
pub struct FilterArgs {
    /// Start from this saved question; other flags add to it
    #[arg(long, value_name = "NAME")]
    question: Option<String>,
    /// A condition with = != < <= > >= or ~ (contains), such as 'ramMB<8192', 'lastSeen<now-7d' or
    /// packages.name=openssl; repeat it for more
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,
    /// A condition that must not hold; repeat it for more
    #[arg(long, value_name = "CONDITION")]
    not: Vec<String>,
    /// Only the CIs that this layer knows; with several, each must
    #[arg(long, value_delimiter = ',', value_name = "LAYER")]
    in_layer: Vec<String>,
    /// Only the CIs that this layer does not know
    #[arg(long, value_delimiter = ',', value_name = "LAYER")]
    not_in_layer: Vec<String>,
}

#[derive(clap::Args)]
pub struct QueryArgs {
    /// The kind to list. Without one, all CIs are listed, and fields are attributes
    kind: Option<String>,
    #[command(flatten)]
    filter: FilterArgs,
    /// A column, such as hostname, hypervisor.hostname, 'count(services)' or id; repeat it for more [default: all]
    #[arg(long, value_delimiter = ',')]
    field: Vec<String>,
    /// A field to sort by, or for groups a column such as count; FIELD:desc puts the greatest first
    #[arg(long, value_delimiter = ',', value_name = "FIELD")]
    sort: Vec<String>,
    /// Count the CIs for each value of this field
    #[arg(long, value_delimiter = ',', value_name = "FIELD")]
    group_by: Vec<String>,
    /// Add this field up, for each group or for all CIs
    #[arg(long, value_delimiter = ',', value_name = "FIELD")]
    sum: Vec<String>,
    /// Give the counts and sums over this much of the past, in h, d, w, m or y, such as 30d
    #[arg(long, value_name = "PERIOD")]
    since: Option<String>,
    /// The step between those times [default: 1d]
    #[arg(long, value_name = "PERIOD")]
    every: Option<String>,
    /// [default: by the ending of --output, or else table]
    #[arg(long, value_parser = PossibleValuesParser::new(Format::VARIANTS).try_map(|name| name.parse::<Format>()))]
    format: Option<Format>,
    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// For a program: a CSV gets no byte order mark, and no apostrophe before text that looks like a formula
    #[arg(long)]
    raw: bool,
    #[command(flatten)]
    pub view: ViewArgs,
    #[command(flatten)]
    pub client: Client,
}

#[derive(clap::Args)]
pub struct GraphqlArgs {
    /// The file with the document, or - for standard input
    file: PathBuf,
    /// The variables, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Value>(text))]
    variables: Option<Value>,
    /// Which of the document's operations to run
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
    /// Send it to the typed API
    #[arg(long)]
    kinds: bool,
    #[command(flatten)]
    client: Client,
}

impl ViewArgs {
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        parameters([("layerIDs", &self.layer), ("asOf", self.as_of.as_slice())])
    }

    /// `layers` and `asOf`.
    pub fn variables(&self) -> Value {
        let as_of =
            |moment: &String| date_or_time(moment).map_or(json!({"changeset": moment}), |time| json!({"time": time}));
        json!({"layers": Some(&self.layer).filter(|layers| !layers.is_empty()), "asOf": self.as_of.as_ref().map(as_of)})
    }
}

impl FilterArgs {
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        parameters([
            ("question", self.question.as_slice()),
            ("where", &self.conditions),
            ("not", &self.not),
            ("inLayer", &self.in_layer),
            ("notInLayer", &self.not_in_layer),
        ])
    }
}

/// One for each value of each name.
pub fn parameters<const N: usize>(lists: [(&'static str, &[String]); N]) -> Vec<(&'static str, String)> {
    lists.into_iter().flat_map(|(name, values)| values.iter().map(move |value| (name, value.clone()))).collect()
}

impl QueryArgs {
    /// Whether any argument says which CIs are wanted, or in what form.
    pub fn asks_for_a_table(&self) -> bool {
        !self.question().is_empty() || self.format.is_some() || self.output.is_some()
    }

    fn question(&self) -> Vec<(&'static str, String)> {
        let mut query = parameters([
            ("kind", self.kind.as_slice()),
            ("field", &self.field),
            ("sort", &self.sort),
            ("groupBy", &self.group_by),
            ("sum", &self.sum),
            ("since", self.since.as_slice()),
            ("every", self.every.as_slice()),
        ]);
        query.extend(self.filter.parameters());
        query
    }
}

pub async fn query(args: QueryArgs) -> anyhow::Result<()> {
    table(args, Vec::new()).await
}

/// `query` has further parameters for the route.
pub async fn table(args: QueryArgs, mut query: Vec<(&'static str, String)>) -> anyhow::Result<()> {
    let by_ending = args.output.as_ref().and_then(|file| file.extension()?.to_str()?.parse().ok());
    let has_format = args.output.is_none() || args.format.or(by_ending).is_some() || args.client.json;
    ensure!(has_format, "the ending of --output is not .csv, .xlsx, .json or .jsonl; name a --format");
    let format = args.format.or(by_ending).unwrap_or(if args.client.json { Format::Json } else { Format::Table });
    query.extend(args.question());
    query.extend(args.view.parameters());
    query.extend([("format", <&str>::from(format).to_owned()), ("raw", args.raw.to_string())]);
    query.push(("bom", (args.output.is_some() && !args.raw).to_string()));

    let is_on_screen = args.output.is_none() && std::io::stdout().is_terminal();
    ensure!(!(is_on_screen && format == Format::Xlsx), "a workbook needs --output FILE");
    let route = format!("{EXPORT_ROUTE}/table");
    let outcome = match is_on_screen {
        true => args.client.download(&route, &query).await.and_then(|text| print(&render::printable(&text))),
        false => args.client.save(&route, &query, args.output.as_deref()).await,
    };
    outcome.inspect_err(|error| args.client.show_failure(error))
}

/// Prints the whole response, and fails if that has errors.
pub async fn graphql(
    GraphqlArgs { file, variables, operation, kinds, client }: GraphqlArgs,
) -> anyhow::Result<ExitCode> {
    let bytes = files::read(&file)?;
    let document = decode(&bytes).with_context(|| file.display().to_string())?;
    let request = json!({"query": document, "variables": variables, "operationName": operation});
    let route = if kinds { "/graphql/kinds" } else { "/graphql" };
    let response = client.post(route, &request).await.inspect_err(|error| client.show_failure(error))?;
    print_json(&format!("{response:#}"))?;
    Ok(if response["errors"].is_null() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
