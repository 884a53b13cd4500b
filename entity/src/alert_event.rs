//! The changes of answers that webhooks have yet to deliver.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "alert_event")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub webhook: String,
    #[sea_orm(primary_key, auto_increment = false)]
    pub number: i64,
    /// As JSON. It names CIs, and holds none of their values.
    pub definition: AnyText,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::webhook::Entity", from = "Column::Webhook", to = "super::webhook::Column::Id")]
    Webhook,
}

related!(webhook, Relation::Webhook);

impl ActiveModelBehavior for ActiveModel {}
