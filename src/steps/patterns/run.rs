//! Carries a pattern out: fetches its lists, and makes entities and relationships of their items.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use jmespath::Rcvar;
use serde_json::{Map, Value};

use super::nulls::NullWatch;
use super::{Link, List, Pattern};
use crate::model::{Error, Name, Result, quoted};
use crate::sources::entities::relationship_type;
use crate::steps::api::settings::{Path, plain, searchable};
use crate::steps::entity::escape_slashes;
use crate::steps::file::format::{EntitySpec, Parent};
use crate::steps::job::Unread;
use crate::steps::{Api, Entity, Job};

/// The API's own limit decides how many requests run. This only bounds how many wait.
const PARENTS_IN_FLIGHT: usize = 1024;

struct Runner<'a> {
    job: &'a Job,
    api: &'a Api,
    nulls: NullWatch<'a>,
}

impl Pattern {
    pub(super) async fn run(&self, job: &Job, api: &Api) -> Result<()> {
        let runner = Runner { job, api, nulls: NullWatch::default() };
        let outcome = runner.run(self).await;
        runner.nulls.report(job);
        outcome
    }
}

impl<'a> Runner<'a> {
    async fn run(&self, pattern: &'a Pattern) -> Result<()> {
        let job = self.job;
        match pattern {
            Pattern::Singleton { endpoint, item: place, entity } => {
                let call = endpoint.fixed()?;
                let mut item = self.api.get(&call, job).await?;
                if let Some(place) = place {
                    item = plain(&place.of(&searchable(&item)?)?)?;
                }
                job.add_entity(self.make(entity, item, None).map_err(|error| error.at(&call))?);
            }
            Pattern::Entities { list, entity, parent } => self.fetch_entities(list, entity, parent.as_ref()).await?,
            Pattern::Children { list, parent_type, class, entity } => {
                let add_child = |parent: &Entity, item: Value| {
                    let child = job.add_entity(self.make(entity, item, Some(parent))?);
                    job.add_relationship(parent.id(), class, child.id());
                    Ok(())
                };
                let unread = Unread::Children(relationship_type(parent_type, class, &entity.kind));
                self.for_each_item(list, parent_type, &unread, add_child).await?;
            }
            Pattern::Relationships { list: Some(list), link } => {
                let unread = Unread::Relations(link.predicate());
                self.for_each_item(list, &link.parent, &unread, |parent, item| self.link(link, parent, &item)).await?;
            }
            Pattern::Relationships { list: None, link } => {
                for parent in job.entities(&link.parent) {
                    if let Err(error) = self.link(link, &parent, parent.raw()) {
                        job.fail_for(&parent, &Unread::Relations(link.predicate()), error);
                    }
                }
            }
        }
        Ok(())
    }

    async fn fetch_entities(&self, list: &List, spec: &'a EntitySpec, parent: Option<&'a Parent>) -> Result<()> {
        let call = list.endpoint.fixed()?;
        let listing = list.api(self.api)?.list(&call, self.job).await;
        let mut added = Vec::new();
        for item in listing.items {
            match self.make(spec, item, None) {
                Ok(entity) => added.push(self.job.add_entity(entity)),
                Err(error) => self.job.fail(&call.path, error.at(&call)),
            }
        }
        if let Some(parent) = parent {
            self.relate_to_parents(&added, &spec.kind, parent);
        }
        listing.doubt.map_or(Ok(()), Err)
    }

    fn relate_to_parents(&self, entities: &[Arc<Entity>], kind: &str, parent: &'a Parent) {
        let only = self.job.entities(&parent.kind).first().map(|only| only.id().1.to_owned());
        let key_of = |entity: &Entity| match &parent.key {
            Some(path) => path.scalar(&*self.nulls.evaluate(path, &searchable(entity.raw())?)?),
            None => Ok(only.clone()),
        };
        for entity in entities {
            match key_of(entity) {
                Ok(Some(key)) => self.job.add_relationship((&parent.kind, &key), &parent.class, entity.id()),
                Ok(None) => {}
                Err(error) => {
                    let unread = Unread::Relations(relationship_type(&parent.kind, &parent.class, kind));
                    self.job.fail_for(entity, &unread, error);
                }
            }
        }
    }

