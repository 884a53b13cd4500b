//! How the runs of integrations went.

use serde::{Deserialize, Serialize};

use super::{Changeset, Time};
use crate::Message;

/// Its JSON is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    pub id: String,
    pub status: StepStatus,
    pub requests: usize,
    pub entities: usize,
    pub relationships: usize,
    pub milliseconds: u64,
    /// One of its failures.
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum StepStatus {
    #[default]
    Pending,
    Running,
    Success,
    Failure,
    Partial,
    Disabled,
}

#[derive(Clone, Debug)]
pub struct IntegrationRun {
    pub key: i64,
    pub started_at: Time,
    pub finished_at: Option<Time>,
    /// Why nothing was ingested.
    pub error: Option<Message>,
    /// What it ingested had a gap.
    pub is_partial: bool,
    pub changeset: Option<Changeset>,
    pub steps: Vec<StepResult>,
}

/// The uploads of a JupiterOne integration, on their way to one ingest.
#[derive(Clone, Debug)]
pub struct UploadJob {
    pub id: String,
    pub layer: String,
    /// Its scope or instance ID, of which the layer's ID was made.
    pub scope: String,
    /// Its sync mode is `PATCH`, and not `DIFF`.
    pub is_patch: bool,
    pub status: JobStatus,
    pub started_at: Time,
    pub counts: JobCounts,
}

/// The names are stored, and are those of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum JobStatus {
    AwaitingUploads,
    FinalizePending,
    Finished,
    Aborted,
    ErrorBadData,
}

/// Its JSON is stored, and is that of the protocol.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobCounts {
    pub num_bytes_uploaded: usize,
    pub num_entities_uploaded: usize,
    pub num_entities_created: usize,
    pub num_entities_updated: usize,
    pub num_entities_deleted: usize,
    pub num_relationships_uploaded: usize,
    pub num_relationships_created: usize,
    pub num_relationships_updated: usize,
    pub num_relationships_deleted: usize,
}

impl StepResult {
    /// What the step has done in both of two parts of a run. A failure in the earlier one stays to be seen.
    #[must_use]
    pub fn and(self, later: Self) -> Self {
        let has_gone_wrong = matches!(self.status, StepStatus::Failure | StepStatus::Partial);
        Self {
            id: self.id,
            status: if has_gone_wrong && later.status != StepStatus::Failure { self.status } else { later.status },
            requests: self.requests + later.requests,
            entities: self.entities + later.entities,
            relationships: self.relationships + later.relationships,
            milliseconds: self.milliseconds + later.milliseconds,
            error: self.error.or(later.error),
        }
    }
}

impl StepStatus {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Pending | Self::Running)
    }
}

impl JobStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::AwaitingUploads | Self::FinalizePending)
    }
}
