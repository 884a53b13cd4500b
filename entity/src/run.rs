//! Every ingest that was not a dry run.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "run")]
pub struct Model {
    #[sea_orm(primary_key)]
    pub key: i64,
    pub layer: i32,
    pub started_at: i64,
    /// Why it failed, if it did.
    pub error: Option<AnyText>,
    /// The number of its changeset, if it made one.
    pub changeset: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
