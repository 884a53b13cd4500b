//! The record of each ingest.

use foldhash::HashMap;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use stratigraph_entity::changeset;
use stratigraph_entity::run::{ActiveModel, Column, Entity};
use stratigraph_model::{Changeset, LayerKey, LayerStatus, Message, Page, Run, Time};

use crate::messages::{mentions_of, read_message, text_of};
use crate::reading::changesets;
use crate::{Reader, Result, Writer, time_of};

pub struct RunFilter {
    pub layers: Vec<LayerKey>,
    /// Only the runs that failed or were partial.
    pub only_faulty: bool,
}

impl RunFilter {
    fn select(&self) -> Select<Entity> {
        let of_layers = Entity::find().filter(Column::Layer.is_in(self.layers.iter().copied()));
        if self.only_faulty { of_layers.filter(Column::Error.is_not_null()) } else { of_layers }
    }
}

impl Reader {
    /// Newest first.
    pub async fn runs(&self, filter: &RunFilter, page: Page) -> Result<Vec<Run>> {
        let select = filter
            .select()
            .apply_if(page.after, |select, after| select.filter(Column::Key.lt(after)))
            .order_by_desc(Column::Key)
            .limit(page.limit as u64);
        self.runs_of(select).await
    }

    pub async fn layer_statuses(&self) -> Result<HashMap<LayerKey, LayerStatus>> {
        let sql = "SELECT key,
            (SELECT key FROM run WHERE layer = layer.key ORDER BY started_at DESC, key DESC LIMIT 1),
            (SELECT started_at FROM run WHERE layer = layer.key AND error IS NULL ORDER BY started_at DESC LIMIT 1),
            (SELECT count(*) FROM issue WHERE layer = layer.key AND resolved_at IS NULL) FROM layer";
        let mut layer_statuses = HashMap::default();
        let mut latest = Vec::new();
        for row in self.query(sql, []).await? {
            let (layer, run, success, issues): (LayerKey, Option<i64>, Option<i64>, i64) =
                row.try_get_many_by_index()?;
            latest.extend(run);
            layer_statuses.insert(
                layer,
                LayerStatus { latest_run: None, last_success_at: success.map(time_of), open_issues: issues as usize },
            );
        }
        for run in self.runs_of(Entity::find().filter(self.any_of(Column::Key, latest))).await? {
            layer_statuses.entry(run.layer).and_modify(|status| status.latest_run = Some(run));
        }
        Ok(layer_statuses)
    }

    async fn runs_of(&self, select: Select<Entity>) -> Result<Vec<Run>> {
        let rows = select.find_also_related(changeset::Entity).all(&self.txn).await?;
        let runs = rows.into_iter().map(|(row, changeset)| Run {
            key: row.key,
            layer: row.layer,
            started_at: time_of(row.started_at),
            error: row.error.map(|text| read_message(text, &row.mentions)),
            is_partial: row.is_partial,
            changeset: changeset.map(changesets::from_row),
        });
        Ok(runs.collect())
    }

    /// The first run with a greater key that failed or was partial.
    pub async fn next_failed_run(&self, layers: &[LayerKey], after: i64) -> Result<Option<Run>> {
        Ok(self.runs_of(failed_after(layers, after).order_by_asc(Column::Key).limit(1)).await?.pop())
    }

    pub async fn count_failed_runs_after(&self, layers: &[LayerKey], after: i64) -> Result<usize> {
        Ok(failed_after(layers, after).count(&self.txn).await? as usize)
    }

    /// 0 if there is none.
    pub async fn last_failed_run_key(&self) -> Result<i64> {
        let last = Entity::find().filter(Column::Error.is_not_null()).order_by_desc(Column::Key).one(&self.txn).await?;
        Ok(last.map_or(0, |run| run.key))
    }

    pub async fn count_runs(&self, filter: &RunFilter) -> Result<usize> {
        Ok(filter.select().count(&self.txn).await? as usize)
    }
}

impl Writer {
    /// `shortfall` says why its source was not read in full, if it was not.
    pub async fn add_run(
        &self,
        layer: LayerKey,
        started_at: Time,
        changeset: Option<&Changeset>,
        shortfall: Option<&Message>,
    ) -> Result<()> {
        let changeset = Set(changeset.map(|changeset| changeset.number));
        self.insert_run(ActiveModel {
            changeset,
            is_partial: Set(shortfall.is_some()),
            ..row(layer, started_at, shortfall)
        })
        .await
    }

    pub async fn add_failed_run(&self, layer: LayerKey, started_at: Time, cause: &Message) -> Result<()> {
        self.insert_run(row(layer, started_at, Some(cause))).await
    }

    async fn insert_run(&self, row: ActiveModel) -> Result<()> {
        if matches!(row.error, Set(Some(_))) {
            // Webhooks follow the keys of failed runs, so those must ascend with commits.
            self.queue_for_commit().await?;
        }
        Entity::insert(row).exec_without_returning(&self.txn).await?;
        Ok(())
    }
}

fn failed_after(layers: &[LayerKey], after: i64) -> Select<Entity> {
    let failed = Entity::find().filter(Column::Error.is_not_null()).filter(Column::Key.gt(after));
    failed.filter(Column::Layer.is_in(layers.iter().copied()))
}

fn row(layer: LayerKey, started_at: Time, cause: Option<&Message>) -> ActiveModel {
    ActiveModel {
        key: NotSet,
        layer: Set(layer),
        started_at: Set(started_at.timestamp_micros()),
        error: Set(cause.map(text_of)),
        mentions: Set(cause.map(mentions_of).unwrap_or_default()),
        is_partial: Set(false),
        changeset: Set(None),
    }
}
