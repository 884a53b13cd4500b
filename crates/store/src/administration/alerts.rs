//! Alerts, their answers and their events. Each goes by the ID of its webhook.

use foldhash::HashMap;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::Serialize;
use serde::de::DeserializeOwned;
use stratigraph_entity::{AnyText, alert, alert_answer, alert_event};
use stratigraph_model::{Alert, AlertEvent, CiId, Error};

use crate::{Reader, Result, Writer};

impl Reader {
    pub async fn alerts(&self) -> Result<HashMap<String, Alert>> {
        let rows = alert::Entity::find().all(&self.txn).await?;
        rows.into_iter().map(|row| Ok((row.webhook, from_json(&row.state)?))).collect()
    }

    /// In order.
    pub async fn alert_answer(&self, webhook: &str) -> Result<Vec<CiId>> {
        let row = alert_answer::Entity::find_by_id(webhook).one(&self.txn).await?;
        let keys = row.iter().flat_map(|row| row.cis.as_chunks().0);
        Ok(keys.map(|bytes| CiId(i64::from_be_bytes(*bytes))).collect())
    }

    pub async fn next_alert_event(&self, webhook: &str) -> Result<Option<AlertEvent>> {
        use alert_event::Column::{Number, Webhook};
        let first = alert_event::Entity::find().filter(Webhook.eq(webhook)).order_by_asc(Number).one(&self.txn).await?;
        first.map(|row| from_json(&row.definition)).transpose()
    }

    /// For each alert that has any, how many wait.
    pub async fn count_alert_events(&self) -> Result<HashMap<String, usize>> {
        use alert_event::Column::{Number, Webhook};
        let select = alert_event::Entity::find().select_only().column(Webhook).expr(Number.count()).group_by(Webhook);
        let counts: Vec<(String, i64)> = select.into_tuple().all(&self.txn).await?;
        Ok(counts.into_iter().map(|(webhook, count)| (webhook, count as usize)).collect())
    }
}

impl Writer {
    pub async fn save_alert(&self, webhook: &str, alert: &Alert) -> Result<()> {
        self.upsert([alert::Model { webhook: webhook.to_owned(), state: to_json(alert)? }]).await
    }

    pub async fn save_alert_answer(&self, webhook: &str, cis: &[CiId]) -> Result<()> {
        let cis = cis.iter().flat_map(|ci| ci.0.to_be_bytes()).collect();
        self.upsert([alert_answer::Model { webhook: webhook.to_owned(), cis }]).await
    }

    pub async fn add_alert_event(&self, webhook: &str, event: &AlertEvent) -> Result<()> {
        let row = alert_event::Model { webhook: webhook.to_owned(), number: event.number, definition: to_json(event)? };
        self.insert([row]).await
    }

    pub async fn delete_alert_event(&self, webhook: &str, number: i64) -> Result<()> {
        alert_event::Entity::delete_by_id((webhook.to_owned(), number)).exec(&self.txn).await?;
        Ok(())
    }

    pub(super) async fn delete_alert(&self, webhook: &str) -> Result<()> {
        alert::Entity::delete_by_id(webhook).exec(&self.txn).await?;
        alert_answer::Entity::delete_by_id(webhook).exec(&self.txn).await?;
        alert_event::Entity::delete_many().filter(alert_event::Column::Webhook.eq(webhook)).exec(&self.txn).await?;
        Ok(())
    }
}

fn to_json(value: &impl Serialize) -> Result<AnyText> {
    Ok(AnyText(serde_json::to_string(value).map_err(Error::internal)?))
}

fn from_json<T: DeserializeOwned>(text: &AnyText) -> Result<T> {
    Ok(serde_json::from_str(&text.0).map_err(Error::internal)?)
}
