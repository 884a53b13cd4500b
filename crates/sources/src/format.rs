//! The formats of files, and the one interface of their converters.

use bytes::Bytes;
use jmespath::Rcvar;
use stratigraph_model::{Budget, Code, Error, Payload, Result, Scratch, Setting, SourceKind, message};
use stratigraph_text::decode_as;

use super::records::{self, Syntax};
use super::{ansible, context, insight, raw};

pub const MAX_FILES: usize = 100_000;

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub bytes: Bytes,
}

/// What kind of files an ingest gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// A payload in raw JSON; for a context, any JSON.
    #[default]
    Payload,
    /// Ansible facts, one file for each host.
    Ansible,
    /// Insight Discovery's XML.
    Insight,
    /// Records in a table, with commas, semicolons, tabs or bars.
    #[strum(to_string = "csv", serialize = "tsv")]
    Csv,
    /// Records in a workbook: .xlsx, .xls or .ods.
    #[strum(to_string = "xlsx", serialize = "xls", serialize = "ods")]
    Xlsx,
    /// Records in JSON.
    Json,
    /// Records in JSON Lines.
    Jsonl,
    /// Records in YAML.
    Yaml,
    /// Records in XML.
    Xml,
    /// The entries of a directory, in LDIF.
    Ldif,
}

/// How files become a payload, where no context does that.
#[derive(Clone, Default)]
pub struct Conversion {
    pub format: Format,
    pub ansible: ansible::Options,
    pub records: records::Options,
    /// The fields of a saved reply that look like signs of more, and are none.
    pub ignored_signs: Vec<String>,
}

impl Conversion {
    pub fn convert(&self, files: &[File], destination: &records::Destination, budget: &Budget) -> Result<Payload> {
        use Format::{Ansible, Csv, Insight, Json, Jsonl, Ldif, Payload, Xlsx, Xml, Yaml};
        match self.format {
            Ansible | Insight if self.reads_records() => Err(Error::saying(
                Code::InvalidInput,
                message![Setting::Key, " and the other options for records have no use with this format"],
            )),
            Ansible => ansible::convert(files, &self.ansible, budget),
            Insight => insight::convert(files, budget),
            Payload if !self.reads_records() => match files {
                [only] => only.read(raw::read),
                _ => Err(Error::invalid(format_args!("a payload is one file, and these are {}", files.len()))),
            },
            // With the default format, each file's extension tells its syntax.
            Payload | Csv | Xlsx | Json | Jsonl | Yaml | Xml | Ldif => {
                records::convert(files, self.format.syntax(), &self.records, &self.ignored_signs, destination, budget)
            }
        }
    }

    pub fn reads_records(&self) -> bool {
        self.format.syntax().is_some() || self.records != records::Options::default()
    }

    pub fn reads_table(&self, file: &File) -> bool {
        self.reads_records() && self.format.syntax().or(Syntax::of_file(&file.name).ok()).is_some_and(Syntax::is_table)
    }

    pub fn source(&self) -> SourceKind {
        match self.format {
            Format::Ansible => SourceKind::Ansible,
            Format::Insight => SourceKind::Insight,
            _ if self.reads_records() => SourceKind::Records,
            _ => SourceKind::Raw,
        }
    }
}

impl Format {
    fn syntax(self) -> Option<Syntax> {
        match self {
            Self::Payload | Self::Ansible | Self::Insight => None,
            Self::Csv => Some(Syntax::Csv),
            Self::Xlsx => Some(Syntax::Xlsx),
            Self::Json => Some(Syntax::Json),
            Self::Jsonl => Some(Syntax::Jsonl),
            Self::Yaml => Some(Syntax::Yaml),
            Self::Xml => Some(Syntax::Xml),
            Self::Ldif => Some(Syntax::Ldif),
        }
    }

    /// What a context's expression gets.
    pub fn documents(self, files: &[File], scratch: &Scratch) -> Result<Rcvar> {
        match self {
            Self::Payload | Self::Ansible => context::documents(files, scratch),
            Self::Insight => insight::documents(files, scratch),
            Self::Csv | Self::Xlsx | Self::Json | Self::Jsonl | Self::Yaml | Self::Xml | Self::Ldif => {
                Err(Error::invalid("a context reads JSON or Insight's XML; for records, use ")
                    .then(message![Setting::Key, " in its place"]))
            }
        }
    }
}

impl File {
    #[cfg(any(test, feature = "testing"))]
    pub fn new(name: &str, text: impl ToString) -> Self {
        Self { name: name.to_owned(), bytes: text.to_string().into() }
    }

    /// Whether a file of this name lies in a folder only by the way: it is hidden, an editor's backup, or the lock
    /// that Excel holds on an open workbook.
    pub fn is_incidental(name: &std::ffi::OsStr) -> bool {
        matches!(name.as_encoded_bytes(), [b'.', ..] | [.., b'~'] | [b'~', b'$', ..])
    }

    /// Reads it as text, and XML in the encoding that it declares. An error names the file.
    pub fn read<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let encoding = crate::xml::declared_encoding(&self.bytes).unwrap_or(encoding_rs::UTF_8);
        decode_as(&self.bytes, encoding, || "save the file as UTF-8".into())
            .and_then(|text| read(&text))
            .map_err(|error| error.in_file(&self.name))
    }
}
