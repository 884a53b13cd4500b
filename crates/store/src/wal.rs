//! Moves SQLite's write-ahead log into the database's file, and keeps the log from growing without end.
//!
//! A write is safe once it is in the log. SQLite itself would copy a long log as a part of the commit, while the client
//! waits. Here that is done after the commit.
//!
//! SQLite starts the log anew only at a moment when no query reads from it, and overlapping queries never leave one.
//! So once the log is very long, the writer waits a little for the queries that are under way. Later ones then read
//! from the database itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, DbErr, Statement};
use tokio::sync::OwnedSemaphorePermit;

pub const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// SQLite cuts the log's file to this size when it starts anew. So a larger file shows that a checkpoint is due.
pub const USUAL_BYTES: u64 = 64 << 20;
/// The log may grow by this much between two attempts to restart it, so that one long query delays few writes.
const MAX_GROWTH: u64 = 128 << 20;
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Log {
    writers: DatabaseConnection,
    path: PathBuf,
    /// What the last attempt to restart it left of the log.
    left: AtomicU64,
}

impl Log {
    pub async fn of(writers: &DatabaseConnection) -> Result<Self, DbErr> {
        let sql =
            Statement::from_string(DbBackend::Sqlite, "SELECT file FROM pragma_database_list WHERE name = 'main'");
        let file: Option<String> = writers.query_one_raw(sql).await?.map(|row| row.try_get_by_index(0)).transpose()?;
        Ok(Self { writers: writers.clone(), path: (file.unwrap_or_default() + "-wal").into(), left: AtomicU64::new(0) })
    }

    /// The next write waits for this, as it holds the `turn`. The one that has just ended does not.
    pub fn checkpoint_if_long(self: &Arc<Self>, turn: OwnedSemaphorePermit) {
        let size = self.size();
        let left = self.left.fetch_min(size, Ordering::Relaxed);
        if size <= USUAL_BYTES {
            return;
        }
        let log = Arc::clone(self);
        tokio::spawn(async move {
            let outcome = if size > left + MAX_GROWTH { log.restart().await } else { log.copy().await };
            if let Err(error) = outcome {
                tracing::warn!(%error, "cannot move the write-ahead log into the database");
            }
            drop(turn);
        });
    }

    /// Copies as much as the running queries allow, and waits for none.
    async fn copy(&self) -> Result<(), DbErr> {
        self.writers.execute_unprepared("PRAGMA wal_checkpoint(PASSIVE)").await.map(drop)
    }

    async fn restart(&self) -> Result<(), DbErr> {
        let sql = format!(
            "PRAGMA busy_timeout = {}; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = {}",
            PATIENCE.as_millis(),
            BUSY_TIMEOUT.as_millis()
        );
        let outcome = self.writers.execute_unprepared(&sql).await;
        self.left.store(self.size(), Ordering::Relaxed);
        outcome.map(drop)
    }

    fn size(&self) -> u64 {
        std::fs::metadata(&self.path).map_or(0, |file| file.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;

    #[tokio::test]
    async fn a_long_log_is_moved_into_the_file_before_the_next_write() {
        let folder = tempfile::tempdir().unwrap();
        let size_of = |name: &str| std::fs::metadata(folder.path().join(name)).unwrap().len();
        let store = Store::open(&format!("sqlite://{}", folder.path().join("a.db").display())).await.unwrap();
        let write = async |sql: &str| {
            let writer = store.write(&[], &[]).await.unwrap();
            writer.query(sql, []).await.unwrap();
            writer.commit().await.unwrap();
        };

        write(&format!("CREATE TABLE filling AS SELECT zeroblob({}) AS bytes", USUAL_BYTES + 1)).await;
        write("INSERT INTO filling VALUES ('')").await;

        assert!(size_of("a.db") > USUAL_BYTES);
        assert!(size_of("a.db-wal") <= USUAL_BYTES);
    }
}
