//! The tokens that the admin has made.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "token")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// The SHA-256 of the secret, in hexadecimal.
    pub hash: String,
    pub name: AnyText,
    /// Layer IDs or `*`, with spaces between them.
    pub read: String,
    pub write: String,
    /// For a team's token, a JSON list of the conditions to which its writes are limited.
    pub conditions: Option<String>,
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
