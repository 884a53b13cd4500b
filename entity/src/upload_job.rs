//! The jobs of JupiterOne integrations.

use sea_orm::entity::prelude::*;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "upload_job")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// The layer's ID.
    pub layer: String,
    /// Its scope or instance ID, of which the layer's ID was made.
    pub scope: Option<String>,
    pub status: String,
    /// Whether its sync mode is `PATCH`.
    pub is_patch: bool,
    pub started_at: i64,
    /// A JSON object with the protocol's counts.
    pub counts: String,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {
    #[sea_orm(has_many = "super::upload::Entity")]
    Uploads,
}

impl ActiveModelBehavior for ActiveModel {}
