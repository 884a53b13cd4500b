//! The present relations.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "relation")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub from_ci: i64,
    /// After a `!`, the row is a mask that hides this relation in lower layers.
    #[sea_orm(primary_key, auto_increment = false)]
    pub predicate: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub to_ci: i64,
    /// The revision that added it.
    pub added: i32,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
