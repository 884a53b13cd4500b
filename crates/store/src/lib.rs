//! The database. All SQL is here, and none of it leaks out: callers see model types.
//!
//! A [`Reader`] is one consistent snapshot. A [`Writer`] is one transaction that holds the locks of
//! its layers. `docs/storage.md` explains the tables.

mod administration;
mod bulk;
mod connect;
mod curation;
mod error;
mod messages;
mod postgres_url;
mod reading;
mod sqlite_file;
#[cfg(feature = "testing")]
pub mod testing;
mod wal;
mod writing;

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

pub use administration::erase::{Quotations, Sought};
pub use administration::forget::Pruned;
pub use curation::kinds::StoredKind;
pub use error::{Result, StoreError};
pub use reading::changesets::Moment;
pub use reading::steps::Span;
pub use reading::whole::Flow;
use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, IsolationLevel,
    SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait,
};
use stratigraph_model::{Error, Time};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
pub use writing::issues::IssueFilter;
pub use writing::lookup::{Indexer, names_to_index};
pub use writing::runs::RunFilter;
pub use writing::snapshot::{SnapshotRequest, is_worth_looking_up};
use xxhash_rust::xxh3::xxh3_64;

const SHARED_LOCK: &str = "SELECT pg_advisory_xact_lock_shared($1)";
const EXCLUSIVE_LOCK: &str = "SELECT pg_advisory_xact_lock($1)";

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
    /// On SQLite.
    log: Option<Arc<wal::Log>>,
}

pub struct Reader {
    txn: DatabaseTransaction,
}

/// Dropping it without [`Writer::commit`] undoes all that it wrote.
pub struct Writer {
    reader: Reader,
    keys: Option<DatabaseConnection>,
    log: Option<Arc<wal::Log>>,
    turn: OwnedSemaphorePermit,
}

impl Store {
    pub async fn read(&self) -> Result<Reader> {
        let txn = match self.readers.get_database_backend() {
            DbBackend::Postgres => {
                self.readers.begin_with_config(Some(IsolationLevel::RepeatableRead), Some(AccessMode::ReadOnly)).await
            }
            _ => self.readers.begin().await,
        };
        Ok(Reader { txn: txn? })
    }

    /// For one quick statement, on a connection that no query can hold.
    pub async fn check(&self) -> Result<Reader> {
        Ok(Reader { txn: self.checks.begin().await? })
    }

    /// Waits until nobody else uses the layers to `write` or writes the layers to `read`.
    ///
    /// SQLite has one writer at a time. PostgreSQL takes an advisory lock for each layer, in a fixed
    /// order so that there is no deadlock. It reads what is committed, because a snapshot would date
    /// from before the wait.
    pub async fn write(&self, write: &[&str], read: &[&str]) -> Result<Writer> {
        let is_postgres = self.writers.get_database_backend() == DbBackend::Postgres;
        let options = TransactionOptions {
            isolation_level: is_postgres.then_some(IsolationLevel::ReadCommitted),
            access_mode: None,
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
        };
        let turn = Arc::clone(&self.turns).acquire_owned().await.map_err(Error::internal)?;
        let txn = self.writers.begin_with_options(options).await?;
        if is_postgres {
            let shared = read.iter().map(|id| (lock_number(id), SHARED_LOCK));
            let exclusive = write.iter().map(|id| (lock_number(id), EXCLUSIVE_LOCK));
            let locks: BTreeMap<i64, &str> = shared.chain(exclusive).collect();
            for (lock, sql) in locks {
                txn.execute_raw(Statement::from_sql_and_values(DbBackend::Postgres, sql, [lock.into()])).await?;
            }
        }
        Ok(Writer { reader: Reader { txn }, keys: self.keys.clone(), log: self.log.clone(), turn })
    }

    /// After a bulk write, PostgreSQL plans badly until it has looked at the tables, which takes it up to a minute.
    pub async fn refresh_statistics(&self) -> Result<()> {
        if self.writers.get_database_backend() == DbBackend::Postgres {
            let sql = "ANALYZE (SKIP_LOCKED) attributes (layer, ci), history (layer, revision, ci), relation, lookup, ci, sighting";
            self.readers.execute_unprepared(sql).await?;
        }
        Ok(())
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.checks.ping().await?)
    }
}

impl Writer {
    /// Waits until no other write creates CIs under IDs that its payload gave. Whoever holds this lock
    /// takes no layer's afterwards, so there is no deadlock.
    pub async fn lock_vacant_ids(&self) -> Result<()> {
        if self.is_postgres() {
            self.query(EXCLUSIVE_LOCK, [lock_number("(vacant IDs)").into()]).await?;
        }
        Ok(())
    }

    pub async fn commit(self) -> Result<()> {
        self.reader.txn.commit().await?;
        self.log.inspect(|log| log.restart_if_long(self.turn));
        Ok(())
    }
}

impl Deref for Writer {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

fn lock_number(name: &str) -> i64 {
    xxh3_64(name.as_bytes()).cast_signed()
}

fn time_of(micros: i64) -> Time {
    Time::from_timestamp_micros(micros).unwrap_or_default()
}
