//! Turns the database's errors into those that callers may see. The details stay in the log.

use sea_orm::{DbErr, RuntimeErr, sqlx};
use stratigraph_model::{Code, Error};

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// An [`Error`] that `?` can make of the database's own.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct StoreError(#[from] Error);

impl From<DbErr> for StoreError {
    fn from(error: DbErr) -> Self {
        if !is_outage(&error) {
            return Self(Error::internal(error));
        }
        tracing::error!(%error, "the database is unavailable");
        Self(Error::new(Code::Unavailable, "the database is unreachable, busy or out of space; try again later"))
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        error.0
    }
}

/// Whether the same request may succeed later.
fn is_outage(error: &DbErr) -> bool {
    let cause = match error {
        DbErr::ConnectionAcquire(_) | DbErr::Conn(_) => return true,
        DbErr::Exec(RuntimeErr::SqlxError(cause)) | DbErr::Query(RuntimeErr::SqlxError(cause)) => cause,
        _ => return false,
    };
    let sqlx::Error::Database(cause) = &**cause else { return matches!(**cause, sqlx::Error::Io(_)) };
    let code = cause.code().unwrap_or_default();
    match cause.try_downcast_ref::<sqlx::sqlite::SqliteError>() {
        // Busy, an I/O error, or a full disk.
        Some(_) => code.parse::<u32>().is_ok_and(|code| matches!(code & 0xff, 5 | 10 | 13)),
        // A lost connection, too few resources, or a shutdown.
        None => ["08", "53", "57"].iter().any(|class| code.starts_with(class)),
    }
}
