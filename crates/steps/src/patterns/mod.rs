//! The five patterns of a file: what each makes and needs. Each becomes an ordinary step on the job state.

mod entities;
mod nulls;
mod run;
mod source;

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Error, Name, Result, check_predicate, quoted};
use stratigraph_sources::entities::relationship_type;
use stratigraph_sources::records::Columns;

pub use self::source::Surroundings;
use self::source::{Source, SourceSpec};
use super::api::settings::Path;
use super::api::{Expectation, Keys};
use super::file::format::{
    EntitySpec, FetchChildEntities, FetchEntities, FetchRelationships, Parent, Reference, Singleton, StepSpec,
};
use super::{Parentage, Step};

pub enum Pattern {
    Singleton {
        source: Source,
        entity: EntitySpec,
    },
    Entities {
        source: Source,
        entity: EntitySpec,
        parent: Option<Parent>,
    },
    Children {
        source: Source,
        parent_type: String,
        class: String,
        entity: EntitySpec,
        allows_empty: bool,
    },
    /// Without a `source`, the references are in the parent's own raw data.
    Relationships {
        source: Option<Source>,
        link: Link,
        allows_empty: bool,
    },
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
        let singleton = spec.singleton.take().map(|Singleton { get, post, body, file, command, item, entity }| {
            let source = Source::new(SourceSpec { get, post, body, file, command, items: item, paging: None })?;
            Ok(Self::Singleton { source, entity })
        });
        let entities = spec.fetch_entities.take().map(|it| {
            let FetchEntities { get, post, body, file, command, items, paging, entity, parent } = it;
            let source = Source::new(SourceSpec { get, post, body, file, command, items, paging })?;
            Ok(Self::Entities { source, entity, parent })
        });
        let children = spec.fetch_child_entities.take().map(|it| {
            let FetchChildEntities {
                for_each,
                get,
                post,
                body,
                file,
                command,
                items,
                paging,
                allow_empty,
                class,
                entity,
            } = it;
            let source = Source::new(SourceSpec { get, post, body, file, command, items, paging })?;
            Ok(Self::Children { source, parent_type: for_each, class, entity, allows_empty: allow_empty })
        });
        let fetched = spec.fetch_relationships.take().map(|it| {
            let FetchRelationships {
                for_each,
                get,
                post,
                body,
                file,
                command,
                items,
                paging,
                allow_empty,
                class,
                to,
                from,
            } = it;
            let source = Source::new(SourceSpec { get, post, body, file, command, items, paging })?;
            Ok(Self::Relationships {
                source: Some(source),
                link: Link::new(for_each, class, to, from)?,
                allows_empty: allow_empty,
            })
        });
        let built = spec.build_child_relationships.take().map(|it| {
            Ok(Self::Relationships {
                source: None,
                link: Link::new(it.for_each, it.class, it.to, it.from)?,
                allows_empty: false,
            })
        });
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

    pub fn calls_api(&self) -> bool {
        matches!(self.source(), Some(Source::Api { .. }))
    }

    pub fn step(self: Arc<Self>, id: &str, surroundings: Arc<Surroundings>) -> Step {
        let pattern = Arc::clone(&self);
        let mut step = Step::new(id, move |job| {
            let pattern = Arc::clone(&pattern);
            let surroundings = Arc::clone(&surroundings);
            async move { Ok(pattern.run(&job, &surroundings).await?) }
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

    fn source(&self) -> Option<&Source> {
        match self {
            Self::Singleton { source, .. } | Self::Entities { source, .. } | Self::Children { source, .. } => {
                Some(source)
            }
            Self::Relationships { source, .. } => source.as_ref(),
        }
    }

    /// The fields that its expressions take from an item.
    fn columns(&self) -> Columns {
        let mut others: Vec<&Path> = Vec::new();
        if let Some(entity) = self.entity() {
            others.extend(entity.name.iter().chain(entity.properties.iter().flat_map(|all| all.values())));
        }
        if let Self::Entities { parent: Some(parent), .. } = self {
            others.extend(&parent.key);
        }
        others.retain(|path| !nulls::expects_missing(path.text()));
        let fields = |paths: Vec<&Path>| paths.into_iter().flat_map(Path::top_fields).map(str::to_owned).collect();
        Columns { key: fields(self.key().iter().collect()), others: fields(others) }
    }

    /// What the step knows of each of its lists.
    fn expectation(&self) -> Expectation<'_> {
        let keys = Keys { paths: self.key(), are_unique: self.entity().is_some_and(|entity| !entity.shared) };
        let may_be_missing =
            matches!(self, Self::Children { allows_empty: true, .. } | Self::Relationships { allows_empty: true, .. });
        Expectation { keys, may_be_missing }
    }

    /// What identifies the entity that an item is, or names.
    fn key(&self) -> &[Path] {
        match self {
            Self::Relationships { link, .. } => std::slice::from_ref(&link.other.key),
            _ => self.entity().map_or(&[], |entity| entity.key.parts()),
        }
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
        if let Self::Singleton { source, .. } | Self::Entities { source, .. } = self {
            source.check_without_parent()?;
        }
        self.entity().map(EntitySpec::check).transpose()?;
        self.relationship().map_or(Ok(()), |(from, class, to)| check_predicate(&relationship_type(from, class, to)))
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
            return Err(Error::invalid("its type is empty").at("entity"));
        }
        if self.properties.is_some() && !self.omit.is_empty() {
            return Err(Error::invalid("it has no use beside properties, which says all that is stored").at("omit"));
        }
        let is_unwritten = |name: &&String| {
            self.omit.contains(name) || self.properties.as_ref().is_some_and(|all| !all.contains_key(*name))
        };
        for (field, name) in
            [("match", self.matches.iter().find(is_unwritten)), ("types", self.types.keys().find(is_unwritten))]
        {
            if let Some(name) = name {
                return Err(Error::invalid(format_args!("{} is not among the properties", quoted(name))).at(field));
            }
        }
        Ok(())
    }
}
