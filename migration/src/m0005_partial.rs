//! Partial ingests, last-seen times, and the history of merges and priorities.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;
use sea_orm_migration::sea_orm::DbBackend;

use crate::{add_column, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

const FILL_CONTENT_SIZES: &str = "UPDATE layer SET content_size = (
    SELECT coalesce(sum(attributes_added - attributes_removed + relations_added - relations_removed), 0)
    FROM changeset WHERE changeset.layer = layer.key)";

/// Every ingest so far was whole, so a layer's last successful one saw all its CIs.
const FILL_SIGHTINGS: &str = "INSERT INTO sighting (layer, topic, seen_at)
    SELECT layer, 0, max(moment) FROM (
        SELECT layer, started_at AS moment FROM run WHERE error IS NULL
        UNION ALL SELECT layer, created_at FROM changeset) AS moments
    WHERE layer IN (SELECT key FROM layer WHERE NOT is_manual) GROUP BY layer";

/// A merge had no time. It was when the CI last left a layer, if that is still in the history.
const MOVE_MERGES: &str = "INSERT INTO ci_merge (from_ci, merged_at, into_ci)
    SELECT merged_ci.key, coalesce((
        SELECT max(changeset.created_at) FROM history
        JOIN changeset ON changeset.layer = history.layer AND changeset.revision = history.revision
        WHERE history.layer IN (SELECT key FROM layer) AND history.ci = merged_ci.key AND history.emptied), 0), into_ci
    FROM merged_ci";

const MARK_UNDONE_MERGES: &str = "UPDATE ci_merge SET undone_at = merged_at
    WHERE from_ci IN (SELECT ci FROM attributes UNION SELECT from_ci FROM relation UNION SELECT to_ci FROM relation)";

/// An open issue is about its first CI, so that a scope which covers that CI can resolve it. `cis` has a space
/// before and after each key.
fn fill_concerns(backend: DbBackend) -> String {
    let find = if backend == DbBackend::Postgres { "strpos" } else { "instr" };
    format!("UPDATE issue SET concerns = substr(cis, 2, {find}(substr(cis, 2), ' ') - 1) WHERE resolved_at IS NULL")
}

const FILL_ISSUE_TOPICS: &str = "INSERT INTO issue_topic (layer, topic, issue)
    SELECT layer, CAST(concerns AS BIGINT), key FROM issue WHERE concerns <> ''";

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let backend = manager.get_database_backend();
        let by_topic = |last: &'static str| vec![big_integer("topic"), big_integer(last), integer("layer")];
        let priority = vec![big_integer("replaced_at"), integer("layer"), integer("priority")];
        let merge = vec![
            big_integer("from_ci"),
            big_integer("merged_at"),
            big_integer("into_ci"),
            big_integer_null("undone_at"),
        ];
        for table in [
            keyed_table(backend, "sighting", &["layer", "topic"], by_topic("seen_at")),
            keyed_table(backend, "observation", &["layer", "topic"], by_topic("observed_at")),
            keyed_table(backend, "issue_topic", &["layer", "topic", "issue"], by_topic("issue")),
            keyed_table(backend, "past_priority", &["layer", "replaced_at"], priority),
            keyed_table(backend, "ci_merge", &["from_ci", "merged_at"], merge),
        ] {
            manager.create_table(table).await?;
        }
        add_column(manager, "layer", big_integer("content_size").default(0)).await?;
        add_column(manager, "layer", text("scope_attributes").default("[]")).await?;
        add_column(manager, "issue", text("concerns").default("")).await?;
        add_column(manager, "upload_job", boolean("is_patch").default(false)).await?;

        let concerns = fill_concerns(backend);
        for sql in [
            &concerns,
            FILL_ISSUE_TOPICS,
            FILL_CONTENT_SIZES,
            FILL_SIGHTINGS,
            MOVE_MERGES,
            MARK_UNDONE_MERGES,
            "DROP TABLE merged_ci",
            "ALTER TABLE ci_merge RENAME TO merged_ci",
        ] {
            manager.get_connection().execute_unprepared(sql).await?;
        }
        Ok(())
    }
}
