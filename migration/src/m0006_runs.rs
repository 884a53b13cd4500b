//! Partial runs, and the name under which JupiterOne's jobs write a layer.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, index};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        add_column(manager, "run", boolean("is_partial").default(false)).await?;
        add_column(manager, "layer", &mut text_null("job_scope")).await?;
        add_column(manager, "upload_job", &mut text_null("scope")).await?;
        manager.create_index(index("run_by_time", "run", &["layer", "started_at", "key"])).await
    }
}
