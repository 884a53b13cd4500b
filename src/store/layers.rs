//! Layers and their settings.

use std::cmp::Reverse;

use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::EntityTrait;
use stratigraph_entity::{AnyText, layer};

use super::{Reader, Writer};
use crate::model::{Error, Layer, LayerSettings, Result};

impl Reader {
    /// All layers, by priority and then by ID.
    pub async fn layers(&self) -> Result<Vec<Layer>> {
        let mut layers: Vec<Layer> =
            layer::Entity::find().all(&self.txn).await?.into_iter().map(from_row).collect::<Result<_>>()?;
        layers.sort_by_cached_key(|layer| (Reverse(layer.priority()), layer.id.clone()));
        Ok(layers)
    }
}

impl Writer {
    pub async fn create_layer(&self, mut layer: Layer) -> Result<Layer> {
        let row = layer::ActiveModel { key: NotSet, ..to_row(&layer) };
        layer.key = layer::Entity::insert(row).exec(&self.txn).await?.last_insert_id;
        Ok(layer)
    }

    pub async fn save_layer(&self, layer: &Layer) -> Result<()> {
        layer::Entity::update(to_row(layer)).exec(&self.txn).await?;
        Ok(())
    }
}

fn from_row(row: layer::Model) -> Result<Layer> {
    Ok(Layer {
        key: row.key,
        id: row.id,
        settings: LayerSettings {
            description: row.description.0,
            priority: row.priority,
            max_removal_percent: row.max_removal_percent,
            is_manual: row.is_manual,
            remember_days: row.remember_days as u16,
        },
        revision: row.revision,
        pruned: row.pruned,
        size: row.size as usize,
        indexed_names: serde_json::from_str(&row.indexed_names).map_err(Error::internal)?,
        last_ingest: row.last_ingest.and_then(|bytes| bytes.try_into().ok()).map(u128::from_le_bytes),
    })
}

fn to_row(layer: &Layer) -> layer::ActiveModel {
    layer::ActiveModel {
        key: Set(layer.key),
        id: Set(layer.id.clone()),
        description: Set(AnyText(layer.settings.description.clone())),
        priority: Set(layer.settings.priority),
        max_removal_percent: Set(layer.settings.max_removal_percent),
        is_manual: Set(layer.settings.is_manual),
        remember_days: Set(layer.settings.remember_days.into()),
        revision: Set(layer.revision),
        pruned: Set(layer.pruned),
        size: Set(layer.size as i64),
        indexed_names: Set(serde_json::json!(layer.indexed_names).to_string()),
        last_ingest: Set(layer.last_ingest.map(|hash| hash.to_le_bytes().to_vec())),
    }
}
