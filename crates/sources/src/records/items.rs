//! A file's records as JSON objects, for the expressions of an integration.

use serde_json::{Map, Value};
use stratigraph_model::{Budget, Error, Result, SourceIssue, quoted};

use super::from_table::{Clash, error_cell, no_records};
use super::nested::{self, Nested};
use super::table::{self, CellKind, Table};
use super::{Reading, Syntax};
use crate::File;
use crate::expression::plain;
use crate::signs::SavedReplies;

pub struct Item {
    pub data: Value,
    /// Where a file has it.
    pub place: Option<String>,
    /// The fields whose values are unknown, each with the cause.
    pub unknown: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Items {
    pub items: Vec<Item>,
    /// Each message continues a sentence about the step.
    pub issues: Vec<SourceIssue>,
}

impl From<Value> for Item {
    fn from(data: Value) -> Self {
        Self { data, place: None, unknown: Vec::new() }
    }
}

/// The columns that a table must have.
#[derive(Clone, Default)]
pub struct Columns {
    /// By these its header is found.
    pub key: Vec<String>,
    /// Without one of these, every record would lose a value or a relation.
    pub others: Vec<String>,
}

/// An empty cell is null.
pub fn read_items(
    file: &File,
    syntax: Syntax,
    reading: &Reading,
    columns: &Columns,
    replies: &mut SavedReplies,
) -> Result<Items> {
    // An integration's files are named by the server's operator, and not by a caller.
    let budget = Budget::default();
    let read = match syntax.is_table() {
        true => {
            table::open(&file.bytes, syntax, reading, &columns.key, &budget, |table| rows(table, &file.name, columns))
        }
        false => nested_items(file, syntax, reading, replies, &budget),
    };
    read.map_err(|error| error.in_file(&file.name))
}

fn nested_items(
    file: &File,
    syntax: Syntax,
    reading: &Reading,
    replies: &mut SavedReplies,
    budget: &Budget,
) -> Result<Items> {
    let mut items = Vec::new();
    nested::for_each_item(file, syntax, reading, replies, budget, |Nested { number, data }| {
        let place = format!("{}, {} {number}", quoted(&file.name), nested::unit(syntax));
        items.push(Item { place: Some(place), ..plain(&data)?.into() });
        Ok(())
    })?;
    Ok(Items { items, issues: Vec::new() })
}

fn rows(mut table: Table, file: &str, columns: &Columns) -> Result<Items> {
    let names = &table.header.names;
    if let Some(missing) = columns.key.iter().chain(&columns.others).find(|name| !names.contains(name)) {
        let known = super::listed(names);
        return Err(Error::invalid(format_args!("no column has the name {}; the names are {known}", quoted(missing))));
    }
    let origin = table.name(file);
    let unit = table.unit();
    let header = table.header.clone();
    let mut read = Items::default();
    for column in 0..header.width() {
        let Some(other) = header.namesake(column) else { continue };
        let Clash { name, message } = Clash::new(&header, column, other, &header.names[column]);
        read.issues.push(SourceIssue {
            subject: format!("{origin} {name}"),
            message: format!("read {origin}, where {message}"),
        });
    }
    let mut keyless = Vec::new();
    table.for_each_row(|row| {
        if row.is_total() || !header.key.is_empty() && header.key.iter().all(|column| row.text(*column).is_empty()) {
            keyless.push(row.number);
            return Ok(());
        }
        let mut fields = Map::new();
        let mut unknown = Vec::new();
        for (column, name) in header.names.iter().enumerate() {
            let mut text = row.text(column);
            if row.kind(column) == CellKind::Error {
                unknown.push((name.clone(), format!("{}: {}", header.describe(column), error_cell(text))));
                text = "";
            }
            fields.insert(name.clone(), Some(text).filter(|text| !text.is_empty()).into());
        }
        read.items.push(Item { data: fields.into(), place: Some(format!("{origin}, {unit} {}", row.number)), unknown });
        Ok(())
    })?;
    if !keyless.is_empty() {
        if read.items.is_empty() {
            return Err(no_records(keyless.len()));
        }
        let message = format!("left out what has no key in {origin}: {unit} {}", super::listed(&keyless));
        read.issues.push(SourceIssue { subject: format!("{origin} no key"), message });
    }
    Ok(read)
}
