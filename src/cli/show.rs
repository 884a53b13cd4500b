//! `stratigraph show`, and how every command finds the CI that it is given.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{Client, Refusal};
use super::layer::date_or_time;
use super::query::ViewArgs;
use super::render::{self, cell, one_line};
use crate::model::{Code, DISPLAY_NAME, OwnedValue, quoted};

const MAX_CHOICES: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The CI: its name, ATTRIBUTE=VALUE, or its ID
    ci: String,
    #[command(flatten)]
    view: ViewArgs,
    #[command(flatten)]
    client: Client,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    total_count: usize,
    nodes: Vec<Value>,
}

#[derive(Deserialize)]
struct Ci {
    id: String,
    name: Option<String>,
    attributes: Vec<Attribute>,
    relations: Page,
}

#[derive(Deserialize)]
struct Attribute {
    name: String,
    value: OwnedValue,
    layer: Value,
}

/// The ID of the CI that has this name, `ATTRIBUTE=VALUE` or ID, in the default view.
pub async fn find_ci(client: &Client, given: &str) -> anyhow::Result<String> {
    find_in(client, given, json!({})).await.inspect_err(|error| client.show_failure(error))
}

/// `variables` may have `layers` and `asOf`.
async fn find_in(client: &Client, given: &str, mut variables: Value) -> anyhow::Result<String> {
    if given.parse::<uuid::Uuid>().is_ok() {
        return Ok(given.to_owned());
    }
    let readings = [(DISPLAY_NAME, given)].into_iter().chain(given.split_once('='));
    let conditions = readings.map(|(name, value)| json!({"attribute": {"name": name, "equals": value}})).collect_vec();
    variables["where"] = json!({"or": conditions});
    let query = format!(
        "query($where: CIFilter, $layers: [ID!], $asOf: AsOf) {{
           cis(where: $where, layers: $layers, asOf: $asOf, first: {MAX_CHOICES}) {{ totalCount nodes {{ id name
             attributes {{ layer {{ id }} }} }} }} }}"
    );
    let found: Page = client.graphql(&query, variables).await?;
    match found.nodes.as_slice() {
        [only] => Ok(cell(only, "/id")),
        [] => Err(no_ci(given)),
        choices => {
            let choice = |ci: &Value| {
                let layers = ci["attributes"].as_array().into_iter().flatten().map(|it| cell(it, "/layer/id"));
                format!("  {}  {} (from {})", cell(ci, "/id"), cell(ci, "/name"), layers.unique().join(", "))
            };
            let list = choices.iter().map(choice).join("\n");
            Err(refusal(
                Code::Conflict,
                format!("{} fits {} CIs; give one of their IDs:\n{list}\n", quoted(given), found.total_count),
            ))
        }
    }
}

fn no_ci(given: &str) -> anyhow::Error {
    refusal(Code::NotFound, format!("there is no CI {}; give its name, ATTRIBUTE=VALUE or its ID", quoted(given)))
}

fn refusal(code: Code, message: String) -> anyhow::Error {
    Refusal { code: <&str>::from(code).to_owned(), message }.into()
}

pub async fn run(Args { ci, view, client }: Args) -> anyhow::Result<()> {
    let as_of = view
        .as_of
        .map(|moment| date_or_time(&moment).map_or(json!({"changeset": moment}), |time| json!({"time": time})));
    let mut variables = json!({"layers": Some(view.layer).filter(|layers| !layers.is_empty()), "asOf": as_of});
    let query = "query($id: ID!, $layers: [ID!], $asOf: AsOf) { ci(id: $id, layers: $layers, asOf: $asOf) { id name
        attributes { name value { type isArray values } layer { id } }
        relations { totalCount nodes { predicate from { id name } to { id name } layers { id } } } } }";
    let find = async {
        variables["id"] = find_in(&client, &ci, variables.clone()).await?.into();
        client.graphql::<Option<Value>>(query, variables).await?.ok_or_else(|| no_ci(&ci))
    };
    client.print(find.await.inspect_err(|error| client.show_failure(error))?, describe)
}

fn describe(ci: Ci) -> String {
    let heading = ci.name.as_ref().map_or(ci.id.clone(), |name| format!("{} ({})", one_line(name), ci.id));
    let attribute = |it: &Attribute| [it.name.clone(), cell(&it.layer, "/id"), render::value(&it.value)];
    let mut parts = vec![heading, render::table(["Attribute", "Layer", "Value"], ci.attributes.iter().map(attribute))];

    let relation = |it: &Value| {
        let end = |side: &str| cell(&it[side], if it[side]["name"].is_null() { "/id" } else { "/name" });
        let layers = it["layers"].as_array().into_iter().flatten().map(|layer| cell(layer, "/id")).join(", ");
        [end("from"), cell(it, "/predicate"), end("to"), layers]
    };
    let Page { total_count, nodes } = &ci.relations;
    parts.extend(
        (*total_count > 0).then(|| render::table(["From", "Relation", "To", "Layer"], nodes.iter().map(relation))),
    );
    parts.extend(
        (*total_count > nodes.len())
            .then(|| format!("… and {}", render::count(total_count - nodes.len(), "more relation"))),
    );
    parts.join("\n\n")
}
