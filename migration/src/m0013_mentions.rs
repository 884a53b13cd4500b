//! Notes where the stored messages mention CIs.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;
use sea_orm_migration::sea_orm::Statement;

use crate::add_column;

const ROWS_AT_A_TIME: usize = 1000;
const UUID_LENGTH: usize = 36;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for (table, column) in [("issue", "message"), ("run", "error"), ("integration_run", "error")] {
            add_column(manager, table, text("mentions").default("")).await?;
            fill_mentions(manager, table, column).await?;
        }
        Ok(())
    }
}

async fn fill_mentions(manager: &SchemaManager<'_>, table: &str, column: &str) -> Result<(), DbErr> {
    let database = manager.get_connection();
    let statement = |sql: &str, values| Statement::from_sql_and_values(manager.get_database_backend(), sql, values);
    let select = format!(
        "SELECT key, {column} FROM {table} WHERE key > $1 AND {column} IS NOT NULL ORDER BY key LIMIT {ROWS_AT_A_TIME}"
    );
    let update = format!("UPDATE {table} SET mentions = $1 WHERE key = $2");
    let mut last_key = i64::MIN;
    loop {
        let rows = database.query_all_raw(statement(&select, vec![last_key.into()])).await?;
        if rows.is_empty() {
            return Ok(());
        }
        for row in rows {
            last_key = row.try_get_by_index(0)?;
            let mentions = starts_of_ids(&row.try_get_by_index::<Vec<u8>>(1)?);
            if !mentions.is_empty() {
                database.execute_raw(statement(&update, vec![mentions.into(), last_key.into()])).await?;
            }
        }
    }
}

/// Finds each word that may be a UUID. Whoever reads the message passes over those that are no CI's.
fn starts_of_ids(text: &[u8]) -> String {
    let mut starts = Vec::new();
    let mut start = 0;
    for word in text.split(|byte| !byte.is_ascii_hexdigit() && *byte != b'-') {
        if word.len() == UUID_LENGTH {
            starts.push(start.to_string());
        }
        start += word.len() + 1;
    }
    starts.join(" ")
}
