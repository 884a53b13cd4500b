//! Problems that did not stop an ingest. One that recurs after it was resolved gets a new row.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "issue")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: i64,
    pub layer: i32,
    pub kind: String,
    pub subject: AnyText,
    pub message: AnyText,
    /// Where each CI's ID starts in `message`, in bytes, with spaces between them.
    pub mentions: String,
    /// What an ingest must cover to resolve it: `topic` or `topic/attribute`, with spaces between them.
    pub concerns: String,
    pub first_seen_at: i64,
    pub resolved_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(has_many = "super::issue_ci::Entity")]
    Cis,
    #[sea_orm(has_many = "super::issue_topic::Entity")]
    Topics,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
