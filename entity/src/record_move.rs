//! What a changeset moved from one CI to another.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "record_move")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub revision: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    pub to_ci: i64,
    /// Nothing of the layer stayed behind.
    pub is_whole: bool,
    /// Empty unless an ingest moved it.
    pub reason: AnyText,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
