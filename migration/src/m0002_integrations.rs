//! The runs of integrations, and JupiterOne's jobs.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{index, table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let run = vec![
            big_pk_auto("key"),
            text("integration"),
            big_integer_null("slot"),
            big_integer("started_at"),
            big_integer("seen_at"),
            big_integer_null("finished_at"),
            blob_null("error"),
            big_integer_null("changeset"),
            text("steps"),
        ];
        manager.create_table(table("integration_run", run)).await?;
        manager.create_index(index("integration_run_by_key", "integration_run", &["integration", "key"])).await?;

        let job = vec![
            text("id").primary_key().take(),
            text("layer"),
            text("status"),
            big_integer("started_at"),
            text("counts"),
        ];
        manager.create_table(table("upload_job", job)).await?;
        let mut upload = table("upload", vec![text("job"), text("digest"), blob("body")]);
        manager.create_table(upload.primary_key(Index::create().col("job").col("digest")).take()).await
    }
}
