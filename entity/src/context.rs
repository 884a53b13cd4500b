//! JMESPath contexts.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "context")]
pub struct Model {
    /// The ID in lower case, as routes match it in any.
    #[sea_orm(primary_key, auto_increment = false)]
    pub key: String,
    pub id: String,
    pub expression: AnyText,
    pub write_layer: String,
    /// Layer IDs, with spaces between them.
    pub read_layers: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
