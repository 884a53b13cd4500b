//! Makes an entity of an item, as a step's `entity` says.

use itertools::Itertools;
use jmespath::Rcvar;
use serde_json::{Map, Value};
use stratigraph_model::{DISPLAY_NAME, Error, Mapping, Name, Result, quoted};
use stratigraph_sources::entities::{escape_slashes, joined_key};
use stratigraph_sources::expression::{plain, searchable};
use stratigraph_sources::records::Item;

use super::nulls::NullWatch;
use crate::api::settings::Path;
use crate::file::format::EntitySpec;
use crate::{Entity, Job};

pub struct Maker<'a, 'spec> {
    job: &'a Job,
    nulls: &'a NullWatch<'spec>,
    spec: &'spec EntitySpec,
    item: &'a Item,
    data: Rcvar,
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
        let maker = Maker { job, nulls, spec, item: &item, data: searchable(&item.data)? };
        let key = maker.key()?;
        let parent = parent.filter(|_| !spec.shared);
        let key = parent.map(|parent| format!("{}/{}", parent.id().1, escape_slashes(&key))).unwrap_or(key);

        let mut entity = Entity::new(&spec.kind, &key);
        entity.unknown_fields.clone_from(&item.unknown);
        entity = spec.class.iter().fold(entity, |entity, class| entity.class(class));
        entity = spec.matches.iter().fold(entity, |entity, name| entity.matched_by(name));
        entity = spec.store_secrets.iter().fold(entity, |entity, name| entity.store_secret(name));
        entity.is_shared = spec.shared;
        entity.has_chosen_properties = spec.properties.is_some();
        if let Some(path) = &spec.name {
            match maker.evaluate(path).and_then(|name| path.scalar(&name)) {
                Ok(Some(name)) => entity = entity.name(&name),
                Ok(None) => {}
                Err(error) => maker.keep_attribute(&mut entity, DISPLAY_NAME, &error),
            }
        }
        Ok(match maker.properties(&mut entity) {
            Some(properties) => entity.properties(Value::Object(properties)).raw_data(item.data),
            None => entity.properties(item.data),
        })
    }

    fn key(&self) -> Result<String> {
        let part = |path: &Path| path.check_known(&self.item.unknown).and_then(|()| path.scalar_of(&self.data));
        let parts: Vec<Option<String>> = self.spec.key.parts().iter().map(part).try_collect()?;
        let key = joined_key(parts.iter().map(|part| part.as_deref().unwrap_or_default()));
        key.map(String::from).ok_or_else(|| {
            let paths = self.spec.key.parts().iter().map(Path::text).join(", ");
            Error::invalid(format_args!("an item has no key at {paths}"))
        })
    }

    /// `None` stands for the whole item, which then need not be copied.
    fn properties(&self, entity: &mut Entity) -> Option<Map<String, Value>> {
        let EntitySpec { properties: paths, omit, types, .. } = self.spec;
        let mut properties = Map::new();
        if let Some(paths) = paths {
            for (name, path) in paths {
                match self.evaluate(path).and_then(|value| plain(&value)) {
                    Ok(value) => _ = properties.insert(name.clone(), value),
                    Err(error) => self.keep_attribute(entity, name, &error),
                }
            }
        } else {
            for (name, cause) in self.item.unknown.iter().filter(|(name, _)| !omit.contains(name)) {
                self.keep_attribute(entity, name, cause);
            }
            let fields = self.item.data.as_object().filter(|_| !omit.is_empty() || !types.is_empty())?;
            let wanted = fields.iter().filter(|(name, _)| !omit.contains(name));
            properties.extend(wanted.map(|(name, value)| (name.clone(), value.clone())));
        }
        for (name, kind) in types {
            match kind.convert_json(&properties.remove(name).unwrap_or_default()) {
                Ok(value) => entity.typed.extend(value.map(|value| (name.into(), value))),
                Err(cause) => self.keep_attribute(entity, name, &cause),
            }
        }
        Some(properties)
    }

    fn evaluate(&self, path: &'spec Path) -> Result<Rcvar> {
        path.check_known(&self.item.unknown)?;
        self.nulls.evaluate(path, &self.data)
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
