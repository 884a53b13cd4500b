//! The jobs of JupiterOne integrations: uploads wait in the database, and end in one ingest.
//!
//! The client repeats requests and sends them concurrently, so each of these may run twice.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use stratigraph_model::{
    Budget, Code, Error, Extent, JobCounts, JobStatus, Layer, Message, Result, SourceKind, Time, UploadJob, quoted,
};
use stratigraph_sources::jupiterone::{self, Upload};
use stratigraph_store::{Reader, Writer};
use uuid::Uuid;

use crate::administration::layers::find;
use crate::jobs::{Job, Lease};
use crate::{IngestOptions, LayerWriter, Report, Service, Session, compute};

const LIFETIME: TimeDelta = TimeDelta::hours(24);
/// Jobs are deleted well after they expire, so never under a request that still uses them.
const RETENTION: TimeDelta = TimeDelta::hours(48);

/// A job of a layer that the caller may write.
pub struct JobWriter {
    layer_writer: LayerWriter,
    /// As it was when it was found.
    pub state: UploadJob,
}

/// A job that was not finalized in time. A source that has died never calls again, so nothing else would notice.
pub struct OverdueUpload(String);

impl Session {
    /// The layer is the `scope`, with `_` for `-`.
    pub async fn start_job(self: &Arc<Self>, scope: &str, is_patch: bool) -> Result<UploadJob> {
        let layer = scope.replace('-', "_");
        self.writer(&layer)?.start_job(scope, is_patch).await
    }

    /// Whoever may not write a job's layer does not learn of it.
    pub async fn job(self: &Arc<Self>, id: &str) -> Result<JobWriter> {
        let state = read_job(&self.service.store.read().await?, id).await?;
        let layer_writer = self.writer(&state.layer).map_err(|_| no_job(id))?;
        Ok(JobWriter { layer_writer, state })
    }
}

impl LayerWriter {
    async fn start_job(&self, scope: &str, is_patch: bool) -> Result<UploadJob> {
        self.check_scope(scope).await?;
        let job = UploadJob {
            id: Uuid::new_v4().to_string(),
            layer: self.layer().to_owned(),
            scope: scope.to_owned(),
            is_patch,
            status: JobStatus::AwaitingUploads,
            started_at: Utc::now(),
            counts: JobCounts::default(),
        };
        let writer = self.service().store.write(&["(jobs)"], &[]).await?;
        writer.forget_upload_jobs(job.started_at - RETENTION).await?;
        save(writer, job).await
    }

    async fn check_scope(&self, scope: &str) -> Result<()> {
        let viewer = self.session().viewer();
        let layer = find(viewer.layers().await?, self.layer())?;
        check_job_scope(layer, scope)
    }
}

