//! A scope's last run reported a shared CI, or a relation between two.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "claim")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    /// 0 while it holds. A dropped claim is kept with the layer's revision of that time, so that a revert can revive it.
    #[sea_orm(primary_key, auto_increment = false)]
    pub dropped_in: i32,
    /// The topic of the scope's label.
    #[sea_orm(primary_key, auto_increment = false)]
    pub label: i64,
    /// That of the CI or the relation.
    #[sea_orm(primary_key, auto_increment = false)]
    pub topic: i64,
    /// For a claim on a CI, both ends are that CI, and the relation's name is empty.
    pub from_ci: i64,
    pub name: String,
    pub to_ci: i64,
    /// A JSON list of the attributes that the scope sent. It is empty if there were none.
    pub names: AnyText,
    /// Of their values. With 0, the scope's next report counts as news.
    pub values_hash: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
}

related!(layer, Relation::Layer);

impl ActiveModelBehavior for ActiveModel {}
