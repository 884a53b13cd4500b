//! JMESPath contexts.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::table;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let columns = vec![
            text("key").primary_key().take(),
            text("id"),
            blob("expression"),
            text("write_layer"),
            text("read_layers"),
        ];
        manager.create_table(table("context", columns)).await
    }
}
