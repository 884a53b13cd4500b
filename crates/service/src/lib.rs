//! What callers can do: authorize, lock, load, plan, apply.
//!
//! Every route opens a [`Session`] for its [`Caller`]. The store is private to this module, so there
//! is no way around it.

mod access;
mod administration;
mod curation;
mod reading;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod writing;

use std::sync::{Arc, Weak};
use std::time::Duration;

pub use access::Caller;
pub use administration::backup::copy_database;
pub use administration::layers::{LayerPatch, no_changeset};
pub use administration::webhooks::WebhookStatus;
pub use curation::kinds::FindingQuery;
pub use curation::seen::{Expired, Expiry, Source};
use foldhash::HashMap;
pub use reading::change_body::ChangeBody;
pub use reading::changes::{ChangeCursor, ChangeFilter, ChangeItem};
pub use reading::cis::{Ci, RelationView};
pub use reading::history::{HistoryCursor, HistoryEntry};
pub use reading::survey::Duplicates;
pub use reading::traverse::ReachedCi;
pub use reading::typed::Correction;
use stratigraph_model::{Changeset, Error, Layer, LayerKey, LayerStatus, Result, Revision, ViewLayer};
use stratigraph_query::Graph;
use stratigraph_steps::Integration;
pub use stratigraph_store::{IssueFilter, Moment, Pruned, RunFilter};
use stratigraph_store::{Reader, Store};
use tokio::sync::{Mutex, OnceCell, RwLock, SetOnce};
use tokio::time::Instant;
pub use writing::files::FileOptions;
pub use writing::ingest::{Report, SCAN_MEMORY_DAYS};
pub use writing::options::IngestOptions;
pub use writing::write::LayerChange;

/// After a stop, slow clients and queries get this long to end. Ingests that have arrived get as long as they need.
const GRACE: Duration = Duration::from_secs(10);

/// How much memory a service may use, in bytes.
#[derive(Clone, Copy)]
pub struct Memory {
    /// For the views that it keeps.
    pub cache: usize,
    /// For the bodies of running and waiting ingests.
    pub pending: usize,
}

#[derive(Clone)]
pub struct Service {
    store: Store,
    cache: Arc<reading::views::Cache>,
    room: Arc<writing::room::Room>,
    kinds: Arc<curation::kinds::CompiledKinds>,
    integrations: Arc<[Arc<Integration>]>,
    feed: Arc<reading::feed::Feed>,
    metrics: Arc<administration::metrics::Metrics>,
    stopping: Arc<SetOnce<Instant>>,
    /// Work that outlives its request holds this for reading, so that closing can wait for it.
    background: Arc<RwLock<()>>,
}

/// One caller's access. All its reads see the moment of its first; [`Session::fresh`] moves on.
pub struct Session {
    service: Service,
    caller: Caller,
    /// The request's share of the memory for bodies. Work that outlives the request keeps it.
    share: Arc<writing::room::Share>,
    reader: OnceCell<Reader>,
    layers: OnceCell<Vec<Arc<Layer>>>,
    latest_changesets: OnceCell<HashMap<(LayerKey, Revision), Changeset>>,
    layer_statuses: OnceCell<HashMap<LayerKey, LayerStatus>>,
    graphs: std::sync::Mutex<Vec<GraphAtHand>>,
    /// So one request keeps only one core busy.
    turn_to_work: Mutex<()>,
}

/// The graph of the view that has these layers.
type GraphAtHand = (Vec<ViewLayer>, Weak<Graph>);

impl Default for Memory {
    fn default() -> Self {
        Self { cache: 1 << 30, pending: 2 << 30 }
    }
}

impl Service {
    pub async fn open(database: &str, integrations: Vec<Integration>, memory: Memory) -> anyhow::Result<Self> {
        let store = Store::open(database).await?;
        anyhow::ensure!(!store.is_unfinished_copy().await?, administration::backup::UNFINISHED_COPY);
        Ok(Self {
            store,
            cache: Arc::new(reading::views::Cache::new(memory.cache)),
            room: Arc::new(writing::room::Room::new(memory.pending)),
            integrations: integrations.into_iter().map(Arc::new).collect(),
            kinds: Arc::default(),
            feed: Arc::default(),
            metrics: Arc::default(),
            stopping: Arc::default(),
            background: Arc::default(),
        })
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
            work.await
        });
        async { task.await.map_err(Error::internal) }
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

    pub fn session(&self, caller: Caller) -> Arc<Session> {
        self.session_in(Arc::default(), caller)
    }

    fn session_in(&self, share: Arc<writing::room::Share>, caller: Caller) -> Arc<Session> {
        Arc::new(Session {
            service: self.clone(),
            caller,
            share,
            graphs: Default::default(),
            turn_to_work: Mutex::default(),
            reader: OnceCell::new(),
            layers: OnceCell::new(),
            latest_changesets: OnceCell::new(),
            layer_statuses: OnceCell::new(),
        })
    }
}

impl Session {
    /// A session of the same caller that sees all writes so far.
    pub fn fresh(&self) -> Arc<Self> {
        self.service.session_in(Arc::clone(&self.share), self.caller.clone())
    }

    async fn reader(&self) -> Result<&Reader> {
        Ok(self.reader.get_or_try_init(|| self.service.store.read()).await?)
    }
}

/// Runs heavy work on a thread of its own, so that other requests go on meanwhile.
pub async fn compute<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::internal)?
}

/// Freeing a large inventory takes a tenth of a second, for which no caller should wait.
fn drop_later(value: impl Send + 'static) {
    tokio::task::spawn_blocking(move || drop(value));
}
