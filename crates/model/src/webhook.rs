//! A standing order to tell another system of changes.

use serde::{Deserialize, Serialize};

/// What the admin has asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookOrder {
    pub url: String,
    /// Those whose events it is told of, or in which its question is asked. Without any, all.
    pub layers: Vec<String>,
    /// If there are any, only the changesets that change one of these.
    pub attributes: Vec<String>,
    pub events: Vec<WebhookEvent>,
    /// The name of a saved question.
    #[serde(default)]
    pub question: Option<String>,
    /// A line such as `No owner: {name}`, which is sent for each CI in place of its row.
    #[serde(default)]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WebhookEvent {
    Changeset,
    /// A run that failed, or was partial.
    Failure,
    /// CIs that have entered the answer to its question.
    Entered,
    Left,
}

impl WebhookOrder {
    /// All that it can be told of.
    pub fn possible_events(&self) -> Vec<WebhookEvent> {
        match (&self.question, &self.message) {
            (None, _) => vec![WebhookEvent::Changeset, WebhookEvent::Failure],
            (Some(_), None) => vec![WebhookEvent::Entered, WebhookEvent::Left],
            (Some(_), Some(_)) => vec![WebhookEvent::Entered],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub id: String,
    pub order: WebhookOrder,
    pub secret: String,
    /// All changesets up to this number are delivered or skipped.
    pub after_changeset: i64,
    /// So are all failed runs up to this key.
    pub after_run: i64,
    /// It came with a backup, or its receiver is gone. It makes no call until the admin says so.
    pub is_paused: bool,
    /// How many calls have failed in a row.
    pub failures: i32,
    pub last_error: Option<String>,
}
