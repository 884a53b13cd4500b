//! `stratigraph impact`.

use itertools::Itertools;
use serde_json::json;

use super::api;
use super::query::{self, QueryArgs};
use super::render;
use super::show::find_in;

/// The server's largest page.
const MAX_LISTED: usize = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// The CI that fails: its name, ATTRIBUTE=VALUE, or its ID
    ci: String,
    #[command(flatten)]
    table: QueryArgs,
}

/// With a kind or any other part of a question, the answer is that table. Otherwise it shows how each CI is reached.
pub async fn run(Args { ci, table }: Args) -> anyhow::Result<()> {
    let client = &table.client;
    let mut variables = table.view.variables();
    let id = find_in(client, &ci, variables.clone()).await.inspect_err(|error| client.show_failure(error))?;
    variables["ci"] = json!(id);
    variables["first"] = json!(if table.asks_for_a_table() { 0 } else { MAX_LISTED });
    let reply = client.fetch(api::IMPACT, variables).await.inspect_err(|error| client.show_failure(error))?;
    doubts(&reply.value).for_each(|line| eprintln!("{line}"));
    match table.asks_for_a_table() {
        true => query::table(table, vec![("impactOf", id)]).await,
        false => client.print(reply, describe),
    }
}

fn describe(api::Impact { reached, .. }: api::Impact) -> String {
    if reached.total_count == 0 {
        return "Nothing depends on it.".to_owned();
    }
    let unlisted = reached.total_count.saturating_sub(reached.nodes.len());
    let row = |api::Reached { ci, depth, via }| {
        let through = format!("{} {} {}", via.from.name_or_id(), via.predicate, via.to.name_or_id());
        [ci.name_or_id(), depth.to_string(), through]
    };
    let table = render::table(["CI", "Distance", "Through"], reached.nodes.into_iter().map(row));
    match unlisted {
        0 => table,
        _ => {
            format!("{table}\n… and {}. With a kind or a --field, all are listed.", render::count(unlisted, "more CI"))
        }
    }
}

/// Why the answer may be wrong or incomplete.
fn doubts(api::Impact { reached, guesses, skipped, unlinked }: &api::Impact) -> impl Iterator<Item = String> {
    let guess = |api::Guess { predicate, dependent }: &api::Guess| {
        let meaning = match dependent.as_str() {
            "START" => "A depends on B",
            "END" => "B depends on A",
            _ => "neither depends on the other",
        };
        format!("Guessed, as no kind declares it for these CIs: in \"A {predicate} B\", {meaning}.")
    };
    let link =
        |api::UnlinkedValues { kind, relation, count }: &api::UnlinkedValues| render::unlinked(kind, relation, *count);
    // Most CIs have some such relation, which matters only if nothing else was found.
    let unfollowed = (reached.total_count == 0 && !skipped.is_empty())
        .then(|| format!("Not followed, as the kinds give them no impact: {}.", skipped.iter().join(", ")));
    guesses.iter().map(guess).chain(unlinked.iter().map(link)).chain(unfollowed)
}