    /// Fetches each parent's list. One that fails costs only what is under that parent.
    async fn for_each_item(
        &self,
        list: &List,
        parent_type: &str,
        unread: &Unread,
        take: impl Fn(&Entity, Value) -> Result<()>,
    ) -> Result<()> {
        let (api, take) = (&list.api(self.api)?, &take);
        let fetch = async |parent: &Entity| -> Result<()> {
            let call = list.endpoint.for_parent(parent.raw()).map_err(|error| error.at(quoted(parent.id().1)))?;
            let listing = api.list(&call, self.job).await;
            let faults: Vec<Error> = listing.items.into_iter().filter_map(|item| take(parent, item).err()).collect();
            listing.doubt.or(faults.into_iter().next().map(|error| error.at(&call))).map_or(Ok(()), Err)
        };
        let fetch = &fetch;
        let each = |parent: Arc<Entity>| async move {
            fetch(&parent).await.unwrap_or_else(|error| self.job.fail_for(&parent, unread, error))
        };
        stream::iter(self.job.entities(parent_type)).for_each_concurrent(PARENTS_IN_FLIGHT, each).await;
        Ok(())
    }

    fn link(&self, link: &'a Link, parent: &Entity, data: &Value) -> Result<()> {
        let named = self.nulls.evaluate(&link.other.key, &searchable(data)?)?;
        for key in named.as_array().map_or(std::slice::from_ref(&named), Vec::as_slice) {
            if let Some(key) = link.other.key.scalar(key)? {
                let (from, to) = link.ends(parent.id(), (&link.other.kind, &key));
                self.job.add_relationship(from, &link.class, to);
            }
        }
        Ok(())
    }

    /// Only an item without a key is an error. Any other value that cannot be had costs only itself.
    fn make(&self, spec: &'a EntitySpec, item: Value, parent: Option<&Entity>) -> Result<Entity> {
        let data = searchable(&item)?;
        let no_key = || Error::invalid(format_args!("an item has no key at {}", spec.key.text()));
        let key = spec.key.scalar_of(&data)?.ok_or_else(no_key)?;
        let key = parent.map(|parent| format!("{}/{}", parent.id().1, escape_slashes(&key))).unwrap_or(key);

        let mut entity = Entity::new(&spec.kind, &key);
        entity = spec.class.iter().fold(entity, |entity, class| entity.class(class));
        entity = spec.matches.iter().fold(entity, |entity, name| entity.matched_by(name));
        if let Some(path) = &spec.name {
            match self.nulls.evaluate(path, &data).and_then(|name| path.scalar(&name)) {
                Ok(Some(name)) => entity = entity.name(&name),
                Ok(None) => {}
                Err(error) => self.keep_attribute(&mut entity, crate::model::DISPLAY_NAME, &error),
            }
        }
        let properties = match (&spec.properties, &item) {
            (Some(paths), _) => self.properties(paths.iter(), &data, &mut entity),
            (None, Value::Object(fields)) if !spec.omit.is_empty() => {
                let wanted = fields.iter().filter(|(name, _)| !spec.omit.contains(name));
                wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
            }
            (None, _) => return Ok(entity.properties(item)),
        };
        Ok(entity.properties(Value::Object(properties)).raw_data(item))
    }

    fn properties(
        &self,
        paths: impl Iterator<Item = (&'a String, &'a Path)>,
        data: &Rcvar,
        entity: &mut Entity,
    ) -> Map<String, Value> {
        let mut properties = Map::new();
        for (name, path) in paths {
            match self.nulls.evaluate(path, data).and_then(|value| plain(&value)) {
                Ok(value) => _ = properties.insert(name.clone(), value),
                Err(error) => self.keep_attribute(entity, name, &error),
            }
        }
        properties
    }

    fn keep_attribute(&self, entity: &mut Entity, name: &str, cause: &Error) {
        let key = entity.id().1;
        let message = format!("could not read {} of {}, so its stored value stays: {cause}", quoted(name), quoted(key));
        self.job.report(&format!("{key} {name}"), message);
        entity.unread.push(Name::from(name));
    }
}
