//! How often each part of a source runs, and the CIs that it could not read.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let backend = manager.get_database_backend();
        let pace = vec![
            integer("layer"),
            big_integer("topic"),
            blob("attribute"),
            blob("label"),
            big_integer("last_run_at"),
            text("pauses"),
            boolean("is_failing"),
        ];
        manager.create_table(keyed_table(backend, "pace", &["layer", "topic"], pace)).await?;
        let unread = vec![integer("layer"), big_integer("ci"), big_integer("kept_at")];
        manager.create_table(keyed_table(backend, "unread_ci", &["layer", "ci"], unread)).await?;
        add_column(manager, "integration_run", boolean("is_partial").default(false)).await
    }
}
