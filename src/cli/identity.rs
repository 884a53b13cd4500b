//! The commands that change which records are one CI: `merge`, `split`, `unmerge` and `reconcile`.

use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::lists::{CHANGE, COUNTS};
use super::render::{self, cell, one_line};
use super::show::find_ci;
use crate::model::Counts;
use crate::service::ChangeBody;

const NOTHING_STORED: &str = "Nothing was stored.";

#[derive(clap::Args)]
struct Trial {
    /// Show what would change, and store nothing
    #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    #[command(flatten)]
    client: Client,
}

#[derive(clap::Args)]
pub struct MergeArgs {
    /// The CI that goes: its name, ATTRIBUTE=VALUE, or its ID
    from: String,
    /// The CI that stays
    into: String,
    /// Whose value stays where one layer has two
    #[arg(long, value_parser = ["from", "into"])]
    prefer: Option<String>,
    #[command(flatten)]
    trial: Trial,
}

#[derive(clap::Args)]
pub struct SplitArgs {
    /// The CI: its name, ATTRIBUTE=VALUE, or its ID
    ci: String,
    /// The layer whose record does not belong on it
    #[arg(long, env = "STRATIGRAPH_LAYER")]
    layer: String,
    #[command(flatten)]
    trial: Trial,
}

#[derive(clap::Args)]
pub struct UnmergeArgs {
    /// The ID of the CI that went
    ci: String,
    #[command(flatten)]
    trial: Trial,
}

#[derive(clap::Args)]
pub struct ReconcileArgs {
    /// Store the result; without this, it is only shown
    #[arg(long)]
    pub apply: bool,
    /// How many CIs and doubts are listed
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

#[derive(Deserialize)]
struct LayerMerge {
    layer: Value,
    changeset: Value,
    counts: Counts,
    changes: Vec<ChangeBody>,
}

#[derive(Deserialize)]
struct SplitReport {
    #[serde(rename = "ciID")]
    ci: Option<String>,
    change: LayerMerge,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReconcileReport {
    regrouping_count: usize,
    regroupings: Vec<Regrouping>,
    doubt_count: usize,
    doubts: Vec<Value>,
    layers: Vec<Value>,
}

#[derive(Deserialize)]
struct Regrouping {
    #[serde(rename = "ciID")]
    ci: Option<String>,
    records: Vec<Value>,
    evidence: Vec<String>,
}

pub async fn merge(MergeArgs { from, into, prefer, trial }: MergeArgs) -> anyhow::Result<()> {
    let (from, into) = (find_ci(&trial.client, &from).await?, find_ci(&trial.client, &into).await?);
    let query = format!(
        "mutation($from: ID!, $into: ID!, $prefer: MergeSide) {{
           mergeCIs(from: $from, into: $into, prefer: $prefer, dryRun: {}) {} }}",
        trial.dry_run,
        layer_fields()
    );
    let variables = json!({"from": from, "into": into, "prefer": prefer.map(|side| side.to_uppercase())});
    let end = format!("{from} now leads to {into}.");
    trial.client.show(&query, variables, |parts: Vec<LayerMerge>| trial.describe(&parts, &end)).await
}

pub async fn split(SplitArgs { ci, layer, trial }: SplitArgs) -> anyhow::Result<()> {
    let ci = find_ci(&trial.client, &ci).await?;
    let query = format!(
        "mutation($ci: ID!, $layer: ID!) {{ splitCI(id: $ci, layer: $layer, dryRun: {}) {{ ciID change {} }} }}",
        trial.dry_run,
        layer_fields()
    );
    let describe = |report: SplitReport| {
        trial.describe(&[report.change], &format!("That record is now the CI {}.", report.ci.unwrap_or_default()))
    };
    trial.client.show(&query, json!({"ci": ci, "layer": layer}), describe).await
}

