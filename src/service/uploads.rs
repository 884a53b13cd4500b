//! The jobs of JupiterOne integrations: uploads wait in the database, and end in one ingest.
//!
//! The client repeats requests and sends them concurrently, so each of these may run twice.

use chrono::{TimeDelta, Utc};
use uuid::Uuid;

use super::{IngestOptions, Report, Session, compute};
use crate::model::{Code, Error, JobCounts, JobStatus, Result, UploadJob, quoted};
use crate::sources::jupiterone::{self, Upload};
use crate::store::{Reader, Writer};

const LIFETIME: TimeDelta = TimeDelta::hours(24);
/// Jobs are deleted well after they expire, so never under a request that still uses them.
const RETENTION: TimeDelta = TimeDelta::hours(48);

impl Session {
    pub async fn start_job(&self, layer: &str, is_patch: bool) -> Result<UploadJob> {
        self.check_write(layer)?;
        self.fresh().scope(Some(layer)).await?;
        let job = UploadJob {
            id: Uuid::new_v4().to_string(),
            layer: layer.to_owned(),
            is_patch,
            status: JobStatus::AwaitingUploads,
            started_at: Utc::now(),
            counts: JobCounts::default(),
        };
        let writer = self.service.store.write(&["(jobs)"], &[]).await?;
        writer.forget_upload_jobs(job.started_at - RETENTION).await?;
        save(writer, job).await
    }

    pub async fn job(&self, id: &str) -> Result<UploadJob> {
        self.find_job(&self.service.store.read().await?, id).await
    }

    /// A body that is refused ends the job: without it, the ingest would delete what it has.
    pub async fn upload(&self, id: &str, body: Result<Vec<u8>>, max_job_bytes: usize) -> Result<UploadJob> {
        let is_patch = self.job(id).await?.is_patch;
        let (upload, body) = match body {
            Ok(body) => compute(move || Ok((Upload::read(&body, is_patch), body))).await?,
            Err(error) => (Err(error), Vec::new()),
        };
        let (writer, mut job) = self.lock_job(id).await?;
        let brings_data = !upload.as_ref().is_ok_and(|it| it.entities.is_empty() && it.relationships.is_empty());
        match job.status {
            JobStatus::AwaitingUploads => {}
            _ if brings_data => return Err(ended(&job)),
            // Events trail behind the end of their job.
            _ => return Ok(job),
        }
        let too_large = Error::new(Code::LimitExceeded, "the job's uploads are larger than the server's --max-body");
        let size = job.counts.num_bytes_uploaded + body.len();
        let upload = match upload.and_then(|upload| if size > max_job_bytes { Err(too_large) } else { Ok(upload) }) {
            Ok(upload) => upload,
            Err(error) => {
                return save(writer, UploadJob { status: JobStatus::ErrorBadData, ..job }).await.and(Err(error));
            }
        };
        if upload.matters() && writer.add_upload(&job.id, body).await? {
            job.counts.num_bytes_uploaded = size;
            job.counts.num_entities_uploaded += upload.entities.len();
            job.counts.num_relationships_uploaded += upload.relationships.len();
        }
        save(writer, job).await
    }

    pub async fn finalize_job(&self, id: &str, partial_types: Vec<String>) -> Result<UploadJob> {
        let (writer, job) = self.lock_job(id).await?;
        match job.status {
            JobStatus::Finished => return Ok(job),
            status if !status.is_open() => return Err(ended(&job)),
            _ => {}
        }
        // They are read under the lock, as a repeat of this request deletes them when it ends.
        let uploads = writer.uploads(&job.id).await?;
        let UploadJob { layer, is_patch, .. } =
            save(writer, UploadJob { status: JobStatus::FinalizePending, ..job }).await?;

        let mut options = IngestOptions { write_layer: layer.clone(), ..IngestOptions::default() };
        let payload =
            compute(move || jupiterone::harvest(&layer, is_patch, &uploads, &partial_types)).await.map(|harvest| {
                options.read_layers = Some(harvest.read_layers);
                harvest.payload
            });
        let outcome = self.ingest(options, payload).await;

        let (writer, mut job) = self.lock_job(id).await?;
        match &outcome {
            _ if !job.status.is_open() => {}
            Ok(report) => (job.status, job.counts) = (JobStatus::Finished, counts(report, job.counts)),
            Err(error) if matches!(error.code, Code::Unavailable | Code::Internal) => {}
            Err(_) => job.status = JobStatus::ErrorBadData,
        }
        outcome.and(save(writer, job).await)
    }

    pub async fn abort_job(&self, id: &str) -> Result<UploadJob> {
        let (writer, mut job) = self.lock_job(id).await?;
        if job.status == JobStatus::AwaitingUploads {
            job.status = JobStatus::Aborted;
        }
        save(writer, job).await
    }

    async fn lock_job(&self, id: &str) -> Result<(Writer, UploadJob)> {
        let writer = self.service.store.write(&[&format!("(job {})", job_id(id)?)], &[]).await?;
        let job = self.find_job(&writer, id).await?;
        Ok((writer, job))
    }

    async fn find_job(&self, reader: &Reader, id: &str) -> Result<UploadJob> {
        let job = reader.upload_job(&job_id(id)?).await?;
        let mut job = job.filter(|job| self.check_write(&job.layer).is_ok()).ok_or_else(|| no_job(id))?;
        if job.status.is_open() && job.started_at + LIFETIME < Utc::now() {
            job.status = JobStatus::Aborted;
        }
        Ok(job)
    }
}

async fn save(writer: Writer, job: UploadJob) -> Result<UploadJob> {
    writer.save_upload_job(&job).await?;
    writer.commit().await.map(|()| job)
}

fn counts(report: &Report, uploaded: JobCounts) -> JobCounts {
    let (arrivals, departures) = report.delta.arrivals_and_departures();
    JobCounts {
        num_entities_created: arrivals,
        num_entities_updated: report.delta.records.len() - arrivals - departures,
        num_entities_deleted: departures,
        num_relationships_created: report.counts.relations_added,
        num_relationships_deleted: report.counts.relations_removed,
        ..uploaded
    }
}

fn job_id(text: &str) -> Result<String> {
    Uuid::try_parse(text).map(String::from).map_err(|_| no_job(text))
}

fn no_job(id: &str) -> Error {
    Error::new(Code::NotFound, format_args!("there is no job {}", quoted(id)))
}

fn ended(job: &UploadJob) -> Error {
    Error::new(Code::JobNotAwaitingUploads, format_args!("the job is {}", <&str>::from(job.status)))
}
