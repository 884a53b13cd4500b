//! Packs a table's rows into candidates, as the flags say.

use foldhash::HashSet;
use itertools::Itertools;
use stratigraph_model::{
    AttributesBuilder, Candidate, Error, Name, Notation, Result, Setting, TextHasher, ValueType, is_ambiguous_number,
    is_secret_name, message,
};

use super::collector::{Collector, DisplayName, Origin};
use super::options::{Column, Flags};
use super::table::{self, CellKind, Header, Row, Table};
use super::{Reading, Syntax};
use crate::File;
use crate::entities::joined_key;
use crate::known::Recognizer;
use crate::secrets::{Secrets, are_a_pair, may_be_labelled};

/// The flags, in terms of one table's columns.
#[derive(Hash)]
struct Layout {
    key: Vec<usize>,
    name: Option<usize>,
    /// In order of name, as a record has them.
    stored: Vec<Stored>,
    /// For each column, how a message names it.
    descriptions: Vec<String>,
}

#[derive(Hash)]
struct Stored {
    column: usize,
    name: String,
    kind: Option<Notation>,
    secrecy: Secrecy,
}

/// Why a column's cells may be secrets. Those of a column that a flag names never are.
#[derive(Clone, Copy, Hash)]
enum Secrecy {
    None,
    ByHeading,
    /// This other column says in each row what the cell is.
    ByLabel(usize),
}

/// Makes the candidates of one table's rows, but for those that an earlier ingest has made.
struct Packer<'a> {
    layout: &'a Layout,
    /// How a message names a row, but for its number.
    place: &'a str,
    hasher: TextHasher,
    recognizer: Recognizer<'a>,
    /// What is hashed of a row.
    bytes: Vec<u8>,
}

impl Secrecy {
    fn of(name: &str, header: &Header) -> Self {
        if is_secret_name(name) {
            return Self::ByHeading;
        }
        let label = may_be_labelled(name).then(|| header.names.iter().position(|other| are_a_pair(other, name)));
        label.flatten().map_or(Self::None, Self::ByLabel)
    }
}

pub fn add(file: &File, syntax: Syntax, reading: &Reading, flags: &Flags, collector: &mut Collector) -> Result<()> {
    table::open(&file.bytes, syntax, reading, &flags.key, collector.budget, |mut table| {
        let (layout, clashes) = Layout::of(&table, flags)?;
        let matches = flags.matches.iter().map(|name| layout.attribute(name, &table.header)).try_collect()?;
        let origin = Origin { name: table.name(&file.name), unit: table.unit(), matches };
        let place = format!("{}, {}", origin.name, origin.unit);
        collector.begin(origin);
        collector.fields.accounted.extend(table.header.names.iter().map(Name::from));
        let renamed = layout.stored.iter().filter(|it| it.name != table.header.names[it.column]);
        collector.fields.coined.extend(renamed.map(|it| Name::from(&it.name)));
        clashes.iter().for_each(|clash| collector.report(&clash.name, &clash.message));

        let destination = collector.destination;
        let mut packer = Packer {
            layout: &layout,
            place: &place,
            hasher: TextHasher::new((&layout, collector.rules())),
            recognizer: destination.known.recognizer(),
            bytes: Vec::new(),
        };
        let mut has_records = false;
        let mut keyless = Vec::new();
        let mut unreadable = Vec::new();
        table.for_each_row(|row| {
            // Even a record without a key takes memory: its number is kept for the issue.
            collector.budget.spend(size_of_val(&row.number))?;
            match joined_key(layout.key.iter().map(|column| row.text(*column))).filter(|_| !row.is_total()) {
                None => keyless.push(row.number),
                Some(_) if layout.key.iter().any(|it| row.kind(*it) == CellKind::Error) => unreadable.push(row.number),
                Some(key) => {
                    has_records = true;
                    let candidate = packer.candidate(row, &key, collector);
                    collector.add_candidate(row.number, &key, candidate)?;
                }
            }
            Ok(())
        })?;
        if !has_records && (!destination.allows_empty || !keyless.is_empty()) {
            return Err(no_records(keyless.len() + unreadable.len()));
        }
        collector.skip(&keyless);
        collector.skip_and_keep_all(&unreadable);
        Ok(())
    })
}

impl Packer<'_> {
    fn candidate(&mut self, row: &Row, key: &str, collector: &mut Collector) -> Candidate {
        let Self { layout, place, .. } = *self;
        row.write_content(&mut self.bytes);
        let hash = self.hasher.hash(&self.bytes);
        if let Some(known) = self.recognizer.find(hash) {
            // The ingest still has to say which secrets it has left out.
            layout.stored.iter().for_each(|stored| _ = stored.sift(row, &mut collector.secrets));
            return known.clone();
        }
        let name = layout.display_name(row, place);
        let candidate =
            collector.candidate(key, name, |builder, secrets| layout.add_properties(row, place, builder, secrets));
        // The message about an invalid value names its line, which may be another next time.
        Candidate { read_from: candidate.attributes.flaws.is_empty().then_some(hash), ..candidate }
    }
}

impl Stored {
    /// Tells whether the row's cell may be stored. One that may not is noted in `secrets`.
    fn sift(&self, row: &Row, secrets: &mut Secrets) -> bool {
        let label = match self.secrecy {
            Secrecy::None => return true,
            Secrecy::ByHeading => None,
            Secrecy::ByLabel(column) => Some(row.text(column)),
        };
        secrets.sift_field(&self.name, label, &mut row.text(self.column).into(), &[])
    }
}

pub fn no_records(rows: usize) -> Error {
    match rows {
        0 => Error::invalid("it has a header and no records; if that is right, use ").then(Setting::AllowEmpty),
        _ => Error::invalid("no row has a value in the key's column"),
    }
}

