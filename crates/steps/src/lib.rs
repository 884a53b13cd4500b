//! Integrations: small steps that read a REST API, files or commands, and end in one ingest.
//!
//! `stratigraph::steps` publishes the part of this crate with which users write integrations, and has an example.

mod api;
pub mod connectors;
mod engine;
mod entity;
pub mod file;
mod graph;
mod harvest;
mod job;
mod local;
mod memo;
mod parts;
mod patterns;
mod relationship;
pub mod scaffold;
mod schedule;
mod template;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::schedule::Schedule;
pub use api::Api;
pub use engine::{Consent, Run};
pub use entity::Entity;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
pub use job::Job;
pub use parts::Part;
pub use relationship::Relationship;
use stratigraph_model::{Error, Extent, Name, Scope};
use stratigraph_sources::entities::{SCOPE, relationship_type};

/// Why a step failed. Its text becomes an issue, so it must hold no secret.
pub type StepError = Box<dyn std::error::Error + Send + Sync>;

/// The steps that fill one layer.
pub struct Integration {
    id: String,
    layer: String,
    scoping: Scoping,
    /// Its source has only a part of what it covers, so it removes nothing.
    is_partial: bool,
    /// Where entities join other CIs. All layers, if none are given.
    read_layers: Option<Vec<String>>,
    schedule: Option<Schedule>,
    max_removal_percent: Option<f64>,
    removes_missing_fields: bool,
    steps: Vec<Step>,
    /// For one that was loaded from a file. Its steps cannot run as they are: its [`Part`]s do.
    definition: Option<Arc<file::Definition>>,
}

/// Which part of its layer an integration replaces.
#[derive(PartialEq)]
enum Scoping {
    Whole,
    Label(String),
    /// Its inputs or its source give the label, for each part of each run.
    Varying,
}

impl Scoping {
    fn label(&self) -> Option<&str> {
        if let Self::Label(label) = self { Some(label) } else { None }
    }
}

/// A piece of work, and what it makes and needs.
pub struct Step {
    id: String,
    name: String,
    entity_types: Vec<String>,
    relationship_types: Vec<String>,
    depends_on: Vec<String>,
    /// If its entities are the children of others.
    parentage: Option<Parentage>,
    work: Arc<dyn Fn(Job) -> BoxFuture<'static, Result<(), StepError>> + Send + Sync>,
}

/// What a step makes and needs, without its work.
pub struct Declaration<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub entity_types: &'a [String],
    pub relationship_types: &'a [String],
    pub depends_on: &'a [String],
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
            scoping: Scoping::Whole,
            is_partial: false,
            read_layers: None,
            schedule: None,
            max_removal_percent: None,
            removes_missing_fields: false,
            steps: Vec::new(),
            definition: None,
        }
    }

    /// Lets it share its layer with other runs, such as those for other accounts. Each entity gets `label` as
    /// `_scope`, and a run replaces only the entities that have its label.
    #[must_use]
    pub fn scope(mut self, label: &str) -> Self {
        self.scoping = Scoping::Label(label.to_owned());
        self
    }

    /// Adds a step.
    #[must_use]
    pub fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// Its name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The layer that it writes.
    pub fn layer(&self) -> &str {
        &self.layer
    }

    /// What its runs replace.
    pub fn extent(&self) -> Extent {
        match &self.scoping {
            Scoping::Whole => Extent::Whole,
            scoping => Extent::Scope(Scope::new(SCOPE, scoping.label().map(|label| [label]))),
        }
    }

    /// Whether its source has only a part of that, so that it removes nothing.
    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// Its own removal limit, if it has one.
    pub fn max_removal_percent(&self) -> Option<f64> {
        self.max_removal_percent
    }

    /// Whether its file takes inputs, so that a run may have several parts.
    pub fn has_inputs(&self) -> bool {
        self.definition.as_ref().is_some_and(|definition| definition.has_inputs())
    }

    /// Finds what would make each run fail now, such as a variable that is not set. It reads no source.
    pub fn check(&self) -> Result<(), Error> {
        self.definition.as_ref().map_or(Ok(()), |definition| definition.check())
    }

    /// Whether each of the two would remove what the other writes.
    pub fn overlaps(&self, other: &Self) -> bool {
        let is_whole = [self, other].iter().any(|it| it.scoping == Scoping::Whole);
        let has_same_label = self.scoping.label().is_some() && self.scoping == other.scoping;
        self.layer == other.layer && (is_whole || has_same_label)
    }

    /// When a server runs it.
    pub fn schedule(&self) -> Option<&Schedule> {
        self.schedule.as_ref()
    }

    /// What each of its steps declares.
    pub fn declarations(&self) -> impl Iterator<Item = Declaration<'_>> {
        self.steps.iter().map(|step| Declaration {
            id: &step.id,
            name: &step.name,
            entity_types: &step.entity_types,
            relationship_types: &step.relationship_types,
            depends_on: &step.depends_on,
        })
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
    pub fn relationship(self, from_type: &str, class: &str, to_type: &str) -> Self {
        self.predicate(&relationship_type(from_type, class, to_type))
    }

    /// Declares the predicate of a [`Relationship`] that it makes. Several steps may have the same.
    #[must_use]
    pub fn predicate(mut self, predicate: &str) -> Self {
        self.relationship_types.push(predicate.to_owned());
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
