//! When a source last reported a layer, a label or a CI. This stands outside history.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "sighting")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    /// 0 for the layer, the key of a CI, or the negative hash of a label.
    #[sea_orm(primary_key, auto_increment = false)]
    pub topic: i64,
    pub seen_at: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
