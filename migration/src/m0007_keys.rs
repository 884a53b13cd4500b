//! The keys of records, and who made each merge.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let note =
            vec![integer("layer"), big_integer("ci"), integer("list"), big_integer("since"), boolean("is_pinned")];
        manager.create_table(keyed_table(manager.get_database_backend(), "key_note", &["layer", "ci"], note)).await?;
        add_column(manager, "layer", text("key_lists").default("[]")).await?;
        add_column(manager, "merged_ci", &mut boolean_null("is_reconciled")).await
    }
}
