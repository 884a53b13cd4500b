//! Carries a pattern out: fetches its lists, and makes entities and relationships of their items.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, stream};
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::records::{Columns, Item};

use super::entities::Maker;
use super::links::{Link, Linker};
use super::nulls::{self, NullWatch};
use super::source::{Fetch, Fetched, Source};
use super::{ParentLink, Pattern, Surroundings};
use crate::api::Expectation;
use crate::api::settings::Path;
use crate::file::format::EntitySpec;
use crate::job::UnreadList;
use crate::{Consent, Entity, Job};

/// The source's own limit decides how many requests run. This only bounds how many wait.
const PARENTS_IN_FLIGHT: usize = 1024;

struct Runner<'a> {
    job: &'a Job,
    surroundings: &'a Surroundings,
    columns: Columns,
    expectation: Expectation<'a>,
    nulls: NullWatch<'a>,
}

/// The entities for each of which a step reads some data.
struct Parents<'a> {
    kind: &'a str,
    /// What stays of a parent whose data cannot be read. Without it, nothing stored shows which parent it came from,
    /// so all that the step makes stays.
    unread: Option<UnreadList>,
}

impl Pattern {
    pub(super) async fn run(&self, job: &Job, surroundings: &Surroundings) -> Result<()> {
        let runner = Runner {
            job,
            surroundings,
            columns: self.columns(),
            expectation: self.expectation(),
            nulls: NullWatch::default(),
        };
        let outcome = runner.run(self).await;
        if let Some(entity) = self.entity() {
            job.add_mapping(&entity.kind, entity.mapping(&runner.nulls));
        }
        runner.keep_unnamed_relationships(self);
        self.relating().inspect(|relating| relating.keep_vanished_properties(job, &runner.nulls));
        runner.nulls.report(job);
        outcome
    }
}

impl<'a> Runner<'a> {
    async fn run(&self, pattern: &'a Pattern) -> Result<()> {
        match pattern {
            Pattern::Singleton { source, entity } => {
                let fetched = source.records(self.fetch()).await?;
                match fetched.items.len() {
                    1 => self.take_all(fetched, |item| self.add(entity, item, None).map(drop)),
                    count => Err(Error::invalid(format_args!("a singleton is one record, and it got {count}"))),
                }
            }
            Pattern::Entities { source, for_each, entity, parent, .. } => {
                self.fetch_entities(source, for_each.as_deref(), entity, parent.as_ref()).await
            }
            Pattern::Children { source, relating, entity, .. } => {
                let add_child = |parent: &Entity, item: Item| {
                    let Some(child) = self.add(entity, item, Some(parent))? else { return Ok(()) };
                    let ends = [parent.id().1, child.id().1];
                    child.items().try_for_each(|item| relating.add(self.job, &self.nulls, ends, item))
                };
                let unread = Some(UnreadList::Children(relating.predicate.clone()));
                self.for_each_item(source, &Parents { kind: &relating.from_type, unread }, add_child).await
            }
            Pattern::Relationships { source, link, .. } => self.relate(source.as_ref(), link).await,
        }
    }

