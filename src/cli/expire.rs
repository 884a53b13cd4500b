//! `stratigraph expire`.

use clap::builder::BoolishValueParser;
use serde::Deserialize;
use serde_json::json;

use super::client::Client;
use super::lists::{CHANGE, COUNTS};
use super::render;
use crate::http::report::ChangesetBody;
use crate::model::Counts;
use crate::service::ChangeBody;

#[derive(clap::Args)]
pub struct Args {
    /// The layer to remove CIs from
    #[arg(long, env = "STRATIGRAPH_LAYER")]
    layer: String,
    /// For how many days a CI may go unreported
    #[arg(long)]
    days: u16,
    /// Show what would go, and store nothing
    #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    /// Fail if more than this share of the layer would be removed [default: the layer's setting]
    #[arg(long, env = "STRATIGRAPH_MAX_REMOVAL_PERCENT", value_name = "PERCENT", value_parser = super::percent)]
    max_removal_percent: Option<f64>,
    /// How many changes a dry run lists
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    ci_count: usize,
    changeset: Option<ChangesetBody>,
    counts: Counts,
    changes: Vec<ChangeBody>,
}

pub async fn run(Args { layer, days, dry_run, max_removal_percent, show, client }: Args) -> anyhow::Result<()> {
    let query = format!(
        "mutation($layer: ID!, $days: Int!, $dryRun: Boolean!, $limit: Float, $show: Int!) {{
           expire(layer: $layer, days: $days, dryRun: $dryRun, maxRemovalPercent: $limit) {{
             ciCount changeset {{ id }} {COUNTS} changes(first: $show) {CHANGE} }} }}"
    );
    let variables =
        json!({"layer": layer, "days": days, "dryRun": dry_run, "limit": max_removal_percent, "show": show});
    let describe = |report: Report| {
        let cis = render::count(report.ci_count, "CI");
        let unseen =
            format!("that {} has not seen for {}", render::one_line(&layer), render::count(days.into(), "day"));
        match report.changeset {
            _ if report.ci_count == 0 => format!("There is no CI {unseen}."),
            Some(changeset) => {
                let id = render::one_line(&changeset.id);
                format!("Removed {cis} {unseen}: changeset {id}.\n{}", render::counts(&report.counts))
            }
            None => {
                let changes = render::changes(&report.changes, report.counts.total());
                format!("{changes}\n\nWould remove {cis} {unseen}. Nothing was stored.")
            }
        }
    };
    client.show(&query, variables, describe).await
}
