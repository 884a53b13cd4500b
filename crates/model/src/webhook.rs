//! A standing order to tell another system of changes.

use serde::{Deserialize, Serialize};

/// What the admin has asked for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WebhookOrder {
    pub url: String,
    /// Without any, all layers.
    pub layers: Vec<String>,
    /// If there are any, only the changesets that change one of these.
    pub attributes: Vec<String>,
    pub events: Vec<WebhookEvent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WebhookEvent {
    Changeset,
    /// A run that failed, or was partial.
    Failure,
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
    /// It came with a backup, and makes no call until the admin says so.
    pub is_paused: bool,
    /// How many calls have failed in a row.
    pub failures: i32,
    pub last_error: Option<String>,
}
