//! The records that surround the graph: layers, changesets, runs, stored issues and contexts.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{CiId, Code, CoinedNames, Counts, Error, Issue, Name, RecordSettings, Result};
use crate::Message;

const MANUAL_PRIORITY: i32 = 1_000_000;

pub type Time = chrono::DateTime<chrono::Utc>;

/// A layer's number within the database. A layer that is made again under the same ID gets a new one.
pub type LayerKey = i32;

/// Counts one layer's changesets, from 1.
pub type Revision = i32;

#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub key: LayerKey,
    pub id: String,
    pub settings: LayerSettings,
    pub revision: Revision,
    /// The history of the revisions up to this one is gone.
    pub pruned: Revision,
    /// How many CIs have attributes here.
    pub size: usize,
    /// How many attributes and relations it has.
    pub content_size: usize,
    /// The attributes by which its ingests have been scoped.
    pub scope_attributes: BTreeSet<String>,
    /// The attributes by whose values CIs can be found without a scan.
    pub indexed_names: BTreeSet<String>,
    /// Some of those, of which it is sure that no record has them.
    pub unused_names: BTreeSet<String>,
    /// Whether the CIs that have left it can be found by the indexed names too.
    pub has_past_lookups: bool,
    /// The lists of keys that its records have been sent with. A list keeps its position.
    pub key_lists: Vec<Vec<Name>>,
    /// The scope or instance ID of the JupiterOne jobs that write it, as they spell it.
    pub job_scope: Option<String>,
    pub coined_names: CoinedNames,
    /// Those of its last ingest of records.
    pub record_settings: Option<Arc<RecordSettings>>,
    /// An expiry has removed what was last seen before this time.
    pub expired_before: Option<Time>,
    /// How often values were erased from it. That changes even the revisions that it had already.
    pub erasures: i32,
    /// The fingerprint of the last successful ingest.
    pub last_ingest: Option<u128>,
}

/// One that is `None` leaves the matter to the [policy](crate::Policy) of each source.
#[derive(Clone, Debug, Default)]
pub struct LayerSettings {
    pub description: String,
    pub priority: Option<i32>,
    pub max_removal_percent: Option<f64>,
    /// It takes edits, and refuses ingests.
    pub is_manual: bool,
    /// For how long a CI that an ingest removed may come back under its ID.
    pub remember_days: Option<u16>,
    /// The server removes the CIs that it has not seen for so long.
    pub expire_after_days: Option<u16>,
}

/// One time that a CI went into another. A split is noted as a merge that was undone at once.
#[derive(Clone, Debug)]
pub struct CiMerge {
    pub from: CiId,
    pub into: CiId,
    /// The time of its first changeset.
    pub merged_at: Time,
    pub undone_at: Option<Time>,
    /// `reconcile` made it, and not a person.
    pub is_reconciled: bool,
}

#[derive(Clone, Debug)]
pub struct Changeset {
    /// Its ID. Numbers ascend in the order of commits, across layers.
    pub number: i64,
    pub layer: LayerKey,
    pub revision: Revision,
    pub created_at: Time,
    pub author: String,
    pub counts: Counts,
    /// The attribute that it took out of the layer and its history, if it is the record of an erasure.
    pub erased: Option<String>,
    /// `None` if it is from before causes were noted.
    pub cause: Option<ChangeCause>,
    /// For a revert, the number of the earliest changeset that it undid.
    pub undoes: Option<i64>,
}

/// What made a changeset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum ChangeCause {
    Ingest,
    Edit,
    Merge,
    Split,
    Unmerge,
    Reconcile,
    Expiry,
    Revert,
    Erasure,
}

/// What a layer said about one CI went to another.
#[derive(Clone, Debug, PartialEq)]
pub struct RecordMove {
    pub from: CiId,
    pub to: CiId,
    /// Nothing of it stayed behind. An unmerge may take only some attributes.
    pub is_whole: bool,
    /// Why an ingest moved it. It names keys, and never their values.
    pub reason: Option<String>,
}

impl RecordMove {
    pub fn whole(from: CiId, to: CiId) -> Self {
        Self { from, to, is_whole: true, reason: None }
    }
}

#[derive(Clone, Debug)]
pub struct Run {
    pub key: i64,
    pub layer: LayerKey,
    pub started_at: Time,
    /// Why it failed, or was partial.
    pub error: Option<Message>,
    /// It was ingested, but its source was not read in full.
    pub is_partial: bool,
    pub changeset: Option<Changeset>,
}

/// How a layer's ingests have gone.
#[derive(Clone, Debug, Default)]
pub struct LayerStatus {
    pub latest_run: Option<Run>,
    /// When the last run began that read all of its source.
    pub last_success_at: Option<Time>,
    pub open_issues: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredIssue {
    pub key: i64,
    pub layer: LayerKey,
    pub issue: Issue,
    pub first_seen_at: Time,
    pub resolved_at: Option<Time>,
}

/// A stored JMESPath expression that makes a payload of files, and the layers of its ingests.
#[derive(Clone, Debug, PartialEq)]
pub struct Context {
    pub id: String,
    pub expression: String,
    pub write_layer: String,
    /// The write layer alone, if it is empty.
    pub read_layers: Vec<String>,
}

impl Layer {
    pub fn priority(&self) -> i32 {
        self.settings.priority.unwrap_or(if self.settings.is_manual { MANUAL_PRIORITY } else { 0 })
    }

    /// Its place in the default view: by priority, highest first, and then by ID.
    pub fn rank(&self) -> (Reverse<i32>, String) {
        (Reverse(self.priority()), self.id.clone())
    }

    /// Whether its CIs can be found by this attribute without a scan.
    pub fn can_look_up(&self, name: &str) -> bool {
        self.size == 0 || self.indexed_names.contains(name)
    }

    /// Fails if the layer cannot be read as it was after that revision.
    pub fn check_kept(&self, revision: Revision) -> Result<()> {
        if revision >= self.pruned {
            return Ok(());
        }
        Err(Error::new(Code::Pruned, format_args!("the history of the layer {} up to that time was pruned", self.id)))
    }
}
