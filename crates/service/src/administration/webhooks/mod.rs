//! Keeps webhooks. [`delivery`] makes their calls, and [`alerts`] has what is particular to those on a question.

mod alerts;
mod call;
mod delivery;
mod event;

use std::sync::Arc;

use stratigraph_model::{
    Alert, Code, Error, Layer, LayerKey, MAX_NAME_BYTES, Result, Time, Webhook, WebhookEvent, WebhookOrder,
    check_count, check_length,
};
use stratigraph_store::{Reader, Writer};
use url::Url;

pub use self::alerts::Watch;
pub(crate) use self::alerts::check_order;
pub use self::delivery::Delivery;
use self::event::Event;
use super::layers::find;
use crate::curation::kinds::{KINDS_LOCK, saved_kinds};
use crate::jobs::lock_of;
use crate::{Admin, Viewer};

const MAX_WEBHOOKS: usize = 100;
const MAX_URL_BYTES: usize = 8 << 10;

pub struct WebhookStatus {
    pub webhook: Webhook,
    /// The events that it has yet to deliver or skip.
    pub lag: usize,
    /// Its question gave an error when it was last asked.
    pub is_unanswered: bool,
}

impl WebhookStatus {
    pub fn last_error(&self) -> Option<String> {
        let question = self.webhook.order.question.as_ref().filter(|_| self.is_unanswered);
        let unanswered = |name| format!("its question fails: `stratigraph query --question {name}` shows why");
        self.webhook.last_error.clone().or(question.map(unanswered))
    }
}

impl Admin {
    /// It is told of what happens from now on.
    pub async fn add_webhook(&self, viewer: Arc<Viewer>, order: WebhookOrder) -> Result<Webhook> {
        check_input(&order)?;
        check_order(&order, &viewer.kinds().await?)?;
        let begun = match order.question {
            Some(_) => Some(viewer.session().timed(alerts::begin(&viewer, &order)).await??),
            None => None,
        };
        drop(viewer);

        let id = uuid::Uuid::now_v7().to_string();
        let writer = self.lock(&[KINDS_LOCK]).await?;
        // Its question may have gone meanwhile.
        check_order(&order, &saved_kinds(&writer).await?)?;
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
            is_paused: false,
            failures: 0,
            last_error: None,
        };
        writer.save_webhook(&webhook).await?;
        if let Some((alert, answer)) = begun {
            writer.save_alert(&webhook.id, &alert).await?;
            writer.save_alert_answer(&webhook.id, &answer.cis).await?;
        }
        writer.commit().await?;
        Ok(webhook)
    }

    /// Gives `false` if there is none with this ID.
    pub async fn remove_webhook(&self, id: &str) -> Result<bool> {
        let Some((writer, _)) = self.lock_webhook(id).await? else { return Ok(false) };
        writer.delete_webhook(id).await?;
        writer.delete_lease(&job_name(id)).await?;
        writer.commit().await?;
        Ok(true)
    }

    /// Lets one that is paused make its calls. Gives `false` if there is none with this ID.
    pub async fn resume_webhook(&self, id: &str) -> Result<bool> {
        let Some((writer, webhook)) = self.lock_webhook(id).await? else { return Ok(false) };
        writer.save_webhook(&Webhook { is_paused: false, ..webhook }).await?;
        writer.commit().await?;
        Ok(true)
    }

    async fn lock_webhook(&self, id: &str) -> Result<Option<(Writer, Webhook)>> {
        // PostgreSQL refuses some characters in any text.
        if id.parse::<uuid::Uuid>().is_err() {
            return Ok(None);
        }
        let writer = self.lock(&[&lock_of(&job_name(id)), &lock_of(alerts::WATCH)]).await?;
        Ok(writer.webhook(id).await?.map(|webhook| (writer, webhook)))
    }

    /// Oldest first.
    pub async fn webhooks(&self, viewer: &Viewer) -> Result<Vec<WebhookStatus>> {
        statuses(viewer).await
    }
}

fn check_input(order: &WebhookOrder) -> Result<()> {
    check_length(&order.url, MAX_URL_BYTES).map_err(|error| error.at("url"))?;
    let lists =
        [("layers", order.layers.len()), ("attributes", order.attributes.len()), ("events", order.events.len())];
    for (name, count) in lists {
        check_count(count, super::MAX_LISTED).map_err(|error| error.at(name))?;
    }
    for name in &order.attributes {
        check_length(name, MAX_NAME_BYTES).map_err(|error| error.at("attributes"))?;
    }
    if !Url::parse(&order.url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
        return Err(Error::invalid("expected one such as https://example.com/hook").at("url"));
    }
    if order.events.is_empty() {
        return Err(Error::invalid("it is empty, so the webhook would never be called").at("events"));
    }
    Ok(())
}

pub(super) async fn statuses(viewer: &Viewer) -> Result<Vec<WebhookStatus>> {
    let reader = viewer.reader().await?;
    let layers = reader.layers().await?;
    let alerts = reader.alerts().await?;
    let alert_events = reader.count_alert_events().await?;
    let mut all = Vec::new();
    for webhook in reader.webhooks().await? {
        let watched = |event| watched_layers(&webhook.order, event, &layers);
        let changesets =
            reader.count_changesets_after(&watched(WebhookEvent::Changeset), webhook.after_changeset).await?;
        let failures = reader.count_failed_runs_after(&watched(WebhookEvent::Failure), webhook.after_run).await?;
        let lag = changesets + failures + alert_events.get(&webhook.id).copied().unwrap_or(0);
        let is_unanswered = alerts.get(&webhook.id).is_some_and(Alert::has_failed);
        all.push(WebhookStatus { webhook, lag, is_unanswered });
    }
    Ok(all)
}

/// Fails if a webhook has yet to deliver an event from before that time. Each is promised to arrive at least once.
pub(super) async fn check_delivered(reader: &Reader, before: Time) -> Result<()> {
    for webhook in reader.webhooks().await? {
        if let Some(time) =
            Event::next(reader, &webhook).await?.map(|event| event.time()).filter(|time| *time <= before)
        {
            let id = &webhook.id;
            let advice = "Prune before that time, wait until it has caught up, or remove it";
            return Err(Error::new(
                Code::Conflict,
                format_args!("the webhook {id} still waits with an event of {time:?}. {advice}"),
            ));
        }
    }
    Ok(())
}

/// The layers whose events of this sort the order asks for.
fn watched_layers(order: &WebhookOrder, event: WebhookEvent, layers: &[Layer]) -> Vec<LayerKey> {
    let is_watched = |layer: &&Layer| order.layers.is_empty() || order.layers.contains(&layer.id);
    layers.iter().filter(|_| order.events.contains(&event)).filter(is_watched).map(|layer| layer.key).collect()
}

fn job_name(id: &str) -> String {
    format!("webhook {id}")
}
