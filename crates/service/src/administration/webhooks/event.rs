//! Finds what a webhook is to be told next, and words it.

use serde_json::{Value, json};
use stratigraph_model::{AlertEvent, Changeset, Code, Message, Page, Result, Run, Time, Webhook, WebhookEvent};
use stratigraph_store::{Reader, Writer};

use super::{alerts, watched_layers};
use crate::{ChangeBody, ChangeFilter, Viewer};

/// A call lists at most so many changes, with at most so many bytes together.
const MAX_CHANGES: usize = 100;
const MAX_CHANGE_BYTES: usize = 256 << 10;

pub enum Event {
    Changeset(Changeset),
    Failure(Run),
    Alert(AlertEvent),
}

impl Event {
    pub async fn next(reader: &Reader, webhook: &Webhook) -> Result<Option<Self>> {
        if webhook.order.question.is_some() {
            return Ok(reader.next_alert_event(&webhook.id).await?.map(Self::Alert));
        }
        let layers = reader.layers().await?;
        let watched = |event| watched_layers(&webhook.order, event, &layers);
        let changeset =
            reader.changesets_after(&watched(WebhookEvent::Changeset), webhook.after_changeset, 1).await?.pop();
        let run = reader.next_failed_run(&watched(WebhookEvent::Failure), webhook.after_run).await?;
        Ok(match (changeset, run) {
            (Some(changeset), Some(run)) if run.started_at < changeset.created_at => Some(Self::Failure(run)),
            (Some(changeset), _) => Some(Self::Changeset(changeset)),
            (None, run) => run.map(Self::Failure),
        })
    }

    pub fn time(&self) -> Time {
        match self {
            Self::Changeset(changeset) => changeset.created_at,
            Self::Failure(run) => run.started_at,
            Self::Alert(event) => event.noticed_at,
        }
    }

    /// It is the same in each attempt, so that a receiver can tell a repeat. It has the time, because after a restore
    /// the database gives its numbers to other events.
    pub fn id(&self, webhook: &Webhook) -> String {
        let numbered = match self {
            Self::Changeset(changeset) => format!("changeset-{}", changeset.number),
            Self::Failure(run) => format!("run-{}", run.key),
            Self::Alert(event) => format!("question-{}", event.number),
        };
        format!("{}-{numbered}-{}", webhook.id, self.time().timestamp_micros())
    }

    /// The caller then saves the webhook in the same transaction.
    pub async fn mark_done(&self, webhook: &mut Webhook, writer: &Writer) -> Result<()> {
        match self {
            Self::Changeset(changeset) => webhook.after_changeset = changeset.number,
            Self::Failure(run) => webhook.after_run = run.key,
            Self::Alert(event) => writer.delete_alert_event(&webhook.id, event.number).await?,
        }
        Ok(())
    }

    /// `None` for a changeset that changes none of the webhook's attributes.
    pub async fn body(&self, viewer: &Viewer, webhook: &Webhook) -> Result<Option<Value>> {
        match self {
            Self::Changeset(changeset) => changeset_body(viewer, changeset, &webhook.order.attributes).await,
            Self::Alert(event) => alerts::body(viewer, event, &webhook.order).await.map(Some),
            Self::Failure(run) => {
                let layer = viewer.layer(run.layer).await?;
                let data = json!({"layer": layer.id, "error": run.error.as_ref().map(Message::text), "isPartial": run.is_partial});
                Ok(Some(json!({"type": "run.failed", "timestamp": run.started_at, "data": data})))
            }
        }
    }
}

async fn changeset_body(viewer: &Viewer, changeset: &Changeset, attributes: &[String]) -> Result<Option<Value>> {
    let filter =
        ChangeFilter { attributes: (!attributes.is_empty()).then(|| attributes.to_vec()), ..ChangeFilter::default() };
    let erases_one = changeset.erased.as_ref().is_some_and(|name| attributes.contains(name));
    let found = match viewer.changes(changeset, &filter, Page::first(MAX_CHANGES + 1)).await {
        Ok(found) if found.is_empty() && filter.attributes.is_some() && !erases_one => return Ok(None),
        Ok(found) => Some(found),
        // Nobody can say any more what it changed, so the receiver is told that it happened.
        Err(error) if error.code == Code::Pruned => None,
        Err(error) => return Err(error),
    };
    let total = found.as_ref().map(Vec::len);
    let mut bytes = 0;
    let still_fits = |change: &Value| {
        bytes += change.to_string().len();
        bytes <= MAX_CHANGE_BYTES
    };
    let all = found.into_iter().flatten().map(|(_, item)| json!(ChangeBody::from(item)));
    let changes: Vec<Value> = all.take(MAX_CHANGES).take_while(still_fits).collect();
    let data = json!({
        "id": changeset.number.to_string(),
        "layer": viewer.layer(changeset.layer).await?.id,
        "author": changeset.author,
        "cause": changeset.cause.map(<&str>::from),
        "counts": changeset.counts,
        "erasedAttribute": changeset.erased,
        "hasMoreChanges": total != Some(changes.len()),
        "changes": changes,
    });
    Ok(Some(json!({"type": "changeset.created", "timestamp": changeset.created_at, "data": data})))
}
