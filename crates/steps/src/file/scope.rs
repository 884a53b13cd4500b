//! Names a run's scope by what its source has, such as the account or the scanned image.

use chrono::DateTime;
use itertools::Itertools;
use jmespath::{Rcvar, Variable};
use schemars::JsonSchema;
use serde::Deserialize;
use stratigraph_model::{Error, Result};
use stratigraph_sources::records::{Columns, Item};

use super::format::Key;
use super::route::Route;
use crate::api::Unmetered;
use crate::api::settings::Path;
use crate::local::{CommandSpec, FileSpec};
use crate::patterns::{Fetch, Source, SourceSpec, Surroundings};

/// Names the scope by a record of the source. Without a source, the inputs are that record.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScopeSpec {
    pub get: Option<Route>,
    pub file: Option<FileSpec>,
    pub command: Option<CommandSpec>,
    /// One of the file's `sources`.
    pub source: Option<String>,
    /// The scope's label. Of several records, the one with the shortest label counts.
    pub key: Key,
    /// Of several files with one label, only the one for which this is greatest is read.
    pub latest: Option<Path>,
    /// If this is true, the source has only a part of the scope, and the run removes nothing.
    pub partial: Option<Path>,
    /// What makes the run fail before any step.
    #[serde(default)]
    pub refuse: Vec<Refusal>,
}

/// A sort of input that the file cannot use.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refusal {
    /// The run fails if this is true of the record.
    #[serde(rename = "if")]
    pub condition: Path,
    /// What the user is told.
    pub because: String,
}

pub struct Labelling {
    pub source: Source,
    spec: ScopeSpec,
}

#[derive(Clone)]
pub struct Label {
    pub text: String,
    pub is_partial: bool,
    /// The value of `latest`.
    pub age: Option<Rcvar>,
}

impl Labelling {
    pub fn new(mut spec: ScopeSpec, surroundings: &Surroundings) -> Result<Self> {
        let (get, file, command, source) = (spec.get.take(), spec.file.take(), spec.command.take(), spec.source.take());
        let source = Source::new(SourceSpec { get, file, command, source, ..SourceSpec::default() }, surroundings)?;
        source.check_without_parent()?;
        Ok(Self { source, spec })
    }

    pub async fn label(&self, surroundings: &Surroundings) -> Result<Label> {
        let fetch = Fetch {
            meter: &Unmetered,
            surroundings,
            parent: None,
            columns: &Columns::default(),
            expectation: Default::default(),
            allows_empty: false,
        };
        let records = self.source.records(fetch).await?.items;
        let labels: Vec<Option<Label>> = records.iter().map(|record| self.label_of(record)).try_collect()?;
        let shortest = labels.into_iter().flatten().min_by_key(|label| (label.text.len(), label.text.clone()));
        shortest.ok_or_else(|| Error::invalid(format_args!("nothing names the scope at {}", self.spec.key)))
    }

    fn label_of(&self, record: &Item) -> Result<Option<Label>> {
        let ScopeSpec { key, latest, partial, refuse, .. } = &self.spec;
        for Refusal { condition, because } in refuse {
            if condition.holds_for(record)? {
                return Err(Error::invalid(because));
            }
        }
        let is_partial = partial.as_ref().map_or(Ok(false), |partial| partial.holds_for(record))?;
        let age = latest.as_ref().map(|latest| latest.of_item(record)).transpose()?;
        let age = age.filter(|age| !age.is_null()).map(comparable);
        Ok(key.of(record)?.map(|text| Label { text, is_partial, age }))
    }
}

/// Times in different zones do not compare as text.
fn comparable(age: Rcvar) -> Rcvar {
    let time = age.as_string().and_then(|text| DateTime::parse_from_rfc3339(text).ok());
    time.map_or(age, |time| Rcvar::new(Variable::Number(time.timestamp_micros().into())))
}
