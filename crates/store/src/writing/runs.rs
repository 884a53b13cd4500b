//! The record of each ingest.

use foldhash::HashMap;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, EntityTrait, FromQueryResult, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
};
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

/// The keys of the runs that tell a layer's state.
#[derive(FromQueryResult)]
pub(crate) struct TellingRuns {
    layer: LayerKey,
    pub latest: Option<i64>,
    pub last_success: Option<i64>,
    open_issues: i64,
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
        let telling = self.telling_runs().await?;
        let keys = telling.iter().flat_map(|runs| [runs.latest, runs.last_success]).flatten();
        let runs = self.runs_of(Entity::find().filter(self.any_of(Column::Key, keys))).await?;
        let runs: HashMap<i64, Run> = runs.into_iter().map(|run| (run.key, run)).collect();
        let status = |of_layer: &TellingRuns| LayerStatus {
            latest_run: of_layer.latest.and_then(|key| runs.get(&key).cloned()),
            last_success_at: of_layer.last_success.and_then(|key| Some(runs.get(&key)?.started_at)),
            open_issues: of_layer.open_issues as usize,
        };
        Ok(telling.iter().map(|of_layer| (of_layer.layer, status(of_layer))).collect())
    }

    /// One for each layer.
    pub(crate) async fn telling_runs(&self) -> Result<Vec<TellingRuns>> {
        let sql = "SELECT key AS layer,
            (SELECT key FROM run WHERE layer = layer.key ORDER BY started_at DESC, key DESC LIMIT 1) AS latest,
            (SELECT key FROM run WHERE layer = layer.key AND error IS NULL ORDER BY started_at DESC LIMIT 1) AS last_success,
            (SELECT count(*) FROM issue WHERE layer = layer.key AND resolved_at IS NULL) AS open_issues FROM layer";
        let rows = self.query(sql, []).await?;
        Ok(rows.iter().map(|row| TellingRuns::from_query_result(row, "")).collect::<Result<_, _>>()?)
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
    // The sum keeps SQLite from choosing the index of all runs by their layer, over the far smaller one of failures.
    failed.filter(sea_orm::ExprTrait::is_in(Expr::cust("run.layer + 0"), layers.iter().copied()))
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
