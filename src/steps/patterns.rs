//! The five patterns of a file. Each is an ordinary step on the job state.

use std::sync::{Arc, OnceLock};

use futures_util::{StreamExt, stream};
use itertools::Itertools;
use jmespath::{Rcvar, Variable};
use serde_json::Value;

use super::api::settings::{Paging, Path, plain, searchable};
use super::entity::escape_slashes;
use super::file::format::{EntitySpec, FetchChildEntities, FetchEntities, Reference, Singleton, StepSpec};
use super::file::route::Route;
use super::{Api, Entity, Job, Step, StepError};
use crate::model::{Error, Result, check_predicate, quoted};
use crate::sources::entities::relationship_type;

/// The API's own limit decides how many requests run. This only bounds how many wait.
const PARENTS_IN_FLIGHT: usize = 1024;

/// It is set once the environment has been read.
pub type LateApi = Arc<OnceLock<Api>>;

pub enum Pattern {
    Singleton(Singleton),
    Entities(FetchEntities),
    Children(FetchChildEntities),
    /// Without a `list`, the references are in the parent's own raw data.
    Relationships {
        list: Option<Box<List>>,
        link: Link,
    },
}

pub struct List {
    get: Route,
    items: Option<Path>,
    paging: Option<Paging>,
}

/// A relationship between each parent and the entities that some data names.
pub struct Link {
    parent: String,
    class: String,
    other: Reference,
    points_to_parent: bool,
}

impl Pattern {
    pub fn take(spec: &mut StepSpec) -> Result<Self> {
        let fetched = spec.fetch_relationships.take().map(|it| {
            let list = Some(Box::new(List { get: it.get, items: it.items, paging: it.paging }));
            Ok(Self::Relationships { list, link: Link::new(it.for_each, it.class, it.to, it.from)? })
        });
        let built = spec
            .build_child_relationships
            .take()
            .map(|it| Ok(Self::Relationships { list: None, link: Link::new(it.for_each, it.class, it.to, it.from)? }));
        let singleton = spec.singleton.take().map(Self::Singleton).map(Ok);
        let entities = spec.fetch_entities.take().map(Self::Entities).map(Ok);
        let children = spec.fetch_child_entities.take().map(Self::Children).map(Ok);
        let only = [singleton, entities, fetched, children, built].into_iter().flatten().exactly_one();
        let names = "singleton, fetchEntities, fetchRelationships, fetchChildEntities and buildChildRelationships";
        let pattern: Self =
            only.unwrap_or_else(|_| Err(Error::invalid(format_args!("it needs exactly one of {names}"))))?;
        pattern.check().map(|()| pattern)
    }

    pub fn made_type(&self) -> Option<&str> {
        self.entity().map(|entity| entity.kind.as_str())
    }

    pub fn used_types(&self) -> impl Iterator<Item = &str> {
        let (from, _, to) =
            self.relationship().map_or((None, "", None), |(from, class, to)| (Some(from), class, Some(to)));
        from.into_iter().chain(to.filter(|_| self.made_type().is_none()))
    }

    /// The type within whose entities the keys of the made type are unique.
    pub fn key_scope(&self) -> Option<&str> {
        if let Self::Children(children) = self { Some(&children.for_each) } else { None }
    }

    /// The type of which the step expects a single entity.
    pub fn sole_parent(&self) -> Option<&str> {
        let Self::Entities(entities) = self else { return None };
        entities.parent.as_ref().filter(|parent| parent.key.is_none()).map(|parent| parent.kind.as_str())
    }

    pub fn step(self: Arc<Self>, id: &str, api: LateApi) -> Step {
        let pattern = Arc::clone(&self);
        let mut step = Step::new(id, move |job| {
            let (pattern, api) = (Arc::clone(&pattern), Arc::clone(&api));
            async move { pattern.run(&job, api.get().ok_or("the API is not set up")?).await }
        });
        if let Some((from, class, to)) = self.relationship() {
            step = step.relationship(from, class, to);
        }
        self.made_type().into_iter().fold(step, Step::entity)
    }

