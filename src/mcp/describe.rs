//! The tool `describe`: what there is to ask about.

use anyhow::bail;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use stratigraph_model::quoted;

use super::Tool;
use super::inventory::{self, AttributeName, Inventory, Named, Page};
use super::query::Table;
use super::reply::{Reply, Rows, minute_of};

const EXAMPLES: usize = 3;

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
    health: Vec<Health>,
    issues: Page<Issue>,
}

#[derive(Deserialize)]
struct Quality {
    health: Vec<Health>,
    findings: Page<Finding>,
}

#[derive(Deserialize)]
struct Health {
    kind: String,
    count: usize,
    stale: Option<usize>,
    findings: usize,
    #[serde(default)]
    fields: Vec<FieldHealth>,
}

#[derive(Deserialize)]
struct FieldHealth {
    name: String,
    filled: usize,
    disputed: usize,
}

#[derive(Deserialize)]
struct Finding {
    ci: Named,
    field: Option<String>,
    message: String,
}

#[derive(Deserialize)]
struct Issue {
    layer: inventory::Layer,
    message: String,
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
    table: Option<Conditions>,
}

#[derive(Deserialize)]
struct Conditions {
    #[serde(rename = "where")]
    holding: Vec<String>,
    not: Vec<String>,
}

impl Tool for Describe {
    const NAME: &str = "describe";
    const DESCRIPTION: &str = "Start here. Without a kind, it lists the kinds of CIs, the saved questions, and the sources \
        with their health and issues. With a kind, it lists the fields and relations that query takes, \
        how complete they are, which rules are broken, and some example rows.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        match self.kind.filter(|kind| !kind.is_empty()) {
            Some(kind) => describe_kind(&kind, inventory).await,
            None => overview(inventory).await,
        }
    }
}

async fn overview(inventory: &Inventory) -> anyhow::Result<Reply> {
    let Overview { kinds, layers, questions, health, issues } = inventory.ask("Overview", json!({})).await?;
    let mut reply = Reply::default();
    reply.line(format!(
        "It is now {}. You see only the layers that you may read.",
        minute_of(&chrono::Utc::now().to_rfc3339())
    ));
    let kind_row = |Health { kind, count, stale, findings, .. }| {
        let description = kinds.iter().find(|it| it.name == kind).and_then(|it| it.description.clone());
        let stale = stale.map(|count| count.to_string()).unwrap_or_default();
        vec![kind, count.to_string(), findings.to_string(), stale, description.unwrap_or_default()]
    };
    let headings = ["kind", "CIs", "broken rules", "stale", "description"];
    reply.all("Kinds", &headings, health.into_iter().map(kind_row).collect());
    let headings = ["question", "kind", "title", "conditions"];
    reply.all("Saved questions for query", &headings, questions.into_iter().map(question_row).collect());
    let headings = ["layer", "CIs", "state", "last success", "open issues", "description"];
    reply.all(
        "Layers, of which the first wins where they differ",
        &headings,
        layers.into_iter().map(layer_row).collect(),
    );
    let rows = issues.nodes.into_iter().map(|issue| vec![issue.layer.id, issue.message]).collect();
    let advice = "A person can read the others in the explorer.";
    reply.table(Rows { title: "Open issues", headings: &["layer", "issue"], rows, total: issues.total_count, advice });
    if kinds.is_empty() {
        let names: Vec<AttributeName> = inventory.ask_for("AttributeNames", json!({})).await?;
        let commonest = names.into_iter().sorted_by_key(|it| std::cmp::Reverse(it.count));
        let rows = commonest.map(|it| vec![it.name, it.count.to_string()]).collect();
        reply.all("No kind is saved, so query takes these attributes", &["attribute", "CIs"], rows);
    }
    Ok(reply)
}

fn question_row(Question { name, title, kind, table }: Question) -> Vec<String> {
    let conditions = table.into_iter().flat_map(|Conditions { holding, not }| {
        holding.into_iter().chain(not.into_iter().map(|condition| format!("not {condition}")))
    });
    vec![name, kind.unwrap_or_default(), title.unwrap_or_default(), conditions.collect_vec().join("; ")]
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
    let Quality { health, findings } = inventory.ask("Quality", json!({"kind": kind.name})).await?;
    let with_counts = |mut row: Vec<String>| {
        let of_field = health.iter().flat_map(|it| &it.fields).find(|field| field.name == row[0]);
        row.extend(of_field.into_iter().flat_map(|it| [it.filled.to_string(), it.disputed.to_string()]));
        row
    };
    let headings = ["field", "type", "description", "CIs that have it", "of which sources disagree"];
    reply.all("Fields", &headings, kind.fields.iter().map(field_row).map(with_counts).collect());
    let headings = ["relation", "leads to", "its own fields", "description"];
    reply.all("Relations, to follow as RELATION.FIELD", &headings, kind.relations.iter().map(relation_row).collect());
    let rows =
        findings.nodes.into_iter().map(|it| vec![it.ci.label(), it.field.unwrap_or_default(), it.message]).collect();
    let (headings, advice) = (&["CI", "field", "finding"], "show has those of one CI.");
    reply.table(Rows { title: "Broken rules", headings, rows, total: findings.total_count, advice });
    let advice = "To see which values a field has, use query with groupBy.";
    let examples: Table = inventory.ask_for("Table", json!({"input": {"kind": kind.name}, "first": EXAMPLES})).await?;
    examples.write("CIs", 0, advice, &mut reply);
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
