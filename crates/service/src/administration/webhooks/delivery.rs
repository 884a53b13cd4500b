//! Delivers each webhook's events: at least once, in order, and from one server at a time.
//!
//! A delivery takes a lease in the webhook's row, and renews it as it moves the cursor after each call. If its server
//! dies, the lease runs out, and the next delivery repeats at most the last call. No transaction is open during a call.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use foldhash::HashMap;
use stratigraph_model::{Result, Webhook};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::call::{self, Receiver};
use super::event::Event;
use super::lock_of;
use crate::{Caller, Service, Viewer};

const POLL: Duration = Duration::from_millis(500);
/// It outlasts any call.
const LEASE: Duration = call::PATIENCE.saturating_mul(2);
const MAX_PAUSE: Duration = Duration::from_secs(300);

struct Delivery {
    service: Service,
    /// The webhook, as far as this delivery has come.
    webhook: Webhook,
    /// Its name as the lease's holder.
    name: String,
}

impl Service {
    pub fn start_deliveries(&self) {
        let service = self.clone();
        tokio::spawn(async move {
            let mut running: HashMap<String, JoinHandle<()>> = HashMap::default();
            while !service.stopping.initialized() {
                running.retain(|_, task| !task.is_finished());
                // The store has logged an outage, and the next look may succeed.
                for webhook in service.due_webhooks().await.unwrap_or_default() {
                    running.entry(webhook.id.clone()).or_insert_with(|| service.deliver_in_background(webhook));
                }
                sleep(POLL).await;
            }
        });
    }

    async fn due_webhooks(&self) -> Result<Vec<Webhook>> {
        let mut webhooks = self.store.check().await?.webhooks().await?;
        webhooks.retain(|webhook| webhook.busy_until <= Utc::now());
        Ok(webhooks)
    }

    fn deliver_in_background(&self, webhook: Webhook) -> JoinHandle<()> {
        let delivery = Delivery { service: self.clone(), webhook, name: uuid::Uuid::new_v4().to_string() };
        let outcome = self.detach(delivery.run());
        tokio::spawn(async {
            if let Err(error) = outcome.await.flatten() {
                tracing::error!(%error, "cannot deliver to a webhook");
            }
        })
    }
}

impl Delivery {
    async fn run(mut self) -> Result<()> {
        let has_events = Event::next(&self.viewer(), &self.webhook).await?.is_some();
        if !has_events || !self.take_lease().await? {
            return Ok(());
        }
        let receiver = Receiver::of(&self.webhook)?;
        let mut pause = Duration::ZERO;
        while !self.service.stopping.initialized() {
            let viewer = self.viewer();
            let Some(event) = Event::next(&viewer, &self.webhook).await? else { break };
            let body = event.body(&viewer, &self.webhook).await?;
            drop(viewer);
            if let Some(body) = body {
                // A call starts only under a lease that outlasts it.
                if self.webhook.busy_until < Utc::now() + call::PATIENCE && !self.renew_lease().await? {
                    return Ok(());
                }
                if let Err(cause) = receiver.call(&event.id(&self.webhook), body.to_string()).await {
                    pause = self.note_failure(cause);
                    break;
                }
            }
            event.mark_done(&mut self.webhook);
            self.webhook.failures = 0;
            self.webhook.last_error = None;
            if !self.renew_lease().await? {
                return Ok(());
            }
        }
        self.webhook.holder = None;
        self.save_for(pause).await.map(drop)
    }

    /// Gives the pause before the next attempt, which doubles from a second.
    fn note_failure(&mut self, cause: String) -> Duration {
        tracing::warn!(webhook = self.webhook.id, cause, "a webhook's call failed");
        let pause = Duration::from_secs(1 << self.webhook.failures.clamp(0, 16)).min(MAX_PAUSE);
        self.webhook.failures = self.webhook.failures.saturating_add(1);
        self.webhook.last_error = Some(cause);
        pause
    }

    async fn take_lease(&mut self) -> Result<bool> {
        let writer = self.service.store.write(&[&lock_of(&self.webhook.id)], &[]).await?;
        let stored = writer.webhook(&self.webhook.id).await?;
        let Some(free) = stored.filter(|stored| stored.busy_until <= Utc::now()) else { return Ok(false) };
        self.webhook = Webhook { holder: Some(self.name.clone()), busy_until: Utc::now() + LEASE, ..free };
        writer.save_webhook(&self.webhook).await?;
        writer.commit().await?;
        Ok(true)
    }

    async fn renew_lease(&mut self) -> Result<bool> {
        self.save_for(LEASE).await
    }

    /// Stores the progress, and keeps others off for so long. Gives `false` if the lease or the webhook is gone.
    async fn save_for(&mut self, duration: Duration) -> Result<bool> {
        let writer = self.service.store.write(&[&lock_of(&self.webhook.id)], &[]).await?;
        let holder = writer.webhook(&self.webhook.id).await?.and_then(|stored| stored.holder);
        if holder.as_ref() != Some(&self.name) {
            return Ok(false);
        }
        self.webhook.busy_until = Utc::now() + duration;
        writer.save_webhook(&self.webhook).await?;
        writer.commit().await?;
        Ok(true)
    }

    fn viewer(&self) -> Arc<Viewer> {
        self.service.session(Caller::admin("webhook")).viewer()
    }
}
