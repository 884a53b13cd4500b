//! An alert is a webhook on a saved question. It is called when CIs enter the answer or leave it.
//!
//! These are stored as JSON, so a field is never renamed. They hold no value of any CI, so an erasure misses nothing.

use serde::{Deserialize, Serialize};

use crate::{LayerKey, Revision, Time};

/// A view as it was at some moment: its layers in order, each with its revision.
pub type Revisions = Vec<(LayerKey, Revision)>;

/// How far an alert has come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    /// What there was when its question was last asked.
    pub asked_of: Circumstances,
    pub asked_at: Time,
    /// If that gave an error, the time before which it is not asked again. Its answer is then an earlier one.
    pub failure_pause: Option<Time>,
    /// The view of its answer.
    pub answered_in: Revisions,
    /// It tells whether another answer is the same, without reading this one.
    pub answer_digest: u64,
    /// How many events it has had.
    pub events: i64,
}

/// All but time on which an answer depends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Circumstances {
    /// Of all layers.
    pub revisions: Revisions,
    /// Of all kinds and questions.
    pub kinds_digest: u64,
}

/// CIs that have entered an answer together, or have left it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AlertEvent {
    /// It counts one alert's events from 1.
    pub number: i64,
    pub has_entered: bool,
    pub noticed_at: Time,
    /// A view in which they were in the answer, and from which their rows come.
    pub view: Revisions,
    /// The keys of the first ones.
    pub cis: Vec<i64>,
    pub total: usize,
}

impl Alert {
    pub fn has_failed(&self) -> bool {
        self.failure_pause.is_some()
    }
}
