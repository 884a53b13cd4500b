//! Integrations: small steps that read a REST API, files or commands, and end in one ingest.
//!
//! Nothing is deleted on incomplete knowledge. If a step fails, the types that it and its dependents
//! declare keep all that is stored, and the failure becomes an issue.
//!
//! ```no_run
//! use serde_json::json;
//! use stratigraph::steps::{Api, Entity, Integration, Job, Step, StepError};
//!
//! async fn fetch_users(job: Job) -> Result<(), StepError> {
//!     let api = Api::new(json!({"baseUrl": "${ACME_BASE_URL}", "items": "items", "paging": {"style": "link"}}))?;
//!     for user in job.list(&api, "/users").await? {
//!         job.add_entity(Entity::new("acme_user", user["id"].as_str().ok_or("a user has no ID")?).properties(user));
//!     }
//!     Ok(())
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     stratigraph::run(Integration::new("acme").step(Step::new("fetch-users", fetch_users).entity("acme_user")))
//! }
//! ```

mod api;
mod engine;
mod entity;
pub(crate) mod file;
mod graph;
mod job;
mod local;
mod patterns;
pub(crate) mod scaffold;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use chrono::Timelike;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub use api::Api;
pub(crate) use engine::Run;
pub use entity::Entity;
pub use job::Job;

use crate::model::{Name, Time};
use crate::sources::entities::relationship_type;

/// Why a step failed. Its text becomes an issue, so it must hold no secret.
pub type StepError = Box<dyn std::error::Error + Send + Sync>;

/// The steps that fill one layer.
pub struct Integration {
    pub(crate) id: String,
    pub(crate) layer: String,
    /// The part of the layer that it replaces, if not all.
    pub(crate) scope: Option<String>,
    /// Where entities join other CIs. All layers, if none are given.
    pub(crate) read_layers: Option<Vec<String>>,
    pub(crate) schedule: Option<croner::Cron>,
    pub(crate) steps: Vec<Step>,
}

/// A piece of work, and what it makes and needs.
pub struct Step {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) entity_types: Vec<String>,
    pub(crate) relationship_types: Vec<String>,
    pub(crate) depends_on: Vec<String>,
    /// If its entities are the children of others.
    pub(crate) parentage: Option<Parentage>,
    /// It reads files or a command, which show no sign of being cut short as an API does.
    is_local: bool,
    work: Arc<dyn Fn(Job) -> BoxFuture<'static, Result<(), StepError>> + Send + Sync>,
}

pub(crate) struct Parentage {
    pub parent_type: String,
    pub child_type: String,
    /// The type of the relationship from parent to child.
    pub predicate: Name,
}

impl Integration {
    /// An integration without steps, which writes this layer.
    pub fn new(layer: &str) -> Self {
        Self {
            id: layer.to_owned(),
            layer: layer.to_owned(),
            scope: None,
            read_layers: None,
            schedule: None,
            steps: Vec::new(),
        }
    }

    /// Lets it share its layer with other runs, such as those for other accounts. Each entity gets `label` as
    /// `_scope`, and a run replaces only the entities that have its label.
    #[must_use]
    pub fn scope(mut self, label: &str) -> Self {
        self.scope = Some(label.to_owned());
        self
    }

    /// Adds a step.
    #[must_use]
    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub(crate) fn next_run_after(&self, time: Time) -> Option<Time> {
        self.schedule.as_ref()?.find_next_occurrence(&time.with_nanosecond(0)?, false).ok()
    }
}

impl Step {
    /// A step that does `work` as soon as its dependencies have ended, however they ended.
    pub fn new<F>(id: &str, work: impl Fn(Job) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), StepError>> + Send + 'static,
    {
        Self {
            id: id.to_owned(),
            name: id.to_owned(),
            entity_types: Vec::new(),
            relationship_types: Vec::new(),
            depends_on: Vec::new(),
            parentage: None,
            is_local: false,
            work: Arc::new(move |job| work(job).boxed()),
        }
    }

    /// Names it for people.
    #[must_use]
    pub fn name(mut self, name: &str) -> Self {
        self.name = name.to_owned();
        self
    }

    /// Declares a type of entity that it makes.
    #[must_use]
    pub fn entity(mut self, entity_type: &str) -> Self {
        self.entity_types.push(entity_type.to_owned());
        self
    }

    /// Declares a type of relationship that it makes, such as `("acme_user", "HAS", "acme_device")`.
    #[must_use]
    pub fn relationship(mut self, from_type: &str, class: &str, to_type: &str) -> Self {
        self.relationship_types.push(relationship_type(from_type, class, to_type).into());
        self
    }

    /// Lets it wait for another step, and use what that one made.
    #[must_use]
    pub fn depends_on(mut self, step_id: &str) -> Self {
        if !self.depends_on.iter().any(|id| id == step_id) {
            self.depends_on.push(step_id.to_owned());
        }
        self
    }
}
