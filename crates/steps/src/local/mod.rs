//! Lists that come from this machine: from files, or from the output of a command.
//!
//! Only an integration's file can name these. No request to the server does.

mod command;
mod environment;
mod files;
mod places;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use stratigraph_model::{Error, Result};
use stratigraph_sources::File;
use stratigraph_sources::records::{Columns, Items, Reading, Syntax, read_items};
use stratigraph_sources::signs::{Doubt, SavedReplies};

use self::command::Program;
pub use self::environment::{Environment, Host};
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
    /// Fields around the list that look like signs of more items and are none, such as `count` or `meta.total`.
    #[serde(default)]
    ignore_sign: Vec<String>,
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
    /// Fields around the list that look like signs of more items and are none, such as `count` or `meta.total`.
    #[serde(default)]
    ignore_sign: Vec<String>,
    /// After this long the program is killed, and the step fails. By default 300.
    timeout_seconds: Option<u32>,
}

pub struct Local {
    origin: Origin,
    format: Format,
}

/// How the records are read from what the origin gives.
#[derive(Clone)]
struct Format {
    syntax: Option<Syntax>,
    reading: Reading,
    ignored_signs: Vec<String>,
    allows_empty: bool,
}

pub struct Records {
    pub read: Items,
    /// Why they may not be all.
    pub doubt: Option<Error>,
}

enum Origin {
    Files(Files),
    Program(Program),
}

/// What a step asks of its files or its command.
pub struct Demand<'a> {
    /// The folder of the integration's file.
    pub folder: &'a Path,
    pub environment: &'a Environment,
    /// Its raw data.
    pub parent: Option<&'a Value>,
    pub columns: Columns,
    pub allows_empty: bool,
}

impl Local {
    pub fn of_file(spec: FileSpec) -> Self {
        let FileSpec { path, format, sheet, items, encoding, delimiter, allow_empty, ignore_sign } = spec;
        let reading = Reading { sheet, items, encoding, delimiter };
        let format = Format { syntax: format, reading, ignored_signs: ignore_sign, allows_empty: allow_empty };
        Self { origin: Origin::Files(Files::new(path)), format }
    }

    pub fn of_command(spec: CommandSpec) -> Result<Self> {
        let CommandSpec { run, format, sheet, items, encoding, delimiter, allow_empty, ignore_sign, timeout_seconds } =
            spec;
        let format = Format {
            syntax: format.or(Some(Syntax::Json)),
            reading: Reading { sheet, items, encoding, delimiter },
            ignored_signs: ignore_sign,
            allows_empty: allow_empty,
        };
        Ok(Self { origin: Origin::Program(Program::new(run, timeout_seconds)?), format })
    }

    /// Takes the `items` that the step has beside its `file` or `command`.
    pub fn with_items(mut self, items: Option<&str>) -> Result<Self> {
        let own = &mut self.format.reading.items;
        if items.is_some() && own.is_some() {
            return Err(Error::invalid("it is given twice").at("items"));
        }
        *own = own.take().or(items.map(str::to_owned));
        Ok(self)
    }

    /// A file that cannot be read gives no records at all, as a part of them must not pass for the whole.
    pub async fn read(&self, demand: Demand<'_>) -> Result<Records> {
        let Demand { folder, environment, parent, columns, allows_empty } = demand;
        let files = match &self.origin {
            Origin::Files(files) => files.read(folder, parent).await?,
            Origin::Program(program) => vec![program.output(folder, environment, parent).await?],
        };
        let mut format = self.format.clone();
        // Many a parent has no children.
        format.allows_empty |= allows_empty || parent.is_some();
        let parsed =
            tokio::task::spawn_blocking(move || format.parse(&files, &columns)).await.map_err(Error::internal)?;
        // A message may quote what a command has printed, and so its credential.
        let hide = |text: &str| environment.without_secrets(text);
        let mut records = parsed.map_err(|error| error.map_text(hide))?;
        for issue in &mut records.read.issues {
            issue.subject = hide(&issue.subject);
            issue.message = hide(&issue.message);
        }
        Ok(records)
    }
}

impl Format {
    fn parse(&self, files: &[File], columns: &Columns) -> Result<Records> {
        let mut all = Items::default();
        let mut replies = SavedReplies::new(&self.ignored_signs);
        for file in files {
            let syntax = self.syntax.map_or_else(|| Syntax::of_file(&file.name), Ok)?;
            let read = read_items(file, syntax, &self.reading, columns, &mut replies)?;
            if read.items.is_empty() && !self.allows_empty {
                return Err(
                    Error::invalid("it has no records; if that may be right, set allowEmpty").in_file(&file.name)
                );
            }
            all.items.extend(read.items);
            all.issues.extend(read.issues);
        }
        let doubt = replies.finish().map(|Doubt { place, finding }| {
            Error::invalid(format_args!(
                "{finding}. Read the whole list; if {place} means something else, list it under ignoreSign"
            ))
        });
        Ok(Records { read: all, doubt })
    }
}
