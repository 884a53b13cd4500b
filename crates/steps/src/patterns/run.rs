//! Carries a pattern out: fetches its lists, and makes entities and relationships of their items.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use serde_json::Value;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::expression::searchable;
use stratigraph_sources::records::{Columns, Item};

use super::entities::Maker;
use super::nulls::{self, NullWatch};
use super::relationships::Origin;
use super::source::{Fetch, Fetched, Source, Surroundings};
use super::{Link, ParentLink, Pattern};
use crate::api::Expectation;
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
        let job = self.job;
        match pattern {
            Pattern::Singleton { source, entity } => {
                let take = |item| self.make(entity, item, None).map(|made| drop(job.add_entity(made)));
                take_all(source.one(self.fetch(None)).await?, take)?;
            }
            Pattern::Entities { source, entity, parent } => {
                self.fetch_entities(source, entity, parent.as_ref()).await?
            }
            Pattern::Children { source, relating, entity, .. } => {
                let add_child = |parent: &Entity, item: Item| {
                    let child = job.add_entity(self.make(entity, item, Some(parent))?);
                    relating.add(job, &self.nulls, [parent.id().1, child.id().1], origin(&child))
                };
                let unread = UnreadList::Children(relating.predicate.clone());
                self.for_each_item(source, &relating.from_type, &unread, add_child).await?;
            }
            Pattern::Relationships { source: Some(source), link, .. } => {
                let add_link = |parent: &Entity, item: Item| {
                    self.link(link, parent, Origin { data: &item.data, unknown: &item.unknown })
                };
                self.for_each_item(source, link.parent_type(), &link.unread(), add_link).await?;
            }
            Pattern::Relationships { source: None, link, .. } => {
                for parent in job.entities(link.parent_type()) {
                    let mut items = parent.all_raw().map(|data| Origin { data, ..origin(&parent) });
                    if let Err(error) = items.try_for_each(|item| self.link(link, &parent, item)) {
                        job.fail_for(&parent, &link.unread(), error);
                    }
                }
            }
        }
        Ok(())
    }

    fn fetch<'b>(&'b self, parent: Option<&'b Value>) -> Fetch<'b> {
        Fetch {
            job: self.job,
            surroundings: self.surroundings,
            parent,
            columns: &self.columns,
            expectation: self.expectation,
        }
    }

    fn make(&self, spec: &'a EntitySpec, item: Item, parent: Option<&Entity>) -> Result<Entity> {
        Maker::make(self.job, &self.nulls, spec, item, parent)
    }

    async fn fetch_entities(
        &self,
        source: &Source,
        spec: &'a EntitySpec,
        parent: Option<&'a ParentLink>,
    ) -> Result<()> {
        let mut added = Vec::new();
        let outcome = take_all(source.list(self.fetch(None)).await?, |item| {
            added.push(self.job.add_entity(self.make(spec, item, None)?));
            Ok(())
        });
        if let Some(parent) = parent {
            self.relate_to_parents(&added, parent);
        }
        outcome
    }

    fn relate_to_parents(&self, entities: &[Arc<Entity>], parent: &'a ParentLink) {
        let only = self.job.entities(&parent.relating.from_type).first().map(|only| only.id().1.to_owned());
        let key_of = |entity: &Entity| match &parent.key {
            Some(path) => {
                path.check_known(&entity.unknown_fields)?;
                path.scalar(&*self.nulls.evaluate(path, &searchable(entity.raw())?)?)
            }
            None => Ok(only.clone()),
        };
        for entity in entities {
            let relate =
                |key: String| parent.relating.add(self.job, &self.nulls, [&key, entity.id().1], origin(entity));
            if let Err(error) = key_of(entity).and_then(|key| key.map_or(Ok(()), relate)) {
                self.job.fail_for(entity, &UnreadList::Relations(parent.relating.predicate.clone()), error);
            }
        }
    }

    /// Fetches each parent's list. One that fails costs only what is under that parent.
    async fn for_each_item(
        &self,
        source: &Source,
        parent_type: &str,
        unread: &UnreadList,
        take: impl Fn(&Entity, Item) -> Result<()>,
    ) -> Result<()> {
        let parents = self.job.entities(parent_type);
        let Consent { allows_empty, removes_missing_fields } = self.job.consent();
        let may_be_missing = self.expectation.may_be_missing || allows_empty || removes_missing_fields;
        if let Some(path) = source.missing_in_all(&parents).filter(|_| !may_be_missing) {
            return Err(Error::invalid(format_args!(
                "no {parent_type} has a list at {}, not even an empty one. If that means that there is nothing, set allowEmpty",
                path.text()
            )));
        }
        let take = &take;
        let each = |parent: Arc<Entity>| async move {
            let fetched = source.list_for(&parent, self.fetch(Some(parent.raw()))).await;
            let fetched = fetched.map_err(|error| error.at(quoted(parent.id().1)));
            if let Err(error) = fetched.and_then(|fetched| take_all(fetched, |item| take(&parent, item))) {
                self.job.fail_for(&parent, unread, error);
            }
        };
        stream::iter(parents).for_each_concurrent(PARENTS_IN_FLIGHT, each).await;
        Ok(())
    }

    /// If no item has the field that names the other end, that field has vanished, and not each relationship.
    fn keep_unnamed_relationships(&self, pattern: &Pattern) {
        let path = match pattern {
            Pattern::Entities { parent: Some(ParentLink { key: Some(path), .. }), .. } => path,
            Pattern::Relationships { link, .. } => &link.other_key,
            _ => return,
        };
        let Some(relating) = pattern.relating() else { return };
        if !self.job.consent().removes_missing_fields && self.nulls.take_if_suspect(path) {
            let cause = format!("it got null for {} from every item. {}", quoted(path.text()), nulls::ADVICE);
            self.job.fail_for_all(relating.predicate.clone(), cause);
        }
    }

    fn link(&self, link: &'a Link, parent: &Entity, item: Origin) -> Result<()> {
        link.other_key.check_known(item.unknown)?;
        let named = self.nulls.evaluate(&link.other_key, &searchable(item.data)?)?;
        for key in named.as_array().map_or(std::slice::from_ref(&named), Vec::as_slice) {
            if let Some(key) = link.other_key.scalar(key)? {
                let ends = if link.points_to_parent { [&key, parent.id().1] } else { [parent.id().1, &key] };
                link.relating.add(self.job, &self.nulls, ends, item)?;
            }
        }
        Ok(())
    }
}

/// The item of which an entity was made.
fn origin(entity: &Entity) -> Origin<'_> {
    Origin { data: entity.raw(), unknown: &entity.unknown_fields }
}

/// Takes every item that can be taken. It fails if the list may not be whole, or else with the first item that failed.
fn take_all(fetched: Fetched, mut take: impl FnMut(Item) -> Result<()>) -> Result<()> {
    let Fetched { items, doubt, request } = fetched;
    let mut first_fault: Option<Error> = doubt;
    for item in items {
        let place = item.place.clone();
        if let Err(error) = take(item) {
            first_fault.get_or_insert_with(|| error.at(place.as_ref().unwrap_or(&request)));
        }
    }
    first_fault.map_or(Ok(()), Err)
}
