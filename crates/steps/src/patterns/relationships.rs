//! Makes a relationship of an item, as a step's `predicate` or `class`, and its `relation`, say.

use stratigraph_model::{Error, Name, Result, check_predicate, quoted};
use stratigraph_sources::entities::relationship_type;
use stratigraph_sources::expression::plain;
use stratigraph_sources::records::Item;

use super::nulls::{self, NullWatch};
use crate::api::settings::Path;
use crate::file::format::RelationSpec;
use crate::{Job, Relationship};

/// The relationships that one step makes.
pub struct Relating {
    pub from_type: String,
    pub predicate: Name,
    pub to_type: String,
    details: Option<RelationSpec>,
}

/// What a step says about them.
pub struct Naming {
    pub class: Option<String>,
    pub predicate: Option<String>,
    pub relation: Option<RelationSpec>,
}

impl Relating {
    pub fn new(from_type: &str, Naming { class, predicate, relation }: Naming, to_type: &str) -> Result<Self> {
        let derived = class.map(|class| relationship_type(from_type, &class, to_type));
        let predicate = predicate.map(Name::from).or(derived);
        let predicate = predicate.ok_or_else(|| Error::invalid("it needs a class or a predicate"))?;
        check_predicate(&predicate)?;
        let is_unwritten =
            |spec: &RelationSpec| spec.types.keys().find(|it| !spec.properties.contains_key(*it)).cloned();
        if let Some(name) = relation.as_ref().and_then(is_unwritten) {
            return Err(
                Error::invalid(format_args!("{} is not among the properties", quoted(&name))).at("relation.types")
            );
        }
        Ok(Self { from_type: from_type.to_owned(), predicate, to_type: to_type.to_owned(), details: relation })
    }

    /// Relates the entities with these keys. Only an item without the relation's key is an error. Any other value that
    /// cannot be had costs only itself.
    pub fn add<'a>(&'a self, job: &Job, nulls: &NullWatch<'a>, [from, to]: [&str; 2], item: &Item) -> Result<()> {
        let mut made = Relationship::new((&self.from_type, from), &self.predicate, (&self.to_type, to));
        let Some(spec) = &self.details else {
            job.relate(made);
            return Ok(());
        };
        if let Some(key) = &spec.key {
            let missing = || Error::invalid(format_args!("an item has no key for its relation at {key}"));
            made.key = key.of(item)?.ok_or_else(missing)?;
        }
        for (name, path) in &spec.properties {
            let value = nulls.evaluate(path, item).and_then(|value| plain(&value));
            let outcome = value.map_err(|error| error.to_string()).and_then(|value| {
                match spec.types.get(name) {
                    Some(kind) => made.typed.extend(kind.convert_json(&value)?.map(|typed| (name.into(), typed))),
                    None => _ = made.properties.insert(name.clone(), value),
                }
                Ok(())
            });
            if let Err(cause) = outcome {
                let key = if made.key.is_empty() { String::new() } else { format!(" [{}]", made.key) };
                let subject = format!("{from} {} {to}{key}", self.predicate);
                let text =
                    format!("could not read {} of {}, so its stored value stays", quoted(name), quoted(&subject));
                job.report(&format!("{subject} {name}"), format_args!("{text}: {cause}"));
                made.unread.push(name.into());
            }
        }
        job.relate(made);
        Ok(())
    }

    /// What tells its relationships between the same entities apart.
    pub fn key(&self) -> &[Path] {
        self.details.as_ref().and_then(|spec| spec.key.as_ref()).map_or(&[], |key| key.parts())
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Path)> {
        self.details.iter().flat_map(|spec| &spec.properties)
    }

    /// If no item has a property's field, that field has vanished, and not each value.
    pub fn keep_vanished_properties(&self, job: &Job, nulls: &NullWatch) {
        let has_vanished = |path: &Path| nulls.has_missed(path) && !nulls::expects_missing(path.text());
        for (name, _) in self.properties().filter(|(_, path)| has_vanished(path)) {
            job.keep_property(&self.predicate, name);
        }
    }
}
