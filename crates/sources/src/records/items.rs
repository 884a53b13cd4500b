//! A file's records as JSON objects, for the expressions of an integration.

use std::collections::BTreeMap;

use bytes::Bytes;
use jmespath::{Rcvar, Variable};
use stratigraph_model::{Budget, Error, Result, SourceIssue, quoted};

use super::from_table::{Clash, error_cell, no_records};
use super::nested::{self, Document, Nested, Selection};
use super::table::{self, CellKind, Table};
use super::{Reading, Syntax, ldif};
use crate::File;
use crate::expression::Variables;
use crate::signs::SavedReplies;
use crate::strings::string;

#[derive(Clone, Debug)]
pub struct Item {
    /// It shares its memory with the document that it is in.
    pub data: Rcvar,
    /// Where a file has it.
    pub place: Option<String>,
    /// The fields whose values are unknown, each with the cause.
    pub unknown: Vec<(String, String)>,
    pub variables: Variables,
}

#[derive(Default)]
pub struct Items {
    pub items: Vec<Item>,
    /// Each message continues a sentence about the step.
    pub issues: Vec<SourceIssue>,
}

impl From<Rcvar> for Item {
    fn from(data: Rcvar) -> Self {
        Self { data, place: None, unknown: Vec::new(), variables: Variables::default() }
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

/// A file from which several steps can each take their own list.
///
/// It has no budget, as an integration's files are named by the server's operator, and not by a caller.
pub struct Parsed {
    pub name: String,
    syntax: Syntax,
    content: Content,
}

enum Content {
    /// Where its header is depends on the columns that a step wants.
    Table(Bytes),
    Documents(Vec<Document>),
}

impl Parsed {
    pub fn new(file: File, syntax: Syntax, reading: &Reading) -> Result<Self> {
        if syntax.is_table() {
            return Ok(Self { name: file.name, syntax, content: Content::Table(file.bytes) });
        }
        let mut documents = Vec::new();
        let keep = |document| {
            documents.push(document);
            Ok(())
        };
        let read = nested::for_each_document(&file, syntax, reading, &Budget::default(), keep);
        read.map_err(|error| error.in_file(&file.name))?;
        Ok(Self { name: file.name, syntax, content: Content::Documents(documents) })
    }

    /// An empty cell is null.
    pub fn items(&self, reading: &Reading, columns: &Columns, replies: &mut SavedReplies) -> Result<Items> {
        let read = match &self.content {
            Content::Table(bytes) => {
                let read_rows = |table: Table| rows(table, &self.name, columns);
                table::open(bytes, self.syntax, reading, &columns.key, &Budget::default(), read_rows)
            }
            Content::Documents(documents) => self.nested_items(documents, reading, replies),
        };
        let mut read = read.map_err(|error| error.in_file(&self.name))?;
        let name = string(&self.name);
        read.items.iter_mut().for_each(|item| item.variables.file = Some(Rcvar::clone(&name)));
        Ok(read)
    }

    fn nested_items(&self, documents: &[Document], reading: &Reading, replies: &mut SavedReplies) -> Result<Items> {
        let mut selection = Selection::new(&self.name, self.syntax, reading)?;
        let mut items = Vec::new();
        for document in documents {
            selection.take(document, replies, &Budget::default(), |Nested { number, data }| {
                let place = format!("{}, {} {number}", quoted(&self.name), nested::unit(self.syntax));
                let unknown = if self.syntax == Syntax::Ldif { ldif::cut_attributes(&data) } else { Vec::new() };
                items.push(Item { place: Some(place), unknown, ..data.into() });
                Ok(())
            })?;
        }
        Ok(Items { items, issues: Vec::new() })
    }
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
        let mut fields = BTreeMap::new();
        let mut unknown = Vec::new();
        for (column, name) in header.names.iter().enumerate() {
            let mut text = row.text(column);
            if row.kind(column) == CellKind::Error {
                unknown.push((name.clone(), format!("{}: {}", header.describe(column), error_cell(text))));
                text = "";
            }
            fields.insert(name.clone(), if text.is_empty() { Rcvar::new(Variable::Null) } else { string(text) });
        }
        let place = Some(format!("{origin}, {unit} {}", row.number));
        read.items.push(Item { place, unknown, ..Rcvar::new(Variable::Object(fields)).into() });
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