    fn entity(&self) -> Option<&EntitySpec> {
        match self {
            Self::Singleton(Singleton { entity, .. })
            | Self::Entities(FetchEntities { entity, .. })
            | Self::Children(FetchChildEntities { entity, .. }) => Some(entity),
            Self::Relationships { .. } => None,
        }
    }

    fn relationship(&self) -> Option<(&str, &str, &str)> {
        match self {
            Self::Singleton(_) => None,
            Self::Entities(it) => it.parent.as_ref().map(|parent| (&*parent.kind, &*parent.class, &*it.entity.kind)),
            Self::Children(it) => Some((&it.for_each, &it.class, &it.entity.kind)),
            Self::Relationships { link, .. } => {
                let (from, to) = link.ends(link.parent.as_str(), &link.other.kind);
                Some((from, &link.class, to))
            }
        }
    }

    fn check(&self) -> Result<()> {
        let (top_level, paging) = match self {
            Self::Singleton(it) => (Some(&it.get), None),
            Self::Entities(it) => (Some(&it.get), it.paging.as_ref()),
            Self::Children(it) => (None, it.paging.as_ref()),
            Self::Relationships { list, .. } => (None, list.as_ref().and_then(|list| list.paging.as_ref())),
        };
        if top_level.is_some_and(|route| route.fixed().is_none()) {
            return Err(Error::invalid("get: only a step with forEach can fill in {…}"));
        }
        paging.map(Paging::check).transpose()?;
        self.entity().map(EntitySpec::check).transpose()?;
        self.relationship().map_or(Ok(()), |(from, class, to)| check_predicate(&relationship_type(from, class, to)))
    }

    async fn run(&self, job: &Job, api: &Api) -> Result<(), StepError> {
        match self {
            Self::Singleton(it) => {
                let path = it.get.fixed().unwrap_or_default();
                let mut item = job.get(api, path).await?;
                if let Some(place) = &it.item {
                    item = plain(&place.of(&searchable(&item)?)?)?;
                }
                job.add_entity(it.entity.make(item, None).map_err(|error| error.at(format_args!("GET {path}")))?);
            }
            Self::Entities(it) => fetch_entities(job, &api.with(it.items.as_ref(), it.paging.as_ref())?, it).await?,
            Self::Children(it) => {
                let api = api.with(it.items.as_ref(), it.paging.as_ref())?;
                let add_child = |parent: &Entity, item: Value| {
                    let child = job.add_entity(it.entity.make(item, Some(parent))?);
                    job.add_relationship(parent.id(), &it.class, child.id());
                    Ok(())
                };
                for_each_item(job, &api, &it.for_each, &it.get, add_child).await;
            }
            Self::Relationships { list: Some(list), link } => {
                let api = api.with(list.items.as_ref(), list.paging.as_ref())?;
                for_each_item(job, &api, &link.parent, &list.get, |parent, item| link.add(job, parent, &item)).await;
            }
            Self::Relationships { list: None, link } => {
                for parent in job.entities(&link.parent) {
                    link.add(job, &parent, parent.raw()).unwrap_or_else(|error| job.fail(parent.id().1, error));
                }
            }
        }
        Ok(())
    }
}

async fn fetch_entities(job: &Job, api: &Api, spec: &FetchEntities) -> Result<(), StepError> {
    let (path, mut added) = (spec.get.fixed().unwrap_or_default(), Vec::new());
    for item in job.list(api, path).await? {
        match spec.entity.make(item, None) {
            Ok(entity) => added.push(job.add_entity(entity)),
            Err(error) => job.fail(path, error.at(format_args!("GET {path}"))),
        }
    }
    let Some(parent) = &spec.parent else { return Ok(()) };
    let only = job.entities(&parent.kind).first().map(|only| only.id().1.to_owned());
    for entity in added {
        let key =
            parent.key.as_ref().map_or_else(|| Ok(only.clone()), |key| key.scalar_of(&searchable(entity.raw())?))?;
        key.inspect(|key| job.add_relationship((&parent.kind, key), &parent.class, entity.id()));
    }
    Ok(())
}

