//! Keys, changeset numbers and commit times, which ascend across all servers.

use chrono::Utc;
use sea_orm::{ConnectionTrait, DbErr, EntityTrait, Statement};
use stratigraph_entity::counter;
use stratigraph_model::{CiId, Time};

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    /// A key above all that exist, which is not reserved.
    pub async fn provisional_key(&self) -> Result<CiId> {
        Ok(CiId(self.counter("key").await?).max(key_of_now()))
    }

    pub async fn last_changeset_number(&self) -> Result<i64> {
        self.counter("changeset").await
    }

    pub(crate) async fn counter(&self, name: &str) -> Result<i64> {
        Ok(counter::Entity::find_by_id(name).one(&self.txn).await?.map_or(0, |row| row.value))
    }
}

impl Writer {
    /// The first of `count` keys that are above all that exist, and that nobody else gets.
    pub async fn reserve_keys(&self, count: usize) -> Result<CiId> {
        let floor = key_of_now().0;
        let count = count as i64;
        let end = match &self.keys {
            Some(pool) => advance(pool, "key", floor, count).await?,
            None => advance(&self.txn, "key", floor, count).await?,
        };
        Ok(CiId(end - count))
    }

    /// Others who call this, or take a changeset's number, wait from here until this writer commits.
    pub(super) async fn queue_for_commit(&self) -> Result<()> {
        advance(&self.txn, "changeset", 0, 0).await?;
        Ok(())
    }

    /// The first of `count` numbers, and the one time of all those changesets: no moment shows half of a write.
    ///
    /// Other writers wait from here until this one commits, so numbers and times ascend with commits.
    pub async fn next_changesets(&self, count: usize) -> Result<(i64, Time)> {
        let last = advance(&self.txn, "changeset", 0, count as i64).await?;
        let time = advance(&self.txn, "time", (Utc::now() - self.lag).timestamp_micros() - 1, 1).await?;
        Ok((last + 1 - count as i64, time_of(time)))
    }
}

fn key_of_now() -> CiId {
    CiId::at(Utc::now(), uuid::Uuid::new_v4().as_fields().0)
}

/// Raises a counter to at least `floor`, adds `step`, and gives the result.
async fn advance(database: &impl ConnectionTrait, name: &str, floor: i64, step: i64) -> Result<i64, DbErr> {
    let sql =
        "UPDATE counter SET value = CASE WHEN value > $1 THEN value ELSE $1 END + $2 WHERE name = $3 RETURNING value";
    let values = [floor.into(), step.into(), name.into()];
    let row =
        database.query_one_raw(Statement::from_sql_and_values(database.get_database_backend(), sql, values)).await?;
    row.ok_or_else(|| DbErr::RecordNotFound(format!("counter {name}")))?.try_get_by_index(0)
}
