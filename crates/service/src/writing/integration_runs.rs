//! The server's runs of its integrations, as jobs.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use stratigraph_model::{Code, Error, IntegrationRun, Message, Page, Result, SourceKind, StepResult, Time};
use stratigraph_sources::entities::Harvest;
use stratigraph_steps::{Consent, Integration, Part, Run};
use stratigraph_store::{Reader, Writer};

use crate::administration::layers::find;
use crate::jobs::{Job, Lease};
use crate::{Caller, IngestOptions, LayerPatch, LayerWriter, Report, Service, Session};

/// How often a run stores how far its steps have come.
const PROGRESS: Duration = Duration::from_secs(5);

/// What holds for one run alone.
#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    pub consent: Consent,
    pub max_removal_percent: Option<f64>,
}

pub struct RunJob {
    integration: Arc<Integration>,
    /// The time on the schedule, for which only one of all servers may run it.
    slot: Option<Time>,
    options: RunOptions,
    author: String,
    /// Once it has begun.
    pub record: Option<IntegrationRun>,
}

/// A run whose server died. It shows in that nobody holds its lease.
pub struct AbandonedRun(Arc<Integration>);

impl RunJob {
    /// `writer` proves the right to start it.
    pub fn on_request(writer: &LayerWriter, integration: Arc<Integration>, options: RunOptions) -> Self {
        Self { integration, slot: None, options, author: writer.session().caller().name.clone(), record: None }
    }

    /// Stores that it is running.
    pub async fn begin(&mut self, lease: &Lease) -> Result<IntegrationRun> {
        let integration = &self.integration;
        end_abandoned_run(lease, integration).await?;
        // An integration that never succeeds is a source too, and its failures need a layer to show in.
        let operator = self.operator(lease.service());
        if find(&lease.service().store.read().await?.layers().await?, integration.layer()).is_err() {
            operator.admin()?.upsert_layer(integration.layer(), LayerPatch::default()).await?;
        }
        let pending =
            integration.declarations().map(|step| StepResult { id: step.id.to_owned(), ..StepResult::default() });
        let writer = lease.lock().await?;
        let record = writer.start_integration_run(integration.id(), self.slot, pending.collect()).await?;
        writer.commit().await?;
        Ok(self.record.insert(record).clone())
    }

    /// A run must join the same CIs whoever starts it, so it has the grants of the operator who wrote its file.
    fn operator(&self, service: &Service) -> Arc<Session> {
        service.session(Caller::admin(&self.author))
    }

    /// Leaves the outcome in `record`. It has an error only if no part was ingested.
    async fn ingest_parts(&self, lease: &Lease, record: &mut IntegrationRun) -> Result<()> {
        let parts = match self.integration.parts().await {
            Ok(parts) => parts,
            Err(error) => return self.ingest(lease.service(), &self.integration, Err(error)).await.map(drop),
        };
        let mut first_failure = None;
        let mut has_ingested = false;
        for part in parts.iter().filter(|part| part.superseded_by.is_none()) {
            match self.ingest_part(lease, part, record).await {
                Ok(mut report) => {
                    has_ingested = true;
                    record.is_partial |= report.is_partial;
                    record.changeset = report.changeset.take().or(record.changeset.take());
                }
                Err(error) => _ = first_failure.get_or_insert(error),
            }
            if lease.service().stopping.initialized() {
                first_failure.get_or_insert_with(stopped);
                break;
            }
        }
        record.is_partial |= has_ingested && first_failure.is_some();
        first_failure.filter(|_| !has_ingested).map_or(Ok(()), Err)
    }

    /// Adds its steps' results to those in `record`.
    async fn ingest_part(&self, lease: &Lease, part: &Part, record: &mut IntegrationRun) -> Result<Report> {
        let service = lease.service();
        let in_part = |error: Error| if part.title.is_empty() { error } else { error.at(&part.title) };
        let prepared = tokio::select! {
            prepared = part.prepare() => prepared,
            () = service.stopped() => Err(stopped()),
        };
        let run = match prepared.and_then(|prepared| Run::new(prepared, &[])) {
            Ok(run) => run,
            Err(error) => return self.ingest(service, &self.integration, Err(in_part(error))).await,
        };
        let harvest = tokio::select! {
            harvest = run.execute(self.options.consent) => harvest,
            never = keep_saving_progress(lease, &run, record) => never,
            () = service.stopped() => Err(stopped()),
        };
        record.steps = added_up(&record.steps, &run);
        // This also makes sure that the lease is still ours.
        save(lease, record).await?;
        self.ingest(service, run.integration(), harvest.map_err(in_part)).await
    }

