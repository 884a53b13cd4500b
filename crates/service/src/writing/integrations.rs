//! Lists the server's integrations, and starts one on request.

use std::sync::{Arc, PoisonError};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use stratigraph_model::{Code, Error, IntegrationRun, Page, Result, quoted};
use stratigraph_steps::Integration;

use super::integration_runs::RunJob;
use crate::administration::layers::check_percent;
use crate::jobs::Lease;
use crate::{RunOptions, Service, Session, Viewer};

/// A run that goes on whether or not anyone waits for it.
pub struct Started {
    pub run: IntegrationRun,
    finished: BoxFuture<'static, Result<RunJob>>,
    session: Arc<Session>,
}

impl Started {
    /// Waits for the run to end.
    pub async fn finished(self) -> Result<IntegrationRun> {
        let mut run = self.finished.await?.record.unwrap_or(self.run);
        self.session.viewer().conceal_in_runs(std::slice::from_mut(&mut run)).await?;
        Ok(run)
    }
}

impl Service {
    /// Replaces the server's integrations. A run that has begun goes on as it began.
    pub fn set_integrations(&self, integrations: Vec<Arc<Integration>>) {
        *self.integrations.lock().unwrap_or_else(PoisonError::into_inner) = integrations;
    }

    pub(crate) fn integrations(&self) -> Vec<Arc<Integration>> {
        self.integrations.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Viewer {
    pub fn integrations(&self) -> impl Iterator<Item = Arc<Integration>> {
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
    fn integrations(&self) -> impl Iterator<Item = Arc<Integration>> {
        self.service.integrations().into_iter().filter(|integration| self.may_read(integration.layer()))
    }

    /// Fails with `CONFLICT` while it is running on any server.
    pub async fn start_integration(self: &Arc<Self>, id: &str, options: RunOptions) -> Result<Started> {
        let unknown = || Error::new(Code::NotFound, format_args!("there is no integration {}", quoted(id)));
        let integration = self.integrations().find(|it| it.id() == id).ok_or_else(unknown)?;
        let writer = self.writer(integration.layer())?;
        check_percent(options.max_removal_percent)?;

        let mut job = RunJob::on_request(&writer, integration, options);
        let running = || Error::new(Code::Conflict, format_args!("{id} is already running"));
        let lease = Lease::take(&self.service, &job).await?.ok_or_else(running)?;
        let run = match job.begin(&lease).await {
            Ok(run) => run,
            Err(error) => return lease.give_up(&job, Err(error.clone())).await.and(Err(error)),
        };
        let finished = self.service.detach(lease.carry_out(job)).boxed();
        Ok(Started { run, finished, session: Arc::clone(self) })
    }
}
