//! The present attributes: one row for each layer and CI.

use sea_orm::entity::prelude::*;

use crate::PackedAttributes;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "attributes")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub ci: i64,
    pub packed: PackedAttributes,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::Ci", to = "super::ci::Column::Key")]
    Ci,
}

related!(layer, Relation::Layer);
related!(ci, Relation::Ci);

impl ActiveModelBehavior for ActiveModel {}
