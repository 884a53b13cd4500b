//! The tool `search`: CIs by words in any value.

use anyhow::ensure;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use stratigraph_model::{DISPLAY_NAME, ValueType, fold_case};

use super::Tool;
use super::arguments::{Count, checked_limit};
use super::inventory::{Attribute, Brief, Inventory, Page};
use super::reply::{Reply, Rows};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words that must each be in some value of a CI, in any letter case: a part of a name, an address or a serial number.
    text: String,
    /// The most rows, 50 by default.
    limit: Option<Count>,
}

#[derive(Deserialize)]
struct Hit {
    #[serde(flatten)]
    ci: Brief,
    attributes: Vec<Attribute>,
}

impl Tool for Search {
    const NAME: &str = "search";
    const DESCRIPTION: &str =
        "Finds CIs of any kind by words in any of their values. Those with exactly this name come first.";

    async fn run(self, inventory: &Inventory) -> anyhow::Result<Reply> {
        let words = self.text.split_whitespace().collect_vec();
        ensure!(!words.is_empty(), "text: give at least one word; to list all CIs of a kind, use query");
        let limit = checked_limit(self.limit)?;
        let has_all = json!({"and": words.iter().map(|word| json!({"text": word})).collect_vec()});
        let is_named = json!({"attribute": {"name": DISPLAY_NAME, "equals": words.join(" "), "caseInsensitive": true}});
        let mut rows = Vec::new();
        let mut total = 0;
        for rank in [is_named.clone(), json!({"not": is_named})] {
            let variables = json!({"where": {"and": [has_all, rank]}, "first": limit - rows.len()});
            let hits: Page<Hit> = inventory.ask_for("Search", variables).await?;
            total += hits.total_count;
            rows.extend(hits.nodes.into_iter().map(|hit| hit.row(&words)));
        }
        let mut reply = Reply::default();
        let advice = "Add a word, or use query with a kind.";
        reply.table(Rows { title: "CIs", headings: &["name", "class", "match", "ID"], rows, total, advice });
        Ok(reply)
    }
}

impl Hit {
    fn row(self, words: &[&str]) -> Vec<String> {
        let first_with = |word: &&str| {
            let word = fold_case(word);
            let texts = self.attributes.iter().filter(|attribute| attribute.value.kind != ValueType::Image);
            let mut items =
                texts.flat_map(|attribute| attribute.value.values.iter().map(|item| (&attribute.name, item)));
            let (name, item) = items.find(|(_, item)| fold_case(item).contains(&word))?;
            Some(format!("{}={item}", if name == DISPLAY_NAME { "name" } else { name }))
        };
        let matches = words.iter().filter_map(first_with).unique().join(", ");
        vec![self.ci.name.clone().unwrap_or_default(), self.ci.sort(), matches, self.ci.id]
    }
}