    fn fetch(&self) -> Fetch<'_> {
        Fetch {
            meter: self.job,
            surroundings: self.surroundings,
            parent: None,
            columns: &self.columns,
            expectation: self.expectation,
            allows_empty: self.job.consent().allows_empty || self.expectation.may_be_missing,
        }
    }

    /// `None` for an item that the entity's `where` leaves out.
    fn add(&self, spec: &'a EntitySpec, item: Item, parent: Option<&Entity>) -> Result<Option<Arc<Entity>>> {
        if !spec.condition.as_ref().map_or(Ok(true), |condition| condition.holds_for(&item))? {
            return Ok(None);
        }
        Ok(Some(self.job.add_entity(Maker::make(self.job, &self.nulls, spec, item, parent)?)))
    }

    async fn fetch_entities(
        &self,
        source: &Source,
        for_each: Option<&str>,
        spec: &'a EntitySpec,
        parent: Option<&'a ParentLink>,
    ) -> Result<()> {
        let added = Mutex::new(Vec::new());
        let add = |item: Item| {
            let entity = self.add(spec, item, None)?;
            added.lock().unwrap_or_else(PoisonError::into_inner).extend(entity);
            Ok(())
        };
        let outcome = match for_each {
            Some(kind) => self.for_each_item(source, &Parents { kind, unread: None }, |_, item| add(item)).await,
            None => self.take_all(source.list(self.fetch()).await?, add),
        };
        let added = added.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(parent) = parent {
            self.relate_to_parents(&added, parent);
        }
        outcome?;
        match &spec.condition {
            Some(condition) if added.is_empty() && source.must_have_records() && !self.fetch().allows_empty => {
                Err(Error::invalid(format_args!(
                    "no record has {}; if that may be right, set allowEmpty",
                    condition.text()
                )))
            }
            _ => Ok(()),
        }
    }

    fn relate_to_parents(&self, entities: &[Arc<Entity>], parent: &'a ParentLink) {
        let only = self.job.entities(&parent.relating.from_type).first().map(|only| only.id().1.to_owned());
        let key_in = |item: &Item| match &parent.key {
            Some(path) => path.scalar(&*self.nulls.evaluate(path, item)?),
            None => Ok(only.clone()),
        };
        for entity in entities {
            let relate = |item: &Item| match key_in(item)? {
                Some(key) => parent.relating.add(self.job, &self.nulls, [&key, entity.id().1], item),
                None => Ok(()),
            };
            if let Err(error) = entity.items().try_for_each(relate) {
                self.job.fail_for(entity, &UnreadList::Relations(parent.relating.predicate.clone()), error);
            }
        }
    }

    async fn relate(&self, source: Option<&Source>, link: &'a Link) -> Result<()> {
        let linker = Linker::new(self.job, &self.nulls, link)?;
        let unread = link.has_parent_at_an_end().then(|| UnreadList::Relations(link.relating.predicate.clone()));
        let parents = Parents { kind: &link.parent_type, unread };
        if let Some(source) = source {
            return self.for_each_item(source, &parents, |parent, item| linker.link(parent, &item)).await;
        }
        for parent in parents.all(self.job) {
            if let Err(error) = parent.items().try_for_each(|item| linker.link(&parent, item)) {
                parents.fail_for(self.job, &parent, error);
            }
        }
        Ok(())
    }

    /// Fetches each parent's list. One that fails does not stop the others.
    async fn for_each_item(
        &self,
        source: &Source,
        parents: &Parents<'_>,
        take: impl Fn(&Entity, Item) -> Result<()>,
    ) -> Result<()> {
        let all = parents.all(self.job);
        let Consent { allows_empty, removes_missing_fields } = self.job.consent();
        let may_be_missing = self.expectation.may_be_missing || allows_empty || removes_missing_fields;
        if !may_be_missing && let Some(path) = source.missing_in_all(&all) {
            return Err(Error::invalid(format_args!(
                "no {} has a list at {}, not even an empty one. If that means that there is nothing, set allowEmpty",
                parents.kind,
                path.text()
            )));
        }
        let take = &take;
        let each = |parent: Arc<Entity>| async move {
            let fetched = source.list_for(&parent, self.fetch()).await;
            let fetched = fetched.map_err(|error| error.at(quoted(parent.id().1)));
            if let Err(error) = fetched.and_then(|fetched| self.take_all(fetched, |item| take(&parent, item))) {
                parents.fail_for(self.job, &parent, error);
            }
        };
        stream::iter(all).for_each_concurrent(PARENTS_IN_FLIGHT, each).await;
        Ok(())
    }

    /// Takes every item that can be taken. It fails if the list may not be whole, or else with the first item that failed.
    fn take_all(&self, fetched: Fetched, mut take: impl FnMut(Item) -> Result<()>) -> Result<()> {
        let Fetched { items, doubt, issues, request } = fetched;
        issues.iter().for_each(|issue| self.job.report(&issue.subject, &issue.message));
        let mut first_fault: Option<Error> = doubt;
        for item in items {
            let place = item.place.clone();
            if let Err(error) = take(item) {
                first_fault.get_or_insert_with(|| error.at(place.as_ref().unwrap_or(&request)));
            }
        }
        first_fault.map_or(Ok(()), Err)
    }

    /// If no item has the field that names the other end, that field has vanished, and not each relationship.
    fn keep_unnamed_relationships(&self, pattern: &Pattern) {
        let Some(relating) = pattern.relating().filter(|_| !self.job.consent().removes_missing_fields) else { return };
        let paths: Vec<&Path> = match pattern {
            Pattern::Entities { parent: Some(parent), .. } => parent.key.iter().collect(),
            Pattern::Relationships { link, .. } => link.references().map(|other| &other.key).collect(),
            _ => Vec::new(),
        };
        for path in paths.into_iter().filter(|path| self.nulls.take_if_suspect(path)) {
            let cause = format!("it got null for {} from every item. {}", quoted(path.text()), nulls::ADVICE);
            self.job.fail_for_all(relating.predicate.clone(), cause);
        }
    }
}

impl Parents<'_> {
    fn all(&self, job: &Job) -> Vec<Arc<Entity>> {
        if self.unread.is_none() {
            job.rely_on_all(self.kind);
        }
        job.entities(self.kind)
    }

    fn fail_for(&self, job: &Job, parent: &Entity, error: Error) {
        match &self.unread {
            Some(unread) => job.fail_for(parent, unread, error),
            None => job.fail(parent.id().1, error),
        }
    }
}
