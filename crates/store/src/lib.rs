//! The database. All SQL is here, and none of it leaks out: callers see model types.
//!
//! A [`Reader`] is one consistent snapshot. A [`Writer`] is one transaction that holds the locks of
//! its layers. `docs/storage.md` explains the tables.

mod administration;
mod binary_copy;
mod bulk;
mod connect;
mod curation;
mod edge_rows;
mod error;
mod export;
mod locks;
mod messages;
mod postgres_url;
mod reading;
mod sqlite_file;
#[cfg(feature = "testing")]
pub mod testing;
mod transaction;
mod wal;
mod writing;

use std::ops::Deref;
use std::sync::Arc;

pub use administration::erase::{Quotations, Sought};
pub use administration::erase_edges::EdgeTrail;
pub use administration::forget::Pruned;
use chrono::TimeDelta;
pub use curation::kinds::Definition;
pub use error::{Result, StoreError};
pub use export::ExportTarget;
pub use reading::changesets::Moment;
pub use reading::edges::{StatedEdge, visible as visible_edges};
pub use reading::rewind::Rewind;
pub use reading::steps::Span;
pub use reading::whole::Flow;
use sea_orm::{AccessMode, ConnectionTrait, DatabaseConnection, DbBackend, IsolationLevel, TransactionTrait};
use stratigraph_model::Time;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use transaction::Transaction;
pub use writing::issues::IssueFilter;
pub use writing::lookup::{Indexer, names_to_index};
pub use writing::runs::RunFilter;
pub use writing::snapshot::{SnapshotRequest, is_worth_looking_up};

#[derive(Clone)]
pub struct Store {
    /// Queries have a pool of their own, so that they never wait for a write.
    readers: DatabaseConnection,
    /// So have the checks of health and of tokens, which never wait for a query.
    checks: DatabaseConnection,
    writers: DatabaseConnection,
    /// One for each of the writers' connections. Writes queue here, so the pool times out only in an outage.
    turns: Arc<Semaphore>,
    /// On PostgreSQL, hands out keys outside any transaction, so that writers do not queue for them.
    keys: Option<DatabaseConnection>,
    /// On PostgreSQL.
    queues: Option<Arc<locks::Queues>>,
    /// On SQLite.
    log: Option<Arc<wal::Log>>,
    /// How far the times of changesets are behind the clock.
    lag: TimeDelta,
}

pub struct Reader {
    txn: Transaction,
}

/// Dropping it without [`Writer::commit`] undoes all that it wrote.
pub struct Writer {
    reader: Reader,
    keys: Option<DatabaseConnection>,
    log: Option<Arc<wal::Log>>,
    lag: TimeDelta,
    turn: OwnedSemaphorePermit,
    _local_locks: Vec<locks::LocalLock>,
}

impl Store {
    #[must_use]
    pub fn backdated(&self, lag: TimeDelta) -> Self {
        Self { lag, ..self.clone() }
    }

    pub async fn read(&self) -> Result<Reader> {
        let txn = match self.readers.get_database_backend() {
            DbBackend::Postgres => {
                self.readers.begin_with_config(Some(IsolationLevel::RepeatableRead), Some(AccessMode::ReadOnly)).await
            }
            _ => self.readers.begin().await,
        };
        Ok(Reader { txn: Transaction::OfSeaOrm(txn?) })
    }

    /// For one quick statement, on a connection that no query can hold.
    pub async fn check(&self) -> Result<Reader> {
        Ok(Reader { txn: Transaction::OfSeaOrm(self.checks.begin().await?) })
    }

    /// After a bulk write, PostgreSQL plans badly until it has looked at the tables, which takes it up to a minute.
    pub async fn refresh_statistics(&self) -> Result<()> {
        if self.writers.get_database_backend() == DbBackend::Postgres {
            let sql = "ANALYZE (SKIP_LOCKED) attributes (layer, ci), history (layer, revision, ci), relation, past_relation, lookup, ci, sighting";
            self.readers.execute_unprepared(sql).await?;
        }
        Ok(())
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.checks.ping().await?)
    }
}

impl Writer {
    pub async fn commit(self) -> Result<()> {
        self.reader.txn.commit().await?;
        self.log.inspect(|log| log.checkpoint_if_long(self.turn));
        Ok(())
    }
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

fn time_of(micros: i64) -> Time {
    Time::from_timestamp_micros(micros).unwrap_or_default()
}
