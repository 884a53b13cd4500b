//! A record that its layer's next ingest is to look at again, as another has left its CI or has not joined it.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "prompt")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub ci: i64,
    /// With the revision, the changeset of the other. So no two writers ever want the same row.
    #[sea_orm(primary_key, auto_increment = false)]
    pub cause_layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub cause_revision: i32,
    /// Such as `Departure`.
    pub sort: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
