//! Runs the server's integrations, on request and on their schedules.

use std::sync::Arc;
use std::time::Duration;

use chrono::Utc;
use stratigraph_model::{Changeset, Code, Error, IntegrationRun, Page, Result, Time, quoted};
use stratigraph_steps::{Integration, Run};
use stratigraph_store::Writer;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::{Caller, IngestOptions, LayerWriter, SCAN_MEMORY_DAYS, Service, Session, Viewer};

/// How often a run stores its progress, which also renews its lease.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// A run that goes on whether or not anyone waits for it.
pub struct Started {
    pub run: IntegrationRun,
    finished: JoinHandle<IntegrationRun>,
    session: Arc<Session>,
}

impl Started {
    /// Waits for the run to end.
    pub async fn finished(self) -> Result<IntegrationRun> {
        let mut run = self.finished.await.map_err(Error::internal)?;
        self.session.viewer().conceal_in_runs(std::slice::from_mut(&mut run)).await?;
        Ok(run)
    }
}

impl Service {
    pub fn start_schedules(&self) {
        let service = self.clone();
        tokio::spawn(async move {
            tokio::select! {
                () = service.keep_expiring_jobs() => {}
                _ = service.stopping.wait() => {}
            }
        });
        for integration in self.integrations.iter().filter(|it| it.schedule().is_some()) {
            let service = self.clone();
            let integration = Arc::clone(integration);
            tokio::spawn(async move {
                tokio::select! {
                    () = service.follow_schedule(&integration) => {}
                    _ = service.stopping.wait() => {}
                }
            });
        }
    }

    async fn follow_schedule(&self, integration: &Integration) {
        while let Some(slot) = integration.next_run_after(Utc::now()) {
            while let Ok(wait) = (slot - Utc::now()).to_std() {
                // Short naps follow the clock when it is set, or the machine was suspended.
                sleep(wait.min(Duration::from_secs(60))).await;
            }
            match self.session(Caller::admin("schedule")).start_integration(integration.id(), Some(slot)).await {
                Err(error) if error.code != Code::Conflict => {
                    tracing::error!(integration.id = integration.id(), %error, "cannot start")
                }
                _ => {}
            }
        }
    }

    async fn lock_runs(&self, integration: &Integration) -> Result<Writer> {
        Ok(self.store.write(&[&format!("(integration {})", integration.id())], &[]).await?)
    }

    async fn save_run(&self, integration: &Integration, record: &IntegrationRun) -> Result<()> {
        let writer = self.lock_runs(integration).await?;
        writer.save_integration_run(record).await?;
        Ok(writer.commit().await?)
    }
}

impl Viewer {
    pub fn integrations(&self) -> impl Iterator<Item = &Arc<Integration>> {
        self.session().integrations()
    }

    pub async fn integration_runs(&self, integration: &Integration, page: Page) -> Result<Vec<IntegrationRun>> {
        let mut runs = self.reader().await?.integration_runs(integration.id(), page).await?;
        self.conceal_in_runs(&mut runs).await?;
        Ok(runs)
    }

    /// A run has the grants of the operator, so its error may name CIs that this caller may not know.
    async fn conceal_in_runs(&self, runs: &mut [IntegrationRun]) -> Result<()> {
        self.conceal_cis(runs.iter_mut().filter_map(|run| run.error.as_mut()).collect(), Vec::new()).await
    }

    pub async fn count_integration_runs(&self, integration: &Integration) -> Result<usize> {
        Ok(self.reader().await?.count_integration_runs(integration.id()).await?)
    }
}

impl Session {
    fn integrations(&self) -> impl Iterator<Item = &Arc<Integration>> {
        self.service.integrations.iter().filter(|integration| self.may_read(integration.layer()))
    }

    /// `slot` is the time on the schedule, for which only one of all servers may run it.
    pub async fn start_integration(self: &Arc<Self>, id: &str, slot: Option<Time>) -> Result<Started> {
        let unknown = || Error::new(Code::NotFound, format_args!("there is no integration {}", quoted(id)));
        let integration = Arc::clone(self.integrations().find(|it| it.id() == id).ok_or_else(unknown)?);
        self.writer(integration.layer())?.start_run(integration, slot).await
    }
}

impl LayerWriter {
    async fn start_run(&self, integration: Arc<Integration>, slot: Option<Time>) -> Result<Started> {
        let run = Run::new(Arc::clone(&integration), &[])?;
        // A run must join the same CIs whoever starts it, so it has the grants of the operator who wrote its file.
        let author = &self.session().caller().name;
        let operator = self.service().session(Caller::admin(author)).writer(self.layer())?;
        let busy = Arc::clone(&self.service().background).read_owned().await;
        let writer = self.service().lock_runs(&integration).await?;
        let started = writer.start_integration_run(integration.id(), slot, run.results()).await?;
        writer.commit().await?;

        let mut record = started.clone();
        let finished = tokio::spawn(async move {
            match operator.carry_out(&integration, &run, &record).await {
                Ok(changeset) => record.changeset = changeset,
                Err(error) => {
                    tracing::warn!(integration.id = integration.id(), error = error.to_string(), "the run failed");
                    record.error = Some(error.message());
                }
            }
            (record.steps, record.finished_at) = (run.results(), Some(Utc::now()));
            // If this fails, the lease runs out instead.
            operator.service().save_run(&integration, &record).await.ok();
            drop(busy);
            record
        });
        Ok(Started { run: started, finished, session: Arc::clone(self.session()) })
    }

    async fn carry_out(
        &self,
        integration: &Integration,
        run: &Run,
        record: &IntegrationRun,
    ) -> Result<Option<Changeset>> {
        let renew = async || {
            self.service().save_run(integration, &IntegrationRun { steps: run.results(), ..record.clone() }).await
        };
        let keep_lease = async {
            loop {
                sleep(HEARTBEAT).await;
                if let Some(lost) = renew().await.err().filter(|error| error.code == Code::Conflict) {
                    return lost;
                }
            }
        };
        let work = async {
            let harvest = tokio::select! {
                harvest = run.execute(false) => harvest,
                _ = self.service().stopping.wait() => Err(Error::new(Code::Unavailable, "the server was stopped")),
            };
            if let Err(error) = &harvest {
                // A first run has no layer yet. Its failure is among the integration's own runs.
                self.service().record_failure(integration.layer(), record.started_at, &error.message()).await.ok();
            }
            let harvest = harvest?;
            renew().await?;
            let options = IngestOptions {
                read_layers: Some(harvest.read_layers),
                create_layer: true,
                remember_days: SCAN_MEMORY_DAYS,
                layer_removal_percent: harvest.layer_removal_percent,
                ..IngestOptions::default()
            };
            Ok(self.ingest(options, Ok(harvest.payload)).await?.changeset.take())
        };
        tokio::select! {
            lost = keep_lease => Err(lost),
            outcome = work => outcome,
        }
    }
}
