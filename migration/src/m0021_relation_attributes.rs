//! Keys and attributes of relations.
//!
//! A stored predicate is already the name of a relation without a key. So no row is rewritten, however many there are.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;
use sea_orm_migration::sea_orm::DbBackend;

use crate::add_column;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let is_postgres = manager.get_database_backend() == DbBackend::Postgres;
        for table in ["relation", "past_relation", "claim"] {
            manager.alter_table(Table::alter().table(table).rename_column("predicate", "name").take()).await?;
        }
        for table in ["relation", "past_relation"] {
            let no_bytes = Expr::cust(if is_postgres { "''" } else { "x''" });
            add_column(manager, table, blob("packed").default(no_bytes)).await?;
        }
        add_column(manager, "past_relation", boolean("is_changed").default(false)).await?;
        add_column(manager, "changeset", big_integer("relations_changed").default(0)).await
    }
}
