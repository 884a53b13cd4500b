//! Which scopes report which shared CIs and relations.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{index, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let columns = vec![
            integer("layer"),
            integer("dropped_in"),
            big_integer("label"),
            big_integer("topic"),
            big_integer("from_ci"),
            text("predicate"),
            big_integer("to_ci"),
            blob("names"),
            big_integer("values_hash"),
        ];
        let backend = manager.get_database_backend();
        manager
            .create_table(keyed_table(backend, "claim", &["layer", "dropped_in", "label", "topic"], columns))
            .await?;
        manager.create_index(index("claim_by_topic", "claim", &["layer", "dropped_in", "topic", "label"])).await
    }
}
