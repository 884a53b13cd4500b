//! `stratigraph expire`.

use clap::builder::BoolishValueParser;
use serde_json::json;

use super::client::Client;
use super::{api, render};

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
    /// Fail if more than this share of the layer would be removed [default: the layer's setting, or else
    /// fail if five CIs or more would go and fewer than half be left]
    #[arg(long, env = "STRATIGRAPH_MAX_REMOVAL_PERCENT", value_name = "PERCENT", value_parser = super::percent)]
    max_removal_percent: Option<f64>,
    /// How many changes a dry run lists
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

pub async fn run(Args { layer, days, dry_run, max_removal_percent, show, client }: Args) -> anyhow::Result<()> {
    let variables =
        json!({"layer": layer, "days": days, "dryRun": dry_run, "limit": max_removal_percent, "first": show});
    let describe = |report: api::ExpiryReport| {
        let cis = render::count(report.ci_count, "CI");
        let unseen =
            format!("that {} has not seen for {}", render::one_line(&layer), render::count(days.into(), "day"));
        let outcome = match report.changeset {
            _ if report.ci_count == 0 && report.spared_count > 0 => "Nothing has expired.".to_owned(),
            _ if report.ci_count == 0 => format!("There is no CI {unseen}."),
            Some(changeset) => {
                let id = render::one_line(&changeset.id);
                format!("Removed {cis} {unseen}: changeset {id}.\n{}", render::counts(&report.counts))
            }
            None => {
                let changes = render::changes(&report.changes, report.counts.total());
                format!("{changes}\n\nWould remove {cis} {unseen}. Nothing was stored.")
            }
        };
        match report.spared_count {
            0 => outcome,
            count => format!(
                "{outcome}\nSpared {} that the source has tried to read, and could not.",
                render::count(count, "CI")
            ),
        }
    };
    client.show(api::EXPIRE, variables, describe).await
}
