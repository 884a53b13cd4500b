//! Drops a column and two indexes for finding masks, which nothing reads.

use sea_orm_migration::prelude::*;

use crate::drop_column;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for name in ["attributes_with_masks", "relation_masks"] {
            manager.drop_index(Index::drop().name(name).to_owned()).await?;
        }
        drop_column(manager, "attributes", "has_masks").await
    }
}
