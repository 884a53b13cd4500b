//! The five patterns of a file: what each makes and needs. Each becomes an ordinary step on the job state.

mod nulls;
mod run;

use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::api::settings::{Paging, Path};
use super::file::endpoint::Endpoint;
use super::file::format::{EntitySpec, Parent, Reference, StepSpec};
use super::{Api, Parentage, Step};
use crate::model::{Error, Name, Result, check_predicate, quoted};
use crate::sources::entities::relationship_type;

/// It is set once the environment has been read.
pub type LateApi = Arc<OnceLock<Api>>;

pub enum Pattern {
    Singleton {
        endpoint: Endpoint,
        item: Option<Path>,
        entity: EntitySpec,
    },
    Entities {
        list: List,
        entity: EntitySpec,
        parent: Option<Parent>,
    },
    Children {
        list: List,
        parent_type: String,
        class: String,
        entity: EntitySpec,
    },
    /// Without a `list`, the references are in the parent's own raw data.
    Relationships {
        list: Option<List>,
        link: Link,
    },
}

pub struct List {
    endpoint: Endpoint,
    items: Option<Path>,
    paging: Option<Box<Paging>>,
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
        let singleton = spec.singleton.take().map(|it| {
            Ok(Self::Singleton { endpoint: Endpoint::new(it.get, it.post, it.body)?, item: it.item, entity: it.entity })
        });
        let entities = spec.fetch_entities.take().map(|it| {
            let list = List::new(Endpoint::new(it.get, it.post, it.body)?, it.items, it.paging)?;
            Ok(Self::Entities { list, entity: it.entity, parent: it.parent })
        });
        let children = spec.fetch_child_entities.take().map(|it| {
            let list = List::new(Endpoint::new(it.get, it.post, it.body)?, it.items, it.paging)?;
            Ok(Self::Children { list, parent_type: it.for_each, class: it.class, entity: it.entity })
        });
        let fetched = spec.fetch_relationships.take().map(|it| {
            let list = List::new(Endpoint::new(it.get, it.post, it.body)?, it.items, it.paging)?;
            Ok(Self::Relationships { list: Some(list), link: Link::new(it.for_each, it.class, it.to, it.from)? })
        });
        let built = spec
            .build_child_relationships
            .take()
            .map(|it| Ok(Self::Relationships { list: None, link: Link::new(it.for_each, it.class, it.to, it.from)? }));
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
        if let Self::Children { parent_type, .. } = self { Some(parent_type) } else { None }
    }

    /// The type of which the step expects a single entity.
    pub fn sole_parent(&self) -> Option<&str> {
        let Self::Entities { parent, .. } = self else { return None };
        parent.as_ref().filter(|parent| parent.key.is_none()).map(|parent| parent.kind.as_str())
    }

    pub fn step(self: Arc<Self>, id: &str, api: LateApi) -> Step {
        let pattern = Arc::clone(&self);
        let mut step = Step::new(id, move |job| {
            let (pattern, api) = (Arc::clone(&pattern), Arc::clone(&api));
            async move { Ok(pattern.run(&job, api.get().ok_or("the API is not set up")?).await?) }
        });
        if let Some((from, class, to)) = self.relationship() {
            step = step.relationship(from, class, to);
        }
        if let Self::Children { parent_type, class, entity, .. } = &*self {
            let predicate = relationship_type(parent_type, class, &entity.kind);
            step.parentage =
                Some(Parentage { parent_type: parent_type.clone(), child_type: entity.kind.clone(), predicate });
        }
        self.made_type().into_iter().fold(step, Step::entity)
    }

    fn entity(&self) -> Option<&EntitySpec> {
        match self {
            Self::Singleton { entity, .. } | Self::Entities { entity, .. } | Self::Children { entity, .. } => {
                Some(entity)
            }
            Self::Relationships { .. } => None,
        }
    }

    fn relationship(&self) -> Option<(&str, &str, &str)> {
        match self {
            Self::Singleton { .. } => None,
            Self::Entities { parent, entity, .. } => parent.as_ref().map(|it| (&*it.kind, &*it.class, &*entity.kind)),
            Self::Children { parent_type, class, entity, .. } => Some((parent_type, class, &entity.kind)),
            Self::Relationships { link, .. } => {
                let (from, to) = link.ends(link.parent.as_str(), &link.other.kind);
                Some((from, &link.class, to))
            }
        }
    }

    fn check(&self) -> Result<()> {
        if let Self::Singleton { endpoint, .. } | Self::Entities { list: List { endpoint, .. }, .. } = self {
            endpoint.fixed()?;
        }
        self.entity().map(EntitySpec::check).transpose()?;
        self.relationship().map_or(Ok(()), |(from, class, to)| check_predicate(&relationship_type(from, class, to)))
    }
}

impl List {
    fn new(endpoint: Endpoint, items: Option<Path>, paging: Option<Paging>) -> Result<Self> {
        paging.as_ref().map(Paging::check).transpose()?;
        Ok(Self { endpoint, items, paging: paging.map(Box::new) })
    }

    /// The integration's API, with this list's own settings.
    fn api(&self, api: &Api) -> Result<Api> {
        api.with(self.items.as_ref(), self.paging.as_deref())
    }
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

    fn predicate(&self) -> Name {
        let (from, to) = self.ends(&self.parent, &self.other.kind);
        relationship_type(from, &self.class, to)
    }
}

impl EntitySpec {
    fn check(&self) -> Result<()> {
        if self.kind.is_empty() {
            return Err(Error::invalid("entity: its type is empty"));
        }
        if self.properties.is_some() && !self.omit.is_empty() {
            return Err(Error::invalid("omit: it has no use beside properties, which says all that is stored"));
        }
        let is_unwritten = |name: &&String| {
            self.omit.contains(name) || self.properties.as_ref().is_some_and(|all| !all.contains_key(*name))
        };
        match self.matches.iter().find(is_unwritten) {
            Some(name) => Err(Error::invalid(format_args!("match: {} is not among the properties", quoted(name)))),
            None => Ok(()),
        }
    }
}