pub async fn unmerge(UnmergeArgs { ci, trial }: UnmergeArgs) -> anyhow::Result<()> {
    let query = format!("mutation($ci: ID!) {{ unmergeCI(id: $ci, dryRun: {}) {} }}", trial.dry_run, layer_fields());
    let end = format!("{ci} is a CI of its own again.");
    trial.client.show(&query, json!({"ci": ci}), |parts: Vec<LayerMerge>| trial.describe(&parts, &end)).await
}

pub async fn reconcile(ReconcileArgs { apply, show, client }: ReconcileArgs) -> anyhow::Result<()> {
    let query = "mutation($apply: Boolean!, $show: Int!) { reconcile(apply: $apply) {
        regroupingCount regroupings(first: $show) { ciID records { layerID name formerCIID } evidence }
        doubtCount doubts(first: $show) { message ciIDs }
        layers { layer { id } changeset { id } } } }";
    client.show(query, json!({"apply": apply, "show": show}), |report: ReconcileReport| report.describe(apply)).await
}

fn layer_fields() -> String {
    format!("{{ layer {{ id }} changeset {{ id }} {COUNTS} changes {CHANGE} }}")
}

impl Trial {
    /// `end` says what holds once the change is stored.
    fn describe(&self, parts: &[LayerMerge], end: &str) -> String {
        let part = |it: &LayerMerge| {
            let outcome = if self.dry_run {
                "would change".to_owned()
            } else {
                format!("has changeset {}", cell(&it.changeset, "/id"))
            };
            let changes = render::changes(&it.changes, it.counts.total());
            format!("The layer {} {outcome}:\n{changes}\n\n", cell(&it.layer, "/id"))
        };
        parts.iter().map(part).join("") + &one_line(if self.dry_run { NOTHING_STORED } else { end })
    }
}

impl ReconcileReport {
    fn describe(&self, is_applied: bool) -> String {
        let mut parts = self.regroupings.iter().map(Regrouping::describe).collect_vec();
        parts.extend(render::more(self.regrouping_count, self.regroupings.len(), "CI"));
        if self.doubt_count > 0 {
            let lines =
                self.doubts.iter().map(|doubt| format!("  {} ({})", cell(doubt, "/message"), cell(doubt, "/ciIDs")));
            let more = render::more(self.doubt_count, self.doubts.len(), "doubt");
            parts.push(format!("Left in doubt:\n{}", lines.chain(more).join("\n")));
        }
        let (cis, doubts) = (render::count(self.regrouping_count, "CI"), render::count(self.doubt_count, "doubt"));
        let changeset =
            |part: &Value| format!("changeset {} of {}", cell(part, "/changeset/id"), cell(part, "/layer/id"));
        parts.push(match (self.regrouping_count, is_applied) {
            (0, _) => format!("There is nothing to change, with {doubts} left."),
            (_, true) => {
                format!("Regrouped {cis}, with {doubts} left: {}.", self.layers.iter().map(changeset).join(", "))
            }
            (_, false) => {
                format!("Would regroup {cis}, with {doubts} left. {NOTHING_STORED} Pass --apply to store it.")
            }
        });
        parts.join("\n\n")
    }
}

impl Regrouping {
    fn describe(&self) -> String {
        let heading = self.ci.as_ref().map_or("A new CI".to_owned(), |ci| format!("The CI {}", one_line(ci)));
        let record = |record: &Value| {
            let former = cell(record, "/formerCIID");
            let origin =
                if self.ci.as_ref() == Some(&former) { "stays".to_owned() } else { format!("comes from {former}") };
            let name = Some(cell(record, "/name")).filter(|name| !name.is_empty());
            format!("  {}: {} {origin}", cell(record, "/layerID"), name.as_deref().unwrap_or("the record"))
        };
        let evidence = self.evidence.iter().map(|line| format!("  {}", one_line(line)));
        [heading].into_iter().chain(self.records.iter().map(record)).chain(evidence).join("\n")
    }
}
