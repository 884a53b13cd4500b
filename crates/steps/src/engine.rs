//! Runs each step as soon as its dependencies have ended.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chrono::{SubsecRound, Utc};
use futures_util::FutureExt;
use itertools::Itertools;
use stratigraph_model::{Error, Result, Setting, StepResult, StepStatus, check_layer_id, quoted};
use stratigraph_sources::entities::Harvest;
use tokio::sync::SetOnce;
use tokio::task::JoinSet;

use super::graph::{self, StepFault};
use super::job::{Found, Shared};
use super::{Integration, Job};

/// One run of an integration.
#[derive(Clone)]
pub struct Run(Arc<Shared>);

/// What whoever starts a run knows of its source, and the run would otherwise doubt.
#[derive(Clone, Copy, Default)]
pub struct Consent {
    /// Its lists may be empty.
    pub allows_empty: bool,
    /// The fields that no item has are gone.
    pub removes_missing_fields: bool,
}

impl Run {
    pub fn new(integration: Arc<Integration>, disabled: &[String]) -> Result<Self> {
        check_layer_id(&integration.layer)?;
        if integration.scoping.label() == Some("") {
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

    pub fn integration(&self) -> &Integration {
        &self.0.integration
    }

    /// How far each step has come.
    pub fn results(&self) -> Vec<StepResult> {
        self.0.found().results.clone()
    }

    /// Fails if a credential is rejected, or if all went well and yet there is nothing.
    pub async fn execute(&self, mut consent: Consent) -> Result<Harvest> {
        // To the microsecond, as times are stored.
        let started_at = Utc::now().trunc_subsecs(6);
        consent.removes_missing_fields |= self.0.integration.removes_missing_fields;
        self.0.found().consent = consent;
        tokio::select! {
            () = self.run_steps() => {}
            _ = self.0.rejection.wait() => {}
        }
        let Some(cause) = self.0.rejection.get() else {
            let is_nothing = |step: &StepResult| step.status == StepStatus::Success && step.entities == 0;
            if !consent.allows_empty && self.results().iter().all(is_nothing) {
                return Err(Error::invalid("the source listed nothing at all; if that is right, run it with ")
                    .then(Setting::AllowEmpty));
            }
            let shared = Arc::clone(&self.0);
            return tokio::task::spawn_blocking(move || shared.harvest(started_at)).await.map_err(Error::internal);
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
