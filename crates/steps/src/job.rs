//! The job state: all that the steps of one run have found so far.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use stratigraph_model::{Attributes, Mapping, Name, StepResult, StepStatus, quoted};
use stratigraph_sources::entities::{relation_key, relationship_type, temp_id};
use stratigraph_sources::expression::plain;
use stratigraph_sources::secrets::Secrets;
use tokio::sync::SetOnce;

use super::api::{Call, Expectation, Meter};
use super::{Api, Consent, Entity, Integration, Relationship, Step, StepError};

/// One step's handle on the run.
///
/// A step sees only what it made itself and what the steps that it depends on made. So the result
/// never depends on which step was faster.
#[derive(Clone)]
pub struct Job {
    pub(super) shared: Arc<Shared>,
    pub(super) step: usize,
}

pub(super) struct Shared {
    pub integration: Arc<Integration>,
    pub ancestors: Vec<BTreeSet<usize>>,
    pub found: Mutex<Found>,
    /// Set when an API rejects the credential, which stops the run.
    pub rejection: SetOnce<String>,
}

/// A list under one entity that could not be read, by the type of the relationships that it would have given.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum UnreadList {
    Relations(Name),
    Children(Name),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RelationshipId {
    /// A tempID.
    pub from: Name,
    pub predicate: Name,
    pub to: Name,
    pub key: Name,
}

/// Every collection is sorted, so that the payload does not depend on timing.
#[derive(Default)]
pub(super) struct Found {
    /// By type and key, each with the step that made it.
    pub entities: BTreeMap<String, BTreeMap<String, (usize, Arc<Entity>)>>,
    pub relationships: BTreeMap<RelationshipId, Option<Box<Attributes>>>,
    /// By predicate, the properties that no item had.
    pub vanished_properties: BTreeMap<Name, BTreeSet<Name>>,
    pub secrets: Secrets,
    /// The types that steps made without declaring them.
    pub undeclared: BTreeSet<(usize, String)>,
    /// The steps whose failure may concern anything of their types.
    pub failed_steps: BTreeSet<usize>,
    /// The failures that concern only one entity, by its tempID.
    pub unread_lists: BTreeMap<String, BTreeSet<UnreadList>>,
    /// The types of the relationships that could not be read for any entity.
    pub unread_predicates: BTreeSet<Name>,
    /// By type.
    pub mappings: BTreeMap<String, Mapping>,
    pub issues: BTreeMap<String, String>,
    pub results: Vec<StepResult>,
    pub consent: Consent,
    data: BTreeMap<(String, usize), Value>,
}

impl Job {
    /// Fetches one JSON document. `path` starts with `/`, and may have a query.
    pub async fn get(&self, api: &Api, path: &str) -> Result<Value, StepError> {
        Ok(plain(&api.get(&Call::get(path), self).await?)?)
    }

    /// Fetches all pages of a list. It fails unless the list is whole.
    pub async fn list(&self, api: &Api, path: &str) -> Result<Vec<Value>, StepError> {
        self.whole_list(api, Call::get(path)).await
    }

    /// As [`Self::list`], for a list that is asked for by a `POST` with this JSON body.
    pub async fn list_by_post(&self, api: &Api, path: &str, body: Value) -> Result<Vec<Value>, StepError> {
        self.whole_list(api, Call { path: path.to_owned(), body: Some(body) }).await
    }

    /// Adds an entity. If its key is taken, the first stays and an issue is raised. A shared entity may come often.
    pub fn add_entity(&self, entity: Entity) -> Arc<Entity> {
        let entity = Arc::new(entity);
        let mut found = self.shared.found();
        let (kind, key) = entity.id();
        found.check_declared(self, kind, &self.own().entity_types);
        let count = usize::from(!entity.is_transient);
        found.results[self.step].entities += count;
        let of_type = found.entities.entry(kind.to_owned()).or_default();
        let Some((first_step, earlier)) = of_type.get_mut(key) else {
            of_type.insert(key.to_owned(), (self.step, Arc::clone(&entity)));
            return entity;
        };
        let maker = *first_step;
        let may_repeat = entity.is_shared && earlier.is_shared;
        if self.step < maker {
            (*first_step, *earlier) = (self.step, Arc::clone(&entity));
        } else if self.step == maker && may_repeat {
            Arc::make_mut(earlier).absorb(&entity);
        }
        found.results[self.step.max(maker)].entities -= count;
        if !may_repeat {
            let id = temp_id(entity.id());
            let message = format!(
                "The entity {} came more than once, and the first counts. Check its key, or make it shared.",
                quoted(&id)
            );
            found.issues.insert(format!("repeated {id}"), message);
        }
        entity
    }

