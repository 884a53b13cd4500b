//! Looks at the alerts' answers, and queues an event for the CIs that have entered one, and for those that have left.
//!
//! One job looks for all alerts, so they share a view. It stores an alert's new answer and its events in one
//! transaction, so each change is noticed once, whichever server dies.

use std::ops::Range;
use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};
use itertools::{EitherOrBoth, Itertools};
use stratigraph_model::{Alert, AlertEvent, CiId, Circumstances, Result, Revisions, Time, Webhook, WebhookEvent};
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
/// What has been found does not wait for all the other alerts.
const LONGEST_UNSTORED: Duration = Duration::from_secs(1);
/// One that has failed waits this many times as long as that took, so that it cannot keep the others waiting.
const PAUSE_FACTOR: i32 = 20;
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
        let reader = service.store.read().await?;
        // All are asked about this moment, as ingests in between would else have each build a view of its own.
        let present = circumstances(&reader).await?;
        let mut waiting = waiting_alerts(&reader).await?;
        drop(reader);
        waiting.sort_by_key(|(_, alert)| alert.has_failed());
        let mut outcomes = Vec::new();
        let mut stored_at = started_at;
        for (webhook, alert) in waiting {
            // Each has the time and the memory of a request.
            outcomes.push(look(&service.session(Caller::admin("alert")).viewer(), &present, webhook, alert).await?);
            if stored_at.elapsed() > LONGEST_UNSTORED {
                store(lease, std::mem::take(&mut outcomes)).await?;
                stored_at = Instant::now();
            }
        }
        let worked = started_at.elapsed();
        store(lease, outcomes).await?;
        Ok((worked * REST_FACTOR).clamp(REST.start, REST.end))
    }
}

async fn store(lease: &Lease, mut outcomes: Vec<Outcome>) -> Result<()> {
    let writer = lease.lock().await?;
    let still_there = writer.alerts().await?;
    outcomes.retain(|outcome| still_there.contains_key(&outcome.webhook));
    for Outcome { webhook, alert, answer, events } in &outcomes {
        writer.save_alert(webhook, alert).await?;
        if let Some(cis) = answer {
            writer.save_alert_answer(webhook, cis).await?;
        }
        for event in events {
            writer.add_alert_event(webhook, event).await?;
        }
    }
    Ok(writer.commit().await?)
}

/// Those whose answers may have changed.
async fn waiting_alerts(reader: &Reader) -> Result<Vec<(Webhook, Alert)>> {
    let mut alerts = reader.alerts().await?;
    if alerts.is_empty() {
        return Ok(Vec::new());
    }
    let present = circumstances(reader).await?;
    let is_waiting = |alert: &Alert| {
        let patience = if alert.has_failed() { LOOK_AGAIN_AFTER_FAILURE } else { LOOK_AGAIN };
        let now = Utc::now();
        alert.failure_pause.is_none_or(|end| end <= now)
            && (alert.asked_of != present || alert.asked_at + patience <= now)
    };
    let active = reader.webhooks().await?.into_iter().filter(|webhook| !webhook.is_paused);
    Ok(active
        .filter_map(|webhook| alerts.remove(&webhook.id).filter(is_waiting).map(|alert| (webhook, alert)))
        .collect())
}

async fn look(viewer: &Viewer, present: &Circumstances, webhook: Webhook, last: Alert) -> Result<Outcome> {
    let reader = viewer.reader().await?;
    let alert = Alert { asked_of: present.clone(), asked_at: viewer.now(), failure_pause: None, ..last };
    let mut outcome = Outcome { webhook: webhook.id, alert, answer: None, events: Vec::new() };
    let answer = match viewer.session().timed(ask(viewer, &webhook.order, &present.revisions, true)).await.flatten() {
        Ok(answer) => answer,
        // Nothing has left an answer that is not known. The error's text may quote a value, so it is not kept.
        Err(error) => {
            tracing::warn!(webhook = outcome.webhook, code = <&str>::from(error.code), "an alert's question failed");
            outcome.alert.failure_pause = Some(Utc::now() + (Utc::now() - viewer.now()) * PAUSE_FACTOR);
            return Ok(outcome);
        }
    };
    let last_view = std::mem::replace(&mut outcome.alert.answered_in, answer.view.clone());
    let digest = answer.digest();
    // The digest saves reading the last answer from the store when nothing has entered or left.
    if digest != outcome.alert.answer_digest {
        outcome.alert.answer_digest = digest;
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
