//! `stratigraph erase`.

use clap::builder::BoolishValueParser;
use itertools::Itertools;
use serde_json::json;
use stratigraph_model::quoted;

use super::client::Client;
use super::show::find_ci;
use super::{api, render};

#[derive(clap::Args)]
pub struct Args {
    /// The attribute's name
    #[arg(long, value_name = "NAME")]
    attribute: String,
    /// Only out of this layer [default: all]
    #[arg(long, env = "STRATIGRAPH_LAYER")]
    layer: Option<String>,
    /// Only out of this CI: its name, ATTRIBUTE=VALUE, or its ID [default: all]
    #[arg(long)]
    ci: Option<String>,
    /// Only count
    #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = BoolishValueParser::new())]
    dry_run: bool,
    #[command(flatten)]
    client: Client,
}

pub async fn run(Args { attribute, layer, ci, dry_run, client }: Args) -> anyhow::Result<()> {
    let ci = match ci {
        Some(given) => Some(find_ci(&client, &given).await?),
        None => None,
    };
    let variables = json!({"attribute": attribute, "layer": layer, "ci": ci, "dryRun": dry_run});
    client.show(api::ERASE, variables, |report| describe(&report, &attribute, dry_run)).await
}

fn describe(report: &api::ErasureReport, attribute: &str, dry_run: bool) -> String {
    let outer = attribute.split_once('.').map(|(outer, _)| quoted(outer));
    let hint = outer.filter(|_| report.value_count == 0).map(|outer| {
        format!("\nA field within an object is erased only with all of its attribute, which would be {outer}.")
    });
    let copies = (!report.copies.is_empty()).then(|| {
        let names = report.copies.iter().map(|name| quoted(name)).join(", ");
        format!("\nThe same values are also in {names}. Erase those too, if they must go.")
    });
    describe_counts(report, &quoted(attribute), dry_run) + &hint.or(copies).unwrap_or_default()
}

fn describe_counts(report: &api::ErasureReport, attribute: &str, dry_run: bool) -> String {
    if report.value_count == 0 && report.message_count == 0 {
        return format!("No value of {attribute} is stored there, now or in the history.");
    }
    let values = render::count(report.value_count, "value");
    let cis = render::count(report.ci_count, "CI");
    let messages = render::count(report.message_count, "message");
    let layers = if report.layers.is_empty() { String::new() } else { format!(" in {}", report.layers.join(", ")) };
    let what =
        render::one_line(&format!("{values} of {attribute} from {cis}{layers}, and {messages} of issues and runs"));
    if dry_run {
        return format!("Would erase {what}. Nothing was changed.");
    }
    let records = report.changesets.iter().map(|changeset| format!("\nChangeset {} is the record.", changeset.id));
    format!("Erased {what}.{}", records.format(""))
}
