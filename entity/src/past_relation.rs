//! Relations as they were before they were changed or removed. They stand apart so that the present does not pay for
//! its past. Each row is whole, so adding a relation writes none, where a CI's arrival writes a row of `history`.

use sea_orm::entity::prelude::*;

use crate::EdgeAttributes;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "past_relation")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub to_ci: i64,
    /// The revision that wrote it so.
    #[sea_orm(primary_key, auto_increment = false)]
    pub added: i32,
    /// The revision that changed or removed it.
    pub removed: i32,
    /// That revision only changed it, so another row goes on from there.
    pub is_changed: bool,
    pub packed: EdgeAttributes,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::FromCi", to = "super::ci::Column::Key")]
    FromCi,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::ToCi", to = "super::ci::Column::Key")]
    ToCi,
    #[sea_orm(
        belongs_to = "super::changeset::Entity",
        from = "(Column::Layer, Column::Added)",
        to = "(super::changeset::Column::Layer, super::changeset::Column::Revision)"
    )]
    AddedBy,
    #[sea_orm(
        belongs_to = "super::changeset::Entity",
        from = "(Column::Layer, Column::Removed)",
        to = "(super::changeset::Column::Layer, super::changeset::Column::Revision)"
    )]
    RemovedBy,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
