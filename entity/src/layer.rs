//! Layers: their settings, and where each stands.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "layer")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub key: i32,
    pub id: String,
    pub description: AnyText,
    pub priority: Option<i32>,
    pub max_removal_percent: Option<f64>,
    pub is_manual: bool,
    pub remember_days: Option<i32>,
    pub expire_after_days: Option<i32>,
    /// The latest revision, or 0.
    pub revision: i32,
    /// The history of the revisions up to this one is gone.
    pub pruned: i32,
    /// How many CIs have attributes here.
    pub size: i64,
    /// How many attributes and relations it has.
    pub content_size: i64,
    /// A JSON list of the attribute names by which its ingests have been scoped.
    pub scope_attributes: String,
    /// A JSON list of the attribute names that `lookup` covers for this layer.
    pub indexed_names: String,
    /// A JSON list of those that it indexes for other layers, and that none of its records has ever had since.
    pub unused_names: String,
    /// Whether `past_lookup` covers those names for all CIs that have left.
    pub has_past_lookups: bool,
    /// A JSON list of the lists of keys that `key_note` refers to.
    pub key_lists: String,
    /// The scope or instance ID of the JupiterOne jobs that write it, as they spell it.
    pub job_scope: Option<String>,
    /// A JSON list of the hashes of the names that mappings have given to fields.
    pub coined_names: String,
    /// The settings of its last ingest of records, as JSON.
    pub record_settings: Option<String>,
    /// The latest cutoff of an expiry that removed something.
    pub expired_before: Option<i64>,
    /// How often values were erased from its history.
    pub erasures: i32,
    /// A hash of the last successful ingest and of where its layers stood after it.
    pub last_ingest: Option<Vec<u8>>,
}

/// All that a layer owns, and that is deleted with it. The CIs that it has created stay.
#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(has_many = "super::attributes::Entity")]
    Attributes,
    #[sea_orm(has_many = "super::changeset::Entity")]
    Changesets,
    #[sea_orm(has_many = "super::history::Entity")]
    History,
    #[sea_orm(has_many = "super::issue::Entity")]
    Issues,
    #[sea_orm(has_many = "super::issue_topic::Entity")]
    IssueTopics,
    #[sea_orm(has_many = "super::key_note::Entity")]
    KeyNotes,
    #[sea_orm(has_many = "super::lookup::Entity")]
    Lookups,
    #[sea_orm(has_many = "super::observation::Entity")]
    Observations,
    #[sea_orm(has_many = "super::pace::Entity")]
    Paces,
    #[sea_orm(has_many = "super::past_lookup::Entity")]
    PastLookups,
    #[sea_orm(has_many = "super::past_priority::Entity")]
    PastPriorities,
    #[sea_orm(has_many = "super::past_relation::Entity")]
    PastRelations,
    #[sea_orm(has_many = "super::relation::Entity")]
    Relations,
    #[sea_orm(has_many = "super::run::Entity")]
    Runs,
    #[sea_orm(has_many = "super::sighting::Entity")]
    Sightings,
    #[sea_orm(has_many = "super::claim::Entity")]
    Claims,
    #[sea_orm(has_many = "super::prompt::Entity")]
    Prompts,
    #[sea_orm(has_many = "super::record_move::Entity")]
    Moves,
    #[sea_orm(has_many = "super::unread_ci::Entity")]
    UnreadCis,
}

impl ActiveModelBehavior for ActiveModel {}
