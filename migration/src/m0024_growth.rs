//! Indexes that keep a small job small in a large layer: relations by their revisions, and removed CIs by their values.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, index, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        // What a layer's first changeset added is most of the layer, and a first load should not pay for indexing it.
        let is_later = || Expr::cust("added > 1");
        let indexes = [
            index("relation_by_start", "relation", &["layer", "added"]).and_where(is_later()).take(),
            index("past_relation_by_start", "past_relation", &["layer", "added"]).and_where(is_later()).take(),
            index("past_relation_by_end", "past_relation", &["layer", "removed"]),
        ];
        for index in indexes {
            manager.create_index(index).await?;
        }

        let key = ["layer", "hash", "ci", "removed"];
        let columns = vec![integer("layer"), integer("removed"), big_integer("hash"), big_integer("ci")];
        manager.create_table(keyed_table(manager.get_database_backend(), "past_lookup", &key, columns)).await?;
        add_column(manager, "layer", boolean("has_past_lookups").default(false)).await
    }
}
