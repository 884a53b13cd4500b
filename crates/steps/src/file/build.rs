//! Checks an integration's file, and makes its steps. Every mistake is found here, before any request.

use std::sync::Arc;

use itertools::Itertools;
use serde_saphyr::Spanned;
use stratigraph_model::{Error, Result, check_layer_id, quoted};

use super::format::{File, StepSpec};
use super::on_line;
use super::scope::Labelling;
use crate::graph::{self, StepFault};
use crate::patterns::{Pattern, Surroundings};
use crate::{Integration, Step};

const MAX_STEPS: usize = 1000;

pub struct Built {
    /// It has no scope yet.
    pub integration: Integration,
    pub labelling: Option<Labelling>,
    pub surroundings: Arc<Surroundings>,
}

pub fn build(mut file: File, mut surroundings: Surroundings) -> Result<Built> {
    let mut integration = header(&file)?;
    if !(1..=MAX_STEPS).contains(&file.steps.len()) {
        return Err(Error::invalid(format_args!("there must be from 1 to {MAX_STEPS}")).at("steps"));
    }
    surroundings.choose_sources(std::mem::take(&mut file.sources))?;
    let labelling = file.scope_from.take().map(|spec| Labelling::new(spec, &surroundings));
    let labelling = labelling.transpose().map_err(|error| error.at("scopeFrom"))?;
    let plan = |spec| Planned::new(spec, file.api.is_some(), &surroundings);
    let planned: Vec<Planned> = file.steps.into_iter().map(plan).try_collect()?;

    let sources = planned.iter().filter_map(|step| step.pattern.source());
    surroundings.share_repeated(sources.chain(labelling.iter().map(|it| &it.source)));
    let surroundings = Arc::new(surroundings);
    integration.steps = (0..planned.len()).map(|position| step(position, &planned, &surroundings)).try_collect()?;
    graph::ancestors(&integration.steps)
        .map_err(|StepFault(i, message)| Error::invalid(message).at(format_args!("line {}", planned[i].line)))?;
    Ok(Built { integration, labelling, surroundings })
}

/// The integration without its steps.
pub fn header(file: &File) -> Result<Integration> {
    let default_layer = file.id.value.replace('-', "_");
    let bad_id = |_| on_line(&file.id, Error::invalid("it may have only a-z, 0-9, _ and -").at("id"));
    check_layer_id(&default_layer).map_err(bad_id)?;
    if let Some(layer) = &file.layer {
        check_layer_id(&layer.value).map_err(|error| on_line(layer, error))?;
    }
    if let Some(api) = &file.api {
        api.value.paging.iter().try_for_each(|paging| paging.check().map_err(|error| on_line(api, error)))?;
    }
    if let Some(percent) = file.max_removal_percent.as_ref().filter(|it| !(0.0..=100.0).contains(&it.value)) {
        return Err(on_line(percent, Error::invalid("it must be between 0 and 100").at("maxRemovalPercent")));
    }
    check_scope(file)?;
    let schedule = |text: &Spanned<String>| text.value.parse().map_err(|it: Error| on_line(text, it.at("schedule")));
    Ok(Integration {
        id: file.id.value.clone(),
        read_layers: file.read_layers.clone(),
        schedule: file.schedule.as_ref().map(schedule).transpose()?,
        max_removal_percent: file.max_removal_percent.as_ref().map(|percent| percent.value),
        removes_missing_fields: file.remove_missing_fields,
        ..Integration::new(file.layer.as_ref().map_or(&default_layer, |layer| &layer.value))
    })
}

/// The parts of a run would replace each other, unless each has a scope of its own.
fn check_scope(file: &File) -> Result<()> {
    let names_it = |name: &str| file.scope.iter().flat_map(|it| it.value.places()).any(|place| place.name == name);
    let unscoped = file.inputs.iter().find(|(name, input)| input.each && !names_it(name));
    match (&file.scope, &file.scope_from, unscoped) {
        (Some(scope), Some(_), _) => Err(on_line(scope, Error::invalid("give either scope or scopeFrom"))),
        (_, None, Some((name, _))) => {
            Err(Error::invalid(format_args!("the input {name} has each, so scope must use it, or give scopeFrom")))
        }
        _ => Ok(()),
    }
}

struct Planned {
    line: u64,
    spec: StepSpec,
    pattern: Arc<Pattern>,
}

impl Planned {
    fn new(spec: Spanned<StepSpec>, has_api: bool, surroundings: &Surroundings) -> Result<Self> {
        let line = spec.referenced.line();
        let mut spec = spec.value;
        let pattern = Pattern::take(&mut spec, surroundings).map_err(|error| in_step(line, &spec, error))?;
        if pattern.calls_api() && !has_api {
            return Err(in_step(line, &spec, Error::invalid("it has get or post, so the file needs api")));
        }
        Ok(Self { line, spec, pattern: Arc::new(pattern) })
    }
}

fn in_step(line: u64, spec: &StepSpec, error: Error) -> Error {
    error.at(format_args!("line {line}: step {}", quoted(&spec.id)))
}

fn step(position: usize, all: &[Planned], surroundings: &Arc<Surroundings>) -> Result<Step> {
    let Planned { line, spec, pattern } = &all[position];
    let makers = makers_of_needs(position, all).map_err(|error| in_step(*line, spec, error))?;
    let step = Arc::clone(pattern).step(&spec.id, Arc::clone(surroundings));
    let step = step.name(spec.name.as_ref().unwrap_or(&spec.id));
    let needs = makers.into_iter().map(|maker| &all[maker].spec.id).chain(&spec.depends_on);
    Ok(needs.fold(step, |step, id| step.depends_on(id)))
}

/// The steps that make the types which the step at `position` uses.
fn makers_of_needs(position: usize, steps: &[Planned]) -> Result<Vec<usize>> {
    let pattern = &steps[position].pattern;
    let makers = |kind: &str| steps.iter().positions(|step| step.pattern.made_type() == Some(kind)).collect_vec();
    if let Some(kind) = pattern.made_type()
        && makers(kind).into_iter().any(|i| steps[i].pattern.key_scope() != pattern.key_scope())
    {
        return Err(Error::invalid(format_args!(
            "{} is made under different parents, so its keys may collide",
            quoted(kind)
        )));
    }
    let is_unstored = |kind: &&str| makers(kind).into_iter().any(|i| !steps[i].pattern.stores_entities());
    if let Some(kind) = pattern.related_types().find(is_unstored) {
        return Err(Error::invalid(format_args!("{} is not stored, so it can have no relationship", quoted(kind))));
    }
    let mut all = Vec::new();
    for kind in pattern.used_types() {
        let makers = makers(kind);
        if makers.is_empty() {
            let known = steps.iter().filter_map(|each| each.pattern.made_type()).unique().join(", ");
            return Err(Error::invalid(format_args!(
                "no step makes {}; the types are {known}. To relate to the CIs of another source, keep the value as a \
                 property and give its kind a link, as docs/reference/relations.md shows",
                quoted(kind)
            )));
        }
        let is_singleton = matches!(makers[..], [only] if matches!(*steps[only].pattern, Pattern::Singleton { .. }));
        if pattern.sole_parent() == Some(kind) && !is_singleton {
            return Err(Error::invalid(format_args!(
                "parent: {} is no singleton, so a key must say which",
                quoted(kind)
            )));
        }
        // Items may have their parents in the same list.
        let may_be_own = matches!(**pattern, Pattern::Entities { for_each: None, .. });
        all.extend(makers.into_iter().filter(|i| *i != position || !may_be_own));
    }
    Ok(all)
}