    /// The entity with this type and key.
    pub fn find_entity(&self, entity_type: &str, key: &str) -> Option<Arc<Entity>> {
        self.check_ready(entity_type)
            .then(|| Some(Arc::clone(&self.shared.found().entities.get(entity_type)?.get(key)?.1)))?
    }

    /// All entities of a type, in order of key.
    pub fn entities(&self, entity_type: &str) -> Vec<Arc<Entity>> {
        let is_ready = self.check_ready(entity_type);
        let found = self.shared.found();
        let all = found.entities.get(entity_type).filter(|_| is_ready).into_iter().flat_map(BTreeMap::values);
        all.map(|(_, entity)| Arc::clone(entity)).collect()
    }

    /// Relates two entities, each given by type and key. An unknown one raises an issue.
    pub fn add_relationship(&self, from: (&str, &str), class: &str, to: (&str, &str)) {
        self.relate(Relationship::new(from, &relationship_type(from.0, class, to.0), to));
    }

    /// As [`Self::add_relationship`], for one with a predicate of its own, a key or properties.
    pub fn relate(&self, relationship: Relationship) {
        let Relationship { from, predicate: kind, to, .. } = relationship;
        let unknown = [from, to].into_iter().find(|(kind, key)| self.find_entity(kind, key).is_none());
        let from_id = temp_id(from);
        let to_id = temp_id(to);
        match unknown {
            // The failure that explains it is an issue already.
            Some((kind, _)) if !self.is_complete(kind) => {}
            Some(end) => {
                let subject = format!("{from_id} {kind} {to_id}");
                self.report(
                    &subject,
                    format_args!("skipped {}: there is no {}", quoted(&subject), quoted(&temp_id(end))),
                );
            }
            None => {
                let mut found = self.shared.found();
                found.check_declared(self, kind, &self.own().relationship_types);
                let key = relation_key(&relationship.key).into();
                let id = RelationshipId { from: from_id.into(), predicate: kind.into(), to: to_id.into(), key };
                let attributes = relationship.into_attributes(&mut found.secrets);
                let is_new = found.add_relationship(id, attributes);
                found.results[self.step].relationships += usize::from(is_new);
            }
        }
    }

    /// Leaves a value for the steps that depend on this one.
    pub fn set_data(&self, name: &str, value: Value) {
        self.shared.found().data.insert((name.to_owned(), self.step), value);
    }

    /// What this step, or one that it depends on, left under that name.
    pub fn data(&self, name: &str) -> Option<Value> {
        let found = self.shared.found();
        let mut steps = [&self.step].into_iter().chain(self.shared.ancestors[self.step].iter().rev());
        steps.find_map(|step| found.data.get(&(name.to_owned(), *step)).cloned())
    }

    /// Raises an issue. It stays open while runs report the same subject.
    pub fn report(&self, subject: &str, message: impl Display) {
        let id = &self.own().id;
        self.shared.found().issues.insert(format!("{id}: {subject}"), format!("Step {} {message}.", quoted(id)));
    }

    /// Raises an issue and makes the step a failure, but lets it go on with the rest of its work.
    pub fn fail(&self, subject: &str, cause: impl Display) {
        self.report(subject, format_args!("failed: {cause}. Nothing of the types that it makes was removed"));
        self.shared.found().failed_steps.insert(self.step);
        self.note_error(cause);
    }

    /// As [`Self::fail`], but only that list of `entity` is kept, so the rest of the layer is still cleaned up.
    pub(super) fn fail_for(&self, entity: &Entity, list: &UnreadList, cause: impl Display) {
        let key = entity.id().1;
        self.report(key, format_args!("failed: {cause}. What it has stored for {} stays", quoted(key)));
        self.shared.found().unread_lists.entry(temp_id(entity.id())).or_default().insert(list.clone());
        self.note_error(cause);
    }

    /// As [`Self::fail`], but only the relationships of this type are kept.
    pub(super) fn fail_for_all(&self, predicate: Name, cause: impl Display) {
        self.report(&predicate, format_args!("failed: {cause}. No relationship {predicate} was removed"));
        self.shared.found().unread_predicates.insert(predicate);
        self.note_error(cause);
    }

