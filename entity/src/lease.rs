//! The jobs that one of the servers is doing, or that rest before their next turn.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "lease")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub job: String,
    /// A random name of whoever is at work on it.
    pub holder: Option<String>,
    /// The end of the lease, or of the rest.
    pub busy_until: i64,
    /// Why its last turn failed.
    pub error: Option<AnyText>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
