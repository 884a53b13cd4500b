//! `stratigraph show`, and how every command finds the CI that it is given.

use itertools::Itertools;
use serde_json::{Value, json};
use stratigraph_model::{Code, DISPLAY_NAME, Error, quoted};

use super::api;
use super::client::{Client, Reply};
use super::query::ViewArgs;
use super::refusal::Refusal;
use super::render::{self, one_line};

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

/// The ID of the CI that has this name, `ATTRIBUTE=VALUE` or ID, in the default view.
pub async fn find_ci(client: &Client, given: &str) -> anyhow::Result<String> {
    find_in(client, given, json!({})).await.inspect_err(|error| client.show_failure(error))
}

/// `variables` may have `layers` and `asOf`.
pub async fn find_in(client: &Client, given: &str, mut variables: Value) -> anyhow::Result<String> {
    if given.parse::<uuid::Uuid>().is_ok() {
        return Ok(given.to_owned());
    }
    let readings = [(DISPLAY_NAME, given)].into_iter().chain(given.split_once('='));
    let conditions = readings.map(|(name, value)| json!({"attribute": {"name": name, "equals": value}})).collect_vec();
    variables["where"] = json!({"or": conditions});
    variables["first"] = MAX_CHOICES.into();
    let found = client.fetch(api::FIND_CI, variables).await?.value;
    match found.nodes.as_slice() {
        [only] => Ok(only.id.clone()),
        [] => Err(no_ci(given)),
        choices => {
            let choice = |ci: &api::FoundCi| {
                let layers = ci.attributes.iter().map(|attribute| &attribute.layer.id).unique().join(", ");
                one_line(&format!("  {}  {} (from {layers})", ci.id, ci.name.as_deref().unwrap_or_default()))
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
    Refusal::from(Error::new(code, message)).into()
}

pub async fn run(Args { ci, view, client }: Args) -> anyhow::Result<()> {
    let mut variables = view.variables();
    let find = async {
        variables["id"] = find_in(&client, &ci, variables.clone()).await?.into();
        let Reply { value, json } = client.fetch(api::SHOW_CI, variables).await?;
        Ok(Reply { value: value.ok_or_else(|| no_ci(&ci))?, json })
    };
    client.print(find.await.inspect_err(|error| client.show_failure(error))?, describe)
}

fn describe(api::Ci { id, name, attributes, relations }: api::Ci) -> String {
    let heading = name.map_or(id.clone(), |name| format!("{} ({id})", one_line(&name)));
    let attribute_row = |api::Attribute { name, value, layer }| [name, layer.id, render::value(&value)];
    let mut parts =
        vec![heading, render::table(["Attribute", "Layer", "Value"], attributes.into_iter().map(attribute_row))];

    let unlisted = relations.total_count.saturating_sub(relations.nodes.len());
    if relations.total_count > 0 {
        parts.push(relations_table(relations.nodes));
    }
    if unlisted > 0 {
        parts.push(format!("… and {}", render::count(unlisted, "more relation")));
    }
    parts.join("\n\n")
}

pub fn relations_table(relations: Vec<api::Relation>) -> String {
    let row = |api::Relation { predicate, from, to, key, layers, link, attributes }| {
        let derived = link.map(|link| format!("link from {} in {}", quoted(&link.value), link.layer.id));
        let origin = layers.into_iter().map(|layer| layer.id).chain(derived).join(", ");
        let attributes = attributes.iter().map(|it| format!("{} = {}", it.name, render::value(&it.value))).join(", ");
        [from.name_or_id(), render::with_key(&predicate, key.as_deref()), to.name_or_id(), origin, attributes]
    };
    let rows = relations.into_iter().map(row).collect_vec();
    if rows.iter().any(|[.., attributes]| !attributes.is_empty()) {
        return render::table(["From", "Relation", "To", "Layer", "Attributes"], rows);
    }
    render::table(
        ["From", "Relation", "To", "Layer"],
        rows.into_iter().map(|[from, name, to, layer, _]| [from, name, to, layer]),
    )
}
