//! Dates each merge by its first changeset, so that the moment before a merge shows none of it.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, drop_column};

#[derive(DeriveMigrationName)]
pub struct Migration;

/// A merge without `is_reconciled` has changesets that are a moment apart, and has the time of a late one. In each
/// layer, its changeset is the last within a second that took attributes or relations from the CI which went.
const DATE_BY_FIRST_CHANGESET: &str = "UPDATE merged_ci SET merged_at = coalesce((
        SELECT max(created_at) FROM changeset
        WHERE created_at BETWEEN merged_ci.merged_at - 1000000 AND merged_ci.merged_at AND (
            EXISTS (SELECT 1 FROM history WHERE history.layer = changeset.layer
                AND history.revision = changeset.revision AND history.ci = merged_ci.from_ci AND emptied)
            OR EXISTS (SELECT 1 FROM past_relation AS past WHERE past.layer = changeset.layer
                AND past.removed = changeset.revision AND past.from_ci = merged_ci.from_ci)
            OR EXISTS (SELECT 1 FROM past_relation AS past WHERE past.layer = changeset.layer
                AND past.removed = changeset.revision AND past.to_ci = merged_ci.from_ci))
        GROUP BY changeset.layer ORDER BY 1 LIMIT 1), merged_at)
    WHERE is_reconciled IS NULL AND undone_at IS NULL";

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let database = manager.get_connection();
        database.execute_unprepared(DATE_BY_FIRST_CHANGESET).await?;

        // SQLite cannot add NOT NULL to a column, so a new one takes its place.
        database.execute_unprepared("ALTER TABLE merged_ci RENAME COLUMN is_reconciled TO was_reconciled").await?;
        add_column(manager, "merged_ci", boolean("is_reconciled").default(false)).await?;
        database.execute_unprepared("UPDATE merged_ci SET is_reconciled = true WHERE was_reconciled").await?;
        drop_column(manager, "merged_ci", "was_reconciled").await
    }
}
