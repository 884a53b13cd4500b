//! `stratigraph layer` and `stratigraph prune`.

use chrono::{NaiveDate, NaiveTime};
use serde_json::json;
use stratigraph_model::Time;

use super::client::Client;
use super::{api, render};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a layer, or change the settings that are given
    Set {
        id: String,
        /// What it holds, for people
        #[arg(long)]
        description: Option<String>,
        /// Where it stands in the default view; the highest wins
        #[arg(long, allow_negative_numbers = true)]
        priority: Option<i32>,
        /// Make it take edits and refuse ingests; --manual=false undoes that
        #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        manual: Option<bool>,
        /// For how long a CI that it removed may come back under its old ID
        #[arg(long, value_name = "DAYS")]
        remember_days: Option<u16>,
        /// Refuse ingests that would remove more than this share of it
        #[arg(long, value_name = "PERCENT", value_parser = super::percent)]
        max_removal_percent: Option<f64>,
        #[command(flatten)]
        client: Client,
    },
    /// Delete a layer with its history, for good
    Delete {
        id: String,
        /// Delete it even if it is not empty
        #[arg(long)]
        with_content: bool,
        #[command(flatten)]
        client: Client,
    },
}

#[derive(clap::Args)]
pub struct PruneArgs {
    /// The earliest time that stays readable: 2026-01-31 (in UTC), or 2026-01-31T12:00:00+01:00
    #[arg(long, value_name = "DATE", value_parser = date_or_time)]
    before: Time,
    /// Only count
    #[arg(long, env = "STRATIGRAPH_DRY_RUN", value_parser = clap::builder::BoolishValueParser::new())]
    dry_run: bool,
    #[command(flatten)]
    client: Client,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Set { id, description, priority, manual, remember_days, max_removal_percent, client } => {
            let mut input = json!({"id": id, "description": description, "priority": priority, "manual": manual,
                "rememberDays": remember_days, "maxRemovalPercent": max_removal_percent});
            // A null would reset its setting.
            if let Some(fields) = input.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
            }
            client.show(api::SET_LAYER, json!({"input": input}), describe_settings).await
        }
        Command::Delete { id, with_content, client } => {
            let variables = json!({"id": id, "withContent": with_content});
            client.show(api::DELETE_LAYER, variables, |id| format!("Deleted the layer {id}.")).await
        }
    }
}

fn describe_settings(layer: api::LayerSettings) -> String {
    let limit = layer.max_removal_percent.map(|percent| percent.to_string()).unwrap_or_default();
    let row = [layer.id, layer.priority.to_string(), layer.manual.to_string(), layer.remember_days.to_string(), limit];
    render::table(["Layer", ">Priority", "Manual", ">Remembers (days)", ">Removal limit (%)"], [row])
}

pub async fn prune(PruneArgs { before, dry_run, client }: PruneArgs) -> anyhow::Result<()> {
    let describe = |pruned: api::Pruned| {
        let verb = if dry_run { "Would prune" } else { "Pruned" };
        let changesets = render::count(pruned.changesets, "changeset");
        let runs = render::count(pruned.runs, "run");
        let issues = render::count(pruned.issues, "resolved issue");
        format!("{verb} the changes of {changesets}, {runs} and {issues}.")
    };
    client.show(api::PRUNE, json!({"before": before, "dryRun": dry_run}), describe).await
}

pub fn date_or_time(text: &str) -> Result<Time, &'static str> {
    let midnight = text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc());
    midnight.or_else(|_| text.parse()).map_err(|_| "expected 2026-01-31 or 2026-01-31T12:00:00+01:00")
}
