//! An ingest's report as the REST routes write it and the command line reads it.

use serde::{Deserialize, Serialize};
use stratigraph_model::{Counts, Result, StoredIssue};
use stratigraph_service::{ChangeBody, Departure, Excerpt, Report, Viewer};

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportBody {
    pub layer: String,
    pub dry_run: bool,
    /// Its source was not read in full, and the rest was kept.
    pub partial: bool,
    pub candidates: usize,
    pub changeset: Option<ChangesetBody>,
    /// Only for a dry run. As the parameter `previewID`, it holds the real ingest to what this has shown.
    #[serde(rename = "previewID", skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    pub counts: Counts,
    pub issue_count: usize,
    pub issues: Vec<IssueBody>,
    pub changes: Vec<ChangeBody>,
    /// Why candidates joined CIs by their keys, or did not.
    pub joins: Vec<String>,
    pub join_count: usize,
    /// How many of those did join.
    pub joined_count: usize,
    /// Which records left their CIs, and why.
    pub moves: Vec<String>,
    pub move_count: usize,
    /// The CIs that lose their last attribute in the layer.
    pub departures: Vec<DepartureBody>,
    pub departure_count: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DepartureBody {
    #[serde(rename = "ciID")]
    pub ci: String,
    pub name: Option<String>,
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
    /// Of each list, it has that excerpt.
    pub async fn of(viewer: &Viewer, report: &Report, excerpt: Excerpt) -> Result<Self> {
        let departure = |it: Departure| DepartureBody { ci: it.ci.to_string(), name: it.name };
        Ok(Self {
            layer: report.layer.id.clone(),
            dry_run: report.dry_run,
            partial: report.is_partial,
            candidates: report.candidates.len(),
            changeset: report.changeset.as_ref().map(|changeset| ChangesetBody { id: changeset.number.to_string() }),
            preview: report.preview.map(|id| id.to_string()),
            counts: report.counts,
            joins: excerpt.of(&report.joins).map(|note| note.describe(&report.candidates)).collect(),
            join_count: report.joins.len(),
            joined_count: report.joins.iter().filter(|note| note.is_joined()).count(),
            moves: excerpt.of(&report.moves).map(|each| each.describe(&report.candidates)).collect(),
            move_count: report.moves.len(),
            departures: excerpt.of(Departure::all_in(&report.delta)).map(departure).collect(),
            departure_count: report.delta.departures().count(),
            issue_count: report.issues.len(),
            issues: excerpt.of(&report.issues).map(IssueBody::from).collect(),
            changes: viewer.listed_changes(&report.delta, excerpt).await.into_iter().map(ChangeBody::from).collect(),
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
