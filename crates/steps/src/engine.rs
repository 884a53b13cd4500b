//! Runs each step as soon as its dependencies have ended, and makes the payload.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::FutureExt;
use itertools::Itertools;
use stratigraph_model::{
    ALL_LAYERS, Coverage, Error, Extent, Payload, Result, Scope, Setting, SourceIssue, StepResult, StepStatus,
    check_layer_id, quoted,
};
use stratigraph_sources::entities::{self, Harvest, temp_id};
use stratigraph_sources::records;
use tokio::sync::SetOnce;
use tokio::task::JoinSet;

use super::graph::{self, StepFault};
use super::job::{Found, Shared, Unread};
use super::{Integration, Job, Step};

/// One run of an integration.
#[derive(Clone)]
pub struct Run(Arc<Shared>);

impl Run {
    pub fn new(integration: Arc<Integration>, disabled: &[String]) -> Result<Self> {
        check_layer_id(&integration.layer)?;
        if integration.scope.as_ref().is_some_and(String::is_empty) {
            return Err(Error::invalid("it is empty").at("scope"));
        }
        let steps = &integration.steps;
        if steps.is_empty() {
            return Err(Error::invalid("the integration has no steps"));
        }
        let ancestors = graph::ancestors(steps).map_err(|StepFault(_, message)| Error::invalid(message))?;
        if let Some(id) = disabled.iter().find(|id| steps.iter().all(|step| step.id != **id)) {
            let known = steps.iter().map(|step| &step.id).join(", ");
            return Err(Error::invalid(format_args!("there is no step {} to disable; there are {known}", quoted(id))));
        }
        let mut found = Found::default();
        for (i, step) in steps.iter().enumerate() {
            let is_disabled = ancestors[i].iter().chain([&i]).any(|each| disabled.contains(&steps[*each].id));
            let status = if is_disabled { StepStatus::Disabled } else { StepStatus::Pending };
            found.results.push(StepResult { id: step.id.clone(), status, ..StepResult::default() });
        }
        Ok(Self(Arc::new(Shared { integration, ancestors, found: Mutex::new(found), rejection: SetOnce::new() })))
    }

    /// How far each step has come.
    pub fn results(&self) -> Vec<StepResult> {
        self.0.found().results.clone()
    }

    /// Fails if a credential is rejected, or if all went well and yet there is nothing.
    pub async fn execute(&self, allow_empty: bool) -> Result<Harvest> {
        self.0.found().allows_empty = allow_empty;
        tokio::select! {
            () = self.run_steps() => {}
            _ = self.0.rejection.wait() => {}
        }
        let Some(cause) = self.0.rejection.get() else {
            let is_nothing = |step: &StepResult| step.status == StepStatus::Success && step.entities == 0;
            if !allow_empty && self.results().iter().all(is_nothing) {
                return Err(Error::invalid("the API listed nothing at all; if that is right, run it with ")
                    .then(Setting::AllowEmpty));
            }
            let run = self.clone();
            return tokio::task::spawn_blocking(move || run.harvest()).await.map_err(Error::internal);
        };
        for result in self.0.found().results.iter_mut().filter(|result| result.status == StepStatus::Running) {
            result.status = StepStatus::Failure;
        }
        Err(Error::invalid(format_args!("{cause}. The run was stopped, and nothing was ingested")))
    }

    async fn run_steps(&self) {
        let mut running = JoinSet::new();
        loop {
            for step in self.start_ready_steps() {
                running.spawn(run_step(Job { shared: Arc::clone(&self.0), step }));
            }
            if running.join_next().await.is_none() {
                return;
            }
        }
    }

    fn start_ready_steps(&self) -> Vec<usize> {
        let results = &mut self.0.found().results;
        let is_ready = |i: &usize| {
            results[*i].status == StepStatus::Pending
                && self.0.ancestors[*i].iter().all(|each| results[*each].status.has_ended())
        };
        let ready = (0..results.len()).filter(is_ready).collect_vec();
        ready.iter().for_each(|i| results[*i].status = StepStatus::Running);
        ready
    }

