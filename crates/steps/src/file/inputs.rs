//! A file's inputs: checks the values that it is given, and makes one set of them for each part of a run.
//!
//! Two regions and one profile give two parts, `region=a` and `region=b`, which both have the profile.

use std::collections::BTreeMap;
use std::path::Path as FilePath;

use indexmap::IndexMap;
use itertools::Itertools;
use jmespath::Rcvar;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use stratigraph_model::{Cause, Error, Result, quoted};
use stratigraph_sources::expression::searchable;

use crate::api::settings::Path;
use crate::local::paths_of;
use crate::template::{Input, Template, Values};

/// The values that an input is given.
pub struct Supplied<'a> {
    pub values: Vec<String>,
    /// Paths are relative to this.
    pub origin: &'a FilePath,
}

/// A value that whoever runs the file gives it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputSpec {
    /// What it is, for people.
    pub description: Option<String>,
    /// The file cannot run without it.
    #[serde(default)]
    pub required: bool,
    /// Its value if none is given, such as `${NETBOX_URL}`.
    pub default: Option<Template>,
    /// It may have several values, and the steps run once for each, in a scope of its own.
    #[serde(default)]
    pub each: bool,
    /// It names files, perhaps by a glob or a folder, relative to where it is given.
    #[serde(default)]
    pub path: bool,
    /// Messages do not show it.
    #[serde(default)]
    pub secret: bool,
}

/// The inputs of one part of a run.
pub struct Assignment {
    /// The values that tell it from the others.
    pub title: String,
    pub values: Values,
}

pub struct Inputs<'a> {
    pub specs: &'a IndexMap<String, InputSpec>,
    /// The file's `let`.
    pub derived: &'a IndexMap<String, Path>,
    /// The folder of the file.
    pub folder: &'a FilePath,
}

impl Inputs<'_> {
    /// Finds the mistakes that show without the environment.
    pub fn check<'n>(&self, given: impl IntoIterator<Item = (&'n String, usize)>) -> Result<()> {
        let counts: BTreeMap<&String, usize> = given.into_iter().collect();
        if let Some(unknown) = counts.keys().find(|name| !self.specs.contains_key(**name)) {
            let known = if self.specs.is_empty() { "none".to_owned() } else { self.specs.keys().join(", ") };
            return Err(Error::invalid(format_args!("there is no input {}; it has {known}", quoted(unknown))));
        }
        for (name, spec) in self.specs {
            let count = counts.get(name).copied().unwrap_or_default();
            if count > 1 && !spec.each && !spec.path {
                return Err(Error::invalid(format_args!("the input {name} takes one value, and has {count}")));
            }
            if count == 0 && spec.required && spec.default.is_none() {
                let about = spec.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
                return Err(Error::invalid(format_args!("the input {name} is missing{about}")));
            }
        }
        Ok(())
    }

    pub fn assign(&self, given: &BTreeMap<String, Supplied>) -> Result<Vec<Assignment>> {
        let mut all = vec![Assignment { title: String::new(), values: Values::in_folder(self.folder.to_owned()) }];
        for (name, spec) in self.specs {
            let values = match given.get(name).filter(|given| !given.values.is_empty()) {
                Some(Supplied { values, origin }) => spec.settle(values, origin),
                None => spec.default_in(self.folder).and_then(|values| spec.settle(&values, self.folder)),
            };
            let values = values.map_err(|error| error.at(format_args!("the input {name}")))?;
            let choices = if spec.each && !values.is_empty() { values.chunks(1).collect() } else { vec![&values[..]] };
            all = all.iter().cartesian_product(choices).map(|(it, choice)| it.with(name, spec, choice)).collect();
        }
        all.iter_mut().try_for_each(|assignment| self.derive(&mut assignment.values))?;
        Ok(all)
    }

    fn derive(&self, values: &mut Values) -> Result<()> {
        for (name, path) in self.derived {
            let value = path.scalar_of(&as_object(values)?).map_err(|error| error.at(format_args!("let.{name}")))?;
            let is_secret = |field: &&str| values.inputs.get(*field).is_some_and(|input| input.is_secret);
            let is_secret = path.top_fields().iter().any(is_secret);
            values.inputs.insert(name.clone(), Input { values: value.into_iter().collect(), is_secret });
        }
        Ok(())
    }
}

impl InputSpec {
    fn default_in(&self, folder: &FilePath) -> Result<Vec<String>> {
        match self.default.as_ref().map(|default| default.fill(&Values::in_folder(folder.to_owned()))) {
            Some(Ok(filled)) => Ok(vec![filled.text]),
            Some(Err(error)) if self.required => Err(error.at("it is not given")),
            Some(Err(_)) | None => Ok(Vec::new()),
        }
    }

    fn settle(&self, values: &[String], origin: &FilePath) -> Result<Vec<String>> {
        // That is most often a variable of a shell script that was not set.
        if values.iter().any(|value| value.trim().is_empty()) {
            return Err(Error::invalid("it is empty").because(Cause::MissingValue));
        }
        if !self.path {
            return Ok(values.iter().map(|value| value.trim().to_owned()).unique().collect());
        }
        // What names no file stays as it is, so that it fails only the part that reads it.
        let paths =
            values.iter().flat_map(|value| paths_of(origin, value).unwrap_or_else(|_| vec![origin.join(value)]));
        Ok(paths.map(|path| path.to_string_lossy().into_owned()).unique().collect())
    }
}

impl Assignment {
    fn with(&self, name: &str, spec: &InputSpec, choice: &[String]) -> Self {
        let mut values = self.values.clone();
        values.inputs.insert(name.to_owned(), Input { values: choice.to_vec(), is_secret: spec.secret });
        let title = match choice {
            [value] if spec.each && !spec.secret => {
                let short = FilePath::new(value).strip_prefix(&values.folder).ok().and_then(FilePath::to_str);
                format!("{} {name}={}", self.title, short.unwrap_or(value))
            }
            _ => self.title.clone(),
        };
        Self { title: title.trim_start().to_owned(), values }
    }
}

/// For expressions. An input that was left out is null.
pub fn as_object(values: &Values) -> Result<Rcvar> {
    let field = |input: &Input| match input.values.as_slice() {
        [] => Value::Null,
        [only] => only.as_str().into(),
        several => several.into(),
    };
    let fields: Map<String, Value> = values.inputs.iter().map(|(name, input)| (name.clone(), field(input))).collect();
    searchable(&fields.into())
}
