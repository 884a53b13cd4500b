//! The runs of integrations.

use chrono::Utc;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use serde_json::json;
use stratigraph_entity::changeset;
use stratigraph_entity::integration_run::{ActiveModel, Column, Entity};
use stratigraph_model::{Error, IntegrationRun, Page, StepResult, Time};

use crate::messages::{mentions_of, read_message, text_of};
use crate::reading::changesets;
use crate::{Reader, Result, Writer, time_of};

impl Reader {
    /// Newest first.
    pub async fn integration_runs(&self, integration: &str, page: Page) -> Result<Vec<IntegrationRun>> {
        let select =
            newest_first(integration).apply_if(page.after, |select, after| select.filter(Column::Key.lt(after)));
        let rows = select.limit(page.limit as u64).find_also_related(changeset::Entity).all(&self.txn).await?;
        let runs = rows.into_iter().map(|(row, changeset)| {
            Ok(IntegrationRun {
                key: row.key,
                started_at: time_of(row.started_at),
                finished_at: row.finished_at.map(time_of),
                error: row.error.map(|text| read_message(text, &row.mentions)),
                is_partial: row.is_partial,
                changeset: changeset.map(changesets::from_row),
                steps: serde_json::from_str(&row.steps).map_err(Error::internal)?,
            })
        });
        runs.collect()
    }

    /// Whether a run has been made for this time on the schedule, or has started since.
    pub async fn has_integration_run_for(&self, integration: &str, slot: Time) -> Result<bool> {
        let last = newest_first(integration).one(&self.txn).await?;
        Ok(last.is_some_and(|last| last.slot.max(Some(last.started_at)) >= Some(slot.timestamp_micros())))
    }

    pub async fn count_integration_runs(&self, integration: &str) -> Result<usize> {
        Ok(newest_first(integration).count(&self.txn).await? as usize)
    }
}

impl Writer {
    pub async fn start_integration_run(
        &self,
        integration: &str,
        slot: Option<Time>,
        steps: Vec<StepResult>,
    ) -> Result<IntegrationRun> {
        let started_at = time_of(Utc::now().timestamp_micros());
        let run = IntegrationRun {
            key: 0,
            started_at,
            finished_at: None,
            error: None,
            is_partial: false,
            changeset: None,
            steps,
        };
        let row = ActiveModel {
            integration: Set(integration.to_owned()),
            slot: Set(slot.map(|slot| slot.timestamp_micros())),
            started_at: Set(started_at.timestamp_micros()),
            ..progress(&run)
        };
        Ok(IntegrationRun { key: Entity::insert(row).exec(&self.txn).await?.last_insert_id, ..run })
    }

    pub async fn save_integration_run(&self, run: &IntegrationRun) -> Result<()> {
        Entity::update_many().set(progress(run)).filter(Column::Key.eq(run.key)).exec(&self.txn).await?;
        Ok(())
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
        finished_at: Set(run.finished_at.map(|time| time.timestamp_micros())),
        error: Set(run.error.as_ref().map(text_of)),
        mentions: Set(run.error.as_ref().map(mentions_of).unwrap_or_default()),
        is_partial: Set(run.is_partial),
        changeset: Set(run.changeset.as_ref().map(|changeset| changeset.number)),
        steps: Set(json!(run.steps).to_string()),
    }
}
