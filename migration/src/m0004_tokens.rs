//! Tokens.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::table;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let columns = vec![
            text("id").primary_key().take(),
            text_uniq("hash"),
            blob("name"),
            text("read"),
            text("write"),
            big_integer("created_at"),
            big_integer_null("expires_at"),
        ];
        manager.create_table(table("token", columns)).await
    }
}
