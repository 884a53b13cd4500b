//! The arguments that several tools take. Each has one form in its schema, and forgives the slips that assistants make.

use std::borrow::Cow;

use anyhow::{Context, ensure};
use chrono::{NaiveDate, NaiveTime, Utc};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};
use stratigraph_model::{Time, quoted, text_of};
use stratigraph_query::question::relative_time;

const DEFAULT_LIMIT: usize = 50;
/// No more rows would fit into a reply.
const MAX_LIMIT: usize = 2000;

/// A list of texts, or just the one text.
#[derive(Default, Deserialize)]
#[serde(untagged, expecting = r#"expected a list of texts, such as ["os=Debian 12", "cores>4"] or ["name", "os"]"#)]
pub enum Texts {
    #[default]
    #[serde(skip)]
    None,
    One(String),
    Many(Vec<String>),
}

/// A whole number, which may come as a text.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Count(pub usize);

impl Texts {
    pub fn list(&self) -> &[String] {
        match self {
            Self::None => &[],
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }

    /// For a list of names, which commas may part too.
    pub fn names(&self) -> Vec<&str> {
        self.list().iter().flat_map(|text| text.split(',')).map(str::trim).filter(|name| !name.is_empty()).collect()
    }
}

impl TryFrom<Value> for Count {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        text_of(&value).parse().map(Self).map_err(|_| "expected a whole number, such as 20")
    }
}

impl JsonSchema for Texts {
    fn schema_name() -> Cow<'static, str> {
        "Texts".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "array", "items": {"type": "string"}})
    }

    fn inline_schema() -> bool {
        true
    }
}

impl JsonSchema for Count {
    fn schema_name() -> Cow<'static, str> {
        "Count".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "integer", "minimum": 0})
    }

    fn inline_schema() -> bool {
        true
    }
}

pub fn checked_limit(limit: Option<Count>) -> anyhow::Result<usize> {
    let limit = limit.map_or(DEFAULT_LIMIT, |Count(limit)| limit);
    ensure!(limit <= MAX_LIMIT, "limit: it may be {MAX_LIMIT} at most");
    Ok(limit)
}

/// The API's `AsOf` for an argument, which is null for the present.
pub fn as_of(moment: Option<&str>) -> anyhow::Result<Value> {
    Ok(match moment.map(str::trim) {
        None | Some("" | "now") => Value::Null,
        Some(number) if number.bytes().all(|byte| byte.is_ascii_digit()) => json!({"changeset": number}),
        Some(text) => json!({"time": time_of(text).context("asOf")?}),
    })
}

/// A period such as `7d` counts back from now.
pub fn time_of(text: &str) -> anyhow::Result<Time> {
    let midnight = text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc());
    let relative = || relative_time(&format!("now-{}", text.trim_start_matches("now-")), Utc::now())?.ok();
    let time = midnight.or_else(|_| text.parse()).ok().or_else(relative);
    time.with_context(|| format!("{} is no time; write 7d, 2026-01-31 or 2026-01-31T12:00:00Z", quoted(text)))
}
