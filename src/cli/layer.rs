//! `stratigraph layer` and `stratigraph prune`.

use chrono::{NaiveDate, NaiveTime};
use serde_json::{Map, Value, json};
use stratigraph_model::Time;

use super::client::Client;
use super::{api, render};

/// What resets a setting.
const UNSET: &str = "unset";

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
        /// For how long a CI that it removed may come back under its old ID; `unset` leaves that to each source's policy
        #[arg(long, value_name = "DAYS", value_parser = days_or_unset)]
        remember_days: Option<Value>,
        /// Refuse ingests that would remove more than this share of it; `unset` leaves that to each source's policy
        #[arg(long, value_name = "PERCENT", value_parser = percent_or_unset)]
        max_removal_percent: Option<Value>,
        /// Have the server remove the CIs that it has not seen for so long; `unset` stops that
        #[arg(long, value_name = "DAYS", value_parser = days_or_unset)]
        expire_after_days: Option<Value>,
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
        Command::Set {
            id,
            description,
            priority,
            manual,
            remember_days,
            max_removal_percent,
            expire_after_days,
            client,
        } => {
            let settings = [
                ("id", Some(id.into())),
                ("description", description.map(Value::from)),
                ("priority", priority.map(Value::from)),
                ("manual", manual.map(Value::from)),
                ("rememberDays", remember_days),
                ("maxRemovalPercent", max_removal_percent),
                ("expireAfterDays", expire_after_days),
            ];
            let input: Map<_, _> =
                settings.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
            client.show(api::SET_LAYER, json!({"input": input}), describe_settings).await
        }
        Command::Delete { id, with_content, client } => {
            let variables = json!({"id": id, "withContent": with_content});
            client.show(api::DELETE_LAYER, variables, |id| format!("Deleted the layer {id}.")).await
        }
    }
}

fn describe_settings(layer: api::LayerSettings) -> String {
    let by_source = || "by source".to_owned();
    let row = [
        layer.id,
        layer.priority.to_string(),
        layer.manual.to_string(),
        if layer.has_remember_days { layer.remember_days.to_string() } else { by_source() },
        layer.max_removal_percent.map_or_else(by_source, |percent| percent.to_string()),
        layer.expire_after_days.map_or_else(|| "never".to_owned(), |days| days.to_string()),
    ];
    render::table(["Layer", ">Priority", "Manual", ">Remembers (days)", ">Removal limit (%)", ">Expires (days)"], [row])
}

fn days_or_unset(text: &str) -> Result<Value, &'static str> {
    if text == UNSET {
        Ok(Value::Null)
    } else {
        text.parse::<u16>().map(Value::from).map_err(|_| "expected a number of days, or unset")
    }
}

fn percent_or_unset(text: &str) -> Result<Value, &'static str> {
    if text == UNSET { Ok(Value::Null) } else { super::percent(text).map(Value::from) }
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
