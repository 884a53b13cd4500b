//! Writes a [`SqlExport`] into someone else's database, in place of the last one and in one transaction.
//!
//! Each of our tables has a comment with its own name and columns. By that we know it again, and a table that was
//! renamed or made anew by someone else is no longer ours. One whose columns stay is emptied and not dropped, so that it
//! keeps its grants, its indexes and the views on it.

mod dialect;

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use sea_orm::sqlx::sqlite::SqliteConnectOptions;
use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction, Statement, TransactionTrait,
};
use stratigraph_model::{SqlExport, SqlTable};

use self::dialect::Dialect;
use crate::postgres_url;

const DEFAULT_SCHEMA: &str = "inventory";
const MARK: &str = "Written by stratigraph export tables as";

/// Dropping it without [`Self::commit`] leaves the last export as it was.
pub struct ExportTarget {
    txn: DatabaseTransaction,
    connection: DatabaseConnection,
    dialect: Dialect,
}

/// A table, a view or the like that the target has.
struct Present {
    name: String,
    /// Where our mark would be.
    comment: String,
}

impl ExportTarget {
    /// `target` is a SQLite file, which is created if need be, or a `postgres://` URL.
    pub async fn open(target: &str, schema: Option<&str>) -> anyhow::Result<Self> {
        let (mut options, dialect) = match target.split_once("://") {
            Some(("postgres" | "postgresql", _)) => {
                let url = postgres_url::for_driver(target, postgres_url::Defaults::of_this_user())?;
                (ConnectOptions::new(url), Dialect::Postgres { schema: schema.unwrap_or(DEFAULT_SCHEMA).to_owned() })
            }
            Some(("sqlite", file)) if !file.contains('?') => (sqlite(file), Dialect::Sqlite),
            None if !target.starts_with("sqlite:") && target != ":memory:" => (sqlite(target), Dialect::Sqlite),
            _ => bail!("the target must be the name of a SQLite file, or a postgres:// URL"),
        };
        ensure!(schema.is_none() || dialect != Dialect::Sqlite, "a SQLite file has no schemas");
        options.max_connections(1).sqlx_logging(false);
        let connection = Database::connect(options).await.context("cannot open the target")?;
        Ok(Self { txn: connection.begin().await?, connection, dialect })
    }

    /// Leaves each of the export's tables there and empty, and drops those of ours that it no longer has.
    pub async fn prepare(&self, export: &SqlExport) -> anyhow::Result<()> {
        export.tables.iter().try_for_each(check_names)?;
        self.begin().await?;
        let mut kept = Vec::new();
        let present = self.present().await?;
        let is_a_servers = ["seaql_migrations", "changeset"].iter().all(|own| present.iter().any(|it| it.name == *own));
        ensure!(!is_a_servers, "the target has a Stratigraph server's own tables; choose another file or schema");
        for Present { name, comment } in present {
            let wanted = export.tables.iter().find(|table| table.name.eq_ignore_ascii_case(&name));
            if !comment.contains(&format!("{MARK} {name} (")) {
                ensure!(
                    wanted.is_none(),
                    "the target has a {name} that no export has made; rename it, or choose another target"
                );
                continue;
            }
            let has_same_columns = wanted.is_some_and(|table| comment.contains(&self.mark_of(table)));
            self.clear(&name, has_same_columns).await.with_context(|| format!("cannot replace the table {name}"))?;
            kept.extend(has_same_columns.then_some(name));
        }
        for table in export.tables.iter().filter(|table| !kept.contains(&table.name)) {
            self.txn.execute_unprepared(&self.dialect.create(table, &self.mark_of(table))).await?;
        }
        Ok(())
    }

    /// `rows` is a JSON list of the export's lines.
    pub async fn insert(&self, table: &SqlTable, rows: String) -> anyhow::Result<()> {
        let inserted = self.txn.execute_raw(self.statement(self.dialect.insert(table), rows)).await;
        inserted.map(drop).map_err(said_once).with_context(|| format!("cannot fill the table {}", table.name))
    }

