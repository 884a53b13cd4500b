//! Each time that a CI was merged into another.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "merged_ci")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub merged_at: i64,
    pub into_ci: i64,
    /// When a revert or an unmerge made the CI itself again. A split is a merge that was undone at once.
    pub undone_at: Option<i64>,
    /// Whether `reconcile` made it. Null for a merge of the first release, whose changesets differ in time.
    pub is_reconciled: Option<bool>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
