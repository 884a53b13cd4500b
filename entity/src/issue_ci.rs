//! The CIs that each issue concerns.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "issue_ci")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub issue: i64,
    /// Its place among the issue's CIs, from 0.
    #[sea_orm(primary_key, auto_increment = false)]
    pub position: i32,
    pub ci: i64,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(belongs_to = "super::issue::Entity", from = "Column::Issue", to = "super::issue::Column::Key")]
    Issue,
    #[sea_orm(belongs_to = "super::ci::Entity", from = "Column::Ci", to = "super::ci::Column::Key")]
    Ci,
}

related!(issue, Relation::Issue);
related!(ci, Relation::Ci);

impl ActiveModelBehavior for ActiveModel {}
