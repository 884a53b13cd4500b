//! Layers, CIs, their history, issues and runs.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;
use sea_orm_migration::sea_orm::DbBackend;

use crate::{index, is_mask, table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for table in graph_tables(manager.get_database_backend()).into_iter().chain(ledger_tables()) {
            manager.create_table(table).await?;
        }
        for index in indexes(manager.get_database_backend()) {
            manager.create_index(index).await?;
        }
        let mut counters = Query::insert().into_table("counter").columns(["name", "value"]).to_owned();
        for name in ["key", "changeset", "time"] {
            counters.values_panic([name.into(), 0_i64.into()]);
        }
        manager.exec_stmt(counters).await
    }
}

/// The tables that are written in bulk. They have no foreign keys, which would cost a look-up a row.
fn graph_tables(backend: DbBackend) -> Vec<TableCreateStatement> {
    let clustered = |name: &'static str, key: &[&'static str], columns: Vec<ColumnDef>| {
        let mut primary_key = Index::create();
        for column in key {
            primary_key.col(*column);
        }
        let mut table = table(name, columns);
        table.primary_key(&mut primary_key);
        if backend == DbBackend::Sqlite {
            table.extra("WITHOUT ROWID");
        }
        table
    };
    let relation =
        || vec![integer("layer"), integer("added"), big_integer("from_ci"), big_integer("to_ci"), text("predicate")];
    vec![
        clustered("ci", &["key"], vec![big_integer("key"), integer("layer")]),
        clustered(
            "attributes",
            &["layer", "ci"],
            vec![big_integer("ci"), integer("layer"), boolean("has_masks"), blob("packed")],
        ),
        clustered(
            "history",
            &["layer", "revision", "ci"],
            vec![integer("layer"), integer("revision"), big_integer("ci"), boolean("emptied"), blob("replaced")],
        ),
        clustered("relation", &["layer", "from_ci", "predicate", "to_ci"], relation()),
        clustered(
            "past_relation",
            &["layer", "from_ci", "predicate", "to_ci", "added"],
            [relation(), vec![integer("removed")]].concat(),
        ),
        clustered("lookup", &["layer", "hash", "ci"], vec![big_integer("hash"), big_integer("ci"), integer("layer")]),
    ]
}

fn ledger_tables() -> Vec<TableCreateStatement> {
    vec![
        table(
            "layer",
            vec![
                pk_auto("key"),
                text_uniq("id"),
                blob("description"),
                integer_null("priority"),
                double_null("max_removal_percent"),
                boolean("is_manual"),
                integer("remember_days"),
                integer("revision"),
                integer("pruned"),
                big_integer("size"),
                text("indexed_names"),
                blob_null("last_ingest"),
            ],
        ),
        table(
            "changeset",
            vec![
                big_integer("number").primary_key().take(),
                integer("layer"),
                integer("revision"),
                big_integer("created_at"),
                blob("author"),
                big_integer("cis_created"),
                big_integer("attributes_added"),
                big_integer("attributes_changed"),
                big_integer("attributes_removed"),
                big_integer("relations_added"),
                big_integer("relations_removed"),
            ],
        ),
        table(
            "issue",
            vec![
                big_integer("key").primary_key().take(),
                integer("layer"),
                text("kind"),
                blob("subject"),
                blob("message"),
                text("cis"),
                big_integer("first_seen_at"),
                big_integer_null("resolved_at"),
            ],
        ),
        table(
            "run",
            vec![
                big_pk_auto("key"),
                integer("layer"),
                big_integer("started_at"),
                blob_null("error"),
                big_integer_null("changeset"),
            ],
        ),
        table("merged_ci", vec![big_integer("key").primary_key().take(), big_integer("into_ci")]),
        table("counter", vec![text("name").primary_key().take(), big_integer("value")]),
    ]
}

fn indexes(backend: DbBackend) -> Vec<IndexCreateStatement> {
    vec![
        index("attributes_with_masks", "attributes", &["layer"]).and_where(Expr::col("has_masks")).take(),
        index("history_of_removals", "history", &["layer", "revision"]).and_where(Expr::col("emptied")).take(),
        index("relation_masks", "relation", &["layer"]).and_where(is_mask(backend)).take(),
        index("history_by_ci", "history", &["layer", "ci"]),
        index("relation_by_target", "relation", &["layer", "to_ci", "added"]),
        index("past_relation_by_target", "past_relation", &["layer", "to_ci", "removed"]),
        index("changeset_by_revision", "changeset", &["layer", "revision"]).unique().take(),
        index("changeset_by_time", "changeset", &["created_at"]),
        index("issue_by_layer", "issue", &["layer", "resolved_at"]),
        index("run_by_layer", "run", &["layer", "key"]),
    ]
}
