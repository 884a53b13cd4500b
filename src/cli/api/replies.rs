//! What the commands read of the server's replies. `schema.graphql` describes the fields.

use serde::Deserialize;
use serde_json::Number;
use stratigraph_model::{Counts, OwnedValue, Time};
use stratigraph_service::ChangeBody;

/// An object of which only the ID was asked for.
#[derive(Deserialize)]
pub struct Reference {
    pub id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection<T> {
    pub total_count: usize,
    pub nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Layer {
    pub id: String,
    pub priority: i32,
    pub ci_count: usize,
    pub open_issue_count: usize,
    pub latest_run: Option<Run>,
    pub silent: bool,
    pub description: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub status: String,
    pub started_at: Time,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LayerSettings {
    pub id: String,
    pub priority: i32,
    pub manual: bool,
    pub remember_days: u16,
    pub has_remember_days: bool,
    pub expire_after_days: Option<u16>,
    pub max_removal_percent: Option<Number>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ErasureReport {
    #[serde(rename = "layerIDs")]
    pub layers: Vec<String>,
    pub ci_count: usize,
    pub value_count: usize,
    pub message_count: usize,
    pub copies: Vec<String>,
    pub changesets: Vec<Reference>,
}

#[derive(Deserialize)]
pub struct Pruned {
    pub changesets: usize,
    pub runs: usize,
    pub issues: usize,
}

#[derive(Deserialize)]
pub struct Issue {
    pub layer: Reference,
    pub kind: String,
    pub message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangesetHead {
    pub id: String,
    pub created_at: Time,
    pub layer: Reference,
    pub author: String,
    pub cause: Option<String>,
    pub erased_attribute: Option<String>,
    pub counts: Counts,
}

#[derive(Deserialize)]
pub struct RecordMove {
    #[serde(rename = "fromID")]
    pub from: String,
    #[serde(rename = "toID")]
    pub to: String,
    pub reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Changeset {
    #[serde(flatten)]
    pub head: ChangesetHead,
    #[serde(rename = "undoesID")]
    pub undoes: Option<String>,
    pub move_count: usize,
    pub moves: Vec<RecordMove>,
    pub changes: Connection<ChangeBody>,
}

#[derive(Deserialize)]
pub struct NamedCi {
    pub id: String,
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct DuplicateGroup {
    pub values: Vec<String>,
    pub cis: Vec<NamedCi>,
}

#[derive(Deserialize)]
pub struct Orphan {
    pub id: String,
    pub attributes: Vec<Correction>,
}

#[derive(Deserialize)]
pub struct Correction {
    pub name: String,
    pub value: Texts,
}

#[derive(Deserialize)]
pub struct Texts {
    pub values: Vec<String>,
}

#[derive(Deserialize)]
pub struct FoundCi {
    pub id: String,
    pub name: Option<String>,
    pub attributes: Vec<Origin>,
}

#[derive(Deserialize)]
pub struct Origin {
    pub layer: Reference,
}

#[derive(Deserialize)]
pub struct Ci {
    pub id: String,
    pub name: Option<String>,
    pub attributes: Vec<Attribute>,
    pub relations: Connection<Relation>,
}

#[derive(Deserialize)]
pub struct CiAttributes {
    pub attributes: Vec<Attribute>,
}

#[derive(Deserialize)]
pub struct Attribute {
    pub name: String,
    pub value: OwnedValue,
    pub layer: Reference,
}

#[derive(Deserialize)]
pub struct Relation {
    pub predicate: String,
    pub from: NamedCi,
    pub to: NamedCi,
    pub key: Option<String>,
    pub layers: Vec<Reference>,
    pub link: Option<Link>,
    pub attributes: Vec<Attribute>,
}

#[derive(Deserialize)]
pub struct Link {
    pub value: String,
    pub layer: Reference,
}

#[derive(Deserialize)]
pub struct Impact {
    pub reached: Connection<Reached>,
    pub guesses: Vec<Guess>,
    pub skipped: Vec<String>,
    pub unlinked: Vec<UnlinkedValues>,
}

#[derive(Deserialize)]
pub struct UnlinkedValues {
    pub kind: String,
    pub relation: String,
    pub count: usize,
}

#[derive(Deserialize)]
pub struct Reached {
    pub ci: NamedCi,
    pub depth: usize,
    pub via: Via,
}

#[derive(Deserialize)]
pub struct Via {
    pub from: NamedCi,
    pub predicate: String,
    pub to: NamedCi,
}

#[derive(Deserialize)]
pub struct Guess {
    pub predicate: String,
    pub dependent: String,
}

#[derive(Deserialize)]
pub struct LayerChange {
    pub layer: Reference,
    pub changeset: Option<Reference>,
    pub counts: Counts,
    pub changes: Vec<ChangeBody>,
}

#[derive(Deserialize)]
pub struct SplitReport {
    #[serde(rename = "ciID")]
    pub ci: Option<String>,
    pub change: LayerChange,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReconcileReport {
    pub regrouping_count: usize,
    pub regroupings: Vec<Regrouping>,
    pub doubt_count: usize,
    pub doubts: Vec<Doubt>,
    pub layers: Vec<ReconciledLayer>,
}

#[derive(Deserialize)]
pub struct Regrouping {
    #[serde(rename = "ciID")]
    pub ci: Option<String>,
    pub records: Vec<RegroupedRecord>,
    pub evidence: Vec<String>,
}

#[derive(Deserialize)]
pub struct RegroupedRecord {
    #[serde(rename = "layerID")]
    pub layer: String,
    pub name: Option<String>,
    #[serde(rename = "formerCIID")]
    pub former_ci: String,
}

#[derive(Deserialize)]
pub struct Doubt {
    pub message: String,
    #[serde(rename = "ciIDs")]
    pub cis: Vec<String>,
}

#[derive(Deserialize)]
pub struct ReconciledLayer {
    pub layer: Reference,
    pub changeset: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExpiryReport {
    pub ci_count: usize,
    pub spared_count: usize,
    pub changeset: Option<Reference>,
    pub counts: Counts,
    pub changes: Vec<ChangeBody>,
}

#[derive(Deserialize)]
pub struct Kind {
    pub name: String,
    pub plural: String,
    pub description: Option<String>,
}

#[derive(Deserialize)]
pub struct SavedKinds {
    pub names: Vec<String>,
    pub questions: Vec<String>,
    pub breaks: Vec<String>,
}

#[derive(Deserialize)]
pub struct Question {
    pub name: String,
    pub kind: Option<String>,
    pub title: Option<String>,
}

#[derive(Deserialize)]
pub struct KindHealth {
    pub kind: String,
    pub count: usize,
    pub stale: Option<usize>,
    pub findings: usize,
    pub fields: Vec<FieldHealth>,
}

#[derive(Deserialize)]
pub struct FieldHealth {
    pub name: String,
    pub filled: usize,
    pub agreed: usize,
    pub disputed: usize,
    pub findings: usize,
}

#[derive(Deserialize)]
pub struct Finding {
    pub kind: String,
    pub ci: NamedCi,
    pub field: Option<String>,
    pub rule: String,
    pub layer: Option<Reference>,
    pub message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub id: String,
    pub write_layer: String,
    pub read_layers: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub id: String,
    pub name: String,
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub only: Vec<String>,
    pub expires_at: Option<Time>,
}

/// A token or a webhook that was just made.
#[derive(Deserialize)]
pub struct Secret {
    pub secret: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Webhook {
    pub id: String,
    pub url: String,
    pub events: Vec<String>,
    pub layers: Vec<String>,
    pub attributes: Vec<String>,
    pub question: Option<String>,
    pub paused: bool,
    pub lag: usize,
    pub last_error: Option<String>,
}

impl NamedCi {
    pub fn name_or_id(&self) -> String {
        self.name.as_ref().unwrap_or(&self.id).clone()
    }
}

impl Reference {
    /// Empty if there is no such object.
    pub fn id_of(object: Option<&Self>) -> String {
        object.map(|object| object.id.clone()).unwrap_or_default()
    }
}
