//! The formats of files, and the one interface of their converters.

use bytes::Bytes;
use jmespath::Rcvar;

use super::text::decode;
use super::{ansible, context, insight, raw};
use crate::model::{Error, Payload, Result, quoted};

pub const MAX_FILES: usize = 100_000;

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub bytes: Bytes,
}

/// Each variant's comment is its help on the command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Format {
    /// A payload in raw JSON; for a context, any JSON
    #[default]
    Payload,
    /// Ansible facts, one file for each host
    Ansible,
    /// Insight Discovery's XML
    Insight,
}

impl Format {
    pub fn convert(self, files: &[File], ansible: &ansible::Options) -> Result<Payload> {
        match self {
            Self::Payload => match files {
                [only] => only.read(raw::read),
                _ => Err(Error::invalid(format_args!("a payload is one file, and these are {}", files.len()))),
            },
            Self::Ansible => ansible::convert(files, ansible),
            Self::Insight => insight::convert(files),
        }
    }

    /// What a context's expression gets.
    pub fn documents(self, files: &[File]) -> Result<Rcvar> {
        match self {
            Self::Payload | Self::Ansible => context::documents(files),
            Self::Insight => insight::documents(files),
        }
    }

    /// Whether we, and not the sender, write the ID methods. Ours expect the write layer to be read first.
    pub fn is_scan(self) -> bool {
        self != Self::Payload
    }
}

impl File {
    #[cfg(test)]
    pub fn new(name: &str, text: impl ToString) -> Self {
        Self { name: name.to_owned(), bytes: text.to_string().into() }
    }

    /// Reads it as text. An error names the file.
    pub fn read<T>(&self, read: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        decode(&self.bytes).and_then(|text| read(&text)).map_err(|error| error.at(quoted(&self.name)))
    }
}
