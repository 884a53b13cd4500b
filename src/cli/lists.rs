//! The commands that list layers, issues, changesets, duplicates and orphans.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::render::{self, cell};
use crate::model::Counts;
use crate::service::ChangeBody;
use crate::service::no_changeset;

pub const COUNTS: &str =
    "counts { cisCreated attributesAdded attributesChanged attributesRemoved relationsAdded relationsRemoved }";

pub const CHANGE: &str = "{
    ... on AttributeChange { kind ciID ciName name before { type isArray values } after { type isArray values } }
    ... on RelationChange { kind fromID fromName predicate isMask toID toName } }";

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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing<T> {
    total_count: usize,
    nodes: Vec<T>,
}

#[derive(Deserialize)]
pub struct Changeset {
    counts: Counts,
    changes: Listing<ChangeBody>,
    #[serde(flatten)]
    head: Value,
}

pub async fn layers(client: Client) -> anyhow::Result<()> {
    let query = "{ layers { id priority ciCount openIssueCount latestRun { status startedAt } description } }";
    let row = |layer: &Value| {
        let [id, priority, cis, issues, status, description] =
            ["/id", "/priority", "/ciCount", "/openIssueCount", "/latestRun/status", "/description"]
                .map(|at| cell(layer, at));
        [id, priority, cis, issues, time(layer, "/latestRun/startedAt"), status, description]
    };
    let headings = ["Layer", ">Priority", ">CIs", ">Issues", "Last run (UTC)", "Status", "Description"];
    client.show(query, json!({}), |all: Vec<Value>| render::table(headings, all.iter().map(row))).await
}

pub async fn issues(args: ListArgs) -> anyhow::Result<()> {
    let row = |issue: &Value| ["/layer/id", "/kind", "/message"].map(|at| cell(issue, at));
    args.list("issue", "layer { id } kind subject message ciIDs firstSeenAt", ["Layer", "Kind", "Message"], row).await
}

pub async fn changesets(args: ListArgs) -> anyhow::Result<()> {
    let row = |it: &Value| {
        let total = Counts::deserialize(&it["counts"]).unwrap_or_default().total();
        [cell(it, "/id"), time(it, "/createdAt"), cell(it, "/layer/id"), cell(it, "/author"), total.to_string()]
    };
    let fields = format!("id createdAt layer {{ id }} author {COUNTS}");
    args.list("changeset", &fields, [">ID", "Time (UTC)", "Layer", "Author", ">Changes"], row).await
}

pub async fn changeset(ChangesetArgs { id, show, client }: ChangesetArgs) -> anyhow::Result<()> {
    let query = format!("query($id: ID!) {{ changeset(id: $id) {} }}", changeset_fields(show));
    let found: Value =
        client.graphql(&query, json!({"id": id})).await.inspect_err(|error| client.show_failure(error))?;
    anyhow::ensure!(!found.is_null(), no_changeset(&id));
    client.print(found, describe_changeset)
}

pub fn changeset_fields(changes: u16) -> String {
    format!(
        "{{ id createdAt layer {{ id }} author {COUNTS} changes(first: {changes}) {{ totalCount nodes {CHANGE} }} }}"
    )
}

pub fn describe_changeset(changeset: Option<Changeset>) -> String {
    let Some(Changeset { counts, changes, head }) = changeset else { return "Nothing differs.".to_owned() };
    let [id, layer, author] = ["/id", "/layer/id", "/author"].map(|at| cell(&head, at));
    let headline = format!("Changeset {id} of {layer}, by {author} at {} UTC.", time(&head, "/createdAt"));
    format!("{}\n\n{headline}\n{}", render::changes(&changes.nodes, changes.total_count), render::counts(&counts))
}

pub async fn duplicates(DuplicatesArgs { attributes, show, client }: DuplicatesArgs) -> anyhow::Result<()> {
    let query = "query($names: [String!]!, $first: Int!) {
        duplicates(attributes: $names, first: $first) { totalCount nodes { values cis { id name } } } }";
    let rows = |group: &Value| {
        let cis = group["cis"].as_array().into_iter().flatten();
        cis.map(|ci| [cell(group, "/values"), cell(ci, "/id"), cell(ci, "/name")]).collect()
    };
    let describe = |all: Listing<Value>| all.describe("group", ["Shared", "CI", "Name"], rows);
    client.show(query, json!({"names": attributes, "first": show}), describe).await
}

pub async fn orphans(OrphansArgs { show, client }: OrphansArgs) -> anyhow::Result<()> {
    let query = "query($first: Int!) { orphans(first: $first) { totalCount nodes { id attributes { name value { values } } } } }";
    let rows = |ci: &Value| {
        let pair = |it: &Value| format!("{}={}", cell(it, "/name"), cell(it, "/value/values"));
        vec![[cell(ci, "/id"), ci["attributes"].as_array().into_iter().flatten().map(pair).join(" ")]]
    };
    client
        .show(query, json!({"first": show}), |all: Listing<Value>| all.describe("orphan", ["CI", "Corrections"], rows))
        .await
}

impl ListArgs {
    async fn list<const N: usize>(
        self,
        noun: &str,
        fields: &str,
        headings: [&str; N],
        row: fn(&Value) -> [String; N],
    ) -> anyhow::Result<()> {
        let query = format!(
            "query($layer: ID, $first: Int!) {{ {noun}s(layer: $layer, first: $first) {{ totalCount nodes {{ {fields} }} }} }}"
        );
        let describe = |all: Listing<Value>| all.describe(noun, headings, |node| vec![row(node)]);
        self.client.show(&query, json!({"layer": self.layer, "first": self.show}), describe).await
    }
}

impl Listing<Value> {
    fn describe<const N: usize>(
        &self,
        noun: &str,
        headings: [&str; N],
        rows: impl Fn(&Value) -> Vec<[String; N]>,
    ) -> String {
        if self.total_count == 0 {
            return format!("There are no {noun}s.");
        }
        let more = render::more(self.total_count, self.nodes.len(), noun).unwrap_or_default();
        format!("{}\n{more}", render::table(headings, self.nodes.iter().flat_map(rows)))
    }
}

/// To the second.
pub fn time(object: &Value, pointer: &str) -> String {
    cell(object, pointer).replace('T', " ").chars().take(19).collect()
}
