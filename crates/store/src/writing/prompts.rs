//! The records that are to be looked at again.

use itertools::Itertools;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use stratigraph_entity::prompt::{Column, Entity, Model};
use stratigraph_model::{CiId, Error, Layer, LayerKey};
use stratigraph_plan::{PromptChanges, Prompts};

use crate::{Reader, Result, Writer};

impl Reader {
    /// Those on these CIs, or all of the layer's.
    pub(super) async fn prompts(&self, layer: &Layer, cis: Option<&[CiId]>) -> Result<Prompts> {
        if layer.key_lists.is_empty() {
            return Ok(Prompts::default());
        }
        let among = cis.map(|cis| self.any_ci(Column::Ci, cis));
        let select = Entity::find().filter(Column::Layer.eq(layer.key)).apply_if(among, QueryFilter::filter);
        let prompt = |row: Model| Ok((CiId(row.ci), row.sort.parse().map_err(Error::internal)?));
        select.all(&self.txn).await?.into_iter().map(prompt).collect()
    }
}

impl Writer {
    /// The layer has its new revision by now.
    pub async fn update_prompts(&self, layer: &Layer, changes: &PromptChanges) -> Result<()> {
        if !changes.answered.is_empty() {
            let delete = Entity::delete_many().filter(Column::Layer.eq(layer.key));
            delete.filter(self.any_ci(Column::Ci, &changes.answered)).exec(&self.txn).await?;
        }
        if changes.raised.is_empty() {
            return Ok(());
        }
        let cis = changes.raised.iter().map(|(ci, _)| ci).collect_vec();
        let mut rows = Vec::new();
        for other in self.layers().await?.iter().filter(|other| other.key != layer.key && !other.key_lists.is_empty()) {
            let known = self.prompts(other, Some(&cis)).await?;
            for ci in self.with_keyed_records(other.key, &cis).await? {
                let new = changes.raised.on(ci).filter(|new| known.on(ci).is_none_or(|known| *new < known));
                rows.extend(new.map(|prompt| Model {
                    layer: other.key,
                    ci: ci.0,
                    cause_layer: layer.key,
                    cause_revision: layer.revision,
                    sort: <&str>::from(prompt).to_owned(),
                }));
            }
        }
        self.insert(rows).await
    }

    /// After `reconcile`, which has looked at every record.
    pub async fn forget_prompts(&self) -> Result<()> {
        Entity::delete_many().exec(&self.txn).await?;
        Ok(())
    }

    /// Those of the CIs on which the layer has a record with keys. The note of one that has gone is not enough.
    async fn with_keyed_records(&self, layer: LayerKey, cis: &[CiId]) -> Result<Vec<CiId>> {
        let (function, cis) = self.key_list(cis.iter().map(|ci| ci.0));
        let sql = format!(
            "SELECT value.value FROM {function}($1) AS value
             WHERE EXISTS (SELECT 1 FROM key_note WHERE layer = $2 AND ci = value.value)
               AND EXISTS (SELECT 1 FROM attributes WHERE layer = $2 AND ci = value.value)"
        );
        let rows = self.query(&sql, [cis, layer.into()]).await?;
        Ok(rows.iter().map(|row| row.try_get_by_index(0).map(CiId)).try_collect()?)
    }
}
