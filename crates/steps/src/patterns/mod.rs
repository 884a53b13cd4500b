//! The five patterns of a file: what each makes and needs. Each becomes an ordinary step on the job state.

mod entities;
mod nulls;
mod relationships;
mod run;
mod source;

use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Error, Result, quoted};
use stratigraph_sources::records::Columns;

use self::relationships::{Naming, Relating};
pub use self::source::Surroundings;
use self::source::{Source, SourceSpec};
use super::api::settings::Path;
use super::api::{Expectation, Keys};
use super::file::format::{
    EntitySpec, FetchChildEntities, FetchEntities, FetchRelationships, Parent, Reference, Singleton, StepSpec,
};
use super::job::UnreadList;
use super::{Parentage, Step};

pub enum Pattern {
    Singleton {
        source: Source,
        entity: EntitySpec,
    },
    Entities {
        source: Source,
        entity: EntitySpec,
        parent: Option<ParentLink>,
    },
    Children {
        source: Source,
        relating: Relating,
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
    relating: Relating,
    /// Where the data has the keys of the others.
    other_key: Path,
    points_to_parent: bool,
}

/// A relationship to each entity of a list from its parent.
pub struct ParentLink {
    relating: Relating,
    /// Without one, the parent is the only entity of its type.
    key: Option<Path>,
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
            let link = |Parent { kind, class, predicate, relation, key }| {
                let relating = Relating::new(&kind, Naming { class, predicate, relation }, &entity.kind);
                relating.map(|relating| ParentLink { relating, key }).map_err(|error| error.at("parent"))
            };
            Ok(Self::Entities { source, parent: parent.map(link).transpose()?, entity })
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
                predicate,
                relation,
                entity,
            } = it;
            let source = Source::new(SourceSpec { get, post, body, file, command, items, paging })?;
            let relating = Relating::new(&for_each, Naming { class, predicate, relation }, &entity.kind)?;
            Ok(Self::Children { source, relating, entity, allows_empty: allow_empty })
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
                predicate,
                relation,
                to,
                from,
            } = it;
            let source = Source::new(SourceSpec { get, post, body, file, command, items, paging })?;
            Ok(Self::Relationships {
                source: Some(source),
                link: Link::new(&for_each, Naming { class, predicate, relation }, to, from)?,
                allows_empty: allow_empty,
            })
        });
        let built = spec.build_child_relationships.take().map(|it| {
            Ok(Self::Relationships {
                source: None,
                link: Link::new(
                    &it.for_each,
                    Naming { class: it.class, predicate: it.predicate, relation: it.relation },
                    it.to,
                    it.from,
                )?,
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
        let to = self.relating().filter(|_| self.made_type().is_none()).map(|it| it.to_type.as_str());
        self.relating().map(|it| it.from_type.as_str()).into_iter().chain(to)
    }

    /// The type within whose entities the keys of the made type are unique.
    pub fn key_scope(&self) -> Option<&str> {
        if let Self::Children { relating, .. } = self { Some(&relating.from_type) } else { None }
    }

    /// The type of which the step expects a single entity.
    pub fn sole_parent(&self) -> Option<&str> {
        let Self::Entities { parent, .. } = self else { return None };
        parent.as_ref().filter(|parent| parent.key.is_none()).map(|parent| parent.relating.from_type.as_str())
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
        if let Some(relating) = self.relating() {
            step = step.predicate(&relating.predicate);
        }
        if let Self::Children { relating: Relating { from_type, predicate, to_type, .. }, .. } = &*self {
            let (parent_type, child_type) = (from_type.clone(), to_type.clone());
            step.parentage = Some(Parentage { parent_type, child_type, predicate: predicate.clone() });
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
        if let Some(relating) = self.relating() {
            others.extend(relating.key().iter().chain(relating.properties().map(|(_, path)| path)));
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
            Self::Relationships { link, .. } => std::slice::from_ref(&link.other_key),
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

    fn relating(&self) -> Option<&Relating> {
        match self {
            Self::Singleton { .. } => None,
            Self::Entities { parent, .. } => parent.as_ref().map(|parent| &parent.relating),
            Self::Children { relating, .. } => Some(relating),
            Self::Relationships { link, .. } => Some(&link.relating),
        }
    }

    fn check(&self) -> Result<()> {
        if let Self::Singleton { source, .. } | Self::Entities { source, .. } = self {
            source.check_without_parent()?;
        }
        self.entity().map_or(Ok(()), EntitySpec::check)
    }
}

impl Link {
    fn new(parent: &str, naming: Naming, to: Option<Reference>, from: Option<Reference>) -> Result<Self> {
        let points_to_parent = from.is_some();
        let other = to.xor(from).ok_or_else(|| Error::invalid("it needs either to or from"))?;
        let (from, to) = if points_to_parent { (other.kind.as_str(), parent) } else { (parent, other.kind.as_str()) };
        Ok(Self { relating: Relating::new(from, naming, to)?, other_key: other.key, points_to_parent })
    }

    fn parent_type(&self) -> &str {
        if self.points_to_parent { &self.relating.to_type } else { &self.relating.from_type }
    }

    fn unread(&self) -> UnreadList {
        UnreadList::Relations(self.relating.predicate.clone())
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
