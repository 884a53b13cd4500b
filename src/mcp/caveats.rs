//! What an assistant should know beside a query's rows, lest it take them for more than they say.

use itertools::Itertools;
use serde_json::{Value, json};
use stratigraph_model::quoted;
use stratigraph_query::question::{Clause, Operator};

use super::inventory::Inventory;
use super::query::Table;
use super::reply::{Reply, text_of};

/// Only so many conditions are looked into, as each may take three more queries.
const MAX_CONDITIONS: usize = 4;
const COMMONEST: usize = 8;
const SYNTAX: &str = "A value is taken as it is written, so quotes, *, null, AND and OR have no meaning in it. \
    FIELD~text finds a part in any letter case, FIELD= finds the CIs without a value, and the argument not keeps those too.";

pub struct Caveats<'a> {
    pub inventory: &'a Inventory,
    /// Those with which the table was asked for.
    pub variables: &'a Value,
    pub conditions: &'a [String],
}

impl Caveats<'_> {
    pub async fn tell(&self, table: &Table, reply: &mut Reply) {
        let mut has_idle_condition = false;
        for text in self.conditions.iter().take(MAX_CONDITIONS) {
            let Ok(Clause { name, operator, .. }) = text.parse() else { continue };
            let is_bound = <&str>::from(operator).starts_with(['<', '>']);
            if is_bound && let Some(count @ 1..) = self.count(&format!("{name}=")).await {
                reply.line(format!("CIs that have no {name}, and so cannot meet {}: {count}.", quoted(text)));
            }
            if table.rows.total_count == 0 && self.count(text).await == Some(0) {
                let values = self.commonest_values(&name).await.unwrap_or_default();
                reply.line(format!("No CI meets {}. The commonest values of {name} are: {values}", quoted(text)));
                has_idle_condition = true;
            }
            if operator != Operator::IsNot
                && let Some(relation) = relation_in_columns(&name, table)
            {
                reply.line(format!("The columns show only those {relation} that meet {}.", quoted(text)));
            }
        }
        if has_idle_condition {
            reply.line(SYNTAX);
        }
    }

    async fn count(&self, condition: &str) -> Option<usize> {
        Some(self.ask(json!({"where": [condition], "fields": ["ciID"]}), 0).await?.rows.total_count)
    }

    async fn commonest_values(&self, name: &str) -> Option<String> {
        let groups = self.ask(json!({"groupBy": [name], "sort": ["count():desc"]}), COMMONEST).await?;
        let values = groups.rows.nodes.iter().filter_map(|row| {
            let [value, count] = row.cells.as_slice() else { return None };
            let value = value.as_ref().map_or_else(|| "no value".to_owned(), |value| quoted(&text_of(Some(value))));
            Some(format!("{value} ({})", text_of(count.as_ref())))
        });
        Some(values.collect_vec().join(", "))
    }

    /// Of the same kind, in the same view. A caveat that cannot be had is no reason to fail.
    async fn ask(&self, mut input: Value, first: usize) -> Option<Table> {
        input["kind"] = self.variables["input"]["kind"].clone();
        let mut variables = self.variables.clone();
        variables["input"] = input;
        variables["first"] = first.into();
        self.inventory.ask_for("Table", variables).await.ok()
    }
}

/// The relation that a condition's name begins with, as `services.tier` does, if one of the columns begins with it too.
fn relation_in_columns<'a>(name: &'a str, table: &Table) -> Option<&'a str> {
    const SEPARATORS: [char; 2] = ['.', '@'];
    let (relation, _) = name.split_once(SEPARATORS)?;
    let is_shown = table.headings.iter().any(|heading| heading.split(SEPARATORS).next() == Some(relation));
    is_shown.then_some(relation)
}
