//! What the tools share: asking the API, and finding a CI.

use anyhow::{Context, bail};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use stratigraph_model::{DISPLAY_NAME, OwnedValue, quoted};

use super::Backend;
use super::reply::{Reply, text_of};

const DOCUMENT: &str = include_str!("operations.graphql");
const MAX_CHOICES: usize = 20;

pub struct Inventory(Box<dyn Backend>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub total_count: usize,
    pub nodes: Vec<T>,
}

#[derive(Deserialize)]
pub struct Named {
    pub id: String,
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct Layer {
    pub id: String,
}

/// A CI with what tells it from its namesakes.
#[derive(Deserialize)]
pub struct Brief {
    pub id: String,
    pub name: Option<String>,
    sorts: Vec<Attribute>,
}

#[derive(Deserialize)]
pub struct Attribute {
    pub name: String,
    pub value: OwnedValue,
    pub layer: Layer,
}

#[derive(Deserialize)]
pub struct AttributeName {
    pub name: String,
    pub count: usize,
}

#[derive(Deserialize)]
pub struct Unlinked {
    kind: String,
    relation: String,
    count: usize,
}

impl Inventory {
    pub fn new(backend: impl Backend) -> Self {
        Self(Box::new(backend))
    }

    /// Runs one of the operations in `operations.graphql`, and gives its data.
    pub async fn ask<T: DeserializeOwned>(&self, operation: &str, variables: Value) -> anyhow::Result<T> {
        let mut response =
            self.0.send(json!({"query": DOCUMENT, "operationName": operation, "variables": variables})).await?;
        if let Some(message) = response["errors"][0]["message"].as_str() {
            // An assistant that followed this advice would look for a value with quotes in it.
            bail!("{}", message.replace("; in a shell, put it in quotes", "; write it as name~web or owner="));
        }
        serde_json::from_value(response["data"].take()).context("the server's answer is not as this version expects")
    }

    /// As [`Self::ask`], for an operation whose one field has the alias `it`.
    pub async fn ask_for<T: DeserializeOwned>(&self, operation: &str, variables: Value) -> anyhow::Result<T> {
        #[derive(Deserialize)]
        struct Data<T> {
            it: T,
        }
        Ok(self.ask::<Data<T>>(operation, variables).await?.it)
    }

    /// The ID of the one CI that has this name, `ATTRIBUTE=VALUE` or ID.
    pub async fn find(&self, given: &str, as_of: &Value) -> anyhow::Result<String> {
        if given.parse::<uuid::Uuid>().is_ok() {
            return Ok(given.to_owned());
        }
        let readings = [(DISPLAY_NAME, given)].into_iter().chain(given.split_once('='));
        let has = |(name, value)| json!({"attribute": {"name": name, "equals": value, "caseInsensitive": true}});
        let find = async |filter: Value| {
            self.ask_for::<Page<Brief>>("Find", json!({"where": filter, "asOf": as_of, "first": MAX_CHOICES})).await
        };
        let found = find(json!({"or": readings.map(has).collect_vec()})).await?;
        match found.nodes.as_slice() {
            [only] => Ok(only.id.clone()),
            [] => {
                let near = find(json!({"text": given})).await?.nodes;
                let advice = if near.is_empty() {
                    "Try search with a part of it, or asOf if it may be gone."
                } else {
                    "These have it in some value:"
                };
                bail!("No CI has the name {}. {advice}{}", quoted(given), choices(&near))
            }
            several => {
                bail!("{} fits {} CIs. Give one of their IDs:{}", quoted(given), found.total_count, choices(several))
            }
        }
    }
}

impl Named {
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.id.clone())
    }
}

impl Brief {
    /// What its sources say that it is.
    pub fn sort(&self) -> String {
        let class = self.sorts.iter().min_by_key(|attribute| &attribute.name);
        text_of(class.map(|attribute| &attribute.value))
    }
}

impl Reply {
    pub fn warn_of(&mut self, unlinked: &[Unlinked]) {
        for Unlinked { kind, relation, count } in unlinked {
            self.line(format!(
                "Rows may be missing: {count} of the values for {kind}.{relation} find no CI, or several."
            ));
        }
    }
}

fn choices(cis: &[Brief]) -> String {
    let choice =
        |ci: &Brief| format!("\n{} {} {}", ci.id, quoted(ci.name.as_deref().unwrap_or_default()), quoted(&ci.sort()));
    cis.iter().map(choice).collect()
}
