//! Lists that come from this machine: from files, or from the output of a command.
//!
//! Only an integration's file can name these. No request to the server does.

mod command;
mod files;
mod places;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::File;
use stratigraph_sources::records::{Columns, Items, Reading, Syntax, read_items};

use self::command::Program;
use self::files::Files;

/// Reads records from files, in place of `get`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileSpec {
    /// A path or a glob, relative to this file. With `forEach`, {id} stands for that value of the parent.
    path: String,
    /// By default, what each file's extension says.
    format: Option<Syntax>,
    /// The sheet of a workbook. By default the only one with the key's column.
    sheet: Option<String>,
    /// Where the list is in JSON, YAML or XML. By default the document itself.
    items: Option<String>,
    /// The encoding of a file that is not UTF-8, such as windows-1252.
    encoding: Option<String>,
    /// The delimiter of a CSV file, if it is no comma, semicolon, tab or bar.
    delimiter: Option<String>,
    /// Lets a file without records remove the step's entities.
    #[serde(default)]
    allow_empty: bool,
}

/// Reads records from what a program prints, in place of `get`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CommandSpec {
    /// The program and its arguments, with no shell. With `forEach`, {id} stands for that value of the parent.
    run: Vec<String>,
    /// What it prints. By default JSON.
    format: Option<Syntax>,
    /// The sheet of a workbook. By default the only one with the key's column.
    sheet: Option<String>,
    /// Where the list is in JSON, YAML or XML. By default the document itself.
    items: Option<String>,
    /// The encoding of output that is not UTF-8, such as windows-1252.
    encoding: Option<String>,
    /// The delimiter of CSV, if it is no comma, semicolon, tab or bar.
    delimiter: Option<String>,
    /// Lets output without records remove the step's entities.
    #[serde(default)]
    allow_empty: bool,
    /// After this long the program is killed, and the step fails. By default 300.
    timeout_seconds: Option<u32>,
}

pub struct Local {
    origin: Origin,
    syntax: Option<Syntax>,
    reading: Reading,
    allows_empty: bool,
}

enum Origin {
    Files(Files),
    Program(Program),
}

/// What a step asks of its files or its command.
pub struct Demand<'a> {
    /// The folder of the integration's file.
    pub folder: &'a Path,
    /// Its raw data.
    pub parent: Option<&'a Value>,
    pub columns: Columns,
    pub allows_empty: bool,
}

impl Local {
    pub fn of_file(spec: FileSpec) -> Self {
        let FileSpec { path, format, sheet, items, encoding, delimiter, allow_empty } = spec;
        let reading = Reading { sheet, items, encoding, delimiter };
        Self { origin: Origin::Files(Files::new(path)), syntax: format, reading, allows_empty: allow_empty }
    }

    pub fn of_command(spec: CommandSpec) -> Result<Self> {
        let CommandSpec { run, format, sheet, items, encoding, delimiter, allow_empty, timeout_seconds } = spec;
        Ok(Self {
            origin: Origin::Program(Program::new(run, timeout_seconds)?),
            syntax: format.or(Some(Syntax::Json)),
            reading: Reading { sheet, items, encoding, delimiter },
            allows_empty: allow_empty,
        })
    }

    /// Takes the `items` that the step has beside its `file` or `command`.
    pub fn with_items(mut self, items: Option<&str>) -> Result<Self> {
        if items.is_some() && self.reading.items.is_some() {
            return Err(Error::invalid("it is given twice").at("items"));
        }
        self.reading.items = self.reading.items.or(items.map(str::to_owned));
        Ok(self)
    }

    /// Gives all records or none, as a part of them must not pass for the whole.
    pub async fn read(&self, demand: Demand<'_>) -> Result<Items> {
        let files = match &self.origin {
            Origin::Files(files) => files.read(demand.folder, demand.parent).await?,
            Origin::Program(program) => vec![program.output(demand.folder, demand.parent).await?],
        };
        // Many a parent has no children.
        let allows_empty = self.allows_empty || demand.allows_empty || demand.parent.is_some();
        let syntax = self.syntax;
        let reading = self.reading.clone();
        let parse = move || parse(&files, syntax, &reading, &demand.columns, allows_empty);
        tokio::task::spawn_blocking(parse).await.map_err(Error::internal)?
    }
}

fn parse(
    files: &[File],
    syntax: Option<Syntax>,
    reading: &Reading,
    columns: &Columns,
    allows_empty: bool,
) -> Result<Items> {
    let mut all = Items::default();
    for file in files {
        let syntax = syntax.map_or_else(|| Syntax::of_file(&file.name), Ok)?;
        let read = read_items(file, syntax, reading, columns)?;
        if read.items.is_empty() && !allows_empty {
            return Err(Error::invalid("it has no records; if that may be right, set allowEmpty").in_file(&file.name));
        }
        all.items.extend(read.items);
        all.issues.extend(read.issues);
    }
    Ok(all)
}
