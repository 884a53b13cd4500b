//! The record of an erasure, and the count by which caches notice one.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::add_column;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        add_column(manager, "changeset", &mut blob_null("erased")).await?;
        add_column(manager, "layer", integer("erasures").default(0)).await
    }
}
