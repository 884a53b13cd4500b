//! The CIs that were in the last answer to a webhook's question. They are kept apart, as they seldom change.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "alert_answer")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub webhook: String,
    /// In order, each as eight bytes with the highest first.
    pub cis: Vec<u8>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::webhook::Entity", from = "Column::Webhook", to = "super::webhook::Column::Id")]
    Webhook,
}

related!(webhook, Relation::Webhook);

impl ActiveModelBehavior for ActiveModel {}
