//! Work that is done once, on one of the servers: scheduled runs, webhooks' calls, expiry and the like.
//!
//! Each server asks each sort of [`Job`] what is due. Whichever server first takes a job's [`Lease`] does it, and
//! renews the lease meanwhile. If that server dies, the lease runs out, and the job is due again for all.

mod lease;

use std::ops::Range;
use std::time::Duration;

use chrono::Utc;
use foldhash::{HashMap, HashSet};
use stratigraph_model::{Result, Time};
use stratigraph_store::Writer;
use tokio::task::JoinHandle;

pub use self::lease::{Lease, lock_of};
use crate::Service;
use crate::administration::webhooks::{Delivery, Watch};
use crate::curation::expiry::ScheduledExpiry;
use crate::curation::reconcile::ScheduledReconcile;
use crate::writing::integration_runs::{AbandonedRun, RunJob};
use crate::writing::uploads::OverdueUpload;

pub trait Job: Send + Sync + Sized + 'static {
    /// How often each server asks what is due.
    const POLL: Duration;
    /// How long after its server's death it can be done by another.
    const LEASE: Duration = Duration::from_secs(120);
    /// How long it rests after [`Self::run`] has failed.
    const REST_AFTER_FAILURE: Duration = Duration::ZERO;

    /// Those that may have work. `since_last_poll` is for jobs that follow a schedule.
    fn due(service: &Service, since_last_poll: Range<Time>) -> impl Future<Output = Result<Vec<Self>>> + Send;

    /// Two jobs with one name never run at once.
    fn name(&self) -> String;

    /// Taking a lease is a write, so this is asked first.
    fn has_work(&self, _: &Service) -> impl Future<Output = Result<bool>> + Send {
        async { Ok(true) }
    }

    /// It is dropped midway if its lease is lost. Gives how long it then rests.
    fn run(&mut self, lease: &Lease) -> impl Future<Output = Result<Duration>> + Send;

    /// Stores how it has ended, in the transaction that gives the lease up.
    fn finish(&self, _: &Writer) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}

impl Service {
    /// They go on until the service is stopped.
    pub fn start_jobs(&self) {
        self.keep_doing::<RunJob>();
        self.keep_doing::<AbandonedRun>();
        self.keep_doing::<OverdueUpload>();
        self.keep_doing::<Watch>();
        self.keep_doing::<Delivery>();
        self.keep_doing::<ScheduledExpiry>();
        self.keep_doing::<ScheduledReconcile>();
    }

    fn keep_doing<J: Job>(&self) {
        let service = self.clone();
        tokio::spawn(async move {
            let mut running: HashMap<String, JoinHandle<()>> = HashMap::default();
            let mut last_poll = Utc::now();
            while !service.stopping.initialized() {
                running.retain(|_, task| !task.is_finished());
                let now = Utc::now();
                // The store has logged an outage, and the next look may succeed.
                for job in service.free_jobs::<J>(last_poll..now).await.unwrap_or_default() {
                    running.entry(job.name()).or_insert_with(|| service.start_job(job));
                }
                last_poll = now;
                tokio::time::sleep(J::POLL).await;
            }
        });
    }

    async fn free_jobs<J: Job>(&self, since_last_poll: Range<Time>) -> Result<Vec<J>> {
        let mut jobs = J::due(self, since_last_poll).await?;
        if !jobs.is_empty() {
            let leases = self.store.check().await?.leases().await?.into_iter();
            let busy: HashSet<String> = leases.filter(|it| it.busy_until > Utc::now()).map(|it| it.job).collect();
            jobs.retain(|job| !busy.contains(&job.name()));
        }
        Ok(jobs)
    }

    fn start_job<J: Job>(&self, job: J) -> JoinHandle<()> {
        let name = job.name();
        let service = self.clone();
        let outcome = self.detach(async move { service.try_job(job).await });
        tokio::spawn(async move {
            if let Err(error) = outcome.await.flatten() {
                tracing::error!(job = name, %error, "cannot start a job");
            }
        })
    }

    /// Does the job, if it has work and no other server is faster.
    pub(crate) async fn try_job<J: Job>(&self, job: J) -> Result<()> {
        if job.has_work(self).await?
            && let Some(lease) = Lease::take(self, &job).await?
        {
            lease.carry_out(job).await;
        }
        Ok(())
    }
}
