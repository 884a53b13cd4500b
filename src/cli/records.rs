//! The flags of `stratigraph ingest` that say which files it gets, and how to read their records.

use stratigraph_sources::Format;

use super::query::parameters;

/// Each variant's comment is its help.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FileFormat {
    /// A payload in raw JSON; for a context, any JSON
    Payload,
    /// Ansible facts, one file for each host
    Ansible,
    /// Insight Discovery's XML
    Insight,
    /// Records in a table, with commas, semicolons, tabs or bars
    #[value(alias = "tsv")]
    Csv,
    /// Records in a workbook: .xlsx, .xls or .ods
    #[value(aliases = ["xls", "ods"])]
    Xlsx,
    /// Records in JSON
    Json,
    /// Records in JSON Lines
    Jsonl,
    /// Records in YAML
    Yaml,
    /// Records in XML
    Xml,
    /// The entries of a directory, in LDIF
    Ldif,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Records of a table, or of a list in JSON, YAML or XML")]
pub struct RecordArgs {
    /// The column or JMESPath expression that identifies a record; repeat it for a key of several fields
    #[arg(long, value_name = "FIELD")]
    key: Vec<String>,
    /// The field with the display name [default: the key]
    #[arg(long, value_name = "FIELD")]
    name: Option<String>,
    /// The records' _type [default: the layer]
    #[arg(long = "type", value_name = "NAME")]
    kind: Option<String>,
    /// The records' _class, by which the standard kinds know them, such as Host or Service
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
    /// An attribute by which a new record joins a CI of another layer, strongest first; with =FIELD, that field is
    /// stored under this name
    #[arg(long = "match", value_name = "NAME[=FIELD]")]
    matches: Vec<String>,
    /// Renames a field, or gives it a type, such as Integer or Date
    #[arg(long = "column", value_name = "FIELD=NAME[:TYPE]")]
    columns: Vec<String>,
    /// Store only the fields that a flag names
    #[arg(long)]
    only: bool,
    /// The sheet of a workbook [default: the only one with the key's column]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Where the list is, as a JMESPath expression [default: the document itself]
    #[arg(long, value_name = "EXPRESSION")]
    items: Option<String>,
    /// The encoding of a file that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The delimiter of a CSV file, if it is no comma, semicolon, tab or bar
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,
}

impl From<FileFormat> for Format {
    fn from(format: FileFormat) -> Self {
        match format {
            FileFormat::Payload => Self::Payload,
            FileFormat::Ansible => Self::Ansible,
            FileFormat::Insight => Self::Insight,
            FileFormat::Csv => Self::Csv,
            FileFormat::Xlsx => Self::Xlsx,
            FileFormat::Json => Self::Json,
            FileFormat::Jsonl => Self::Jsonl,
            FileFormat::Yaml => Self::Yaml,
            FileFormat::Xml => Self::Xml,
            FileFormat::Ldif => Self::Ldif,
        }
    }
}

impl RecordArgs {
    /// Empty if none of the flags is given.
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let mut given = parameters([
            ("key", self.key.as_slice()),
            ("name", self.name.as_slice()),
            ("type", self.kind.as_slice()),
            ("class", self.class.as_slice()),
            ("match", self.matches.as_slice()),
            ("column", self.columns.as_slice()),
            ("sheet", self.sheet.as_slice()),
            ("items", self.items.as_slice()),
            ("encoding", self.encoding.as_slice()),
            ("delimiter", self.delimiter.as_slice()),
        ]);
        given.extend(self.only.then(|| ("only", true.to_string())));
        given
    }
}
