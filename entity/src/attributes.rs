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
    /// Whether any value is a mask. Only such rows can take a CI out of a view.
    pub has_masks: bool,
    pub packed: PackedAttributes,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
