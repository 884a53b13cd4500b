//! The tool `show`: all about one CI.

use anyhow::Context;
use foldhash::HashSet;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use stratigraph_model::OwnedValue;

use super::Tool;
use super::arguments::as_of;
use super::inventory::{Attribute, Inventory, Layer, Named, Page};
use super::reply::{Reply, Rows, minute_of, text_of};

const MAX_RELATIONS: usize = 40;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Show {
    /// The CI's name, its ID, or ATTRIBUTE=VALUE.
    ci: String,
    /// Reads the past: `7d` for seven days ago, a date, a time, or a changeset's number.
    as_of: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shown {
    ci: Option<Ci>,
    kinds_of: Vec<KindValues>,
    findings: Page<Finding>,
}

#[derive(Deserialize)]
struct Ci {
    #[serde(flatten)]
    named: Named,
    attributes: Vec<Winner>,
    sources: Vec<Source>,
    relations: Page<Relation>,
}

#[derive(Deserialize)]
struct Winner {
    #[serde(flatten)]
    attribute: Attribute,
    overridden: Vec<Attribute>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    layer: Layer,
    last_seen: Option<String>,
}

#[derive(Deserialize)]
pub struct Relation {
    from: Named,
    predicate: String,
    to: Named,
    #[serde(default)]
    attributes: Vec<Attribute>,
}

#[derive(Deserialize)]
struct KindValues {
    kind: String,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    name: String,
    value: Option<OwnedValue>,
    origins: Vec<Attribute>,
    origin_values: Vec<Option<OwnedValue>>,
}

#[derive(Deserialize)]
struct Finding {
    kind: String,
    field: Option<String>,
    message: String,
}

impl Tool for Show {
    const NAME: &str = "show";
    const DESCRIPTION: &str = "Shows one CI: its values with the source of each and where sources disagree, its relations, \
        when each source last saw it, and which rules of its kind it breaks.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        let as_of = as_of(self.as_of.as_deref())?;
        let id = inventory.find(&self.ci, &as_of).await?;
        let Shown { ci, kinds_of, findings } =
            inventory.ask("Show", json!({"id": id, "asOf": as_of, "first": MAX_RELATIONS})).await?;
        let ci = ci.context("No CI has this ID at that time. The tool changes tells what became of it.")?;

        let mut reply = Reply::default();
        reply.line(format!("{} (ID {})", ci.named.label(), ci.named.id));
        reply.line(format!("Sources: {}", ci.sources.iter().map(Source::describe).join(", ")));
        for KindValues { kind, fields } in &kinds_of {
            let headings = ["field", "value", "layer", "lower layers say"];
            reply.all(&format!("Fields as a {kind}"), &headings, fields.iter().map(Field::row).collect());
        }
        let rows = ci.relations.nodes.iter().map(|it| vec![it.describe(), it.details()]).collect();
        let advice = "For the others, use query with a relation of its kind as a field.";
        let total = ci.relations.total_count;
        reply.table(Rows { title: "Relations", headings: &["relation", "attributes"], rows, total, advice });
        let finding = |it: Finding| vec![[Some(it.kind), it.field].into_iter().flatten().join("."), it.message];
        reply.all("Rules that it breaks", &["field", "finding"], findings.nodes.into_iter().map(finding).collect());

        let origins = kinds_of.iter().flat_map(|it| &it.fields).flat_map(|field| &field.origins);
        let in_fields: HashSet<&str> = origins.map(|origin| origin.name.as_str()).collect();
        let others = ci.attributes.iter().filter(|it| !in_fields.contains(it.attribute.name.as_str()));
        let rows = others.map(Winner::row).collect_vec();
        let headings = ["attribute", "value", "layer", "lower layers say"];
        let advice = "For another, use query without a kind, with it as a field.";
        reply.table(Rows { title: "Other attributes", headings: &headings, total: rows.len(), rows, advice });
        Ok(reply)
    }
}

impl Source {
    fn describe(&self) -> String {
        let seen = self.last_seen.as_deref().map(|time| format!(" (last seen {})", minute_of(time)));
        format!("{}{}", self.layer.id, seen.unwrap_or_default())
    }
}

impl Relation {
    pub fn describe(&self) -> String {
        format!("{} {} {}", self.from.label(), self.predicate, self.to.label())
    }

    fn details(&self) -> String {
        self.attributes.iter().map(|it| format!("{}={}", it.name, text_of(Some(&it.value)))).join(", ")
    }
}

impl Field {
    fn row(&self) -> Vec<String> {
        // Layers may have a field in different units, so they are compared in its own.
        let stated = self.origins.iter().zip(&self.origin_values);
        let stated = stated.map(|(origin, converted)| (&origin.layer, converted.as_ref().unwrap_or(&origin.value)));
        let layer = self.origins.first().map(|origin| origin.layer.id.clone()).unwrap_or_default();
        vec![self.name.clone(), text_of(self.value.as_ref()), layer, dissent(self.value.as_ref(), stated)]
    }
}

impl Winner {
    fn row(&self) -> Vec<String> {
        let Attribute { name, value, layer } = &self.attribute;
        let lower = self.overridden.iter().map(|it| (&it.layer, &it.value));
        vec![name.clone(), text_of(Some(value)), layer.id.clone(), dissent(Some(value), lower)]
    }
}

fn dissent<'a>(winner: Option<&OwnedValue>, stated: impl Iterator<Item = (&'a Layer, &'a OwnedValue)>) -> String {
    let differing = stated.filter(|(_, value)| winner.is_none_or(|winner| winner.values != value.values));
    differing.map(|(layer, value)| format!("{} ({})", text_of(Some(value)), layer.id)).join("; ")
}
