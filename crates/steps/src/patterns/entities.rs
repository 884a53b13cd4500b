//! Makes an entity of an item, as a step's `entity` says.

use std::sync::Arc;

use serde_json::{Map, Value};
use stratigraph_model::{DISPLAY_NAME, Error, Mapping, Name, Result, quoted};
use stratigraph_sources::entities::escape_slashes;
use stratigraph_sources::expression::plain;
use stratigraph_sources::records::Item;

use super::nulls::NullWatch;
use crate::file::format::EntitySpec;
use crate::{Entity, Job};

pub struct Maker<'a, 'spec> {
    job: &'a Job,
    nulls: &'a NullWatch<'spec>,
    spec: &'spec EntitySpec,
    item: &'a Item,
}

impl<'a, 'spec> Maker<'a, 'spec> {
    /// Only an item without a key is an error. Any other value that cannot be had costs only itself.
    pub fn make(
        job: &Job,
        nulls: &NullWatch<'spec>,
        spec: &'spec EntitySpec,
        item: Item,
        parent: Option<&Entity>,
    ) -> Result<Entity> {
        let maker = Maker { job, nulls, spec, item: &item };
        let missing = || Error::invalid(format_args!("an item has no key at {}", spec.key));
        let key = spec.key.of(&item)?.ok_or_else(missing)?;
        let parent = parent.filter(|_| !spec.shared);
        let key = parent.map(|parent| format!("{}/{}", parent.id().1, escape_slashes(&key))).unwrap_or(key);

        let mut entity = Entity::new(&spec.kind, &key);
        if spec.transient {
            entity.is_transient = true;
            entity.item = Some(Arc::new(item));
            return Ok(entity);
        }
        entity = spec.class.iter().fold(entity, |entity, class| entity.class(class));
        entity = spec.matches.iter().fold(entity, |entity, name| entity.matched_by(name));
        entity = spec.store_secrets.iter().fold(entity, |entity, name| entity.store_secret(name));
        entity.is_shared = spec.shared;
        entity.has_chosen_properties = spec.properties.is_some();
        if let Some(path) = &spec.name {
            match nulls.evaluate(path, &item).and_then(|name| path.scalar(&name)) {
                Ok(Some(name)) => entity = entity.name(&name),
                Ok(None) => {}
                Err(error) => maker.keep_attribute(&mut entity, DISPLAY_NAME, &error),
            }
        }
        let properties = maker.properties(&mut entity)?;
        entity.item = Some(Arc::new(item));
        Ok(entity.properties(Value::Object(properties)))
    }

    fn properties(&self, entity: &mut Entity) -> Result<Map<String, Value>> {
        let EntitySpec { properties: paths, omit, types, .. } = self.spec;
        let mut properties = Map::new();
        if let Some(paths) = paths {
            for (name, path) in paths {
                match self.nulls.evaluate(path, self.item).and_then(|value| plain(&value)) {
                    Ok(value) => _ = properties.insert(name.clone(), value),
                    Err(error) => self.keep_attribute(entity, name, &error),
                }
            }
        } else {
            for (name, cause) in self.item.unknown.iter().filter(|(name, _)| !omit.contains(name)) {
                self.keep_attribute(entity, name, cause);
            }
            let fields = self.item.data.as_object().into_iter().flatten();
            for (name, value) in fields.filter(|(name, _)| !omit.contains(name)) {
                properties.insert(name.clone(), plain(value)?);
            }
        }
        for (name, kind) in types {
            match kind.convert_json(&properties.remove(name).unwrap_or_default()) {
                Ok(value) => entity.typed.extend(value.map(|value| (name.into(), value))),
                Err(cause) => self.keep_attribute(entity, name, &cause),
            }
        }
        Ok(properties)
    }

    fn keep_attribute(&self, entity: &mut Entity, name: &str, cause: &dyn std::fmt::Display) {
        let key = entity.id().1;
        let place = self.item.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        let message =
            format!("could not read {} of {}, so its stored value stays: {place}{cause}", quoted(name), quoted(key));
        self.job.report(&format!("{key} {name}"), message);
        entity.unread.push(Name::from(name));
    }
}

impl EntitySpec {
    /// Once all items have been through `nulls`.
    pub(super) fn mapping(&self, nulls: &NullWatch) -> Mapping {
        let properties = || self.properties.iter().flatten().map(|(name, path)| (name.as_str(), path));
        let asked_for = properties().chain(self.name.iter().map(|path| (DISPLAY_NAME, path)));
        let coined = properties().filter(|(name, path)| path.only_field() != Some(name));
        Mapping {
            takes_all: self.properties.is_none(),
            missing: asked_for.filter(|(_, path)| nulls.has_missed(path)).map(|(name, _)| name.into()).collect(),
            accounted: self.omit.iter().map(Name::from).collect(),
            coined: coined.map(|(name, _)| name.into()).collect(),
        }
    }
}
