//! Looks at the alerts' answers, and queues an event for the CIs that have entered one, and for those that have left.
//!
//! One job looks for all alerts, so they share a view. It stores the new answers and the events in one transaction, so
//! each change is noticed once, whichever server dies.

use std::ops::Range;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{Alert, AlertEvent, CiId, Result, Revisions, Time, Webhook, WebhookEvent};
use stratigraph_store::Reader;

use super::{Answer, WATCH, ask, circumstances};
use crate::jobs::{Job, Lease};
use crate::{Caller, Service, Viewer};

/// Time alone changes some answers.
const LOOK_AGAIN: TimeDelta = TimeDelta::hours(1);
/// The cause of a failure may pass by itself, as when the server was busy.
const LOOK_AGAIN_AFTER_FAILURE: TimeDelta = TimeDelta::minutes(1);
/// It rests this many times as long as it has worked, to leave the cores to ingests.
const REST_FACTOR: u32 = 4;
/// Within these bounds, so that it still looks within five seconds of a changeset.
const REST: Range<Duration> = Duration::from_millis(300)..Duration::from_secs(3);
/// An event names at most so many CIs.
const MAX_CIS: usize = 1000;

pub struct Watch;

/// What one look has found for one alert.
struct Outcome {
    webhook: String,
    alert: Alert,
    /// `None` if it is as it was.
    answer: Option<Vec<CiId>>,
    events: Vec<AlertEvent>,
}

impl Job for Watch {
    const POLL: Duration = Duration::from_millis(500);
    const LEASE: Duration = Duration::from_secs(10);
    const REST_AFTER_FAILURE: Duration = REST.end;

    async fn due(service: &Service, _: Range<Time>) -> Result<Vec<Self>> {
        let waiting = waiting_alerts(&service.store.check().await?).await?;
        Ok(Vec::from_iter((!waiting.is_empty()).then_some(Self)))
    }

    fn name(&self) -> String {
        WATCH.to_owned()
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        let started_at = Instant::now();
        let service = lease.service();
        let waiting = waiting_alerts(&service.store.check().await?).await?;
        let mut outcomes = Vec::new();
        for (webhook, alert) in waiting {
            // Each has the time and the memory of a request, so that none can starve the others.
            let viewer = service.session(Caller::admin("alert")).viewer();
            outcomes.push(look(&viewer, webhook, alert).await?);
        }
        let worked = started_at.elapsed();

        let writer = lease.lock().await?;
        let still_there = writer.alerts().await?;
        for Outcome { webhook, alert, answer, events } in
            outcomes.iter().filter(|it| still_there.contains_key(&it.webhook))
        {
            writer.save_alert(webhook, alert).await?;
            if let Some(cis) = answer {
                writer.save_alert_answer(webhook, cis).await?;
            }
            for event in events {
                writer.add_alert_event(webhook, event).await?;
            }
        }
        writer.commit().await?;
        Ok((worked * REST_FACTOR).clamp(REST.start, REST.end))
    }
}

/// Those whose answers may have changed.
async fn waiting_alerts(reader: &Reader) -> Result<Vec<(Webhook, Alert)>> {
    let mut alerts = reader.alerts().await?;
    if alerts.is_empty() {
        return Ok(Vec::new());
    }
    let present = circumstances(reader).await?;
    let is_waiting = |alert: &Alert| {
        let patience = if alert.has_failed { LOOK_AGAIN_AFTER_FAILURE } else { LOOK_AGAIN };
        alert.asked_of != present || alert.asked_at + patience <= Utc::now()
    };
    let active = reader.webhooks().await?.into_iter().filter(|webhook| !webhook.is_paused);
    Ok(active
        .filter_map(|webhook| alerts.remove(&webhook.id).filter(is_waiting).map(|alert| (webhook, alert)))
        .collect())
}

async fn look(viewer: &Viewer, webhook: Webhook, last: Alert) -> Result<Outcome> {
    let reader = viewer.reader().await?;
    let alert = Alert { asked_of: circumstances(reader).await?, asked_at: viewer.now(), has_failed: false, ..last };
    let mut outcome = Outcome { webhook: webhook.id, alert, answer: None, events: Vec::new() };
    let answer = match viewer.session().timed(ask(viewer, &webhook.order, true)).await.flatten() {
        Ok(answer) => answer,
        // Nothing has left an answer that is not known. The error's text may quote a value, so it is not kept.
        Err(error) => {
            tracing::warn!(webhook = outcome.webhook, code = <&str>::from(error.code), "an alert's question failed");
            outcome.alert.has_failed = true;
            return Ok(outcome);
        }
    };
    let last_view = std::mem::replace(&mut outcome.alert.answered_in, answer.view.clone());
    if std::mem::replace(&mut outcome.alert.answer_digest, answer.digest()) != answer.digest() {
        let before = reader.alert_answer(&outcome.webhook).await?;
        outcome.note_changes(&before, last_view, answer, &webhook.order.events);
    }
    Ok(outcome)
}

impl Outcome {
    fn note_changes(&mut self, before: &[CiId], last_view: Revisions, answer: Answer, wanted: &[WebhookEvent]) {
        let pairs = || before.iter().merge_join_by(&answer.cis, |a, b| a.cmp(b));
        if wanted.contains(&WebhookEvent::Entered) {
            self.add_event(true, answer.view, pairs().filter_map(EitherOrBoth::just_right).collect());
        }
        if wanted.contains(&WebhookEvent::Left) {
            self.add_event(false, last_view, pairs().filter_map(EitherOrBoth::just_left).collect());
        }
        self.answer = Some(answer.cis);
    }

    fn add_event(&mut self, has_entered: bool, view: Revisions, cis: Vec<&CiId>) {
        if cis.is_empty() {
            return;
        }
        self.alert.events += 1;
        self.events.push(AlertEvent {
            number: self.alert.events,
            has_entered,
            noticed_at: self.alert.asked_at,
            view,
            cis: cis.iter().take(MAX_CIS).map(|ci| ci.0).collect(),
            total: cis.len(),
        });
    }
}