    /// Keeps all that is stored of the step's types, unless all entities of this type were read. The failure that
    /// explains it is an issue already.
    pub(super) fn rely_on_all(&self, entity_type: &str) {
        if !self.is_complete(entity_type) {
            self.shared.found().failed_steps.insert(self.step);
        }
    }

    /// Lets the relationships with this predicate keep their stored values of a property.
    pub(super) fn keep_property(&self, predicate: &str, name: &str) {
        let mut found = self.shared.found();
        if !found.consent.removes_missing_fields {
            found.vanished_properties.entry(predicate.into()).or_default().insert(name.into());
        }
    }

    pub(super) fn add_mapping(&self, entity_type: &str, mapping: Mapping) {
        self.shared.found().mappings.entry(entity_type.to_owned()).or_default().absorb(mapping);
    }

    pub(super) fn consent(&self) -> Consent {
        self.shared.found().consent
    }

    async fn whole_list(&self, api: &Api, call: Call) -> Result<Vec<Value>, StepError> {
        let listing = api.list(&call, Expectation::default(), self).await;
        listing.doubt.map_or(Ok(()), Err)?;
        Ok(listing.items.iter().map(plain).collect::<Result<_, _>>()?)
    }

    fn note_error(&self, cause: impl Display) {
        let cause = cause.to_string();
        let mut found = self.shared.found();
        let error = &mut found.results[self.step].error;
        *error = error.take().into_iter().chain([cause]).min();
    }

    fn own(&self) -> &Step {
        &self.shared.integration.steps[self.step]
    }

    /// The other steps that make entities of this type.
    fn makers<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (usize, &'a Step)> {
        let steps = self.shared.integration.steps.iter().enumerate();
        steps.filter(move |(i, step)| *i != self.step && step.entity_types.iter().any(|each| each == kind))
    }

    /// Fails the step if it asks for a type that is still being fetched. Its own types are exempt.
    fn check_ready(&self, kind: &str) -> bool {
        let is_own = self.own().entity_types.iter().any(|each| each == kind);
        let unawaited = self.makers(kind).find(|(i, _)| !is_own && !self.shared.ancestors[self.step].contains(i));
        let cause = |(_, maker): &(usize, &Step)| {
            format!("it uses {}, so it must depend on {}", quoted(kind), quoted(&maker.id))
        };
        unawaited.inspect(|maker| self.fail(kind, cause(maker))).is_none()
    }

    fn is_complete(&self, kind: &str) -> bool {
        let found = self.shared.found();
        self.makers(kind).all(|(i, _)| found.results[i].status == StepStatus::Success)
    }
}

impl Meter for Job {
    fn count_request(&self) {
        self.shared.found().results[self.step].requests += 1;
    }

    fn stop(&self, cause: &str) {
        // Only the first cause is kept.
        self.shared.rejection.set(cause.to_owned()).ok();
    }
}

impl Shared {
    pub fn found(&self) -> MutexGuard<'_, Found> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Found {
    /// Tells whether it is new. Several steps may each know some of its properties.
    fn add_relationship(&mut self, id: RelationshipId, attributes: Option<Box<Attributes>>) -> bool {
        let Some(earlier) = self.relationships.get_mut(&id) else {
            self.relationships.insert(id, attributes);
            return true;
        };
        if attributes.is_some_and(|attributes| !earlier.get_or_insert_default().combine(&attributes)) {
            let subject = format!("{} {} {}", id.from, id.predicate, id.to);
            let message = format!(
                "The relationship {} came more than once with different values, and only one is stored. Give it a \
                 key that tells them apart.",
                quoted(&subject)
            );
            self.issues.insert(format!("repeated {subject}"), message);
        }
        false
    }

    fn check_declared(&mut self, job: &Job, kind: &str, declared: &[String]) {
        if !declared.iter().any(|each| each == kind) && self.undeclared.insert((job.step, kind.to_owned())) {
            let id = &job.own().id;
            let message = format!(
                "Step {} makes {} but does not declare it. Declare it, or a failure of the step may remove its data.",
                quoted(id),
                quoted(kind)
            );
            self.issues.insert(format!("{id}: undeclared {kind}"), message);
        }
    }
}
