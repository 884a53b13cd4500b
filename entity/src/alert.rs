//! When the question of each webhook that has one was last asked.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "alert")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub webhook: String,
    /// As JSON.
    pub state: AnyText,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::webhook::Entity", from = "Column::Webhook", to = "super::webhook::Column::Id")]
    Webhook,
}

related!(webhook, Relation::Webhook);

impl ActiveModelBehavior for ActiveModel {}
