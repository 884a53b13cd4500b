//! A service on an empty database.

#![allow(clippy::unwrap_used, reason = "a test that cannot set up its service has failed")]

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use stratigraph_model::{LayerStatus, Payload, Result};
use stratigraph_plan::testing::LAYERS;
use stratigraph_steps::Integration;
use stratigraph_store::testing::{TestDatabase, execute};

use super::administration::layers::find;
use super::{
    Admin, Caller, IngestOptions, LayerChange, LayerEditor, LayerPatch, LayerWriter, Limits, Report, Service, Session,
    Viewer,
};

pub struct TestService {
    pub service: Service,
    pub statements: Arc<AtomicUsize>,
    pub database: TestDatabase,
}

impl TestService {
    /// It has the layers `a`, `b` and `c`.
    pub async fn start() -> Self {
        Self::with(Vec::new()).await
    }

    pub async fn with(integrations: Vec<Integration>) -> Self {
        let database = TestDatabase::new();
        let mut service = Service::open(&database.url, Limits::default()).await.unwrap();
        service.set_integrations(integrations.into_iter().map(Arc::new).collect());
        let test = Self { statements: service.store.count_statements(), service, database };
        for layer in LAYERS {
            test.admin().upsert_layer(layer, LayerPatch::default()).await.unwrap();
        }
        test
    }

    pub async fn copy_of(source: &str) -> Self {
        let database = TestDatabase::new();
        super::copy_database(source, &database.url).await.unwrap();
        Self {
            service: Service::open(&database.url, Limits::default()).await.unwrap(),
            statements: Arc::default(),
            database,
        }
    }

    /// A second server on the same database, with a cache of so many bytes.
    pub async fn twin(&self, cache: usize) -> Service {
        Service::open(&self.database.url, Limits { cache, ..Limits::default() }).await.unwrap()
    }

    pub fn let_days_pass(&self, days: i64) {
        let sql = format!("UPDATE changeset SET created_at = created_at - {}", days * 86_400_000_000);
        execute(&self.database.url, &sql);
    }

    pub fn session(&self) -> Arc<Session> {
        self.service.session(Caller::admin("test"))
    }

    pub fn viewer(&self) -> Arc<Viewer> {
        self.session().viewer()
    }

    pub fn writer(&self, layer: &str) -> LayerWriter {
        self.session().writer(layer).unwrap()
    }

    pub fn editor(&self, layer: &str) -> LayerEditor {
        self.session().editor(layer).unwrap()
    }

    pub fn admin(&self) -> Admin {
        self.session().admin().unwrap()
    }

    pub async fn status(&self, layer: &str) -> LayerStatus {
        let viewer = self.viewer();
        viewer.layer_status(find(viewer.layers().await.unwrap(), layer).unwrap()).await.unwrap()
    }

    pub async fn revert(&self, changeset: i64, include_later: bool) -> Result<LayerChange> {
        self.session().editor_of_changeset(changeset).await?.revert(changeset, include_later, false).await
    }

    pub async fn ingest(&self, layer: &str, reads: &[&str], payload: &Payload) -> Result<Report> {
        let read_layers = Some(reads.iter().map(|id| (*id).to_owned()).collect());
        let options = IngestOptions { read_layers, ..IngestOptions::default() };
        self.writer(layer).ingest(options, Ok(payload.clone())).await
    }
}
