//! The keys with which a record was last sent. They are no attribute, and stand outside history.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "key_note")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub ci: i64,
    /// A position in the layer's `key_lists`.
    pub list: i32,
    /// When the record came to a CI.
    pub since: i64,
    /// Its ID method put it on a CI of other layers.
    pub is_pinned: bool,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::Ci", to = "super::ci::Column::Key")]
    Ci,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
