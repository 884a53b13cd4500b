//! Reads an integration from YAML. Every mistake is found here, before any request.

pub(super) mod endpoint;
pub(super) mod format;
pub(super) mod route;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use serde_saphyr::Spanned;
use stratigraph_model::{Cause, Error, Result, check_layer_id, quoted};
use stratigraph_text::{decode, read_yaml};

use self::format::{File, StepSpec};
use super::api::settings::Settings;
use super::graph::{self, StepFault};
use super::local::{Environment, Host};
use super::patterns::{Pattern, Surroundings};
use super::template::Template;
use super::{Api, Integration, Step};

const MAX_STEPS: usize = 1000;

/// An integration's file, for a server to read anew at each run.
pub(super) struct Definition {
    bytes: Vec<u8>,
    path: PathBuf,
}

/// An integration that is ready to run, with the values from outside filled in. `path` is where the file is.
pub fn read(bytes: &[u8], path: &Path) -> Result<Integration> {
    read_on(Host::Command, bytes, path)
}

/// An integration whose values from outside are filled in at each run, by [`Integration::prepared`]. So a secret
/// that is missing fails only its runs, and one that is rotated needs no restart.
pub fn read_for_server(bytes: Vec<u8>, path: &Path) -> Result<Integration> {
    let outline = outline(&bytes, path)?;
    let definition = Definition { bytes, path: path.to_owned() };
    match definition.read() {
        Err(error) if error.cause != Cause::MissingValue => Err(error),
        _ => Ok(Integration { definition: Some(definition), ..outline }),
    }
}

impl Definition {
    pub fn read(&self) -> Result<Integration> {
        read_on(Host::Server, &self.bytes, &self.path)
    }
}

fn read_on(host: Host, bytes: &[u8], path: &Path) -> Result<Integration> {
    let file = read_yaml::<File>(&decode(bytes)?)?;
    let folder = folder_of(path)?;
    let connect = |api: &Spanned<Settings>| {
        Api::of(&Settings { folder: folder.clone(), ..api.value.clone() })
            .map_err(|error| on_line(api, error.at("api")))
    };
    let api = file.api.as_ref().map(connect).transpose()?;
    let environment = match &file.env {
        Some(env) => Environment::new(host, &env.value, &folder).map_err(|error| on_line(env, error.at("env")))?,
        None => Environment::new(host, &BTreeMap::new(), &folder)?,
    };
    let fill = |scope: &Spanned<Template>| scope.value.fill(&folder).map_err(|error| on_line(scope, error.at("scope")));
    let scope = file.scope.as_ref().map(fill).transpose()?.map(|label| label.text);
    Ok(Integration { scope, ..integration(file, Surroundings { api, folder, environment })? })
}

fn folder_of(path: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(path).map_err(Error::invalid)?.parent().map(Path::to_owned).unwrap_or_default())
}

/// An integration that can only be looked at, and so needs no environment. A scope that cannot be filled in stays
/// as it is written.
pub fn outline(bytes: &[u8], path: &Path) -> Result<Integration> {
    let file = read_yaml::<File>(&decode(bytes)?)?;
    let folder = folder_of(path)?;
    let label =
        |scope: &Template| scope.fill(&folder).map_or_else(|_| scope.as_written().to_owned(), |label| label.text);
    let scope = file.scope.as_ref().map(|scope| label(&scope.value));
    Ok(Integration { scope, ..integration(file, Surroundings::default())? })
}

/// The text of `integration.schema.json`.
pub fn json_schema() -> String {
    format!("{:#}", schemars::schema_for!(File).as_value())
}

