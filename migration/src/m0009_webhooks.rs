//! Webhooks.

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
            blob("definition"),
            text("secret"),
            big_integer("after_changeset"),
            big_integer("after_run"),
            text_null("holder"),
            big_integer("busy_until"),
            integer("failures"),
            blob_null("last_error"),
        ];
        manager.create_table(table("webhook", columns)).await?;
        // Each server looks for new ones every second, and they are few among all runs.
        let mut failures = Index::create();
        failures.name("run_failures").table("run").col("key").and_where(Expr::col("error").is_not_null());
        manager.create_index(failures.take()).await
    }
}