/// A column whose name another has, and which is therefore stored under a longer one.
pub struct Clash {
    pub name: String,
    pub message: String,
}

impl Clash {
    pub fn new(header: &Header, column: usize, other: usize, name: &str) -> Self {
        let ours = header.describe(column);
        let theirs = header.describe(other);
        Self {
            name: name.to_owned(),
            message: format!("{ours} would have the name of {theirs}, and is stored as {name}"),
        }
    }
}

impl Layout {
    fn of(table: &Table, flags: &Flags) -> Result<(Self, Vec<Clash>)> {
        let header = &table.header;
        let name = flags.name.as_deref().map(|field| header.column(field)).transpose()?;
        let mut stored = Vec::new();
        for given in &flags.columns {
            let column = given_column(header, given)?;
            let kind = given.kind.clone().map(Notation::as_people_write);
            let name = given.name.as_ref().unwrap_or(&header.names[column]).clone();
            stored.push(Stored { column, name, kind, secrecy: Secrecy::None });
        }

        let flagged: HashSet<usize> = stored.iter().map(|it| it.column).collect();
        let is_renamed_to = |name: &&String| stored.iter().any(|it| it.name == **name);
        let matched = flags.matches.iter().filter(|name| !is_renamed_to(name)).filter_map(|it| header.position(it));
        let named: HashSet<usize> = header.key.iter().copied().chain(name).chain(matched).collect();
        let mut clashes = Vec::new();
        let mut others = Vec::new();
        for column in (0..header.width()).filter(|it| !flagged.contains(it) && (!flags.only || named.contains(it))) {
            let mut name = header.names[column].clone();
            let mut rival = header.namesake(column).filter(|other| !flagged.contains(other));
            if let Some(taker) = stored.iter().find(|it| it.name == name) {
                rival = Some(taker.column);
                let is_free = |it: &String| !header.names.contains(it) && stored.iter().all(|other| other.name != *it);
                name = (2..).map(|count| format!("{name}_{count}")).find(is_free).unwrap_or_default();
            }
            clashes.extend(rival.map(|other| Clash::new(header, column, other, &name)));
            let secrecy = if named.contains(&column) { Secrecy::None } else { Secrecy::of(&name, header) };
            others.push(Stored { column, name, kind: None, secrecy });
        }
        stored.extend(others);
        stored.sort_by(|a, b| a.name.cmp(&b.name));
        let descriptions = (0..header.width()).map(|column| header.describe(column)).collect();
        Ok((Self { key: header.key.clone(), name, stored, descriptions }, clashes))
    }

    /// The attribute with this name, or else that of the column with this heading.
    fn attribute(&self, text: &str, header: &Header) -> Result<Name> {
        if self.stored.iter().any(|it| it.name == text) {
            return Ok(text.into());
        }
        let column = header.column(text).map_err(|error| error.in_setting(Setting::Match))?;
        Ok(self.stored.iter().find(|it| it.column == column).map_or(text, |it| &it.name).into())
    }

    fn display_name<'a>(&self, row: &'a Row, place: &str) -> DisplayName<'a> {
        match self.name.filter(|column| !row.text(*column).is_empty()) {
            Some(column) if row.kind(column) == CellKind::Error => {
                DisplayName::Invalid(self.locate(&error_cell(row.text(column)), row, column, place))
            }
            Some(column) => DisplayName::Given(row.text(column)),
            None => DisplayName::Missing,
        }
    }

    fn add_properties(&self, row: &Row, place: &str, builder: &mut AttributesBuilder, secrets: &mut Secrets) {
        builder.reserve(self.stored.len());
        for stored @ Stored { column, name, kind, .. } in &self.stored {
            let text = row.text(*column);
            let stays = stored.sift(row, secrets);
            let converted = match (kind, row.kind(*column)) {
                _ if text.is_empty() || !stays => continue,
                (_, CellKind::Error) => Err(error_cell(text)),
                (Some(kind), CellKind::Number) if !matches!(kind.kind, ValueType::Text | ValueType::MultilineText) => {
                    kind.for_stored_number().convert(row.bare_text(*column)).map(|it| (kind.kind, it))
                }
                (Some(kind), _) => kind.convert(text).map(|it| (kind.kind, it)),
                // As a text, `2.125` would leave open whether it is thousands, which the workbook does not.
                (None, CellKind::Number) if is_ambiguous_number(text) => {
                    Notation::plain(ValueType::Double).convert(row.bare_text(*column)).map(|it| (ValueType::Double, it))
                }
                (None, _) => {
                    builder.add_text(name, text);
                    continue;
                }
            };
            match converted {
                Ok((kind, text)) => builder.add(name, kind, false, &[text]),
                Err(cause) => builder.add_invalid(name, self.locate(&cause, row, *column, place)),
            }
        }
    }

    fn locate(&self, cause: &str, row: &Row, column: usize, place: &str) -> String {
        format!("{place} {}, {}: {cause}", row.number, self.descriptions[column])
    }
}

/// `--column` and `--match` name their two sides in opposite orders, so people swap them. The error then says so.
fn given_column(header: &Header, given: &Column) -> Result<usize> {
    header.column(&given.field).map_err(|error| {
        let looks_swapped = given.name.as_deref().is_some_and(|name| header.position(name).is_some());
        if !looks_swapped {
            return error;
        }
        error.then(message![". ", Setting::Column, " takes COLUMN=NAME, and ", Setting::Match, " NAME=COLUMN"])
    })
}

pub fn error_cell(text: &str) -> String {
    format!("the cell shows the error {text}")
}
