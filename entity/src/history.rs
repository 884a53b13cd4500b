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
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::Ci", to = "super::ci::Column::Key")]
    Ci,
    #[sea_orm(
        belongs_to = "super::changeset::Entity",
        from = "(Column::Layer, Column::Revision)",
        to = "(super::changeset::Column::Layer, super::changeset::Column::Revision)"
    )]
    Changeset,
}

related!(layer, Relation::Layer);
related!(ci, Relation::Ci);
related!(changeset, Relation::Changeset);

impl ActiveModelBehavior for ActiveModel {}
