//! Opens the database, and brings its tables up to date.

use std::time::Duration;

use anyhow::{Context, bail};
use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{ConnectOptions, Database, DatabaseConnection, DbErr};
use stratigraph_migration::{Migrator, MigratorTrait};

use super::Store;

const READERS: u32 = 16;
const POSTGRES_WRITERS: u32 = 8;
const READER_PATIENCE: Duration = Duration::from_secs(15);
/// A write queues behind other ingests, which may be long.
const WRITER_PATIENCE: Duration = Duration::from_secs(3600);
/// No layer has this ID.
const MIGRATION_LOCK: &str = "(migration)";

impl Store {
    /// Opens `sqlite://FILE`, creating the file if need be, or `postgres://…`.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let store = match url.split_once(':') {
            Some(("sqlite", path)) if path.contains(":memory:") || path.contains("mode=memory") => {
                bail!("an in-memory SQLite database cannot serve queries during a write; name a file")
            }
            Some(("sqlite", _)) => Self::sqlite(url).await.with_context(|| format!("cannot open {url}"))?,
            Some(("postgres" | "postgresql", _)) => Self::postgres(url).await.context("cannot reach PostgreSQL")?,
            _ => bail!("the database must be sqlite://FILE or postgres://USER@HOST/NAME"),
        };
        store.migrate().await.context("cannot bring the database's tables up to date")?;
        Ok(store)
    }

    /// Waits for the connections to close, which lets SQLite fold its log into the file.
    pub async fn close(self) {
        for pool in [Some(self.readers), self.keys, Some(self.writers)].into_iter().flatten() {
            if let Err(error) = pool.close().await {
                tracing::warn!(%error, "cannot close the database");
            }
        }
    }

    async fn sqlite(url: &str) -> Result<Self, DbErr> {
        let mut writers = options(url, 1, WRITER_PATIENCE);
        writers.map_sqlx_sqlite_opts(|file| {
            file.create_if_missing(true)
                .page_size(16_384)
                .journal_mode(SqliteJournalMode::Wal)
                .synchronous(SqliteSynchronous::Full)
                .busy_timeout(Duration::from_secs(60))
                .pragma("temp_store", "memory")
                .pragma("cache_size", "-32000")
                .pragma("journal_size_limit", "67108864")
                .row_buffer_size(1024)
        });
        let writers = Database::connect(writers).await?;
        let mut readers = options(url, READERS, READER_PATIENCE);
        readers.map_sqlx_sqlite_opts(|file| {
            file.pragma("query_only", "on").pragma("temp_store", "memory").row_buffer_size(1024)
        });
        Ok(Self { readers: Database::connect(readers).await?, writers, keys: None })
    }

    async fn postgres(url: &str) -> Result<Self, DbErr> {
        Ok(Self {
            readers: postgres_pool(options(url, READERS, READER_PATIENCE)).await?,
            writers: postgres_pool(options(url, POSTGRES_WRITERS, WRITER_PATIENCE)).await?,
            keys: Some(postgres_pool(options(url, 1, READER_PATIENCE)).await?),
        })
    }

    /// Runs in one transaction, under a lock, so that servers may start together.
    async fn migrate(&self) -> anyhow::Result<()> {
        let writer = self.write(&[MIGRATION_LOCK], &[]).await?;
        let known: Vec<String> = Migrator::migrations().iter().map(|each| each.name().to_owned()).collect();
        let applied = Migrator::get_migration_models(&writer.txn).await?;
        if let Some(newer) = applied.iter().find(|each| !known.contains(&each.version)) {
            bail!("a newer version of Stratigraph wrote it (migration {}); use that version", newer.version);
        }
        Migrator::up(&writer.txn, None).await?;
        Ok(writer.commit().await?)
    }
}

fn options(url: &str, connections: u32, patience: Duration) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options.max_connections(connections).acquire_timeout(patience).sqlx_logging(false);
    options
}

async fn postgres_pool(mut options: ConnectOptions) -> Result<DatabaseConnection, DbErr> {
    // A list parameter holds one key or a million, so no one plan suits a statement.
    options.map_sqlx_postgres_opts(|server| server.options([("plan_cache_mode", "force_custom_plan"), ("jit", "off")]));
    Database::connect(options).await
}
