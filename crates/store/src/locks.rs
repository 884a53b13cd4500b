//! The locks of PostgreSQL's writers, and the order in which a writer waits for things.
//!
//! A writer that waits with a connection in hand keeps that from the writers of all other layers. So:
//!
//! 1. It queues for its locks within this server, where waiting costs nothing.
//! 2. It takes a connection, and tries the same locks in the database. Only another server can hold them now.
//! 3. If one does, it gives the connection back. It waits in the database once it has one of the few seats for that.
//!
//! Both sorts of lock are taken in the order of their numbers, and the first sort first, so there is no deadlock.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use foldhash::HashMap;
use itertools::{Either, Itertools};
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, IsolationLevel, SqliteTransactionMode, Statement,
    TransactionOptions, TransactionTrait,
};
use stratigraph_model::Error;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, Semaphore};
use tokio::time::timeout;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Reader, Result, Store, Transaction, Writer};

/// No layer has this ID.
const MIGRATION_LOCK: &str = "(migration)";
const SHARED_LOCK: &str = "SELECT pg_advisory_xact_lock_shared($1)";
const EXCLUSIVE_LOCK: &str = "SELECT pg_advisory_xact_lock($1)";
const TRY_LOCKS: &str = "SELECT coalesce(bool_and(CASE WHEN is_exclusive THEN pg_try_advisory_xact_lock(number)
    ELSE pg_try_advisory_xact_lock_shared(number) END), true) FROM unnest($1, $2) AS wanted (number, is_exclusive)";
/// How many of the writers' connections may wait for other servers.
const SEATS: usize = 4;
/// How often a writer without a seat tries its locks again.
const RETRY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Shared,
    Exclusive,
}

type Locks = BTreeMap<i64, Mode>;

/// A lock within this server, which is held until this is dropped.
pub type LocalLock = Either<OwnedRwLockReadGuard<()>, OwnedRwLockWriteGuard<()>>;

pub struct Queues {
    by_number: Mutex<HashMap<i64, Weak<RwLock<()>>>>,
    seats: Semaphore,
}

impl Default for Queues {
    fn default() -> Self {
        Self { by_number: Mutex::default(), seats: Semaphore::new(SEATS) }
    }
}

impl Queues {
    async fn wait_for(&self, locks: &Locks) -> Vec<LocalLock> {
        let mut held = Vec::new();
        for (lock, mode) in self.find(locks).into_iter().zip(locks.values()) {
            held.push(match mode {
                Mode::Shared => Either::Left(lock.read_owned().await),
                Mode::Exclusive => Either::Right(lock.write_owned().await),
            });
        }
        held
    }

    fn find(&self, locks: &Locks) -> Vec<Arc<RwLock<()>>> {
        let mut by_number = self.by_number.lock().unwrap_or_else(PoisonError::into_inner);
        by_number.retain(|_, lock| lock.strong_count() > 0);
        let find_or_make = |number: &i64| {
            let lock = by_number.get(number).and_then(Weak::upgrade).unwrap_or_default();
            by_number.insert(*number, Arc::downgrade(&lock));
            lock
        };
        locks.keys().map(find_or_make).collect()
    }
}

impl Store {
    /// Waits until nobody else uses the layers to `write` or writes the layers to `read`.
    pub async fn write(&self, write: &[&str], read: &[&str]) -> Result<Writer> {
        // SQLite has one writer at a time.
        let Some(queues) = &self.queues else { return self.begin_write().await };
        let shared = read.iter().map(|id| (lock_number(id), Mode::Shared));
        let exclusive = write.iter().map(|id| (lock_number(id), Mode::Exclusive));
        let locks: Locks = shared.chain(exclusive).collect();

        let local_locks = queues.wait_for(&locks).await;
        let writer = loop {
            let writer = self.begin_write().await?;
            if try_locks(&writer.txn, &locks).await? {
                break writer;
            }
            writer.reader.txn.rollback().await?;
            drop(writer.turn);
            if let Ok(_seat) = timeout(RETRY, queues.seats.acquire()).await {
                let writer = self.begin_write().await?;
                wait_for_locks(&writer.txn, &locks).await?;
                break writer;
            }
        };
        Ok(Writer { _local_locks: local_locks, ..writer })
    }

