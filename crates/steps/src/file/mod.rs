//! Reads an integration from YAML.
//!
//! What is loaded is an outline: it shows the steps, and cannot run. Each run reads the [`Definition`] anew, with the
//! values that its variables and files have then. So a missing secret fails only that run, and a rotated one needs no
//! restart.

mod build;
pub(super) mod endpoint;
pub(super) mod format;
pub(super) mod inputs;
pub(super) mod route;
pub(super) mod scope;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde_saphyr::Spanned;
use stratigraph_model::{Error, Result, check_layer_id};
use stratigraph_text::{decode, read_yaml};

use self::build::{Built, build, header};
use self::format::File;
use self::inputs::{Assignment, Inputs, Supplied};
use self::scope::Label;
use super::api::settings::Settings;
use super::connectors::Connector;
use super::local::Environment;
pub use super::local::Host;
use super::patterns::Surroundings;
use super::template::{Template, Values};
use super::{Api, Integration, Scoping};

/// What the command line adds to a file.
#[derive(Default)]
pub struct Overrides {
    pub layer: Option<String>,
    /// These take the place of the file's own values for the same inputs.
    pub with: BTreeMap<String, Vec<String>>,
}

pub(super) struct Definition {
    host: Host,
    text: String,
    /// The file's own.
    folder: PathBuf,
    overrides: Overrides,
}

pub(super) struct Prepared {
    pub integration: Integration,
    /// If its source has named its scope.
    pub label: Option<Label>,
}

/// `path` is where the file is.
pub fn load(host: Host, bytes: &[u8], path: &Path, overrides: Overrides) -> Result<Integration> {
    let folder = std::path::absolute(path).map_err(Error::invalid)?.parent().map(Path::to_owned).unwrap_or_default();
    Definition { host, text: decode(bytes)?.into_owned(), folder, overrides }.outline()
}

/// As [`load`], for a file in the working folder that only says `use: NAME`.
pub fn load_connector(name: &str, overrides: Overrides) -> Result<Integration> {
    let name = Connector::named(name)?.name;
    load(Host::Command, format!("id: {name}\nuse: {name}").as_bytes(), Path::new(name), overrides)
}

/// The text of `integration.schema.json`.
pub fn json_schema() -> String {
    format!("{:#}", schemars::schema_for!(File).as_value())
}

impl Definition {
    fn outline(self) -> Result<Integration> {
        let file = self.file()?;
        let scoping = match &file.scope {
            _ if file.scope_from.is_some() => Scoping::Varying,
            Some(scope) if scope.value.places().any(|place| file.has_input(place.name)) => Scoping::Varying,
            Some(scope) => Scoping::Label(self.label_so_far(&scope.value)),
            None => Scoping::Whole,
        };
        let Built { integration, .. } = build(file, Surroundings::default())?;
        Ok(Integration { scoping, definition: Some(Arc::new(self)), ..integration })
    }

    /// A scope that cannot be filled in stays as it is written.
    fn label_so_far(&self, scope: &Template) -> String {
        let filled = scope.fill(&Values::in_folder(self.folder.clone()));
        filled.map_or_else(|_| scope.as_written().to_owned(), |label| label.text)
    }

    /// With the connector that it uses, if any.
    fn file(&self) -> Result<File> {
        let mut file = read_yaml::<File>(&self.text)?;
        if let Some(name) = file.connector.clone() {
            header(&file)?;
            file = file.on_top_of(Connector::named(&name)?.file()?)?;
        }
        if let Some(layer) = &self.overrides.layer {
            check_layer_id(layer)?;
            file.layer = Some(Spanned { value: layer.clone(), ..file.id.clone() });
        }
        Ok(file)
    }

    pub fn has_inputs(&self) -> bool {
        self.file().is_ok_and(|file| !file.inputs.is_empty())
    }

    /// Finds what would make every run fail, and reads no source.
    pub fn check(&self) -> Result<()> {
        self.assignments()?.into_iter().take(1).try_for_each(|first| self.build(first.values).map(drop))
    }

    pub fn assignments(&self) -> Result<Vec<Assignment>> {
        let file = self.file()?;
        let inputs = Inputs { specs: &file.inputs, derived: &file.derived, folder: &self.folder };
        let own = file.with.iter().filter(|(name, _)| !self.overrides.with.contains_key(*name)).collect_vec();
        let own_counts = own.iter().map(|(name, values)| (*name, values.all().len()));
        inputs.check(own_counts.chain(self.overrides.with.iter().map(|(name, values)| (name, values.len()))))?;

        let typed_in = std::env::current_dir().map_err(Error::invalid)?;
        let typed = |(name, values): (&String, &Vec<String>)| {
            (name.clone(), Supplied { values: values.clone(), origin: &typed_in })
        };
        let mut supplied: BTreeMap<String, Supplied> = self.overrides.with.iter().map(typed).collect();
        let outside = Values::in_folder(self.folder.clone());
        for (name, templates) in own {
            let filled = templates.all().iter().map(|template| template.fill(&outside).map(|filled| filled.text));
            let values = filled.try_collect().map_err(|error: Error| error.at(format_args!("with.{name}")))?;
            supplied.insert(name.clone(), Supplied { values, origin: &self.folder });
        }
        inputs.assign(&supplied)
    }

    /// One part of a run, ready to run. Its scope may take a first look at its source.
    pub async fn prepare(&self, values: Values) -> Result<Prepared> {
        let Built { mut integration, labelling, surroundings } = self.build(values)?;
        let Some(labelling) = labelling else { return Ok(Prepared { integration, label: None }) };
        let label = labelling.label(&surroundings).await?;
        integration.scoping = Scoping::Label(label.text.clone());
        integration.is_partial = label.is_partial;
        Ok(Prepared { integration, label: Some(label) })
    }

    /// Whether several parts of a run may turn out to have one scope.
    pub fn takes_scopes_from_files(&self) -> bool {
        self.file().is_ok_and(|file| file.scope_from.is_some() && file.inputs.values().any(|it| it.each && it.path))
    }

    fn build(&self, values: Values) -> Result<Built> {
        let file = self.file()?;
        let environment = match &file.env {
            Some(env) => Environment::new(self.host, &env.value, &values).map_err(|it| on_line(env, it.at("env")))?,
            None => Environment::new(self.host, &BTreeMap::new(), &values)?,
        };
        let connect = |api: &Spanned<Settings>| {
            let settings = Settings { values: values.clone(), environment: environment.clone(), ..api.value.clone() };
            Api::of(&settings).map_err(|error| on_line(api, error.at("api")))
        };
        let api = file.api.as_ref().map(connect).transpose()?;
        let fill = |scope: &Spanned<Template>| scope.value.fill(&values).map_err(|it| on_line(scope, it.at("scope")));
        let label = file.scope.as_ref().map(fill).transpose()?;
        let mut built = build(file, Surroundings::new(api, values, environment)?)?;
        built.integration.scoping = label.map_or(Scoping::Whole, |label| Scoping::Label(label.text));
        Ok(built)
    }
}

fn on_line<T>(place: &Spanned<T>, error: Error) -> Error {
    error.at(format_args!("line {}", place.referenced.line()))
}
