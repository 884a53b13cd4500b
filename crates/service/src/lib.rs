//! What callers can do: authorize, lock, load, plan, apply.
//!
//! Every route opens a [`Session`] for its [`Caller`]. That hands out handles such as a [`Viewer`] or an
//! [`Admin`], and the store is private to this crate, so there is no way around them.
//!
//! An `async fn` is compiled in each crate that polls it. So the largest ones here, such as the ingest, return a
//! `BoxFuture`, which has them compiled once and in this crate.

mod access;
mod administration;
mod curation;
mod jobs;
mod reading;
mod resources;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod writing;

use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use access::{Admin, Caller, LayerEditor, LayerWriter, Monitor, Session, Viewer};
pub use administration::backup::copy_database;
pub use administration::erase::{Erased, Erasure};
pub use administration::layers::{LayerPatch, no_changeset};
pub use administration::webhooks::WebhookStatus;
pub use curation::checks::FindingQuery;
pub use curation::correct::{Correction, Corrections, RelationCorrection, Target};
pub use curation::expiry::{Expired, Expiry};
pub use curation::seen::Source;
use foldhash::HashSet;
pub use reading::change_body::ChangeBody;
pub use reading::changes::{ChangeCursor, ChangeFilter, ChangeItem, ChangeSubject, Departure, Excerpt, ValueChange};
pub use reading::cis::Ci;
pub use reading::ends::RelatedCi;
pub use reading::history::{HistoryCursor, HistoryEntry, MergedCi};
pub use reading::relations::RelationView;
pub use reading::silence::Silence;
pub use reading::survey::Duplicates;
pub use reading::table::TableQuestion;
pub use reading::traverse::{ImpactQuery, ReachedCi, Walked};
pub use resources::Limits;
pub use resources::room::Reservation;
use resources::threads::drop_later;
pub use resources::threads::{compute, off_workers};
use stratigraph_model::{Error, Result};
use stratigraph_steps::{Integration, Schedule};
pub use stratigraph_store::ExportTarget;
use stratigraph_store::Store;
pub use stratigraph_store::{IssueFilter, Moment, Pruned, RunFilter, StatedEdge};
use tokio::sync::{RwLock, SetOnce};
use tokio::time::Instant;
pub use writing::files::{FileOptions, FileTarget};
pub use writing::ingest::Report;
pub use writing::integration_runs::RunOptions;
pub use writing::options::IngestOptions;
pub use writing::uploads::JobWriter;
pub use writing::write::LayerChange;

/// After a stop, slow clients and queries get this long to end. Ingests that have arrived get as long as they need.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Service {
    store: Store,
    cache: Arc<reading::views::Cache>,
    limits: Limits,
    room: Arc<resources::room::Room>,
    /// The IDs of the layers that there were when a write last looked.
    seen_layers: Arc<Mutex<HashSet<String>>>,
    kinds: Arc<curation::kinds::CompiledKinds>,
    integrations: Arc<Mutex<Vec<Arc<Integration>>>>,
    reconcile_schedule: Option<Arc<Schedule>>,
    regroupings: Arc<curation::reconcile::WaitingRegroupings>,
    feed: Arc<reading::feed::Feed>,
    metrics: Arc<administration::metrics::Metrics>,
    stopping: Arc<SetOnce<Instant>>,
    /// Work that outlives its request holds this for reading, so that closing can wait for it.
    background: Arc<RwLock<()>>,
}

impl Service {
    pub async fn open(database: &str, limits: Limits) -> anyhow::Result<Self> {
        let store = Store::open(database).await?;
        anyhow::ensure!(!store.is_unfinished_copy().await?, administration::backup::UNFINISHED_COPY);
        Ok(Self {
            store,
            cache: Arc::new(reading::views::Cache::new(limits.cache)),
            limits,
            room: Arc::new(resources::room::Room::new(&limits)),
            integrations: Arc::default(),
            seen_layers: Arc::default(),
            kinds: Arc::default(),
            reconcile_schedule: None,
            regroupings: Arc::default(),
            feed: Arc::default(),
            metrics: Arc::default(),
            stopping: Arc::default(),
            background: Arc::default(),
        })
    }

    /// Has its jobs run `reconcile` at these times.
    #[must_use]
    pub fn reconciling(self, schedule: Option<Schedule>) -> Self {
        Self { reconcile_schedule: schedule.map(Arc::new), ..self }
    }

    /// The same service, whose changesets get a time that is so much earlier, though never one before the latest
    /// changeset's. That gives a new database a past.
    #[must_use]
    pub fn backdated(&self, by: chrono::TimeDelta) -> Self {
        Self { store: self.store.backdated(by), ..self.clone() }
    }

    /// Ends the work that would otherwise go on for long. Running ingests finish.
    pub fn stop(&self) {
        self.stopping.set(Instant::now()).ok();
    }

    pub async fn stopped(&self) {
        self.stopping.wait().await;
    }

    /// Ends a while after [`Self::stop`].
    pub async fn out_of_patience(&self) {
        tokio::time::sleep_until(*self.stopping.wait().await + GRACE).await;
    }

    /// Runs `work` to its end, even if nobody waits for it any more. [`Self::idle`] and closing do wait.
    pub fn detach<F>(&self, work: F) -> impl Future<Output = Result<F::Output>> + use<F>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let background = Arc::clone(&self.background);
        let task = tokio::spawn(async move {
            let _busy = background.read().await;
            off_workers(work).await
        });
        async { task.await.map_err(Error::internal)? }
    }

    pub async fn idle(&self) {
        // Waiting for the lock would keep running work from beginning more of its own.
        while self.background.try_write().is_err() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub async fn close(self) {
        self.stop();
        self.idle().await;
        self.store.close().await;
    }

    /// Succeeds when the database answers.
    pub async fn health(&self) -> Result<()> {
        Ok(self.store.ping().await?)
    }
}
