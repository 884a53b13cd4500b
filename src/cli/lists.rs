//! The commands that list layers, issues and changesets.

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::render::{self, cell};
use crate::http::report::ChangeBody;
use crate::model::Counts;

pub const COUNTS: &str =
    "counts { cisCreated attributesAdded attributesChanged attributesRemoved relationsAdded relationsRemoved }";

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
struct Changeset {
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
    args.list("issues", "layer { id } kind subject message ciIDs firstSeenAt", ["Layer", "Kind", "Message"], row).await
}

pub async fn changesets(args: ListArgs) -> anyhow::Result<()> {
    let row = |it: &Value| {
        let total = Counts::deserialize(&it["counts"]).unwrap_or_default().total();
        [cell(it, "/id"), time(it, "/createdAt"), cell(it, "/layer/id"), cell(it, "/author"), total.to_string()]
    };
    let fields = format!("id createdAt layer {{ id }} author {COUNTS}");
    args.list("changesets", &fields, [">ID", "Time (UTC)", "Layer", "Author", ">Changes"], row).await
}

pub async fn changeset(ChangesetArgs { id, show, client }: ChangesetArgs) -> anyhow::Result<()> {
    let query = format!(
        "query($id: ID!, $first: Int!) {{ changeset(id: $id) {{ id createdAt layer {{ id }} author {COUNTS}
           changes(first: $first) {{ totalCount nodes {{
             ... on AttributeChange {{ kind ciID ciName name before {{ ...value }} after {{ ...value }} }}
             ... on RelationChange {{ kind fromID fromName predicate toID toName }} }} }} }} }}
         fragment value on Value {{ type isArray values }}"
    );
    let variables = json!({"id": id, "first": show});
    let describe = |Changeset { counts, changes, head }| {
        let [id, layer, author] = ["/id", "/layer/id", "/author"].map(|at| cell(&head, at));
        let headline = format!("Changeset {id} of {layer}, by {author} at {} UTC.", time(&head, "/createdAt"));
        format!("{}\n\n{headline}\n{}", render::changes(&changes.nodes, changes.total_count), render::counts(&counts))
    };
    let found: Value = client.graphql(&query, variables).await.inspect_err(|error| client.show_failure(error))?;
    anyhow::ensure!(!found.is_null(), crate::service::no_changeset(&id));
    client.print(found, describe)
}

impl ListArgs {
    async fn list<const N: usize>(
        self,
        name: &str,
        fields: &str,
        headings: [&str; N],
        row: fn(&Value) -> [String; N],
    ) -> anyhow::Result<()> {
        let query = format!(
            "query($layer: ID, $first: Int!) {{ {name}(layer: $layer, first: $first) {{ totalCount nodes {{ {fields} }} }} }}"
        );
        let describe = |all: Listing<Value>| match all.total_count {
            0 => format!("There are no {name}."),
            total => {
                let more = render::more(total, all.nodes.len(), name.trim_end_matches('s')).unwrap_or_default();
                format!("{}\n{more}", render::table(headings, all.nodes.iter().map(row)))
            }
        };
        self.client.show(&query, json!({"layer": self.layer, "first": self.show}), describe).await
    }
}

/// To the second.
pub fn time(object: &Value, pointer: &str) -> String {
    cell(object, pointer).replace('T', " ").chars().take(19).collect()
}
