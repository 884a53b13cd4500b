//! Opens the database, and brings its tables up to date.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use chrono::TimeDelta;
use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DbBackend, DbErr, Statement, TransactionTrait,
};
use stratigraph_migration::{Migrator, MigratorTrait};
use tokio::sync::Semaphore;
use tokio::time::sleep;

use super::{Store, postgres_url, sqlite_file, wal};

const READERS: u32 = 16;
const CHECKERS: u32 = 2;
const POSTGRES_WRITERS: u32 = 8;
const PATIENCE: Duration = Duration::from_secs(15);

impl Store {
    /// Opens `sqlite://FILE`, creating the file if need be, or `postgres://…`.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let store = Self::connect(url, true).await?;
        store.migrate().await.context("cannot bring the database's tables up to date")?;
        Ok(store)
    }

    /// Opens a database of this very version, and changes nothing in it.
    pub async fn open_existing(url: &str) -> anyhow::Result<Self> {
        let store = Self::connect(url, false).await?;
        let applied = store.read().await?.query("SELECT version FROM seaql_migrations", []).await.unwrap_or_default();
        ensure!(
            applied.len() == Migrator::migrations().len(),
            "this version of Stratigraph has not served that database"
        );
        Ok(store)
    }

    async fn connect(url: &str, create: bool) -> anyhow::Result<Self> {
        Ok(match url.split_once(':') {
            Some(("sqlite", path)) if path.contains(":memory:") || path.contains("mode=memory") => {
                bail!("an in-memory SQLite database cannot serve queries during a write; name a file")
            }
            Some(("sqlite", _)) => Self::sqlite(url, create).await.with_context(|| format!("cannot open {url}"))?,
            Some(("postgres" | "postgresql", _)) => {
                let url = postgres_url::for_driver(url, postgres_url::Defaults::of_this_user())?;
                Self::postgres(&url).await.map_err(explain_postgres)?
            }
            _ => bail!("the database must be sqlite://FILE or postgres://USER@HOST/NAME"),
        })
    }

    /// Waits for the connections to close, which lets SQLite fold its log into the file.
    pub async fn close(self) {
        for pool in [Some(self.readers), Some(self.checks), self.keys, Some(self.writers)].into_iter().flatten() {
            if let Err(error) = pool.close().await {
                tracing::warn!(%error, "cannot close the database");
            }
        }
    }

    async fn sqlite(url: &str, create: bool) -> anyhow::Result<Self> {
        if create {
            sqlite_file::create_privately(url.parse::<SqliteConnectOptions>()?.get_filename())?;
        }
        let mut writers = options(url, 1);
        writers.map_sqlx_sqlite_opts(move |file| {
            file.create_if_missing(create)
                .page_size(16_384)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .busy_timeout(wal::BUSY_TIMEOUT)
                .pragma("temp_store", "memory")
                .pragma("cache_size", "-32000")
                .pragma("wal_autocheckpoint", "0")
                .pragma("journal_size_limit", wal::USUAL_BYTES.to_string())
                .row_buffer_size(1024)
        });
        // Switching a new file to WAL does not wait for its lock, so of two servers that start together one must try again.
        let mut attempts = 0..20;
        let writers = loop {
            match Database::connect(writers.clone()).await {
                Err(error) if error.to_string().contains("locked") && attempts.next().is_some() => {
                    sleep(Duration::from_millis(100)).await
                }
                outcome => break outcome?,
            }
        };
        let for_reading = |connections: u32| {
            let mut readers = options(url, connections);
            readers.map_sqlx_sqlite_opts(|file| {
                file.pragma("query_only", "on").pragma("temp_store", "memory").row_buffer_size(1024)
            });
            Database::connect(readers)
        };
        Ok(Self {
            readers: for_reading(READERS).await?,
            checks: for_reading(CHECKERS).await?,
            log: Some(Arc::new(wal::Log::of(&writers).await?)),
            lag: TimeDelta::zero(),
            writers,
            turns: Arc::new(Semaphore::new(1)),
            keys: None,
            queues: None,
        })
    }

    async fn postgres(url: &str) -> Result<Self, DbErr> {
        let readers = postgres_pool(options(url, READERS)).await?;
        let keys = postgres_pool(options(url, 1)).await?;
        check_prepared_statements(&keys, &readers).await?;
        Ok(Self {
            readers,
            checks: postgres_pool(options(url, CHECKERS)).await?,
            log: None,
            lag: TimeDelta::zero(),
            writers: postgres_pool(options(url, POSTGRES_WRITERS)).await?,
            turns: Arc::new(Semaphore::new(POSTGRES_WRITERS as usize)),
            keys: Some(keys),
            queues: Some(Arc::default()),
        })
    }

    /// Runs in one transaction, under a lock, so that servers may start together.
    async fn migrate(&self) -> anyhow::Result<()> {
        let txn = self.begin_migration().await?;
        let known: Vec<String> = Migrator::migrations().iter().map(|each| each.name().to_owned()).collect();
        let applied = Migrator::get_migration_models(&txn).await?;
        if let Some(newer) = applied.iter().find(|each| !known.contains(&each.version)) {
            bail!("a newer version of Stratigraph wrote it (migration {}); use that version", newer.version);
        }
        Migrator::up(&txn, None).await?;
        Ok(txn.commit().await?)
    }
}

/// Fails now, and not in some later ingest, behind a pooler that hands a connection's prepared statements to others.
/// `single` has one connection. The transaction in between takes the server's connection that it has just used.
async fn check_prepared_statements(single: &DatabaseConnection, other: &DatabaseConnection) -> Result<(), DbErr> {
    let statement = || Statement::from_sql_and_values(DbBackend::Postgres, "SELECT $1::int", [1.into()]);
    single.query_one_raw(statement()).await?;
    let between = other.begin().await?;
    between.query_one_raw(statement()).await?;
    single.query_one_raw(statement()).await?;
    between.rollback().await
}

fn explain_postgres(error: DbErr) -> anyhow::Error {
    let advice = match error.to_string() {
        cause if cause.contains("startup parameter") => {
            "the pooler refuses our settings; in PgBouncer, set ignore_startup_parameters = extra_float_digits, options"
        }
        cause if cause.contains("prepared statement") => {
            "the pooler does not keep prepared statements; in PgBouncer, set pool_mode = session, \
             or from version 1.21 on max_prepared_statements = 200"
        }
        _ => "cannot reach PostgreSQL",
    };
    anyhow::Error::from(error).context(advice)
}

fn options(url: &str, connections: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options.max_connections(connections).acquire_timeout(PATIENCE).sqlx_logging(false);
    options
}

async fn postgres_pool(mut options: ConnectOptions) -> Result<DatabaseConnection, DbErr> {
    // A list parameter holds one key or a million, so no one plan suits a statement.
    options.map_sqlx_postgres_opts(|server| server.options([("plan_cache_mode", "force_custom_plan"), ("jit", "off")]));
    Database::connect(options).await
}
