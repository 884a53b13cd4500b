//! What callers can do: authorize, lock, load, plan, apply.
//!
//! Every route opens a [`Session`] for its [`Caller`]. The store is private to this module, so there
//! is no way around it.

mod access;
mod backup;
mod changes;
mod cis;
mod contexts;
mod edit;
mod export;
mod failures;
mod feed;
mod files;
mod forget;
mod history;
mod ingest;
mod integrations;
mod layers;
mod ledger;
mod merge;
mod metrics;
mod options;
mod reconcile;
mod search;
mod seen;
mod survey;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod tokens;
mod traverse;
mod uploads;
mod write;

use std::sync::Arc;

use foldhash::HashMap;
use tokio::sync::{Mutex, OnceCell, OwnedSemaphorePermit, RwLock, SetOnce};

pub use access::Caller;
pub use backup::copy_database;
pub use changes::{ChangeCursor, ChangeItem, OwnedValue};
pub use cis::{Batch, Ci, RelationQuery, RelationView};
pub use files::FileOptions;
pub use history::HistoryCursor;
pub use ingest::{Report, SCAN_MEMORY_DAYS};
pub use layers::{LayerPatch, no_changeset};
pub use options::IngestOptions;
pub use search::{CiCursor, Order, Search};
pub use seen::{Expired, Expiry, Source};
pub use traverse::Walk;
pub use write::LayerChange;

pub use crate::store::{IssueFilter, Moment, Pruned};

use crate::model::{Changeset, Error, Layer, LayerKey, LayerStanding, Result, Revision};
use crate::steps::Integration;
use crate::store::{Reader, Store};

#[derive(Clone)]
pub struct Service {
    store: Store,
    integrations: Arc<[Arc<Integration>]>,
    feed: Arc<feed::Feed>,
    metrics: Arc<metrics::Metrics>,
    stopping: Arc<SetOnce<()>>,
    /// Work that outlives its request holds this for reading, so that closing can wait for it.
    background: Arc<RwLock<()>>,
}

/// One caller's access. All its reads see the moment of its first; [`Session::fresh`] moves on.
pub struct Session {
    service: Service,
    caller: Caller,
    /// The request's share of the memory for bodies. Work that outlives the request keeps it.
    room: Arc<Mutex<Vec<OwnedSemaphorePermit>>>,
    reader: OnceCell<Reader>,
    layers: OnceCell<Vec<Arc<Layer>>>,
    latest_changesets: OnceCell<HashMap<(LayerKey, Revision), Changeset>>,
    standings: OnceCell<HashMap<LayerKey, LayerStanding>>,
}

impl Service {
    pub async fn open(database: &str, integrations: Vec<Integration>) -> anyhow::Result<Self> {
        let store = Store::open(database).await?;
        anyhow::ensure!(!store.is_unfinished_copy().await?, backup::UNFINISHED_COPY);
        Ok(Self {
            store,
            integrations: integrations.into_iter().map(Arc::new).collect(),
            feed: Arc::default(),
            metrics: Arc::default(),
            stopping: Arc::default(),
            background: Arc::default(),
        })
    }

    /// Ends the work that would otherwise go on for long. Running ingests finish.
    pub fn stop(&self) {
        self.stopping.set(()).ok();
    }

    pub async fn close(self) {
        self.stop();
        let _idle = self.background.write().await;
        self.store.close().await;
    }

    /// Succeeds when the database answers.
    pub async fn health(&self) -> Result<()> {
        self.store.ping().await
    }

    pub fn session(&self, caller: Caller) -> Arc<Session> {
        self.session_in(Arc::default(), caller)
    }

    fn session_in(&self, room: Arc<Mutex<Vec<OwnedSemaphorePermit>>>, caller: Caller) -> Arc<Session> {
        Arc::new(Session {
            service: self.clone(),
            caller,
            room,
            reader: OnceCell::new(),
            layers: OnceCell::new(),
            latest_changesets: OnceCell::new(),
            standings: OnceCell::new(),
        })
    }
}

impl Session {
    /// A session of the same caller that sees all writes so far.
    pub fn fresh(&self) -> Arc<Self> {
        self.service.session_in(Arc::clone(&self.room), self.caller.clone())
    }

    /// Holds the permit until this session and all that came from it have ended.
    pub async fn hold(&self, permit: OwnedSemaphorePermit) {
        self.room.lock().await.push(permit);
    }

    async fn reader(&self) -> Result<&Reader> {
        self.reader.get_or_try_init(|| self.service.store.read()).await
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
