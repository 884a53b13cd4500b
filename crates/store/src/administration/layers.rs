//! Layers and their settings.

use foldhash::HashMap;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use stratigraph_entity::{AnyText, layer, past_priority};
use stratigraph_model::{Error, Layer, LayerKey, LayerSettings, Time};

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    /// All layers, by priority and then by ID.
    pub async fn layers(&self) -> Result<Vec<Layer>> {
        let mut layers: Vec<Layer> =
            layer::Entity::find().all(&self.txn).await?.into_iter().map(from_row).collect::<Result<_>>()?;
        layers.sort_by_cached_key(Layer::rank);
        Ok(layers)
    }

    /// The priority that each layer had at that time, if it has been changed since.
    pub async fn past_priorities(&self, time: Time) -> Result<HashMap<LayerKey, i32>> {
        use past_priority::Column::ReplacedAt;
        let later = past_priority::Entity::find().filter(ReplacedAt.gt(time.timestamp_micros()));
        // Of a layer's rows, the last that is collected counts.
        let rows = later.order_by_desc(ReplacedAt).all(&self.txn).await?;
        Ok(rows.into_iter().map(|row| (row.layer, row.priority)).collect())
    }
}

impl Writer {
    pub async fn create_layer(&self, mut layer: Layer) -> Result<Layer> {
        let row = layer::ActiveModel { key: NotSet, ..to_row(&layer) };
        layer.key = layer::Entity::insert(row).exec(&self.txn).await?.last_insert_id;
        Ok(layer)
    }

    /// Notes the priority that the layer had until now. Other writers wait from here until the commit.
    pub async fn add_past_priority(&self, layer: &Layer, priority: i32) -> Result<()> {
        let (_, time) = self.next_changesets(0).await?;
        self.insert([past_priority::Model { layer: layer.key, replaced_at: time.timestamp_micros(), priority }]).await
    }

    pub async fn save_layer(&self, layer: &Layer) -> Result<()> {
        layer::Entity::update(to_row(layer)).exec(&self.txn).await?;
        Ok(())
    }
}

fn from_row(row: layer::Model) -> Result<Layer> {
    let record_settings = row.record_settings.as_deref().map(serde_json::from_str).transpose();
    Ok(Layer {
        key: row.key,
        id: row.id,
        settings: LayerSettings {
            description: row.description.0,
            priority: row.priority,
            max_removal_percent: row.max_removal_percent,
            is_manual: row.is_manual,
            remember_days: row.remember_days.map(|days| days as u16),
            expire_after_days: row.expire_after_days.map(|days| days as u16),
        },
        revision: row.revision,
        pruned: row.pruned,
        size: row.size as usize,
        content_size: row.content_size as usize,
        scope_attributes: serde_json::from_str(&row.scope_attributes).map_err(Error::internal)?,
        indexed_names: serde_json::from_str(&row.indexed_names).map_err(Error::internal)?,
        unused_names: serde_json::from_str(&row.unused_names).map_err(Error::internal)?,
        has_past_lookups: row.has_past_lookups,
        key_lists: serde_json::from_str(&row.key_lists).map_err(Error::internal)?,
        job_scope: row.job_scope,
        coined_names: serde_json::from_str(&row.coined_names).map_err(Error::internal)?,
        record_settings: record_settings.map_err(Error::internal)?,
        expired_before: row.expired_before.map(time_of),
        erasures: row.erasures,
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
        remember_days: Set(layer.settings.remember_days.map(i32::from)),
        expire_after_days: Set(layer.settings.expire_after_days.map(i32::from)),
        revision: Set(layer.revision),
        pruned: Set(layer.pruned),
        size: Set(layer.size as i64),
        content_size: Set(layer.content_size as i64),
        scope_attributes: Set(serde_json::json!(layer.scope_attributes).to_string()),
        indexed_names: Set(serde_json::json!(layer.indexed_names).to_string()),
        unused_names: Set(serde_json::json!(layer.unused_names).to_string()),
        has_past_lookups: Set(layer.has_past_lookups),
        key_lists: Set(serde_json::json!(layer.key_lists).to_string()),
        job_scope: Set(layer.job_scope.clone()),
        coined_names: Set(serde_json::json!(layer.coined_names).to_string()),
        record_settings: Set(layer.record_settings.as_ref().map(|settings| serde_json::json!(settings).to_string())),
        expired_before: Set(layer.expired_before.map(|time| time.timestamp_micros())),
        erasures: Set(layer.erasures),
        last_ingest: Set(layer.last_ingest.map(|hash| hash.to_le_bytes().to_vec())),
    }
}
