//! Webhooks, and how far each has come.

use sea_orm::entity::prelude::*;

use crate::AnyText;

#[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
#[sea_orm(table_name = "webhook")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: String,
    /// Its URL and what it is told of, as JSON.
    pub definition: AnyText,
    /// Calls are signed with it, so a hash would not do.
    pub secret: String,
    /// All changesets up to this number are delivered or skipped.
    pub after_changeset: i64,
    /// So are all failed runs up to this key.
    pub after_run: i64,
    /// It came with a backup, and makes no call until the admin says so.
    pub is_paused: bool,
    /// How many calls have failed in a row.
    pub failures: i32,
    pub last_error: Option<AnyText>,
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
