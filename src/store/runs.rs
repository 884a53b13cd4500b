//! The record of each ingest.

use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use stratigraph_entity::AnyText;
use stratigraph_entity::run::{ActiveModel, Column, Entity};

use super::{Reader, Writer, time_of};
use crate::model::{Changeset, Error, LayerKey, Page, Result, Run, Time};

impl Reader {
    /// Newest first.
    pub async fn runs(&self, layers: &[LayerKey], page: Page) -> Result<Vec<Run>> {
        let select = Entity::find()
            .filter(Column::Layer.is_in(layers.iter().copied()))
            .apply_if(page.after, |select, after| select.filter(Column::Key.lt(after)))
            .order_by_desc(Column::Key)
            .limit(page.limit as u64);
        let rows = select.all(&self.txn).await?;
        let mut changesets = self.changesets_by_number(rows.iter().filter_map(|row| row.changeset).collect()).await?;
        let runs = rows.into_iter().map(|row| Run {
            key: row.key,
            layer: row.layer,
            started_at: time_of(row.started_at),
            error: row.error.map(|text| text.0),
            changeset: row.changeset.and_then(|number| changesets.remove(&number)),
        });
        Ok(runs.collect())
    }

    pub async fn count_runs(&self, layers: &[LayerKey]) -> Result<usize> {
        Ok(Entity::find().filter(Column::Layer.is_in(layers.iter().copied())).count(&self.txn).await? as usize)
    }
}

impl Writer {
    pub async fn add_run(
        &self,
        layer: LayerKey,
        started_at: Time,
        outcome: Result<Option<&Changeset>, &Error>,
    ) -> Result<()> {
        let row = ActiveModel {
            key: NotSet,
            layer: Set(layer),
            started_at: Set(started_at.timestamp_micros()),
            error: Set(outcome.err().map(|error| AnyText(error.message.clone()))),
            changeset: Set(outcome.ok().flatten().map(|changeset| changeset.number)),
        };
        Entity::insert(row).exec_without_returning(&self.txn).await?;
        Ok(())
    }
}
