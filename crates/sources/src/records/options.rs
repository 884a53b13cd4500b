//! What a user says about records: how to read their files, and what to make of their fields.

use std::borrow::Cow;

use encoding_rs::Encoding;
use itertools::Itertools;
use stratigraph_model::{
    Code, DISPLAY_NAME, Error, Extent, MAX_KEYS, Notation, RecordSettings, Result, Setting, check_count, message,
    quoted,
};
use stratigraph_text::decode_as;

use super::Syntax;
use super::table::attribute_name;
use crate::entities::IDENTITY;
use crate::xml::declared_encoding;

const MAX_KEY_PARTS: usize = 100;
const MAX_NAMED_COLUMNS: usize = 2000;
const MAX_OPTION_BYTES: usize = 256 << 10;

/// The options as they were written. `docs/reference/records.md` explains them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The columns or JMESPath expressions that identify a record.
    pub key: Vec<String>,
    /// The field with the display name.
    pub name: Option<String>,
    /// The records' `_type`.
    pub kind: Option<String>,
    /// The records' `_class`.
    pub class: Option<String>,
    /// Each is `NAME` or `NAME=FIELD`.
    pub matches: Vec<String>,
    /// Each is `FIELD=NAME`, `FIELD=NAME:TYPE` or `FIELD:TYPE`.
    pub columns: Vec<String>,
    /// Only the fields that are named here are stored.
    pub only: bool,
    pub reading: Reading,
}

/// Where a file has its records, and how it is written.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub sheet: Option<String>,
    /// Where the list is, as a JMESPath expression.
    pub items: Option<String>,
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
}

/// The options about fields, parsed.
pub struct Flags {
    pub key: Vec<String>,
    pub name: Option<String>,
    pub kind: Option<String>,
    pub class: Option<String>,
    /// The attributes by which records join, each by its name or its column's heading.
    pub matches: Vec<String>,
    pub columns: Vec<Column>,
    pub only: bool,
}

/// A field that gets a name or a type.
pub struct Column {
    pub field: String,
    pub name: Option<String>,
    pub kind: Option<Notation>,
}

impl Options {
    fn check_size(&self) -> Result<()> {
        check_count(self.key.len(), MAX_KEY_PARTS).map_err(|error| error.in_setting(Setting::Key))?;
        check_count(self.columns.len(), MAX_NAMED_COLUMNS).map_err(|error| error.in_setting(Setting::Column))?;
        let Reading { sheet, items, encoding, delimiter } = &self.reading;
        let single = [&self.name, &self.kind, &self.class, sheet, items, encoding, delimiter].into_iter().flatten();
        let texts = self.key.iter().chain(&self.matches).chain(&self.columns).chain(single);
        if texts.map(String::len).sum::<usize>() > MAX_OPTION_BYTES {
            return Err(Error::new(Code::LimitExceeded, "the options for records are longer than 256 KiB together"));
        }
        Ok(())
    }

    /// What a layer remembers of an ingest with these options.
    pub fn to_settings(&self, extent: &Extent) -> RecordSettings {
        let Self { key, name, kind, class, matches, columns, only, reading } = self.clone();
        let Reading { sheet, items, encoding, delimiter } = reading;
        let scope = extent.scope().map(|scope| scope.attribute.to_string());
        let is_patch = *extent == Extent::Patch;
        RecordSettings {
            key,
            name,
            record_type: kind,
            class,
            matches,
            columns,
            only,
            sheet,
            items,
            encoding,
            delimiter,
            scope,
            is_patch,
        }
    }

    /// The attribute that a table's column is stored as. A user may name a scope by the heading.
    pub fn attribute_of_heading(&self, text: &str) -> Result<String> {
        let columns = Flags::of(self)?.columns;
        if text.starts_with('_') || columns.iter().any(|column| column.name.as_deref() == Some(text)) {
            return Ok(text.to_owned());
        }
        let name = attribute_name(text);
        let renamed = columns.into_iter().find(|column| attribute_name(&column.field) == name);
        Ok(renamed.and_then(|column| column.name).unwrap_or(name))
    }
}

impl Reading {
    /// Refuses an option that the syntax would ignore. A user who gave it expects other records than would be read.
    pub(super) fn check(&self, syntax: Syntax) -> Result<()> {
        let misplaced = [
            (self.sheet.is_some() && syntax != Syntax::Xlsx, Setting::Sheet, " is only for workbooks"),
            (self.items.is_some() && syntax.is_table(), Setting::Items, " is not for tables"),
            (self.delimiter.is_some() && syntax != Syntax::Csv, Setting::Delimiter, " is only for CSV"),
        ];
        match misplaced.into_iter().find(|(is_misplaced, ..)| *is_misplaced) {
            Some((_, setting, fault)) => Err(Error::saying(Code::InvalidInput, message![setting, fault])),
            None => Ok(()),
        }
    }

