//! An ingest's report as the REST routes write it and the command line reads it.

use serde::{Deserialize, Serialize};
use stratigraph_model::{Counts, Result, StoredIssue};
use stratigraph_service::{ChangeBody, Report, Viewer};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportBody {
    pub layer: String,
    pub dry_run: bool,
    /// Its source was not read in full, and the rest was kept.
    pub partial: bool,
    pub candidates: usize,
    pub changeset: Option<ChangesetBody>,
    pub counts: Counts,
    pub issue_count: usize,
    pub issues: Vec<IssueBody>,
    pub changes: Vec<ChangeBody>,
    /// Why candidates joined CIs by their keys, or did not.
    pub joins: Vec<String>,
    pub join_count: usize,
    /// Which records left their CIs, and why.
    pub moves: Vec<String>,
    pub move_count: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChangesetBody {
    pub id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IssueBody {
    pub kind: String,
    pub subject: String,
    pub message: String,
    #[serde(rename = "ciIDs")]
    pub cis: Vec<String>,
}

impl ReportBody {
    /// Lists the `first` issues and changes.
    pub async fn of(viewer: &Viewer, report: &Report, first: usize) -> Result<Self> {
        Ok(Self {
            layer: report.layer.id.clone(),
            dry_run: report.dry_run,
            partial: report.is_partial,
            candidates: report.candidates.len(),
            changeset: report.changeset.as_ref().map(|changeset| ChangesetBody { id: changeset.number.to_string() }),
            counts: report.counts,
            joins: report.joins.iter().take(first).map(|note| note.describe(&report.candidates)).collect(),
            join_count: report.joins.len(),
            moves: report.moves.iter().take(first).map(|each| each.describe(&report.candidates)).collect(),
            move_count: report.moves.len(),
            issue_count: report.issues.len(),
            issues: report.issues.iter().take(first).map(IssueBody::from).collect(),
            changes: viewer.listed_changes(&report.delta, first).await.into_iter().map(ChangeBody::from).collect(),
        })
    }
}

impl From<&StoredIssue> for IssueBody {
    fn from(StoredIssue { issue, .. }: &StoredIssue) -> Self {
        Self {
            kind: <&str>::from(issue.kind).to_owned(),
            subject: issue.subject.clone(),
            message: issue.message.text(),
            cis: issue.cis.iter().map(ToString::to_string).collect(),
        }
    }
}
