//! The tool `describe`: what there is to ask about.

use anyhow::bail;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use stratigraph_model::quoted;

use super::Tool;
use super::inventory::Inventory;
use super::query::Table;
use super::reply::{Reply, minute_of};

const EXAMPLES: usize = 3;
/// Each count is a query of its own.
const MAX_COUNTED_KINDS: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// A kind, such as Host. Leave it out for the overview.
    kind: Option<String>,
}

#[derive(Deserialize)]
struct Overview {
    kinds: Vec<Kind>,
    layers: Vec<Layer>,
    questions: Vec<Question>,
}

#[derive(Deserialize)]
struct Kind {
    name: String,
    description: Option<String>,
    #[serde(default, rename = "fieldDefinitions")]
    fields: Vec<Field>,
    #[serde(default, rename = "relationDefinitions")]
    relations: Vec<Relation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    name: String,
    description: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    is_list: bool,
    one_of: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Relation {
    name: String,
    description: Option<String>,
    kind: String,
    one: bool,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Layer {
    id: String,
    description: String,
    manual: bool,
    ci_count: usize,
    silent: bool,
    last_success_at: Option<String>,
    open_issue_count: usize,
    latest_run: Option<Run>,
}

#[derive(Deserialize)]
struct Run {
    error: Option<String>,
}

#[derive(Deserialize)]
struct Question {
    name: String,
    title: Option<String>,
    kind: Option<String>,
}

#[derive(Deserialize)]
struct AttributeName {
    name: String,
    count: usize,
}

impl Tool for Describe {
    const NAME: &str = "describe";
    const DESCRIPTION: &str = "Start here. Without a kind, it lists the kinds of CIs, the saved questions, and the sources \
        with their health. With a kind, it lists the fields and relations that query takes, with some example rows.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        match self.kind.filter(|kind| !kind.is_empty()) {
            Some(kind) => describe_kind(&kind, inventory).await,
            None => overview(inventory).await,
        }
    }
}

async fn overview(inventory: &Inventory) -> anyhow::Result<Reply> {
    let Overview { kinds, layers, questions } = inventory.ask("Overview", json!({})).await?;
    let mut reply = Reply::default();
    reply.line(format!(
        "It is now {}. You see only the layers that you may read.",
        minute_of(&chrono::Utc::now().to_rfc3339())
    ));
    let mut rows = Vec::new();
    for kind in &kinds {
        let count = match rows.len() < MAX_COUNTED_KINDS {
            true => rows_of(&kind.name, 0, inventory).await?.rows.total_count.to_string(),
            false => String::new(),
        };
        rows.push(vec![kind.name.clone(), count, kind.description.clone().unwrap_or_default()]);
    }
    reply.all("Kinds", &["kind", "CIs", "description"], rows);
    let question = |it: Question| vec![it.name, it.kind.unwrap_or_default(), it.title.unwrap_or_default()];
    reply.all(
        "Saved questions for query",
        &["question", "kind", "title"],
        questions.into_iter().map(question).collect(),
    );
    let headings = ["layer", "CIs", "state", "last success", "open issues", "description"];
    reply.all(
        "Layers, of which the first wins where they differ",
        &headings,
        layers.into_iter().map(layer_row).collect(),
    );
    if kinds.is_empty() {
        let names: Vec<AttributeName> = inventory.ask_for("AttributeNames", json!({})).await?;
        let commonest = names.into_iter().sorted_by_key(|it| std::cmp::Reverse(it.count));
        let rows = commonest.map(|it| vec![it.name, it.count.to_string()]).collect();
        reply.all("No kind is saved, so query takes these attributes", &["attribute", "CIs"], rows);
    }
    Ok(reply)
}

fn layer_row(layer: Layer) -> Vec<String> {
    let state = match layer.latest_run.and_then(|run| run.error) {
        _ if layer.manual => "edited by hand".to_owned(),
        Some(error) => format!("its last run had a fault: {error}"),
        None if layer.silent => "overdue".to_owned(),
        None => "ok".to_owned(),
    };
    let last_success = layer.last_success_at.filter(|_| !layer.manual).as_deref().map(minute_of).unwrap_or_default();
    vec![
        layer.id,
        layer.ci_count.to_string(),
        state,
        last_success,
        layer.open_issue_count.to_string(),
        layer.description,
    ]
}

async fn describe_kind(name: &str, inventory: &Inventory) -> anyhow::Result<Reply> {
    let kinds: Vec<Kind> = inventory.ask_for("Kinds", json!({})).await?;
    let Some(kind) = kinds.iter().find(|kind| kind.name.eq_ignore_ascii_case(name)) else {
        bail!("There is no kind {}. The kinds are: {}", quoted(name), kinds.iter().map(|kind| &kind.name).join(", "));
    };
    let mut reply = Reply::default();
    reply.line([Some(&kind.name), kind.description.as_ref()].into_iter().flatten().join(": "));
    reply.all("Fields", &["field", "type", "description"], kind.fields.iter().map(field_row).collect());
    let headings = ["relation", "leads to", "its own fields", "description"];
    reply.all("Relations, to follow as RELATION.FIELD", &headings, kind.relations.iter().map(relation_row).collect());
    let advice = "To see which values a field has, use query with groupBy.";
    rows_of(&kind.name, EXAMPLES, inventory).await?.write("CIs", 0, advice, &mut reply);
    Ok(reply)
}

fn field_row(field: &Field) -> Vec<String> {
    let list = if field.is_list { "list of " } else { "" };
    let choices = field.one_of.as_ref().map(|values| format!(", one of {}", values.join(", "))).unwrap_or_default();
    vec![field.name.clone(), format!("{list}{}{choices}", field.kind), field.description.clone().unwrap_or_default()]
}

fn relation_row(relation: &Relation) -> Vec<String> {
    let target = format!("{} {}", if relation.one { "one" } else { "many" }, relation.kind);
    let own_fields = relation.fields.iter().map(|field| format!("{}@{}", relation.name, field.name)).join(", ");
    vec![relation.name.clone(), target, own_fields, relation.description.clone().unwrap_or_default()]
}

async fn rows_of(kind: &str, first: usize, inventory: &Inventory) -> anyhow::Result<Table> {
    inventory.ask_for("Table", json!({"input": {"kind": kind}, "first": first})).await
}
