//! Finds the open issues about a label or a CI. It follows from their `concerns`.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "issue_topic")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub layer: i32,
    #[sea_orm(primary_key, auto_increment = false)]
    pub topic: i64,
    #[sea_orm(primary_key, auto_increment = false)]
    pub issue: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::layer::Entity", from = "Column::Layer", to = "super::layer::Column::Key")]
    Layer,
    #[sea_orm(belongs_to = "super::issue::Entity", from = "Column::Issue", to = "super::issue::Column::Key")]
    Issue,
}

related!(layer, Relation::Layer);
related!(issue, Relation::Issue);

impl ActiveModelBehavior for ActiveModel {}