/// Fetches each parent's list. One that fails does not stop the others.
async fn for_each_item(job: &Job, api: &Api, kind: &str, route: &Route, take: impl Fn(&Entity, Value) -> Result<()>) {
    let take = &take;
    let fetch = async |parent: &Entity| -> Result<(), StepError> {
        let path = route.fill(&searchable(parent.raw())?).map_err(|error| error.at(quoted(parent.id().1)))?;
        let mut items = job.list(api, &path).await?.into_iter();
        Ok(items.try_for_each(|item| take(parent, item)).map_err(|error| error.at(format_args!("GET {path}")))?)
    };
    let fetch = &fetch;
    let each = |parent: Arc<Entity>| async move {
        fetch(&parent).await.unwrap_or_else(|error| job.fail(parent.id().1, error))
    };
    stream::iter(job.entities(kind)).for_each_concurrent(PARENTS_IN_FLIGHT, each).await;
}

impl Link {
    fn new(parent: String, class: String, to: Option<Reference>, from: Option<Reference>) -> Result<Self> {
        let points_to_parent = from.is_some();
        let other = to.xor(from).ok_or_else(|| Error::invalid("it needs either to or from"))?;
        Ok(Self { parent, class, other, points_to_parent })
    }

    fn ends<T>(&self, parent: T, other: T) -> (T, T) {
        if self.points_to_parent { (other, parent) } else { (parent, other) }
    }

    fn add(&self, job: &Job, parent: &Entity, data: &Value) -> Result<()> {
        let named = self.other.key.of(&searchable(data)?)?;
        for key in named.as_array().map_or(std::slice::from_ref(&named), Vec::as_slice) {
            if let Some(key) = self.other.key.scalar(key)? {
                let (from, to) = self.ends(parent.id(), (&self.other.kind, &key));
                job.add_relationship(from, &self.class, to);
            }
        }
        Ok(())
    }
}

impl EntitySpec {
    fn check(&self) -> Result<()> {
        if self.kind.is_empty() {
            return Err(Error::invalid("entity: its type is empty"));
        }
        let is_unwritten = |name: &&String| self.properties.as_ref().is_some_and(|all| !all.contains_key(*name));
        match self.matches.iter().find(is_unwritten) {
            Some(name) => Err(Error::invalid(format_args!("match: {} is not among the properties", quoted(name)))),
            None => Ok(()),
        }
    }

    fn make(&self, item: Value, parent: Option<&Entity>) -> Result<Entity> {
        let data = searchable(&item)?;
        let no_key = || Error::invalid(format_args!("an item has no key at {}", self.key.text()));
        let key = self.key.scalar_of(&data)?.ok_or_else(no_key)?;
        let key = parent.map(|parent| format!("{}/{}", parent.id().1, escape_slashes(&key))).unwrap_or(key);
        let name = self.name.as_ref().map(|name| name.scalar_of(&data)).transpose()?.flatten();

        let mut entity = Entity::new(&self.kind, &key);
        entity = name.iter().fold(entity, |entity, name| entity.name(name));
        entity = self.class.iter().fold(entity, |entity, class| entity.class(class));
        entity = self.matches.iter().fold(entity, |entity, name| entity.matched_by(name));
        let Some(properties) = &self.properties else { return Ok(entity.properties(item)) };
        let values =
            properties.iter().map(|(name, path)| Ok((name.clone(), path.of(&data)?))).collect::<Result<_>>()?;
        Ok(entity.properties(plain(&Rcvar::new(Variable::Object(values)))?).raw_data(item))
    }
}