    fn harvest(&self) -> Harvest {
        let integration = &self.0.integration;
        let mut found = self.0.found();
        let mut cis = Vec::new();
        for (_, entity) in std::mem::take(&mut found.entities).into_values().flat_map(|of_type| of_type.into_values()) {
            let unread = found.unread.get(&temp_id(entity.id())).into_iter().flatten();
            let unread = unread.flat_map(|list| with_descendants(list, &integration.steps)).collect_vec();
            cis.push(entity.candidate(&integration.layer, integration.scope.as_deref(), &unread));
        }
        let relationships = std::mem::take(&mut found.relationships).into_iter();
        let relations = relationships.map(|(from, kind, to)| entities::relation(&from, &kind, &to)).collect();

        let is_incomplete = |step: usize| {
            let has_failed = |step: &usize| found.failed_steps.contains(step);
            found.results[step].status == StepStatus::Disabled
                || has_failed(&step)
                || self.0.ancestors[step].iter().any(has_failed)
        };
        let declared =
            integration.steps.iter().enumerate().flat_map(|(i, step)| {
                step.entity_types.iter().chain(&step.relationship_types).map(move |kind| (i, kind))
            });
        let types = declared.chain(found.undeclared.iter().map(|(i, kind)| (*i, kind)));
        let keep = entities::keep(types.filter(|(i, _)| is_incomplete(*i)).map(|(_, kind)| kind.as_str()));
        let issues = std::mem::take(&mut found.issues).into_iter();
        let source_issues = issues.map(|(subject, message)| SourceIssue { subject, message }).collect();

        let mut read_layers = vec![integration.layer.clone()];
        if cis.iter().any(|candidate| !candidate.keys.is_empty()) {
            read_layers.extend(integration.read_layers.clone().unwrap_or_else(|| vec![ALL_LAYERS.to_owned()]));
        }
        let scope = integration.scope.as_ref().map(|label| Scope::new(entities::SCOPE, Some([label])));
        let coverage = Coverage { extent: scope.map_or(Extent::Whole, Extent::Scope), keep };
        let layer_removal_percent =
            integration.steps.iter().any(|step| step.is_local).then_some(records::REMOVAL_PERCENT);
        Harvest {
            payload: Payload { coverage, source_issues, ..Payload::new(cis, relations) },
            read_layers,
            layer_removal_percent,
        }
    }
}

/// Children that were not listed were not asked for their own children either, so those are unread too.
fn with_descendants(list: &Unread, steps: &[Step]) -> Vec<Unread> {
    let Unread::Children(predicate) = list else { return vec![list.clone()] };
    let all = || steps.iter().filter_map(|step| step.parentage.as_ref());
    let mut open = all().filter(|it| it.predicate == *predicate).collect_vec();
    let mut predicates = BTreeSet::new();
    while let Some(parentage) = open.pop() {
        if predicates.insert(&parentage.predicate) {
            open.extend(all().filter(|it| it.parent_type == parentage.child_type));
        }
    }
    predicates.into_iter().cloned().map(Unread::Children).collect()
}

async fn run_step(job: Job) {
    let started = Instant::now();
    let step = &job.shared.integration.steps[job.step];
    match AssertUnwindSafe(async { (step.work)(job.clone()).await }).catch_unwind().await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => job.fail("failed", error),
        Err(_) => job.fail("failed", "it panicked"),
    }
    let results = &mut job.shared.found().results;
    let lacks_input = job.shared.ancestors[job.step].iter().any(|each| results[*each].status != StepStatus::Success);
    let result = &mut results[job.step];
    result.milliseconds = started.elapsed().as_millis() as u64;
    result.status = match result.error {
        Some(_) => StepStatus::Failure,
        None if lacks_input => StepStatus::Partial,
        None => StepStatus::Success,
    };
}
