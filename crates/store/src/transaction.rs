//! A transaction on either database.
//!
//! SeaORM keeps the connection of a transaction to itself, and has no `COPY`. So a write on PostgreSQL holds the
//! driver's own transaction, and runs SeaORM's statements on that.

use async_stream::try_stream;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, Stream, StreamExt};
use sea_orm::entity::prelude::async_trait::async_trait;
use sea_orm::sea_query::Values;
use sea_orm::sqlx::query::Query;
use sea_orm::sqlx::{self, AssertSqlSafe, PgPool, Postgres};
use sea_orm::{
    ConnAcquireErr, ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, ExecResult, QueryResult, RuntimeErr,
    Statement, StreamTrait,
};
use sea_query_sqlx::SqlxValues;
use tokio::sync::Mutex;

pub enum Transaction {
    OfSeaOrm(DatabaseTransaction),
    PostgresWrite(PostgresWrite),
}

pub struct PostgresWrite(Mutex<sqlx::Transaction<'static, Postgres>>);

impl Transaction {
    pub async fn postgres_write(pool: &PgPool) -> Result<Self, DbErr> {
        // A snapshot would date from before the wait for the locks.
        match pool.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await {
            Ok(begun) => Ok(Self::PostgresWrite(PostgresWrite(Mutex::new(begun)))),
            Err(sqlx::Error::PoolTimedOut) => Err(DbErr::ConnectionAcquire(ConnAcquireErr::Timeout)),
            Err(cause) => Err(DbErr::Conn(RuntimeErr::SqlxError(cause.into()))),
        }
    }

    pub async fn commit(self) -> Result<(), DbErr> {
        match self {
            Self::OfSeaOrm(txn) => txn.commit().await,
            Self::PostgresWrite(PostgresWrite(txn)) => txn.into_inner().commit().await.map_err(failure),
        }
    }

    pub async fn rollback(self) -> Result<(), DbErr> {
        match self {
            Self::OfSeaOrm(txn) => txn.rollback().await,
            Self::PostgresWrite(PostgresWrite(txn)) => txn.into_inner().rollback().await.map_err(failure),
        }
    }
}

impl PostgresWrite {
    /// Runs a `COPY … FROM STDIN`.
    pub async fn copy_in(&self, statement: &str, data: Vec<u8>) -> Result<(), DbErr> {
        let mut txn = self.0.lock().await;
        let mut copy = txn.copy_in_raw(statement).await.map_err(failure)?;
        copy.send(data).await.map_err(failure)?;
        copy.finish().await.map(drop).map_err(failure)
    }

    /// No other statement can run until the stream is dropped.
    fn rows(&self, statement: Statement) -> impl Stream<Item = Result<QueryResult, DbErr>> {
        try_stream! {
            let mut txn = self.0.lock().await;
            for await row in query(statement).fetch(&mut **txn) {
                yield QueryResult::from(row.map_err(failure)?);
            }
        }
    }
}

#[async_trait]
impl ConnectionTrait for Transaction {
    fn get_database_backend(&self) -> DbBackend {
        match self {
            Self::OfSeaOrm(txn) => ConnectionTrait::get_database_backend(txn),
            Self::PostgresWrite(_) => DbBackend::Postgres,
        }
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        match self {
            Self::OfSeaOrm(txn) => txn.execute_raw(statement).await,
            Self::PostgresWrite(PostgresWrite(txn)) => {
                query(statement).execute(&mut **txn.lock().await).await.map(ExecResult::from).map_err(failure)
            }
        }
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        match self {
            Self::OfSeaOrm(txn) => txn.execute_unprepared(sql).await,
            Self::PostgresWrite(PostgresWrite(txn)) => {
                let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut **txn.lock().await).await;
                done.map(ExecResult::from).map_err(failure)
            }
        }
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        match self {
            Self::OfSeaOrm(txn) => txn.query_one_raw(statement).await,
            Self::PostgresWrite(PostgresWrite(txn)) => {
                let row = query(statement).fetch_optional(&mut **txn.lock().await).await.map_err(failure)?;
                Ok(row.map(QueryResult::from))
            }
        }
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        match self {
            Self::OfSeaOrm(txn) => txn.query_all_raw(statement).await,
            Self::PostgresWrite(PostgresWrite(txn)) => {
                let rows = query(statement).fetch_all(&mut **txn.lock().await).await.map_err(failure)?;
                Ok(rows.into_iter().map(QueryResult::from).collect())
            }
        }
    }
}

impl StreamTrait for Transaction {
    type Stream<'a> = BoxStream<'a, Result<QueryResult, DbErr>>;

    fn get_database_backend(&self) -> DbBackend {
        ConnectionTrait::get_database_backend(self)
    }

    fn stream_raw(&self, statement: Statement) -> BoxFuture<'_, Result<Self::Stream<'_>, DbErr>> {
        async move {
            Ok(match self {
                Self::OfSeaOrm(txn) => txn.stream_raw(statement).await?.boxed(),
                Self::PostgresWrite(write) => write.rows(statement).boxed(),
            })
        }
        .boxed()
    }
}

/// Our statements have users' text only in their parameters.
fn query(Statement { sql, values, .. }: Statement) -> Query<'static, Postgres, SqlxValues> {
    sqlx::query_with(AssertSqlSafe(sql), SqlxValues(values.unwrap_or(Values(Vec::new()))))
}

fn failure(cause: sqlx::Error) -> DbErr {
    DbErr::Query(RuntimeErr::SqlxError(cause.into()))
}
