//! Saved questions.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "question")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub name: String,
    /// As a kind's.
    pub digest: i64,
    /// What a file of kinds says under the name, as JSON.
    pub definition: AnyText,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
