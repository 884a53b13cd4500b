//! Each time that a CI was merged into another.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "ci_merge")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub merged_at: i64,
    pub into_ci: i64,
    /// When a revert gave the CI something back, and so made it itself again.
    pub undone_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
