//! The latest `observedAt` of the ingests that covered a layer, a label or a CI.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "observation")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub topic: i64,
    pub observed_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
