//! One table of leases for all jobs, in place of those in the rows of runs and webhooks. A webhook may be paused.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, drop_column, table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let lease =
            vec![text("job").primary_key().take(), text_null("holder"), big_integer("busy_until"), blob_null("error")];
        manager.create_table(table("lease", lease)).await?;
        drop_column(manager, "integration_run", "seen_at").await?;
        drop_column(manager, "webhook", "holder").await?;
        drop_column(manager, "webhook", "busy_until").await?;
        add_column(manager, "webhook", boolean("is_paused").default(false)).await
    }
}
