//! Each time that a CI was merged into another.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "merged_ci")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    /// The time of its first changeset.
    #[sea_orm(primary_key, auto_increment = false)]
    pub merged_at: i64,
    pub into_ci: i64,
    /// When a revert or an unmerge made the CI itself again. A split is a merge that was undone at once.
    pub undone_at: Option<i64>,
    /// Whether `reconcile` made it, and not a person.
    pub is_reconciled: bool,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::FromCi", to = "super::ci::Column::Key")]
    FromCi,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::IntoCi", to = "super::ci::Column::Key")]
    IntoCi,
}

impl ActiveModelBehavior for ActiveModel {}
