//! What made each changeset, the records that it moved, and those that are to be looked at again.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use crate::{add_column, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

/// Keys are now indexed without their invisible characters. A layer that has no index makes it at its next write.
const DROP_INDEXES_OF_KEYS: [&str; 2] = [
    r#"DELETE FROM lookup WHERE layer IN (SELECT key FROM layer WHERE indexed_names LIKE '%"match %')"#,
    r#"UPDATE layer SET indexed_names = '[]' WHERE indexed_names LIKE '%"match %'"#,
];

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let backend = manager.get_database_backend();
        add_column(manager, "changeset", &mut text_null("cause")).await?;
        add_column(manager, "changeset", &mut big_integer_null("undoes")).await?;
        add_column(manager, "layer", text("unused_names").default("[]")).await?;

        let moved = vec![
            integer("layer"),
            integer("revision"),
            big_integer("from_ci"),
            big_integer("to_ci"),
            boolean("is_whole"),
            blob("reason"),
        ];
        manager.create_table(keyed_table(backend, "record_move", &["layer", "revision", "from_ci"], moved)).await?;

        let key = ["layer", "ci", "cause_layer", "cause_revision"];
        let prompt =
            vec![integer("layer"), big_integer("ci"), integer("cause_layer"), integer("cause_revision"), text("sort")];
        manager.create_table(keyed_table(backend, "prompt", &key, prompt)).await?;

        for sql in DROP_INDEXES_OF_KEYS {
            manager.get_connection().execute_unprepared(sql).await?;
        }
        Ok(())
    }
}
