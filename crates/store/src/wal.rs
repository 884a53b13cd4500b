//! Keeps SQLite's write-ahead log from growing without end.
//!
//! SQLite starts the log anew only at a moment when no query reads from it, and overlapping queries never leave one.
//! So once the log is long, the writer waits a little for the queries that are under way. Later ones then read from
//! the database itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, DbErr, Statement};
use tokio::sync::OwnedSemaphorePermit;

pub const BUSY_TIMEOUT: Duration = Duration::from_secs(60);
/// The log may grow by this much between two attempts, so that one long query delays few writes.
const MAX_GROWTH: u64 = 128 << 20;
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Log {
    writers: DatabaseConnection,
    path: PathBuf,
    /// What the last attempt left of the log.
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
    pub fn restart_if_long(self: &Arc<Self>, turn: OwnedSemaphorePermit) {
        let size = self.size();
        if size <= self.left.fetch_min(size, Ordering::Relaxed) + MAX_GROWTH {
            return;
        }
        let log = Arc::clone(self);
        tokio::spawn(async move {
            let sql = format!(
                "PRAGMA busy_timeout = {}; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = {}",
                PATIENCE.as_millis(),
                BUSY_TIMEOUT.as_millis()
            );
            if let Err(error) = log.writers.execute_unprepared(&sql).await {
                tracing::warn!(%error, "cannot restart the write-ahead log");
            }
            log.left.store(log.size(), Ordering::Relaxed);
            drop(turn);
        });
    }

    fn size(&self) -> u64 {
        std::fs::metadata(&self.path).map_or(0, |file| file.len())
    }
}