fn integration(file: File, surroundings: Surroundings) -> Result<Integration> {
    let default_layer = file.id.value.replace('-', "_");
    let bad_id = |_| on_line(&file.id, Error::invalid("it may have only a-z, 0-9, _ and -").at("id"));
    check_layer_id(&default_layer).map_err(bad_id)?;
    if let Some(layer) = &file.layer {
        check_layer_id(&layer.value).map_err(|error| on_line(layer, error))?;
    }
    if let Some(api) = &file.api {
        api.value.paging.iter().try_for_each(|paging| paging.check().map_err(|error| on_line(api, error)))?;
    }
    if !(1..=MAX_STEPS).contains(&file.steps.len()) {
        return Err(Error::invalid(format_args!("there must be from 1 to {MAX_STEPS}")).at("steps"));
    }
    if let Some(percent) = file.max_removal_percent.as_ref().filter(|it| !(0.0..=100.0).contains(&it.value)) {
        return Err(on_line(percent, Error::invalid("it must be between 0 and 100").at("maxRemovalPercent")));
    }
    let schedule =
        file.schedule.map(|text| text.value.parse().map_err(|error: Error| on_line(&text, error.at("schedule"))));
    Ok(Integration {
        id: file.id.value,
        layer: file.layer.map_or(default_layer, |layer| layer.value),
        scope: None,
        read_layers: file.read_layers,
        schedule: schedule.transpose()?,
        max_removal_percent: file.max_removal_percent.map(|percent| percent.value),
        removes_missing_fields: file.remove_missing_fields,
        definition: None,
        steps: steps(file.steps, file.api.is_some(), &Arc::new(surroundings))?,
    })
}

fn steps(specs: Vec<Spanned<StepSpec>>, has_api: bool, surroundings: &Arc<Surroundings>) -> Result<Vec<Step>> {
    let lines = specs.iter().map(|spec| spec.referenced.line()).collect_vec();
    let mut specs = specs.into_iter().map(|spec| spec.value).collect_vec();
    let at = |i: usize, id: &str, error: Error| error.at(format_args!("line {}: step {}", lines[i], quoted(id)));
    let patterns =
        specs.iter_mut().enumerate().map(|(i, spec)| Pattern::take(spec).map_err(|error| at(i, &spec.id, error)));
    let patterns: Vec<Arc<Pattern>> = patterns.map_ok(Arc::new).try_collect()?;

    let mut steps = Vec::new();
    for (i, (spec, pattern)) in specs.iter().zip(&patterns).enumerate() {
        if pattern.calls_api() && !has_api {
            return Err(at(i, &spec.id, Error::invalid("it has get or post, so the file needs api")));
        }
        let makers = makers_of_needs(i, &patterns).map_err(|error| at(i, &spec.id, error))?;
        let step =
            Arc::clone(pattern).step(&spec.id, Arc::clone(surroundings)).name(spec.name.as_ref().unwrap_or(&spec.id));
        let needs = makers.into_iter().map(|maker| &specs[maker].id).chain(&spec.depends_on);
        steps.push(needs.fold(step, |step, id| step.depends_on(id)));
    }
    graph::ancestors(&steps)
        .map_err(|StepFault(i, message)| Error::invalid(message).at(format_args!("line {}", lines[i])))?;
    Ok(steps)
}

/// The steps that make the types which the step at `position` uses.
fn makers_of_needs(position: usize, patterns: &[Arc<Pattern>]) -> Result<Vec<usize>> {
    let pattern = &patterns[position];
    let makers = |kind: &str| (0..patterns.len()).filter(|i| patterns[*i].made_type() == Some(kind)).collect_vec();
    if let Some(kind) = pattern.made_type()
        && makers(kind).into_iter().any(|i| patterns[i].key_scope() != pattern.key_scope())
    {
        return Err(Error::invalid(format_args!(
            "{} is made under different parents, so its keys may collide",
            quoted(kind)
        )));
    }
    let mut all = Vec::new();
    for kind in pattern.used_types() {
        let makers = makers(kind);
        if makers.is_empty() {
            let known = patterns.iter().filter_map(|each| each.made_type()).unique().join(", ");
            return Err(Error::invalid(format_args!(
                "no step makes {}; the types are {known}. To relate to the CIs of another source, keep the value as a \
                 property and give its kind a link, as docs/relations.md shows",
                quoted(kind)
            )));
        }
        let is_singleton = matches!(makers[..], [only] if matches!(*patterns[only], Pattern::Singleton { .. }));
        if pattern.sole_parent() == Some(kind) && !is_singleton {
            return Err(Error::invalid(format_args!(
                "parent: {} is no singleton, so a key must say which",
                quoted(kind)
            )));
        }
        // Items may have their parents in the same list.
        all.extend(makers.into_iter().filter(|i| *i != position || !matches!(**pattern, Pattern::Entities { .. })));
    }
    Ok(all)
}

fn on_line<T>(place: &Spanned<T>, error: Error) -> Error {
    error.at(format_args!("line {}", place.referenced.line()))
}
