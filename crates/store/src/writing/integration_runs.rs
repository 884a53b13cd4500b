//! The runs of integrations. An unfinished one is a lease, which keeps others from starting.

use chrono::{TimeDelta, Utc};
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use serde_json::json;
use stratigraph_entity::integration_run::{ActiveModel, Column, Entity, Model};
use stratigraph_entity::{AnyText, changeset};
use stratigraph_model::{Code, Error, IntegrationRun, Page, StepResult, Time};

use crate::messages::{mentions_of, read_message, text_of};
use crate::reading::changesets;
use crate::{Reader, Result, Writer, time_of};

/// A run whose server has been silent for this long counts as failed.
const LEASE: TimeDelta = TimeDelta::minutes(2);

impl Reader {
    /// Newest first.
    pub async fn integration_runs(&self, integration: &str, page: Page) -> Result<Vec<IntegrationRun>> {
        let select =
            newest_first(integration).apply_if(page.after, |select, after| select.filter(Column::Key.lt(after)));
        let rows = select.limit(page.limit as u64).find_also_related(changeset::Entity).all(&self.txn).await?;
        let runs = rows.into_iter().map(|(row, changeset)| {
            let row = end_if_abandoned(row);
            Ok(IntegrationRun {
                key: row.key,
                started_at: time_of(row.started_at),
                finished_at: row.finished_at.map(time_of),
                error: row.error.map(|text| read_message(text, &row.mentions)),
                changeset: changeset.map(changesets::from_row),
                steps: serde_json::from_str(&row.steps).map_err(Error::internal)?,
            })
        });
        runs.collect()
    }

    pub async fn count_integration_runs(&self, integration: &str) -> Result<usize> {
        Ok(newest_first(integration).count(&self.txn).await? as usize)
    }
}

impl Writer {
    /// Fails with `CONFLICT` if the integration is running, or has already run for this `slot`.
    pub async fn start_integration_run(
        &self,
        integration: &str,
        slot: Option<Time>,
        steps: Vec<StepResult>,
    ) -> Result<IntegrationRun> {
        let slot = slot.map(|slot| slot.timestamp_micros());
        if let Some(last) = newest_first(integration).one(&self.txn).await?.map(end_if_abandoned) {
            if last.finished_at.is_none() || slot.is_some() && last.slot.max(Some(last.started_at)) >= slot {
                return Err(Error::new(Code::Conflict, format_args!("{integration} is already running")).into());
            }
            self.upsert([last]).await?;
        }
        let started_at = time_of(Utc::now().timestamp_micros());
        let run = IntegrationRun { key: 0, started_at, finished_at: None, error: None, changeset: None, steps };
        let row = ActiveModel {
            integration: Set(integration.to_owned()),
            slot: Set(slot),
            started_at: Set(started_at.timestamp_micros()),
            ..progress(&run)
        };
        Ok(IntegrationRun { key: Entity::insert(row).exec(&self.txn).await?.last_insert_id, ..run })
    }

    /// Renews the lease. Fails with `CONFLICT` if another run has taken it meanwhile.
    pub async fn save_integration_run(&self, run: &IntegrationRun) -> Result<()> {
        let update = Entity::update_many().set(progress(run)).filter(Column::Key.eq(run.key));
        match update.filter(Column::FinishedAt.is_null()).exec(&self.txn).await?.rows_affected {
            0 => Err(Error::new(Code::Conflict, "the run was silent for too long, and another took its place").into()),
            _ => Ok(()),
        }
    }
}

fn newest_first(integration: &str) -> Select<Entity> {
    Entity::find().filter(Column::Integration.eq(integration)).order_by_desc(Column::Key)
}

fn progress(run: &IntegrationRun) -> ActiveModel {
    ActiveModel {
        key: NotSet,
        integration: NotSet,
        slot: NotSet,
        started_at: NotSet,
        seen_at: Set(Utc::now().timestamp_micros()),
        finished_at: Set(run.finished_at.map(|time| time.timestamp_micros())),
        error: Set(run.error.as_ref().map(text_of)),
        mentions: Set(run.error.as_ref().map(mentions_of).unwrap_or_default()),
        changeset: Set(run.changeset.as_ref().map(|changeset| changeset.number)),
        steps: Set(json!(run.steps).to_string()),
    }
}

fn end_if_abandoned(mut row: Model) -> Model {
    if row.finished_at.is_none() && time_of(row.seen_at) + LEASE < Utc::now() {
        row.finished_at = Some(row.seen_at);
        row.error = Some(AnyText("its server stopped before it ended".to_owned()));
    }
    row
}
