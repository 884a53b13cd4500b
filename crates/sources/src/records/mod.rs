//! Records in files: the rows of a table, or the items of a list in JSON, YAML, XML or LDIF.
//!
//! `stratigraph ingest --key` calls [`convert`], and an integration's step uses a [`Parsed`] file. Both read it in
//! the same way, and make the same entity of a record.

mod collector;
mod from_items;
mod from_table;
mod items;
mod ldif;
mod nested;
mod options;
mod table;
#[cfg(test)]
mod tests;
mod xml;

use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Budget, Error, Payload, Result, Setting, message, quoted};

use self::collector::Collector;
pub use self::items::{Columns, Item, Items, Parsed};
pub use self::nested::items_of;
use self::options::Flags;
pub use self::options::{Options, Reading};
use super::signs::SavedReplies;
use super::{File, KnownItems};

/// How a file holds its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    Csv,
    Xlsx,
    Json,
    Jsonl,
    Yaml,
    Xml,
    Ldif,
}

/// The ingest for which records are converted.
#[derive(Default)]
pub struct Destination {
    pub layer: String,
    pub is_patch: bool,
    pub allows_empty: bool,
    pub known: KnownItems,
}

/// Without a `syntax`, each file's extension gives it.
pub fn convert(
    files: &[File],
    syntax: Option<Syntax>,
    options: &Options,
    ignored_signs: &[String],
    destination: &Destination,
    budget: &Budget,
) -> Result<Payload> {
    let flags = Flags::of(options)?;
    let mut collector = Collector::new(&flags, destination, budget);
    let mut replies = SavedReplies::new(ignored_signs);
    for file in files {
        budget.check()?;
        let syntax = syntax.map_or_else(|| Syntax::of_file(&file.name), Ok)?;
        let added = match syntax.is_table() {
            true => from_table::add(file, syntax, &options.reading, &flags, &mut collector),
            false => from_items::add(file, syntax, &options.reading, &flags, &mut collector, &mut replies),
        };
        added.map_err(|error| error.in_file(&file.name))?;
    }
    // A patch removes nothing that it lacks, so it may well be one page.
    Ok(collector.finish(replies.finish().filter(|_| !destination.is_patch)))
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
            "ldif" | "ldf" => Ok(Self::Ldif),
            _ => {
                let advice = message!["give ", Setting::Format, " as csv, xlsx, json, jsonl, yaml, xml or ldif"];
                Err(Error::invalid(format_args!("the name {} does not show a format; ", quoted(name))).then(advice))
            }
        }
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::Csv | Self::Xlsx)
    }
}

/// For a message: the first of some names or places.
pub(crate) fn listed(all: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    const MAX_LISTED: usize = 30;
    let mut all = all.into_iter();
    let first = itertools::join(all.by_ref().take(MAX_LISTED), ", ");
    match all.count() {
        0 => first,
        rest => format!("{first} and {rest} more"),
    }
}
