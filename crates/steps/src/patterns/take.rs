//! Makes a pattern of a step as its file has it, and refuses one that cannot work.

use itertools::Itertools;
use stratigraph_model::{Error, Result, quoted};

use super::links::Link;
use super::relationships::{Naming, Relating};
use super::{ParentLink, Pattern, Source, SourceSpec, Surroundings};
use crate::file::format::{
    BuildChildRelationships, EntitySpec, FetchChildEntities, FetchEntities, FetchRelationships, Singleton, StepSpec,
};

/// Takes the fields that say where a list is. Serde cannot both flatten them and refuse unknown ones, so each
/// pattern's struct has its own.
macro_rules! list_source {
    ($spec:ident) => {
        SourceSpec {
            get: $spec.get,
            post: $spec.post,
            body: $spec.body,
            file: $spec.file,
            command: $spec.command,
            source: $spec.source,
            items: $spec.items,
            paging: $spec.paging,
        }
    };
}

impl Pattern {
    pub fn take(spec: &mut StepSpec, surroundings: &Surroundings) -> Result<Self> {
        let given = [
            spec.singleton.take().map(|it| Self::singleton(it, surroundings)),
            spec.fetch_entities.take().map(|it| Self::entities(it, surroundings)),
            spec.fetch_relationships.take().map(|it| Self::fetched_relationships(it, surroundings)),
            spec.fetch_child_entities.take().map(|it| Self::children(it, surroundings)),
            spec.build_child_relationships.take().map(Self::built_relationships),
        ];
        let names = "singleton, fetchEntities, fetchRelationships, fetchChildEntities and buildChildRelationships";
        let only = given.into_iter().flatten().exactly_one();
        let pattern = only.unwrap_or_else(|_| Err(Error::invalid(format_args!("it needs exactly one of {names}"))))?;
        pattern.entity().map(EntitySpec::check).transpose()?;
        Ok(pattern)
    }

    fn singleton(spec: Singleton, surroundings: &Surroundings) -> Result<Self> {
        let Singleton { get, post, body, file, command, source, item, entity } = spec;
        let source = SourceSpec { get, post, body, file, command, source, items: item, paging: None };
        let source = Source::new(source, surroundings)?;
        source.check_without_parent()?;
        Ok(Self::Singleton { source, entity })
    }

    fn entities(spec: FetchEntities, surroundings: &Surroundings) -> Result<Self> {
        let source = Source::of_list(list_source!(spec), surroundings)?;
        if spec.for_each.is_none() {
            source.check_without_parent()?;
        }
        let parent = spec.parent.map(|parent| {
            let naming = Naming { class: parent.class, predicate: parent.predicate, relation: parent.relation };
            let relating = Relating::new(&parent.kind, naming, &spec.entity.kind);
            relating.map(|relating| ParentLink { relating, key: parent.key })
        });
        let parent = parent.transpose().map_err(|error| error.at("parent"))?;
        Ok(Self::Entities {
            source,
            for_each: spec.for_each,
            entity: spec.entity,
            parent,
            allows_empty: spec.allow_empty,
        })
    }

    fn children(spec: FetchChildEntities, surroundings: &Surroundings) -> Result<Self> {
        let source = Source::of_list(list_source!(spec), surroundings)?;
        let naming = Naming { class: spec.class, predicate: spec.predicate, relation: spec.relation };
        let relating = Relating::new(&spec.for_each, naming, &spec.entity.kind)?;
        Ok(Self::Children { source, relating, entity: spec.entity, allows_empty: spec.allow_empty })
    }

    fn fetched_relationships(spec: FetchRelationships, surroundings: &Surroundings) -> Result<Self> {
        let source = Source::of_list(list_source!(spec), surroundings)?;
        let naming = Naming { class: spec.class, predicate: spec.predicate, relation: spec.relation };
        let link = Link::new(spec.for_each, naming, spec.from, spec.to)?;
        Ok(Self::Relationships { source: Some(source), link, allows_empty: spec.allow_empty })
    }

    fn built_relationships(spec: BuildChildRelationships) -> Result<Self> {
        let naming = Naming { class: spec.class, predicate: spec.predicate, relation: spec.relation };
        let link = Link::new(spec.for_each, naming, spec.from, spec.to)?;
        Ok(Self::Relationships { source: None, link, allows_empty: false })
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
