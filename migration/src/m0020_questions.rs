//! Saved questions, and what the webhooks on them have seen and have yet to tell.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{keyed_table, table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let key = |name: &'static str| text(name).primary_key().take();
        manager.create_table(table("question", vec![key("name"), big_integer("digest"), blob("definition")])).await?;
        manager.create_table(table("alert", vec![key("webhook"), blob("state")])).await?;
        manager.create_table(table("alert_answer", vec![key("webhook"), blob("cis")])).await?;
        let event = vec![text("webhook"), big_integer("number"), blob("definition")];
        manager
            .create_table(keyed_table(manager.get_database_backend(), "alert_event", &["webhook", "number"], event))
            .await
    }
}
