//! Every ingest that was not a dry run, and every run of a source that failed before its ingest.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "run")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub key: i64,
    pub layer: i32,
    pub started_at: i64,
    /// Why it failed, or was partial.
    pub error: Option<AnyText>,
    /// Where each CI's ID starts in `error`, in bytes, with spaces between them.
    pub mentions: String,
    /// It was ingested, but its source was not read in full.
    pub is_partial: bool,
    /// The number of its changeset, if it made one.
    pub changeset: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(
        belongs_to = "super::changeset::Entity",
        from = "Column::Changeset",
        to = "super::changeset::Column::Number"
    )]
    Changeset,
}

related!(layer, Relation::Layer);
related!(changeset, Relation::Changeset);

impl ActiveModelBehavior for ActiveModel {}