    pub async fn commit(self) -> anyhow::Result<()> {
        self.txn.commit().await?;
        Ok(self.connection.close().await?)
    }

    async fn begin(&self) -> anyhow::Result<()> {
        let Dialect::Postgres { schema } = &self.dialect else { return Ok(()) };
        // Two exports take turns. SQLite has only one writer anyway.
        self.txn
            .execute_raw(self.statement("SELECT pg_advisory_xact_lock(hashtext($1))", format!("{MARK} {schema}")))
            .await?;
        // Even with IF NOT EXISTS, PostgreSQL would ask for the right to create schemas.
        let found =
            self.txn.query_one_raw(self.statement("SELECT 1 FROM pg_namespace WHERE nspname = $1", schema)).await?;
        if found.is_none() {
            self.txn.execute_unprepared(&format!("CREATE SCHEMA {}", dialect::identifier(schema))).await?;
        }
        Ok(())
    }

    async fn present(&self) -> anyhow::Result<Vec<Present>> {
        let statement = match &self.dialect {
            Dialect::Postgres { schema } => self.statement(
                "SELECT relname::text, coalesce(obj_description(pg_class.oid, 'pg_class'), '') FROM pg_class \
                 JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = $1",
                schema,
            ),
            Dialect::Sqlite => {
                self.statement("SELECT name, coalesce(sql, '') FROM sqlite_master WHERE type <> $1", "trigger")
            }
        };
        let rows = self.txn.query_all_raw(statement).await?;
        rows.iter()
            .map(|row| Ok(Present { name: row.try_get_by_index(0)?, comment: row.try_get_by_index(1)? }))
            .collect()
    }

    async fn clear(&self, name: &str, keeps_table: bool) -> anyhow::Result<()> {
        let table = self.dialect.table(name);
        if self.dialect != Dialect::Sqlite {
            // Such a key could take the other table's rows along.
            let referrers = "SELECT conrelid::regclass::text FROM pg_constraint WHERE confrelid = $1::regclass";
            if let Some(row) = self.txn.query_one_raw(self.statement(referrers, &table)).await? {
                bail!("the table {} has a foreign key to it", row.try_get_by_index::<String>(0)?);
            }
        }
        // TRUNCATE would make a dashboard wait until the export has ended.
        let verb = match self.dialect {
            _ if !keeps_table => "DROP TABLE",
            Dialect::Sqlite => "DELETE FROM",
            // Someone else's table may inherit from it.
            Dialect::Postgres { .. } => "DELETE FROM ONLY",
        };
        self.txn.execute_unprepared(&format!("{verb} {table}")).await.map_err(said_once)?;
        Ok(())
    }

    fn mark_of(&self, table: &SqlTable) -> String {
        let columns = table.columns.iter().map(|column| format!("{} {}", column.name, self.dialect.type_of(column)));
        format!("{MARK} {} ({})", table.name, columns.format(", "))
    }

    fn statement(&self, sql: impl Into<String>, parameter: impl Into<String>) -> Statement {
        Statement::from_sql_and_values(self.txn.get_database_backend(), sql, [parameter.into().into()])
    }
}

/// The library repeats its cause in each link of the chain.
fn said_once(error: sea_orm::DbErr) -> anyhow::Error {
    anyhow::anyhow!("{}", anyhow::Error::from(error).root_cause())
}

/// The file's name is no URL, and may have any character.
fn sqlite(file: &str) -> ConnectOptions {
    let file = file.to_owned();
    let mut options = ConnectOptions::new("sqlite://export");
    options.map_sqlx_sqlite_opts(move |it: SqliteConnectOptions| {
        it.filename(&file).create_if_missing(true).foreign_keys(false).busy_timeout(std::time::Duration::from_secs(60))
    });
    options
}

/// They come from a server, and go into SQL and its comments.
fn check_names(table: &SqlTable) -> anyhow::Result<()> {
    let is_plain = |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let mut names = table.columns.iter().map(|column| &column.name).chain([&table.name]);
    ensure!(names.all(is_plain), "the server has sent a name that is no plain word");
    Ok(())
}
