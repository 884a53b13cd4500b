//! An issue's CIs become rows.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;
use sea_orm_migration::sea_orm::DbBackend;

use crate::{drop_column, index, keyed_table};

#[derive(DeriveMigrationName)]
pub struct Migration;

/// `cis` has the keys with single spaces between them, and one more at each end.
fn fill_issue_cis(backend: DbBackend) -> &'static str {
    match backend {
        DbBackend::Postgres => {
            "INSERT INTO issue_ci (issue, position, ci)
             SELECT issue.key, listed.number - 1, CAST(listed.ci AS BIGINT)
             FROM issue, unnest(string_to_array(trim(issue.cis), ' ')) WITH ORDINALITY AS listed (ci, number)"
        }
        _ => {
            "INSERT INTO issue_ci (issue, position, ci)
             SELECT issue.key, listed.key, listed.value
             FROM issue, json_each('[' || replace(trim(issue.cis), ' ', ',') || ']') AS listed"
        }
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let backend = manager.get_database_backend();
        let columns = vec![big_integer("issue"), big_integer("ci"), integer("position")];
        manager.create_table(keyed_table(backend, "issue_ci", &["issue", "position"], columns)).await?;
        manager.get_connection().execute_unprepared(fill_issue_cis(backend)).await?;
        manager.create_index(index("issue_ci_by_ci", "issue_ci", &["ci"])).await?;
        drop_column(manager, "issue", "cis").await
    }
}