impl JobWriter {
    /// A body that is refused ends the job: without it, the ingest would delete what it has.
    pub async fn upload(&self, body: Result<Vec<u8>>, max_job_bytes: usize) -> Result<UploadJob> {
        let is_patch = self.state.is_patch;
        let read = move |budget: &Budget| {
            let body = body?;
            Ok((Upload::read_within(&body, is_patch, budget)?, body))
        };
        let (upload, body) = match self.layer_writer.session().convert(read).await {
            Ok((upload, body)) => (Ok(upload), body),
            // The client sends it again.
            Err(busy) if busy.code == Code::Unavailable => return Err(busy),
            Err(error) => (Err(error), Vec::new()),
        };
        let (writer, mut job) = self.lock().await?;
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
                let job = save(writer, UploadJob { status: JobStatus::ErrorBadData, ..job }).await?;
                self.service().record_end(&job, Utc::now(), &format!("an upload was refused: {error}")).await;
                return Err(error);
            }
        };
        if upload.matters() && writer.add_upload(&job.id, body).await? {
            job.counts.num_bytes_uploaded = size;
            job.counts.num_entities_uploaded += upload.entities.len();
            job.counts.num_relationships_uploaded += upload.relationships.len();
        }
        save(writer, job).await
    }

    pub async fn finalize(&self, partial_types: Vec<String>) -> Result<UploadJob> {
        let (writer, job) = self.lock().await?;
        match job.status {
            JobStatus::Finished => return Ok(job),
            status if !status.is_open() => return Err(ended(&job)),
            _ => {}
        }
        // They are read under the lock, as a repeat of this request deletes them when it ends.
        let uploads = writer.uploads(&job.id).await?;
        let UploadJob { layer, scope, is_patch, started_at, .. } =
            save(writer, UploadJob { status: JobStatus::FinalizePending, ..job }).await?;

        // A slow job must not undo a later one. A patch has no time, or frequent ones would refuse each slow job.
        let observed_at = (!is_patch).then_some(started_at);
        let source = SourceKind::JupiterOne;
        let mut options = IngestOptions { source, job_scope: Some(scope), observed_at, ..IngestOptions::default() };
        let payload =
            compute(move || jupiterone::harvest(&layer, is_patch, &uploads, &partial_types)).await.map(|harvest| {
                options.read_layers = Some(harvest.read_layers);
                harvest.payload
            });
        let outcome = self.layer_writer.ingest(options, payload).await;

        let (writer, mut job) = self.lock().await?;
        match &outcome {
            _ if !job.status.is_open() => {}
            Ok(report) => (job.status, job.counts) = (JobStatus::Finished, counts(report, job.counts)),
            Err(error) if matches!(error.code, Code::Unavailable | Code::Internal) => {}
            Err(_) => job.status = JobStatus::ErrorBadData,
        }
        outcome.and(save(writer, job).await)
    }

    pub async fn abort(&self, reason: Option<&str>) -> Result<UploadJob> {
        let (writer, job) = self.lock().await?;
        if job.status != JobStatus::AwaitingUploads {
            return Ok(job);
        }
        let job = save(writer, UploadJob { status: JobStatus::Aborted, ..job }).await?;
        let cause = format!("the integration aborted it: {}", reason.unwrap_or("it gave no reason"));
        self.service().record_end(&job, Utc::now(), &cause).await;
        Ok(job)
    }

    async fn lock(&self) -> Result<(Writer, UploadJob)> {
        let writer = self.service().store.write(&[&lock_name(&self.state.id)], &[]).await?;
        let job = read_job(&writer, &self.state.id).await?;
        Ok((writer, job))
    }

    fn service(&self) -> &Service {
        self.layer_writer.service()
    }
}

impl Job for OverdueUpload {
    const POLL: Duration = Duration::from_secs(60);

    async fn due(service: &Service, _: Range<Time>) -> Result<Vec<Self>> {
        let overdue = service.store.read().await?.open_upload_jobs(Utc::now() - LIFETIME).await?;
        Ok(overdue.into_iter().map(|job| Self(job.id)).collect())
    }

    fn name(&self) -> String {
        format!("upload {}", self.0)
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        let service = lease.service();
        let writer = service.store.write(&[&lock_name(&self.0)], &[]).await?;
        if let Some(job) = writer.upload_job(&self.0).await?.filter(|job| job.status.is_open()) {
            let job = save(writer, UploadJob { status: JobStatus::Aborted, ..job }).await?;
            service.record_end(&job, job.started_at, "it was not finalized within 24 hours").await;
        }
        Ok(Duration::ZERO)
    }
}

impl Service {
    /// Leaves a failed run for a job that ends without an ingest. Its layer may have been deleted meanwhile.
    pub(crate) async fn record_end(&self, job: &UploadJob, time: Time, cause: &str) {
        let cause = Message::of_foreign_text(&format!("the job {} ingested nothing, as {cause}", job.id));
        let extent = if job.is_patch { Extent::Patch } else { Extent::Whole };
        self.record_failure(&job.layer, &extent, time, &cause).await.ok();
    }
}

/// The scopes `a-b` and `a_b` both give the layer `a_b`, and each would remove what the other has sent.
pub(super) fn check_job_scope(layer: &Layer, scope: &str) -> Result<()> {
    match layer.job_scope.as_ref().filter(|owner| *owner != scope && layer.content_size > 0) {
        Some(owner) => Err(Error::new(
            Code::Conflict,
            format_args!(
                "the scope {} would replace the layer {}, which the scope {} has written. Use that spelling, or another name",
                quoted(scope),
                layer.id,
                quoted(owner)
            ),
        )),
        None => Ok(()),
    }
}

/// An open job that has expired counts as aborted.
async fn read_job(reader: &Reader, id: &str) -> Result<UploadJob> {
    let mut job = reader.upload_job(&job_id(id)?).await?.ok_or_else(|| no_job(id))?;
    if job.status.is_open() && job.started_at + LIFETIME < Utc::now() {
        job.status = JobStatus::Aborted;
    }
    Ok(job)
}

fn lock_name(job: &str) -> String {
    format!("(job {job})")
}

async fn save(writer: Writer, job: UploadJob) -> Result<UploadJob> {
    writer.save_upload_job(&job).await?;
    writer.commit().await?;
    Ok(job)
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
