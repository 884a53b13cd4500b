//! Each run of an integration that a server made.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "integration_run")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub key: i64,
    pub integration: String,
    /// The time on the schedule for which it ran, so that no other server runs for it too.
    pub slot: Option<i64>,
    pub started_at: i64,
    pub finished_at: Option<i64>,
    /// Why nothing was ingested.
    pub error: Option<AnyText>,
    /// Where each CI's ID starts in `error`, in bytes, with spaces between them.
    pub mentions: String,
    /// What it ingested had a gap.
    pub is_partial: bool,
    /// The number of its changeset, if it made one.
    pub changeset: Option<i64>,
    /// A JSON list with each step's result.
    pub steps: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(
        belongs_to = "super::changeset::Entity",
        from = "Column::Changeset",
        to = "super::changeset::Column::Number"
    )]
    Changeset,
}

related!(changeset, Relation::Changeset);

impl ActiveModelBehavior for ActiveModel {}
