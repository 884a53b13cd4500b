//! The tool `query`: the table syntax.

use anyhow::ensure;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stratigraph_model::OwnedValue;

use super::Tool;
use super::arguments::{Count, Texts, as_of, checked_limit};
use super::caveats::Caveats;
use super::inventory::{Inventory, Page, Unlinked};
use super::reply::{Reply, Rows, text_of};

/// The API's largest page.
const MAX_REACH: usize = 10_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Query {
    /// The kind of the CIs, such as Host. Without one, all CIs are listed, and their attributes are the fields.
    kind: Option<String>,
    /// Conditions that must all hold. Each is FIELD, an operator and a value without quotes: `os=Debian 12`, `os!=Debian 12`,
    /// `ramMB>=8192`, `name~web` (contains), `owner=` (has none), `owner!=` (has one), `addresses=10.0.0.0/8`,
    /// `warrantyEnds<now+90d`, `hosts.vulnerabilities@severity=CRITICAL`. `=` minds letter case. There is no OR, so ask twice.
    #[serde(rename = "where")]
    conditions: Texts,
    /// Conditions of which none may hold. Unlike the opposite operator, this keeps the CIs that lack the field.
    not: Texts,
    /// The columns; by default all fields. A relation gives its CIs' names, `owner.email` a field of those,
    /// `vulnerabilities@fixed` a field of the relation itself, and `count(packages)` their number. There are also `lastSeen` and `ciID`.
    fields: Texts,
    /// The order, such as `ramMB:desc`, or for groups `count:desc`.
    sort: Texts,
    /// Gives one row with a count for each value of these fields, in place of the CIs. Leave `fields` out then.
    group_by: Texts,
    /// Adds these fields up, for each group or for all CIs. Leave `fields` out then.
    sums: Texts,
    /// Gives the count, groups and sums for each day of this much of the past, such as `30d`. Leave `fields` out then.
    since: Option<String>,
    /// The step between those times, such as `1w`.
    every: Option<String>,
    /// Words that must each be in some value of the CI.
    text: Option<String>,
    /// Only the CIs that all of these layers know.
    in_layer: Texts,
    /// Only the CIs that none of these layers knows.
    not_in_layer: Texts,
    /// The name of a saved question to start from.
    question: Option<String>,
    /// Reads only these layers. By default it reads all.
    layers: Texts,
    /// Reads the past: `7d` for seven days ago, a date, a time, or a changeset's number.
    as_of: Option<String>,
    /// The most rows, 50 by default. With 0 you get only the total.
    limit: Option<Count>,
    /// Leaves out so many rows first.
    skip: Count,
}

#[derive(Deserialize)]
pub struct Table {
    pub headings: Vec<String>,
    pub rows: Page<Row>,
    unlinked: Vec<Unlinked>,
}

#[derive(Deserialize)]
pub struct Row {
    pub cells: Vec<Option<OwnedValue>>,
}

impl Tool for Query {
    const NAME: &str = "query";
    const DESCRIPTION: &str = "Lists, counts, groups or sums the CIs of a kind, with conditions on their fields and on \
        those of related CIs. The reply has the total, even if it shows only some rows. describe gives the names.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        let first = checked_limit(self.limit)?.saturating_add(self.skip.0);
        ensure!(first <= MAX_REACH, "skip: only the first {MAX_REACH} rows can be reached; add a condition");
        let layers = Some(self.layers.names()).filter(|layers| !layers.is_empty());
        let variables =
            json!({"input": self.input(), "layers": layers, "asOf": as_of(self.as_of.as_deref())?, "first": first});
        let table: Table = inventory.ask_for("Table", variables.clone()).await?;

        let mut reply = Reply::default();
        reply.warn_of(&table.unlinked);
        let advice = "Narrow it with where, count with groupBy, choose fewer fields, or go on with skip.";
        table.write("Rows", self.skip.0, advice, &mut reply);
        let caveats = Caveats { inventory, variables: &variables, conditions: self.conditions.list() };
        caveats.tell(&table, &mut reply).await;
        Ok(reply)
    }
}

impl Query {
    fn input(&self) -> Value {
        json!({
            "kind": self.kind,
            "question": self.question,
            "where": self.conditions.list(),
            "not": self.not.list(),
            "inLayer": self.in_layer.names(),
            "notInLayer": self.not_in_layer.names(),
            "text": self.text.as_deref().unwrap_or_default(),
            "fields": self.fields.names(),
            "sort": self.sort.names().iter().map(|order| order.split_whitespace().join(":")).collect_vec(),
            "groupBy": self.group_by.names(),
            "sums": self.sums.names(),
            "since": self.since,
            "every": self.every,
        })
    }
}

impl Table {
    pub fn write(&self, title: &str, skip: usize, advice: &str, reply: &mut Reply) {
        let headings = self.headings.iter().map(String::as_str).collect_vec();
        let cells = |row: &Row| row.cells.iter().map(|cell| text_of(cell.as_ref())).collect();
        let rows = self.rows.nodes.iter().skip(skip).map(cells).collect();
        reply.table(Rows { title, headings: &headings, rows, total: self.rows.total_count, advice });
    }
}
