//! What a layer remembers of its last ingest of records, so that a form can offer the same again.

use serde::{Deserialize, Serialize};

/// Each is as the flag of `stratigraph ingest`. It is stored as JSON, so a field here is never renamed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordSettings {
    pub key: Vec<String>,
    pub name: Option<String>,
    pub record_type: Option<String>,
    pub class: Option<String>,
    pub matches: Vec<String>,
    pub columns: Vec<String>,
    pub only: bool,
    pub sheet: Option<String>,
    pub items: Option<String>,
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    /// The attribute or column of its scope.
    pub scope: Option<String>,
    pub is_patch: bool,
}