    pub(super) fn decode<'a>(&self, bytes: &'a [u8], syntax: Syntax) -> Result<Cow<'a, str>> {
        let declared = if syntax == Syntax::Xml { declared_encoding(bytes) } else { None };
        let label = self.encoding.as_deref().or(declared.map(Encoding::name)).unwrap_or("utf-8");
        let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::invalid(format_args!("{} is unknown; windows-1252 is a usual one", quoted(label)))
                .in_setting(Setting::Encoding)
        })?;
        decode_as(bytes, encoding, || {
            message!["save the file as UTF-8, or name its encoding, as in ", Setting::Encoding, " windows-1252"]
        })
    }

    pub(super) fn delimiters(&self) -> Result<Vec<u8>> {
        match self.delimiter.as_deref().map(str::as_bytes) {
            None => Ok(b",;\t|".to_vec()),
            Some(b"tab" | br"\t") => Ok(vec![b'\t']),
            Some([byte]) if !b"\"\r\n".contains(byte) => Ok(vec![*byte]),
            Some(_) => Err(Error::invalid("it must be one ASCII character, or tab").in_setting(Setting::Delimiter)),
        }
    }
}

impl Flags {
    pub fn of(options: &Options) -> Result<Self> {
        if options.key.is_empty() || options.key.iter().any(|field| field.trim().is_empty()) {
            return Err(Error::saying(
                Code::InvalidInput,
                message![Setting::Key, " is missing: name the column or field that identifies a record"],
            ));
        }
        if options.kind.as_ref().is_some_and(String::is_empty) {
            return Err(Error::invalid("it is empty").in_setting(Setting::Type));
        }
        if options.class.as_ref().is_some_and(String::is_empty) {
            return Err(Error::invalid("it is empty").in_setting(Setting::Class));
        }
        options.check_size()?;
        if options.matches.len() > MAX_KEYS {
            return Err(
                Error::invalid(format_args!("it is given more than {MAX_KEYS} times")).in_setting(Setting::Match)
            );
        }
        // The setting and its value are worded together, as they were typed. `in_setting` would put a colon between them.
        let parse = |text: &String| {
            Column::parse(text).map_err(|error| {
                Error::saying(error.code, message![Setting::Column, " ", text.as_str(), ": ", error.message()])
            })
        };
        let mut columns: Vec<Column> = options.columns.iter().map(parse).try_collect()?;
        let mut matches = Vec::new();
        for text in &options.matches {
            let Some((name, field)) = text.split_once('=') else {
                matches.push(text.trim().to_owned());
                continue;
            };
            let column = Column { field: field.trim().to_owned(), name: Some(name.trim().to_owned()), kind: None };
            if !columns.iter().any(|other| other.name == column.name && other.field == column.field) {
                columns.push(column);
            }
            matches.push(name.trim().to_owned());
        }
        check_names(&columns)?;
        let Options { key, name, kind, class, only, .. } = options.clone();
        Ok(Self { key, name, kind, class, matches, columns, only })
    }
}

fn check_names(columns: &[Column]) -> Result<()> {
    let names = || columns.iter().filter_map(|column| column.name.as_deref());
    if let Some(name) = names().find(|name| name.is_empty() || IDENTITY.contains(name) || *name == DISPLAY_NAME) {
        let advice =
            message![Setting::Key, ", ", Setting::Type, " and ", Setting::Name, " give a record's own attributes"];
        return Err(Error::invalid(format_args!("a field cannot be stored as {}; ", quoted(name))).then(advice));
    }
    match names().duplicates().next() {
        Some(name) => Err(Error::invalid(format_args!("two fields are to be stored as {}", quoted(name)))),
        None => Ok(()),
    }
}

impl Column {
    /// Reads `FIELD=NAME`, `FIELD=NAME:TYPE` or `FIELD:TYPE`. An expression may itself have `=` and `:`.
    fn parse(text: &str) -> Result<Self> {
        let (field, name, kind) = match (text.rsplit_once('='), text.rsplit_once(':')) {
            (Some((field, target)), _) => match target.split_once(':') {
                Some((name, kind)) => (field, name, Some(kind)),
                None => (field, target, None),
            },
            (None, Some((field, kind))) => (field, "", Some(kind)),
            (None, None) => (text, "", None),
        };
        Ok(Self {
            field: field.trim().to_owned(),
            name: Some(name.trim().to_owned()).filter(|name| !name.is_empty()),
            kind: kind.map(str::parse).transpose()?,
        })
    }
}
