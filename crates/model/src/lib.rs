//! The words of the domain: IDs, values, records, payloads, changes and issues.
//!
//! This crate knows no other, and nothing of SQL, HTTP or GraphQL.

mod access;
mod alert;
mod attributes;
mod budget;
mod canonical;
mod change;
mod coverage;
mod date;
mod digest;
mod edge;
mod error;
mod fillers;
mod finger;
mod fold;
mod formula_guard;
mod gap;
mod guard_names;
mod id;
mod integration;
mod issue;
mod json;
mod keys;
mod lease;
mod ledger;
mod mapping;
mod mermaid;
mod message;
mod name_set;
mod notation;
mod numbers;
mod own_attributes;
mod owned_value;
mod pace;
mod page;
mod payload;
mod payload_bytes;
mod placeholder;
mod policy;
mod precedence;
mod preview;
mod record;
mod record_settings;
mod secret;
mod sightings;
mod spelling;
mod sql_export;
mod text_hash;
mod topic;
mod trail;
mod value;
mod view;
mod webhook;

pub use access::{Grants, Token};
pub use alert::{Alert, AlertEvent, Circumstances, Revisions};
pub use attributes::{Attributes, AttributesBuilder, Flaw, Kept};
pub use budget::{Budget, LOAN_STEP, MAX_COUNTED, MAX_GROWTH, MAX_NAME_BYTES, Scratch, check_count, check_length};
pub use canonical::canonical;
pub use change::{Change, ChangeKind, Content, Counts, Delta, Edges, LayerStep, RecordChange, Recorded, Records};
pub use coverage::{Coverage, Extent, Scope};
pub use date::{DateFault, parse_date};
pub use digest::Digest;
pub use edge::{Edge, EdgeName, EdgeNames, MAX_EDGE_KEY_BYTES, check_edge_name};
pub use error::{Cause, Code, Error, Location, Result, acts_on_terminal, one_line, quoted};
pub use finger::Finger;
pub use fold::fold_case;
pub use formula_guard::{with_formula_guard, without_formula_guard};
pub use gap::{Gap, Unread};
pub use guard_names::{REQUEST_GUARDS, UNMISTAKABLE_GUARDS, plain_name, refuse_ignored_guard};
pub use id::{CiId, check_context_id, check_layer_id, check_predicate};
pub use integration::{IntegrationRun, JobCounts, JobStatus, StepResult, StepStatus, UploadJob};
pub use issue::{Issue, IssueKind};
pub use json::{text_of, with_whole_numbers};
pub use keys::{
    CLOUD_ID, KeyNote, KeyNotes, KeyRank, KeyValues, MACHINE_KEYS, MAX_HOLDERS, MAX_KEYS, is_name_key, key_index_name,
    key_spelling, key_spellings, key_values, names_nothing, ranked_keys,
};
pub use lease::StoredLease;
pub use ledger::{
    ChangeCause, Changeset, CiMerge, Context, Layer, LayerKey, LayerSettings, LayerStatus, RecordMove, Revision, Run,
    StoredIssue, Time,
};
pub use mapping::{CoinedNames, Mapping, Mappings};
pub use mermaid::mermaid_label;
pub use message::{Message, Part, Setting};
pub use name_set::NameSet;
pub use notation::{Notation, TypedValue};
pub use numbers::is_ambiguous_number;
pub use own_attributes::{CLASS, DISPLAY_NAME, KEY, MAPPED_BY, SCOPE, SHARED, SOURCE, TYPE, is_own_attribute};
pub use owned_value::OwnedValue;
pub use pace::{Pace, SourcePart};
pub use page::{Listing, Offset, Page};
pub use payload::{
    Candidate, Comparison, Direction, DuplicateRelationHandling, Given, IdMethod, NoTargetHandling, Payload, Relation,
    Safeguards, SameTargetHandling, SameTempIdHandling, SourceIssue,
};
pub use placeholder::{is_meaningless, is_placeholder};
pub use policy::{Policy, RemovalLimit, SourceKind};
pub use precedence::{
    Masks, Winner, for_each_visible_edge, has_visible_attribute, unmasked_values, visible_record, visible_stacks,
    visible_value, winner,
};
pub use preview::PreviewId;
pub use record::Record;
pub use record_settings::RecordSettings;
pub use secret::is_secret_name;
pub use sightings::{Sightings, topics_of};
pub use spelling::{letters, parse_variant, snake_case};
pub use sql_export::{SqlColumn, SqlExport, SqlTable, SqlType};
pub use text_hash::{TextHash, TextHasher};
pub use topic::{Concern, Examined, Topic};
pub use trail::{MendedStep, Stay, Trail, TrailStep};
pub use value::{Value, ValueList, ValueType};
pub use view::{CiState, Stamped, View, ViewLayer};
pub use webhook::{Webhook, WebhookEvent, WebhookOrder};

/// A string that needs no allocation when it is short, as most names and tempIDs are.
pub type Name = compact_str::CompactString;

/// In a list of layer IDs, all those that are not named.
pub const ALL_LAYERS: &str = "*";
