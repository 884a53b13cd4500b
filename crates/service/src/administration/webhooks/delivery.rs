//! Delivers each webhook's events: at least once, in order, and from one server at a time.
//!
//! A delivery moves the webhook's cursor after each call. If its server dies, the next delivery repeats at most the
//! last call. No transaction is open during a call.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use stratigraph_model::{Result, Time, Webhook};
use stratigraph_store::Writer;

use super::call::{self, Failure, Receiver};
use super::event::Event;
use super::job_name;
use crate::jobs::{Job, Lease};
use crate::{Caller, Service, Viewer};

const MAX_PAUSE: Duration = Duration::from_secs(300);
/// The longest that a receiver may ask for.
const MAX_ASKED_PAUSE: Duration = Duration::from_secs(3600);

pub struct Delivery {
    /// The webhook, as far as this delivery has come.
    webhook: Webhook,
}

impl Job for Delivery {
    const POLL: Duration = Duration::from_millis(500);
    /// It outlasts any call.
    const LEASE: Duration = call::PATIENCE.saturating_mul(2);

    async fn due(service: &Service, _: Range<Time>) -> Result<Vec<Self>> {
        let reader = service.store.check().await?;
        let mut webhooks = reader.webhooks().await?;
        // One look serves all alerts.
        if webhooks.iter().any(|webhook| webhook.order.question.is_some()) {
            let waiting = reader.count_alert_events().await?;
            webhooks.retain(|webhook| webhook.order.question.is_none() || waiting.contains_key(&webhook.id));
        }
        Ok(webhooks.into_iter().filter(|webhook| !webhook.is_paused).map(|webhook| Self { webhook }).collect())
    }

    fn name(&self) -> String {
        job_name(&self.webhook.id)
    }

    async fn has_work(&self, service: &Service) -> Result<bool> {
        Ok(Event::next(&service.store.read().await?, &self.webhook).await?.is_some())
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        let service = lease.service();
        // Another server may have moved its cursor since it was found to be due.
        let Some(current) = service.store.check().await?.webhook(&self.webhook.id).await? else {
            return Ok(Duration::ZERO);
        };
        self.webhook = current;
        let receiver = Receiver::of(&self.webhook)?;
        while !service.stopping.initialized() && !self.webhook.is_paused {
            let viewer = viewer(service);
            let Some(event) = Event::next(viewer.reader().await?, &self.webhook).await? else { break };
            let body = event.body(&viewer, &self.webhook).await?;
            drop(viewer);
            if let Some(body) = body
                && let Err(failure) = receiver.call(&event.id(&self.webhook), body.to_string()).await
            {
                let pause = self.note_failure(failure);
                return self.save(lease.lock().await?).await.map(|()| pause);
            }
            let writer = lease.lock().await?;
            event.mark_done(&mut self.webhook, &writer).await?;
            self.webhook.failures = 0;
            self.webhook.last_error = None;
            self.save(writer).await?;
        }
        Ok(Duration::ZERO)
    }
}

impl Delivery {
    /// Gives the pause before the next attempt, which doubles from a second.
    fn note_failure(&mut self, Failure { cause, is_gone, retry_after }: Failure) -> Duration {
        tracing::warn!(webhook = self.webhook.id, cause, "a webhook's call failed");
        let pause = Duration::from_secs(1 << self.webhook.failures.clamp(0, 16)).min(MAX_PAUSE);
        self.webhook.failures = self.webhook.failures.saturating_add(1);
        self.webhook.last_error = Some(cause);
        self.webhook.is_paused = is_gone;
        if is_gone { Duration::ZERO } else { pause.max(retry_after.unwrap_or_default().min(MAX_ASKED_PAUSE)) }
    }

    /// `writer` is the lease's. Removing a webhook takes that away, so this cannot bring one back.
    async fn save(&self, writer: Writer) -> Result<()> {
        writer.save_webhook(&self.webhook).await?;
        Ok(writer.commit().await?)
    }
}

fn viewer(service: &Service) -> Arc<Viewer> {
    service.session(Caller::admin("webhook")).viewer()
}
