//! Webhooks.

use sea_orm::{EntityTrait, QueryOrder};
use stratigraph_entity::AnyText;
use stratigraph_entity::webhook::{Column, Entity, Model};
use stratigraph_model::{Error, Webhook};

use crate::{Reader, Result, Writer};

impl Reader {
    /// Oldest first.
    pub async fn webhooks(&self) -> Result<Vec<Webhook>> {
        Entity::find().order_by_asc(Column::Id).all(&self.txn).await?.into_iter().map(from_row).collect()
    }

    pub async fn webhook(&self, id: &str) -> Result<Option<Webhook>> {
        Entity::find_by_id(id).one(&self.txn).await?.map(from_row).transpose()
    }
}

impl Writer {
    pub async fn save_webhook(&self, webhook: &Webhook) -> Result<()> {
        let row = Model {
            id: webhook.id.clone(),
            definition: AnyText(serde_json::to_string(&webhook.order).map_err(Error::internal)?),
            secret: webhook.secret.clone(),
            after_changeset: webhook.after_changeset,
            after_run: webhook.after_run,
            is_paused: webhook.is_paused,
            failures: webhook.failures,
            last_error: webhook.last_error.clone().map(AnyText),
        };
        self.upsert([row]).await
    }

    pub async fn delete_webhook(&self, id: &str) -> Result<()> {
        Entity::delete_by_id(id).exec(&self.txn).await?;
        self.delete_alert(id).await
    }
}

fn from_row(row: Model) -> Result<Webhook> {
    Ok(Webhook {
        id: row.id,
        order: serde_json::from_str(&row.definition.0).map_err(Error::internal)?,
        secret: row.secret,
        after_changeset: row.after_changeset,
        after_run: row.after_run,
        is_paused: row.is_paused,
        failures: row.failures,
        last_error: row.last_error.map(|text| text.0),
    })
}
