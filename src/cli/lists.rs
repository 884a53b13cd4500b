//! The commands that list layers, issues, changesets, duplicates and orphans.

use itertools::Itertools;
use serde_json::json;
use stratigraph_model::quoted;
use stratigraph_service::no_changeset;

use super::api::{self, Connection};
use super::client::Client;
use super::print;
use super::render::{self, one_line};
use super::show::relations_table;

#[derive(clap::Args)]
pub struct DuplicatesArgs {
    /// The attributes that must all agree
    #[arg(required = true, value_name = "ATTRIBUTE")]
    attributes: Vec<String>,
    /// How many groups to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

#[derive(clap::Args)]
pub struct OrphansArgs {
    /// How many to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only those of this layer
    #[arg(long)]
    layer: Option<String>,
    /// How many to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

#[derive(clap::Args)]
pub struct ChangesetArgs {
    id: String,
    /// How many changes to list
    #[arg(long, env = "STRATIGRAPH_SHOW", default_value_t = 100, value_name = "COUNT")]
    show: u16,
    #[command(flatten)]
    client: Client,
}

pub async fn layers(client: Client) -> anyhow::Result<()> {
    let row = |layer: api::Layer| {
        let run = layer.latest_run.as_ref();
        [
            layer.id,
            layer.priority.to_string(),
            layer.ci_count.to_string(),
            layer.open_issue_count.to_string(),
            run.map(|run| render::time(run.started_at)).unwrap_or_default(),
            run.map(|run| format!("{}{}", run.status, if layer.silent { ", silent" } else { "" })).unwrap_or_default(),
            layer.description,
        ]
    };
    let headings = ["Layer", ">Priority", ">CIs", ">Issues", "Last run (UTC)", "Status", "Description"];
    client.show(api::LAYERS, json!({}), |layers| render::table(headings, layers.into_iter().map(row))).await
}

pub async fn issues(ListArgs { layer, show, client }: ListArgs) -> anyhow::Result<()> {
    let rows = |issue: api::Issue| vec![[issue.layer.id, issue.kind, issue.message]];
    let describe = |issues| describe_list(issues, "issue", ["Layer", "Kind", "Message"], rows);
    client.show(api::ISSUES, json!({"layer": layer, "first": show}), describe).await
}

pub async fn changesets(ListArgs { layer, show, client }: ListArgs) -> anyhow::Result<()> {
    let rows = |api::ChangesetHead { id, created_at, layer, author, cause, erased_attribute, counts }| {
        let changes = erased_attribute.map_or_else(|| counts.total().to_string(), |name| format!("erased {name}"));
        vec![[id, render::time(created_at), layer.id, author, changes, cause.unwrap_or_default().to_lowercase()]]
    };
    let headings = [">ID", "Time (UTC)", "Layer", "Author", ">Changes", "Cause"];
    let describe = |changesets| describe_list(changesets, "changeset", headings, rows);
    client.show(api::CHANGESETS, json!({"layer": layer, "first": show}), describe).await
}

pub async fn changeset(ChangesetArgs { id, show, client }: ChangesetArgs) -> anyhow::Result<()> {
    let reply = client.ask(api::CHANGESET, json!({"id": id, "first": show})).await?;
    anyhow::ensure!(reply.value.is_some(), no_changeset(&id));
    client.print(reply, describe_changeset)
}

pub fn describe_changeset(changeset: Option<api::Changeset>) -> String {
    let Some(api::Changeset { head, undoes, move_count, moves, changes }) = changeset else {
        return "Nothing differs.".to_owned();
    };
    let api::ChangesetHead { id, created_at, layer, author, cause, erased_attribute, counts } = head;
    let cause = cause.map(|cause| format!(" ({})", cause.to_lowercase())).unwrap_or_default();
    let time = render::time(created_at);
    let mut lines = vec![format!("Changeset {id} of {}, by {author} at {time} UTC{cause}.", layer.id)];
    if let Some(name) = erased_attribute {
        return format!("{}\nIt erased {} from the layer and its history.", one_line(&lines[0]), quoted(&name));
    }
    lines.extend(undoes.map(|undone| format!("It undoes the changeset {undone}.")));
    for api::RecordMove { from, to, reason } in &moves {
        let reason = reason.as_ref().map(|reason| format!(", as {reason}")).unwrap_or_default();
        lines.push(format!("The record on {from} moved to {to}{reason}."));
    }
    lines.extend(render::more(move_count, moves.len(), "move"));
    let about = lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n");
    format!("{}\n\n{about}\n{}", render::changes(&changes.nodes, changes.total_count), render::counts(&counts))
}

pub async fn duplicates(DuplicatesArgs { attributes, show, client }: DuplicatesArgs) -> anyhow::Result<()> {
    let rows = |api::DuplicateGroup { values, cis }| {
        cis.into_iter().map(|ci| [values.join(", "), ci.id, ci.name.unwrap_or_default()]).collect()
    };
    let describe = |groups| describe_list(groups, "group", ["Shared", "CI", "Name"], rows);
    client.show(api::DUPLICATES, json!({"names": attributes, "first": show}), describe).await
}

pub async fn orphans(OrphansArgs { show, client }: OrphansArgs) -> anyhow::Result<()> {
    let rows = |api::Orphan { id, attributes }| {
        let mut corrections = attributes.iter().map(|it| format!("{}={}", it.name, it.value.values.join(", ")));
        vec![[id, corrections.join(" ")]]
    };
    let describe = |orphans| describe_list(orphans, "orphan", ["CI", "Corrections"], rows);
    client.show(api::ORPHANS, json!({"first": show}), describe).await?;
    // The JSON is one reply of the API, which has the relations under a field of their own.
    if client.json {
        return Ok(());
    }
    let Connection { total_count, nodes } = client.ask(api::ORPHANED_RELATIONS, json!({"first": show})).await?.value;
    if total_count == 0 {
        return Ok(());
    }
    let more = render::more(total_count, nodes.len(), "relation").unwrap_or_default();
    let heading = "No source states these relations any more, and only a manual layer keeps them:";
    print(&format!("\n{heading}\n{}\n{more}", relations_table(nodes)))
}

/// A table in which each item has one or more rows.
fn describe_list<T, const N: usize>(
    Connection { total_count, nodes }: Connection<T>,
    noun: &str,
    headings: [&str; N],
    rows: impl Fn(T) -> Vec<[String; N]>,
) -> String {
    if total_count == 0 {
        return format!("There are no {noun}s.");
    }
    let more = render::more(total_count, nodes.len(), noun).unwrap_or_default();
    format!("{}\n{more}", render::table(headings, nodes.into_iter().flat_map(rows)))
}
