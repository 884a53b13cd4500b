//! The tool `impact`: what goes down with a CI.

use anyhow::ensure;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Tool;
use super::arguments::{Count, as_of, checked_limit};
use super::inventory::{Brief, Inventory, Page, Unlinked};
use super::reply::{Reply, Rows};
use super::show::Relation;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Impact {
    /// The CI's name, its ID, or ATTRIBUTE=VALUE.
    ci: String,
    /// Lists what this CI needs, in place of what needs it.
    #[serde(default)]
    dependencies: bool,
    /// The most relations in a row. By default there is no limit.
    depth: Option<Count>,
    /// Reads the past: `7d` for seven days ago, a date, a time, or a changeset's number.
    as_of: Option<String>,
    /// The most rows, 50 by default.
    limit: Option<Count>,
}

#[derive(Deserialize)]
struct Walked {
    reached: Page<Reached>,
    guesses: Vec<Guess>,
    unlinked: Vec<Unlinked>,
}

#[derive(Deserialize)]
struct Reached {
    ci: Brief,
    depth: usize,
    via: Relation,
}

#[derive(Deserialize)]
struct Guess {
    predicate: String,
}

impl Tool for Impact {
    const NAME: &str = "impact";
    const DESCRIPTION: &str = "Lists all that depends on a CI, directly or through others, nearest first. It knows nothing \
        of redundancy, so a service with a second host is listed too. Each CI comes once, though it may depend on this one in several ways.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        ensure!(
            self.depth.is_none_or(|Count(depth)| depth > 0),
            "depth: give at least 1, or leave it out for no limit"
        );
        let as_of = as_of(self.as_of.as_deref())?;
        let ci = inventory.find(&self.ci, &as_of).await?;
        let (side, title) = match self.dependencies {
            true => ("DEPENDENCIES", "CIs that it depends on"),
            false => ("DEPENDENTS", "CIs that depend on it"),
        };
        let variables = json!({"ci": ci, "side": side, "depth": self.depth.map(|Count(depth)| depth), "asOf": as_of, "first": checked_limit(self.limit)?});
        let Walked { reached, guesses, unlinked } = inventory.ask_for("Impact", variables).await?;

        let mut reply = Reply::default();
        reply.warn_of(&unlinked);
        if !guesses.is_empty() {
            let predicates = guesses.iter().map(|guess| &guess.predicate).join(", ");
            reply.line(format!("Which end depends on the other is guessed for these relations: {predicates}."));
        }
        let row = |Reached { ci, depth, via }| {
            vec![ci.name.clone().unwrap_or_else(|| ci.id.clone()), ci.sort(), depth.to_string(), via.describe()]
        };
        let rows = reached.nodes.into_iter().map(row).collect();
        let headings = ["name", "class", "distance", "one of the ways"];
        let advice = "Lower the depth, or raise the limit.";
        reply.table(Rows { title, headings: &headings, rows, total: reached.total_count, advice });
        Ok(reply)
    }
}
