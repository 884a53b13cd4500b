//! Keeps webhooks. [`delivery`] makes their calls.

mod call;
mod delivery;
mod event;

use chrono::Utc;
use stratigraph_model::{Code, Error, Layer, LayerKey, Result, Webhook, WebhookEvent, WebhookOrder};
use url::Url;

use super::layers::find;
use crate::{Admin, Viewer};

const MAX_WEBHOOKS: usize = 100;

pub struct WebhookStatus {
    pub webhook: Webhook,
    /// The events that it has yet to deliver or skip.
    pub lag: usize,
}

impl Admin {
    /// It is told of what happens from now on.
    pub async fn add_webhook(&self, order: WebhookOrder) -> Result<Webhook> {
        let id = uuid::Uuid::now_v7().to_string();
        let writer = self.lock(&[&lock_of(&id)]).await?;
        if !Url::parse(&order.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(Error::invalid("expected one such as https://example.com/hook").at("url"));
        }
        if order.events.is_empty() {
            return Err(Error::invalid("it is empty, so the webhook would never be called").at("events"));
        }
        if writer.webhooks().await?.len() >= MAX_WEBHOOKS {
            return Err(Error::new(Code::LimitExceeded, format_args!("there may be at most {MAX_WEBHOOKS} webhooks")));
        }
        let layers = writer.layers().await?;
        order.layers.iter().try_for_each(|id| find(&layers, id).map(drop))?;
        let webhook = Webhook {
            id,
            order,
            secret: call::new_secret()?,
            after_changeset: writer.last_changeset_number().await?,
            after_run: writer.last_failed_run_key().await?,
            holder: None,
            busy_until: Utc::now(),
            failures: 0,
            last_error: None,
        };
        writer.save_webhook(&webhook).await?;
        writer.commit().await?;
        Ok(webhook)
    }

    /// Gives `false` if there is none with this ID.
    pub async fn remove_webhook(&self, id: &str) -> Result<bool> {
        let writer = self.lock(&[&lock_of(id)]).await?;
        // PostgreSQL refuses some characters in any text.
        let existed = id.parse::<uuid::Uuid>().is_ok() && writer.delete_webhook(id).await?;
        writer.commit().await?;
        Ok(existed)
    }

    /// Oldest first.
    pub async fn webhooks(&self, viewer: &Viewer) -> Result<Vec<WebhookStatus>> {
        statuses(viewer).await
    }
}

pub(super) async fn statuses(viewer: &Viewer) -> Result<Vec<WebhookStatus>> {
    let reader = viewer.reader().await?;
    let layers = reader.layers().await?;
    let mut all = Vec::new();
    for webhook in reader.webhooks().await? {
        let watched = |event| watched_layers(&webhook.order, event, &layers);
        let changesets =
            reader.count_changesets_after(&watched(WebhookEvent::Changeset), webhook.after_changeset).await?;
        let failures = reader.count_failed_runs_after(&watched(WebhookEvent::Failure), webhook.after_run).await?;
        all.push(WebhookStatus { webhook, lag: changesets + failures });
    }
    Ok(all)
}

/// The layers whose events of this sort the order asks for.
fn watched_layers(order: &WebhookOrder, event: WebhookEvent, layers: &[Layer]) -> Vec<LayerKey> {
    let is_watched = |layer: &&Layer| order.layers.is_empty() || order.layers.contains(&layer.id);
    layers.iter().filter(|_| order.events.contains(&event)).filter(is_watched).map(|layer| layer.key).collect()
}

/// No layer has this ID.
fn lock_of(id: &str) -> String {
    format!("(webhook {id})")
}
