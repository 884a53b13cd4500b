//! The leases of jobs.

use sea_orm::EntityTrait;
use stratigraph_entity::AnyText;
use stratigraph_entity::lease::{Entity, Model};
use stratigraph_model::StoredLease;

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    pub async fn leases(&self) -> Result<Vec<StoredLease>> {
        Ok(Entity::find().all(&self.txn).await?.into_iter().map(from_row).collect())
    }

    pub async fn lease(&self, job: &str) -> Result<Option<StoredLease>> {
        Ok(Entity::find_by_id(job).one(&self.txn).await?.map(from_row))
    }
}

impl Writer {
    pub async fn save_lease(&self, lease: StoredLease) -> Result<()> {
        let StoredLease { job, holder, busy_until, error } = lease;
        self.upsert([Model { job, holder, busy_until: busy_until.timestamp_micros(), error: error.map(AnyText) }]).await
    }

    pub async fn delete_lease(&self, job: &str) -> Result<()> {
        Entity::delete_by_id(job).exec(&self.txn).await?;
        Ok(())
    }
}

fn from_row(Model { job, holder, busy_until, error }: Model) -> StoredLease {
    StoredLease { job, holder, busy_until: time_of(busy_until), error: error.map(|text| text.0) }
}
