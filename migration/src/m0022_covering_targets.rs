//! On SQLite, the indexes of relations by their ends get all columns.
//!
//! Without statistics, SQLite takes a layer for a few rows. So it would rather scan the whole layer by the primary key
//! than use an index that lacks a column.

use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::DbBackend;

use crate::index;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        if manager.get_database_backend() == DbBackend::Postgres {
            return Ok(());
        }
        // Each index has the primary key's columns anyway.
        let indexes = [
            ("relation_by_target", "relation", ["layer", "to_ci", "added", "packed"].as_slice()),
            ("past_relation_by_target", "past_relation", &["layer", "to_ci", "removed", "packed", "is_changed"]),
        ];
        for (name, table, columns) in indexes {
            manager.drop_index(Index::drop().name(name).table(table).to_owned()).await?;
            manager.create_index(index(name, table, columns)).await?;
        }
        Ok(())
    }
}
