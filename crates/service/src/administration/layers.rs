//! Finds layers by their IDs, and changes their settings.

use std::borrow::Borrow;
use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use stratigraph_model::{Code, Error, Layer, LayerKey, Result, Setting, View, check_layer_id, check_length, quoted};

use crate::curation::expiry;
use crate::jobs::lock_of;
use crate::{Admin, Moment, Viewer};

/// Every request reads the descriptions.
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;

/// For each setting: `None` leaves it, and `Some(None)` resets it.
#[derive(Default)]
pub struct LayerPatch {
    pub description: Option<Option<String>>,
    pub priority: Option<Option<i32>>,
    pub max_removal_percent: Option<Option<f64>>,
    pub is_manual: Option<Option<bool>>,
    pub remember_days: Option<Option<u16>>,
    pub expire_after_days: Option<Option<u16>>,
}

impl Viewer {
    pub async fn layer(&self, key: LayerKey) -> Result<Arc<Layer>> {
        let layer = self.layers().await?.iter().find(|layer| layer.key == key).cloned();
        layer.ok_or_else(|| Error::new(Code::UnknownLayer, "the layer does not exist"))
    }

    /// The keys of the layers with these IDs, or without any the keys of all.
    pub async fn scope(&self, ids: Option<&[String]>) -> Result<Vec<LayerKey>> {
        let layers = self.layers().await?;
        match ids {
            Some(ids) => ids.iter().unique().map(|id| Ok(find(layers, id)?.key)).collect(),
            None => Ok(layers.iter().map(|layer| layer.key).collect()),
        }
    }

    /// The given layers, or all, as they are or as they were.
    pub async fn view(&self, ids: Option<&[String]>, moment: Option<Moment>) -> Result<View> {
        let all = self.layers().await?;
        let mut layers: Vec<&Layer> = match ids {
            Some([]) => return Err(Error::invalid("it is empty; leave it out to read all layers").at("layers")),
            Some(ids) => ids.iter().unique().map(|id| find(all, id)).try_collect()?,
            None => all.iter().map(Arc::as_ref).collect(),
        };
        let time = match moment {
            None => return Ok(View::present(layers)),
            Some(Moment::At(time)) => time,
            Some(Moment::AfterChangeset(number)) => {
                self.changeset(number).await?.ok_or_else(|| no_changeset(&number.to_string()))?.created_at
            }
        };
        let reader = self.reader().await?;
        if ids.is_none() {
            let past = reader.past_priorities(time).await?;
            layers.sort_by_key(|layer| (Reverse(past.get(&layer.key).copied().unwrap_or(layer.priority())), &layer.id));
        }
        Ok(reader.view_at(&layers, time).await?)
    }
}

impl Admin {
    pub async fn upsert_layer(&self, id: &str, patch: LayerPatch) -> Result<Layer> {
        check_layer_id(id).map_err(|error| error.at("id"))?;
        check_percent(patch.max_removal_percent.flatten())?;
        if let Some(Some(description)) = &patch.description {
            check_length(description, MAX_DESCRIPTION_BYTES).map_err(|error| error.at("description"))?;
        }
        if patch.expire_after_days == Some(Some(0)) {
            return Err(Error::invalid("with 0, every CI would expire as soon as it is stored")
                .in_setting(Setting::ExpireAfterDays));
        }
        let writer = self.lock(&[id, &lock_of(&expiry::job_name(id))]).await?;
        let mut layer = match find(&writer.layers().await?, id) {
            Ok(layer) => layer.clone(),
            Err(_) => writer.create_layer(Layer { id: id.to_owned(), ..Layer::default() }).await?,
        };
        let old_priority = layer.priority();
        let settings = &mut layer.settings;
        if let Some(description) = patch.description {
            settings.description = description.unwrap_or_default();
        }
        settings.priority = patch.priority.unwrap_or(settings.priority);
        settings.max_removal_percent = patch.max_removal_percent.unwrap_or(settings.max_removal_percent);
        settings.is_manual = patch.is_manual.map_or(settings.is_manual, Option::unwrap_or_default);
        settings.remember_days = patch.remember_days.unwrap_or(settings.remember_days);
        settings.expire_after_days = patch.expire_after_days.unwrap_or(settings.expire_after_days);
        writer.save_layer(&layer).await?;
        // Its expiry need not rest, as it may now come out otherwise.
        writer.delete_lease(&expiry::job_name(id)).await?;
        // A layer that was never written is in no view of the past.
        if layer.priority() != old_priority && layer.revision > 0 {
            writer.add_past_priority(&layer, old_priority).await?;
        }
        writer.commit().await?;
        Ok(layer)
    }
}

pub fn find<'a>(layers: &'a [impl Borrow<Layer>], id: &str) -> Result<&'a Layer> {
    let layer = layers.iter().map(Borrow::borrow).find(|layer| layer.id == id);
    layer.ok_or_else(|| Error::new(Code::UnknownLayer, format_args!("there is no layer {}", quoted(id))))
}

pub fn check_percent(percent: Option<f64>) -> Result<()> {
    match percent.filter(|percent| !(0.0..=100.0).contains(percent)) {
        Some(percent) => {
            Err(Error::invalid(format_args!("{percent} is not between 0 and 100"))
                .in_setting(Setting::MaxRemovalPercent))
        }
        None => Ok(()),
    }
}

pub fn no_changeset(id: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no changeset {}", quoted(id)))
}
