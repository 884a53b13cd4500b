//! JupiterOne's jobs, and the uploads that wait for their end.

use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, RelationTrait};
use serde_json::json;
use sha2::{Digest, Sha256};
use stratigraph_entity::{upload, upload_job};
use stratigraph_model::{Error, JobStatus, Time, UploadJob};

use crate::{Reader, Result, Writer, time_of};

impl Reader {
    pub async fn upload_job(&self, id: &str) -> Result<Option<UploadJob>> {
        upload_job::Entity::find_by_id(id).one(&self.txn).await?.map(from_row).transpose()
    }

    pub async fn open_upload_jobs(&self, started_before: Time) -> Result<Vec<UploadJob>> {
        let open = [JobStatus::AwaitingUploads, JobStatus::FinalizePending].map(<&str>::from);
        let select = upload_job::Entity::find().filter(upload_job::Column::Status.is_in(open));
        let rows =
            select.filter(upload_job::Column::StartedAt.lt(started_before.timestamp_micros())).all(&self.txn).await?;
        rows.into_iter().map(from_row).collect()
    }

    /// In an order that does not depend on when they came.
    pub async fn uploads(&self, job: &str) -> Result<Vec<Vec<u8>>> {
        let select = upload::Entity::find().filter(upload::Column::Job.eq(job)).order_by_asc(upload::Column::Digest);
        Ok(select.all(&self.txn).await?.into_iter().map(|row| row.body).collect())
    }
}

impl Writer {
    /// A job that has ended loses its uploads.
    pub async fn save_upload_job(&self, job: &UploadJob) -> Result<()> {
        if !job.status.is_open() {
            upload::Entity::delete_many().filter(upload::Column::Job.eq(&job.id)).exec(&self.txn).await?;
        }
        let row = upload_job::Model {
            id: job.id.clone(),
            layer: job.layer.clone(),
            status: <&str>::from(job.status).to_owned(),
            scope: Some(job.scope.clone()),
            is_patch: job.is_patch,
            started_at: job.started_at.timestamp_micros(),
            counts: json!(job.counts).to_string(),
        };
        self.upsert([row]).await
    }

    /// False if the job already has this body.
    pub async fn add_upload(&self, job: &str, body: Vec<u8>) -> Result<bool> {
        let job = job.to_owned();
        let digest = format!("{:x}", Sha256::digest(&body));
        if upload::Entity::find_by_id((job.clone(), digest.clone())).count(&self.txn).await? > 0 {
            return Ok(false);
        }
        self.insert([upload::Model { job, digest, body }]).await.map(|()| true)
    }

    pub async fn forget_upload_jobs(&self, started_before: Time) -> Result<()> {
        let is_old = upload_job::Column::StartedAt.lt(started_before.timestamp_micros());
        self.delete_related(upload_job::Relation::Uploads.def(), is_old.clone()).await?;
        upload_job::Entity::delete_many().filter(is_old).exec(&self.txn).await?;
        Ok(())
    }
}

fn from_row(row: upload_job::Model) -> Result<UploadJob> {
    Ok(UploadJob {
        status: row.status.parse().map_err(Error::internal)?,
        counts: serde_json::from_str(&row.counts).map_err(Error::internal)?,
        started_at: time_of(row.started_at),
        is_patch: row.is_patch,
        id: row.id,
        scope: row.scope.unwrap_or_else(|| row.layer.clone()),
        layer: row.layer,
    })
}
