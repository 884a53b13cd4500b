//! The five patterns of a file: what each makes and needs. Each becomes an ordinary step on the job state.

mod entities;
mod links;
mod nulls;
mod relationships;
mod run;
mod source;
mod surroundings;
mod take;

use std::sync::Arc;

use stratigraph_sources::records::Columns;

use self::links::Link;
use self::relationships::Relating;
pub use self::source::{Fetch, Source, SourceSpec};
pub use self::surroundings::Surroundings;
use super::api::settings::Path;
use super::api::{Expectation, Keys};
use super::file::format::EntitySpec;
use super::{Parentage, Step};

pub enum Pattern {
    Singleton {
        source: Source,
        entity: EntitySpec,
    },
    Entities {
        source: Source,
        /// The type for each of whose entities there is a list, if there is not just one.
        for_each: Option<String>,
        entity: EntitySpec,
        parent: Option<ParentLink>,
        allows_empty: bool,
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

/// A relationship to each entity of a list from its parent.
pub struct ParentLink {
    relating: Relating,
    /// Without one, the parent is the only entity of its type.
    key: Option<Path>,
}

impl Pattern {
    pub fn made_type(&self) -> Option<&str> {
        self.entity().map(|entity| entity.kind.as_str())
    }

    pub fn stores_entities(&self) -> bool {
        self.entity().is_some_and(|entity| !entity.transient)
    }

    /// Those at the ends of its relationships.
    pub fn related_types(&self) -> impl Iterator<Item = &str> {
        self.relating().into_iter().flat_map(|it| [it.from_type.as_str(), &it.to_type])
    }

    /// Those whose entities must be there before it starts.
    pub fn used_types(&self) -> Vec<&str> {
        let from = self.relating().map(|it| it.from_type.as_str());
        match self {
            Self::Entities { for_each, .. } => for_each.as_deref().into_iter().chain(from).collect(),
            Self::Relationships { link, .. } => self.related_types().chain([link.parent_type.as_str()]).collect(),
            Self::Singleton { .. } | Self::Children { .. } => from.into_iter().collect(),
        }
    }

    /// The type within whose entities the keys of the made type are unique.
    pub fn key_scope(&self) -> Option<&str> {
        let Self::Children { relating, entity, .. } = self else { return None };
        (!entity.shared).then_some(&relating.from_type)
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

    pub fn source(&self) -> Option<&Source> {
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
            others.extend(&entity.condition);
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
        let may_be_missing = match self {
            Self::Singleton { .. } => false,
            Self::Entities { allows_empty, .. }
            | Self::Children { allows_empty, .. }
            | Self::Relationships { allows_empty, .. } => *allows_empty,
        };
        Expectation { keys, may_be_missing }
    }

    /// What identifies the entity that an item is, or names.
    fn key(&self) -> &[Path] {
        match self {
            Self::Relationships { link, .. } => {
                link.references().next().map_or(&[], |it| std::slice::from_ref(&it.key))
            }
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
}
