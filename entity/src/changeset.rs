//! All that one write did to one layer.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "changeset")]
pub struct Model {
    /// Ascends in the order of commits, as does `created_at`. The changesets of one write share their time.
    #[sea_orm(primary_key, auto_increment = false)]
    pub number: i64,
    pub layer: i32,
    pub revision: i32,
    pub created_at: i64,
    pub author: AnyText,
    pub cis_created: i64,
    pub attributes_added: i64,
    pub attributes_changed: i64,
    pub attributes_removed: i64,
    pub relations_added: i64,
    pub relations_changed: i64,
    pub relations_removed: i64,
    /// For the record of an erasure, the attribute.
    pub erased: Option<AnyText>,
    /// What made it, such as `INGEST`. Older changesets have none.
    pub cause: Option<String>,
    /// For a revert, the number of the earliest changeset that it undid.
    pub undoes: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(has_many = "super::history::Entity")]
    History,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
