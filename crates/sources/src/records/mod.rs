//! Records in files: the rows of a table, or the items of a list in JSON, YAML or XML.
//!
//! `stratigraph ingest --key` calls [`convert`], and an integration's step calls [`read_items`]. Both read a file in
//! the same way, and make the same entity of a record.

mod collector;
mod from_items;
mod from_table;
mod items;
mod nested;
mod options;
mod table;
#[cfg(test)]
mod tests;
mod xml;

use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Error, Payload, Result, Setting, message, quoted};

use self::collector::Collector;
pub use self::items::{Columns, Item, Items, read_items};
pub use self::nested::items_of;
use self::options::Mapping;
pub use self::options::{Options, Reading};
use super::File;

/// The removal limit of a layer that records create. A filtered export looks just like a shrunken inventory.
pub const REMOVAL_PERCENT: f64 = 50.0;

/// How a file holds its records.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    Csv,
    Xlsx,
    Json,
    Jsonl,
    Yaml,
    Xml,
}

/// The ingest for which records are converted.
pub struct Destination {
    pub layer: String,
    pub is_patch: bool,
    pub allows_empty: bool,
}

/// Without a `syntax`, each file's extension gives it.
pub fn convert(
    files: &[File],
    syntax: Option<Syntax>,
    options: &Options,
    destination: &Destination,
) -> Result<Payload> {
    let mapping = Mapping::of(options)?;
    let input_bytes = files.iter().map(|file| file.bytes.len()).sum();
    let mut collector = Collector::new(&mapping, destination, input_bytes);
    for file in files {
        let syntax = syntax.map_or_else(|| Syntax::of_file(&file.name), Ok)?;
        let add = if syntax.is_table() { from_table::add } else { from_items::add };
        add(file, syntax, &options.reading, &mapping, &mut collector).map_err(|error| error.in_file(&file.name))?;
    }
    Ok(collector.finish())
}

impl Syntax {
    pub fn of_file(name: &str) -> Result<Self> {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        match extension.to_ascii_lowercase().as_str() {
            "csv" | "tsv" | "tab" => Ok(Self::Csv),
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Ok(Self::Xlsx),
            "json" => Ok(Self::Json),
            "jsonl" | "ndjson" => Ok(Self::Jsonl),
            "yaml" | "yml" => Ok(Self::Yaml),
            "xml" => Ok(Self::Xml),
            _ => {
                let advice = message!["give ", Setting::Format, " as csv, xlsx, json, jsonl, yaml or xml"];
                Err(Error::invalid(format_args!("the name {} does not show a format; ", quoted(name))).then(advice))
            }
        }
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Xlsx)
    }
}

/// For a message: the first of some names or places.
fn listed(all: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    const MAX_LISTED: usize = 30;
    let mut all = all.into_iter();
    let first = itertools::join(all.by_ref().take(MAX_LISTED), ", ");
    match all.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}
