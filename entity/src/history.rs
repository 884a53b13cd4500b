//! One row for each changeset and CI whose attributes it changed.
//!
//! To undo a revision, drop the attributes that carry its number and put `replaced` back.

use sea_orm::entity::prelude::*;

use crate::PackedAttributes;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "history")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub revision: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub ci: i64,
    /// Whether the revision left the CI without attributes in this layer.
    pub emptied: bool,
    /// The attributes that the revision changed or removed, as they were.
    pub replaced: PackedAttributes,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
