//! The present relations.

use sea_orm::entity::prelude::*;

use crate::EdgeAttributes;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "relation")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    /// Its predicate, its key and whether it is a mask, in the form that `docs/storage.md` gives.
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub to_ci: i64,
    /// The revision that added it, or last changed its attributes.
    pub added: i32,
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
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