    /// Waits until no other server changes the tables.
    pub(crate) async fn begin_migration(&self) -> Result<DatabaseTransaction> {
        let txn = self.begin_for_sea_orm().await?;
        if self.queues.is_some() {
            wait_for_locks(&txn, &Locks::from([(lock_number(MIGRATION_LOCK), Mode::Exclusive)])).await?;
        }
        Ok(txn)
    }

    async fn begin_for_sea_orm(&self) -> Result<DatabaseTransaction> {
        let options = TransactionOptions {
            // A snapshot would date from before the wait for the locks.
            isolation_level: self.queues.as_ref().map(|_| IsolationLevel::ReadCommitted),
            access_mode: None,
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
        };
        Ok(self.writers.begin_with_options(options).await?)
    }

    async fn begin_write(&self) -> Result<Writer> {
        let turn = Arc::clone(&self.turns).acquire_owned().await.map_err(Error::internal)?;
        let txn = match self.writers.get_database_backend() {
            DbBackend::Postgres => Transaction::postgres_write(self.writers.get_postgres_connection_pool()).await?,
            _ => Transaction::OfSeaOrm(self.begin_for_sea_orm().await?),
        };
        let reader = Reader { txn };
        Ok(Writer {
            reader,
            keys: self.keys.clone(),
            log: self.log.clone(),
            lag: self.lag,
            turn,
            _local_locks: Vec::new(),
        })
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
}

/// Tells whether it got them all.
async fn try_locks(txn: &impl ConnectionTrait, locks: &Locks) -> Result<bool> {
    let numbers = locks.keys().copied().collect_vec();
    let are_exclusive = locks.values().map(|mode| *mode == Mode::Exclusive).collect_vec();
    let values = [numbers.into(), are_exclusive.into()];
    let row = txn.query_one_raw(Statement::from_sql_and_values(DbBackend::Postgres, TRY_LOCKS, values)).await?;
    Ok(row.map(|row| row.try_get_by_index(0)).transpose()? == Some(true))
}

async fn wait_for_locks(txn: &impl ConnectionTrait, locks: &Locks) -> Result<()> {
    for (number, mode) in locks {
        let sql = if *mode == Mode::Exclusive { EXCLUSIVE_LOCK } else { SHARED_LOCK };
        txn.execute_raw(Statement::from_sql_and_values(DbBackend::Postgres, sql, [(*number).into()])).await?;
    }
    Ok(())
}

fn lock_number(name: &str) -> i64 {
    xxh3_64(name.as_bytes()).cast_signed()
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::testing::TestDatabase;

    #[tokio::test]
    async fn writers_that_wait_leave_connections_for_other_layers() {
        let database = TestDatabase::new();
        let store = Store::open(&database.url).await.unwrap();
        let other_server = Store::open(&database.url).await.unwrap();
        // SQLite has one writer, for whom all others wait.
        let Some(queues) = &store.queues else { return };
        let names = (0..20).map(|number| format!("layer_{number}")).collect_vec();

        for holder in [&store, &other_server] {
            let slow = holder.write(&["busy"], &[]).await.unwrap();
            let write = async |name: &String| store.write(&[name], &["busy"]).await.unwrap().commit().await.unwrap();
            let meanwhile = async {
                // Each of the others has come as far as it can.
                while queues.by_number.lock().unwrap().len() <= names.len()
                    || std::ptr::eq(holder, &other_server) && queues.seats.available_permits() > 0
                {
                    tokio::task::yield_now().await;
                }
                store.write(&["free"], &[]).await.unwrap().commit().await.unwrap();
                slow.commit().await.unwrap();
            };
            let all = async { tokio::join!(join_all(names.iter().map(write)), meanwhile) };
            timeout(Duration::from_secs(60), all).await.expect("the write of a free layer is stuck");
        }
    }
}