    /// A harvest that is an error leaves a failed run of the layer.
    async fn ingest(&self, service: &Service, integration: &Integration, harvest: Result<Harvest>) -> Result<Report> {
        let options = IngestOptions {
            source: SourceKind::Integration,
            read_layers: harvest.as_ref().ok().map(|harvest| harvest.read_layers.clone()),
            allow_empty: self.options.consent.allows_empty,
            max_removal_percent: self.options.max_removal_percent.or(integration.max_removal_percent()),
            // A payload has its own. This tells which part of the source has failed, if there is none.
            extent: if harvest.is_err() { integration.extent() } else { Default::default() },
            ..IngestOptions::default()
        };
        self.operator(service).writer(integration.layer())?.ingest(options, harvest.map(|it| it.payload)).await
    }
}

fn stopped() -> Error {
    Error::new(Code::Unavailable, "the server was stopped")
}

/// The results of the earlier parts, with those of this one.
fn added_up(earlier: &[StepResult], run: &Run) -> Vec<StepResult> {
    earlier.iter().zip(run.results()).map(|(earlier, own)| earlier.clone().and(own)).collect()
}

impl Job for RunJob {
    const POLL: Duration = Duration::from_millis(250);

    async fn due(service: &Service, since_last_poll: Range<Time>) -> Result<Vec<Self>> {
        let scheduled = |integration: &Arc<Integration>| {
            let slot = integration.schedule()?.slot_in(&since_last_poll)?;
            let author = "schedule".to_owned();
            Some(Self {
                integration: Arc::clone(integration),
                slot: Some(slot),
                options: RunOptions::default(),
                author,
                record: None,
            })
        };
        Ok(service.integrations().iter().filter_map(scheduled).collect())
    }

    fn name(&self) -> String {
        job_name(&self.integration)
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        // Another server may have made a whole run for this slot before we came to take the lease.
        if let Some(slot) = self.slot
            && lease.service().store.read().await?.has_integration_run_for(self.integration.id(), slot).await?
        {
            return Ok(Duration::ZERO);
        }
        let mut record = match self.record.clone() {
            Some(record) => record,
            None => self.begin(lease).await?,
        };
        record.error = self.ingest_parts(lease, &mut record).await.err().map(|error| error.message());
        record.finished_at = Some(Utc::now());
        self.record = Some(record);
        Ok(Duration::ZERO)
    }

    async fn finish(&self, writer: &Writer) -> Result<()> {
        let Some(record) = &self.record else { return Ok(()) };
        Ok(writer.save_integration_run(record).await?)
    }
}

impl Job for AbandonedRun {
    const POLL: Duration = Duration::from_secs(5);

    async fn due(service: &Service, _: Range<Time>) -> Result<Vec<Self>> {
        Ok(service.integrations().into_iter().map(Self).collect())
    }

    fn name(&self) -> String {
        job_name(&self.0)
    }

    async fn has_work(&self, service: &Service) -> Result<bool> {
        Ok(unfinished_run(&service.store.read().await?, &self.0).await?.is_some())
    }

    async fn run(&mut self, lease: &Lease) -> Result<Duration> {
        end_abandoned_run(lease, &self.0).await.map(|()| Duration::ZERO)
    }
}

/// A crashed run is a failed run, of its integration and of its layer.
async fn end_abandoned_run(lease: &Lease, integration: &Integration) -> Result<()> {
    let service = lease.service();
    let Some(run) = unfinished_run(&service.store.read().await?, integration).await? else { return Ok(()) };
    let cause = Message::from("its server stopped before it ended");
    // Its layer may have been deleted meanwhile.
    service.record_failure(integration.layer(), &integration.extent(), run.started_at, &cause).await.ok();
    save(lease, &IntegrationRun { finished_at: Some(Utc::now()), error: Some(cause), ..run }).await
}

async fn unfinished_run(reader: &Reader, integration: &Integration) -> Result<Option<IntegrationRun>> {
    let latest = reader.integration_runs(integration.id(), Page::first(1)).await?.pop();
    Ok(latest.filter(|run| run.finished_at.is_none()))
}

async fn keep_saving_progress<T>(lease: &Lease, run: &Run, record: &IntegrationRun) -> T {
    loop {
        tokio::time::sleep(PROGRESS).await;
        // The lease itself notices when it is lost.
        save(lease, &IntegrationRun { steps: added_up(&record.steps, run), ..record.clone() }).await.ok();
    }
}

async fn save(lease: &Lease, record: &IntegrationRun) -> Result<()> {
    let writer = lease.lock().await?;
    writer.save_integration_run(record).await?;
    Ok(writer.commit().await?)
}

fn job_name(integration: &Integration) -> String {
    format!("integration {}", integration.id())
}
