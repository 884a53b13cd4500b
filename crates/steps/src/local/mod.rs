//! Lists that come from this machine: from files, or from the output of a command.
//!
//! Only an integration's file can name these. No request to the server does.

mod command;
mod environment;
mod files;
mod places;

use std::sync::Arc;

use jmespath::Rcvar;
use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Error, Result};
use stratigraph_sources::File;
use stratigraph_sources::records::{Columns, Items, Parsed, Reading, Syntax};
use stratigraph_sources::signs::{Doubt, SavedReplies};

use self::command::Invocation;
pub use self::command::Program;
pub use self::environment::{Environment, Host};
pub use self::files::paths_of;
use crate::memo::Memo;
use crate::template::{Template, Values, hide};

/// Reads records from files, in place of `get`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FileSpec {
    /// A path or a glob, relative to this file. With `forEach`, {id} stands for that value of the parent, and
    /// ${name} for an input.
    path: Template,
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
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CommandSpec {
    /// The program and its arguments, with no shell. With `forEach`, {id} stands for that value of the parent. An
    /// argument with an input that was left out is left out too.
    run: Vec<Template>,
    /// What the program reads, such as a password that other users should not see among its arguments.
    stdin: Option<Template>,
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
    Files(Template),
    Program(Program),
}

/// What an origin gave, by its [`Local::identity`] and the values that were filled in.
pub type Outputs = Memo<(String, Vec<String>), Result<Arc<[Parsed]>>>;

/// What a step asks of its files or its command.
pub struct Demand<'a> {
    pub values: &'a Values,
    pub environment: &'a Environment,
    /// Its raw data.
    pub parent: Option<&'a Rcvar>,
    pub columns: Columns,
    pub allows_empty: bool,
    /// For an origin that several steps read.
    pub outputs: Option<&'a Outputs>,
}

impl Local {
    pub fn of_file(spec: FileSpec) -> Self {
        let FileSpec { path, format, sheet, items, encoding, delimiter, allow_empty, ignore_sign } = spec;
        let reading = Reading { sheet, items, encoding, delimiter };
        let format = Format { syntax: format, reading, ignored_signs: ignore_sign, allows_empty: allow_empty };
        Self { origin: Origin::Files(path), format }
    }

    pub fn of_command(spec: CommandSpec) -> Result<Self> {
        let CommandSpec {
            run,
            stdin,
            format,
            sheet,
            items,
            encoding,
            delimiter,
            allow_empty,
            ignore_sign,
            timeout_seconds,
        } = spec;
        let format = Format {
            syntax: format.or(Some(Syntax::Json)),
            reading: Reading { sheet, items, encoding, delimiter },
            ignored_signs: ignore_sign,
            allows_empty: allow_empty,
        };
        Ok(Self { origin: Origin::Program(Program::new(run, stdin, timeout_seconds)?), format })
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

    /// Two steps with the same one get the same documents, whichever lists they take from those.
    pub fn identity(&self) -> String {
        let origin = match &self.origin {
            Origin::Files(path) => path.as_written().to_owned(),
            Origin::Program(program) => program.identity(),
        };
        format!("{:?}", (origin, self.format.syntax, &self.format.reading.encoding))
    }

    pub fn allows_empty(&self) -> bool {
        self.format.allows_empty
    }

    /// A file that cannot be read gives no records at all, as a part of them must not pass for the whole.
    pub async fn read(&self, demand: Demand<'_>) -> Result<Records> {
        let Demand { values, environment, parent, .. } = demand;
        let program = match &self.origin {
            Origin::Program(program) => program,
            Origin::Files(path) => {
                let patterns = files::patterns(path, values, parent)?;
                return self.records(patterns.clone(), files::read_all(&values.folder, patterns), demand).await;
            }
        };
        let invocation = program.invocation(values, environment, parent)?;
        let Invocation { arguments, secrets, .. } = &invocation;
        let output = async { Ok(vec![program.output(&invocation, &values.folder, environment).await?]) };
        // A message may quote what a command has printed, and so its credential.
        let hide = |text: &str| hide(text, secrets);
        let mut records = self.records(arguments.clone(), output, demand).await.map_err(|it| it.map_text(hide))?;
        for issue in &mut records.read.issues {
            issue.subject = hide(&issue.subject);
            issue.message = hide(&issue.message);
        }
        Ok(records)
    }

    /// `filled` tells these files from those that the same origin gives for another parent.
    async fn records(
        &self,
        filled: Vec<String>,
        files: impl Future<Output = Result<Vec<File>>>,
        demand: Demand<'_>,
    ) -> Result<Records> {
        let parse = async {
            let (format, files) = (self.format.clone(), files.await?);
            off_thread(move || files.into_iter().map(|file| format.parse(file)).collect()).await
        };
        let parsed = match demand.outputs {
            Some(outputs) => outputs.get((self.identity(), filled), parse).await?,
            None => parse.await?,
        };
        let mut format = self.format.clone();
        // Many a parent has no children.
        format.allows_empty |= demand.allows_empty || demand.parent.is_some();
        off_thread(move || format.records(&parsed, &demand.columns)).await
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

impl Format {
    fn parse(&self, file: File) -> Result<Parsed> {
        let syntax = self.syntax.map_or_else(|| Syntax::of_file(&file.name), Ok)?;
        Parsed::new(file, syntax, &self.reading)
    }

    fn records(&self, files: &[Parsed], columns: &Columns) -> Result<Records> {
        let mut all = Items::default();
        let mut replies = SavedReplies::new(&self.ignored_signs);
        for file in files {
            let read = file.items(&self.reading, columns, &mut replies)?;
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
