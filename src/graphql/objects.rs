//! Layers, changesets and runs, which lead to each other in the schema.
//!
//! They are declared here, apart from their fields, so that the files with those fields need not know each other.

use std::sync::Arc;

use async_graphql::ID;
use stratigraph_model::{self as model, LayerKey, Result};
use stratigraph_service::{Session, no_changeset};

pub struct Layer {
    pub session: Arc<Session>,
    pub layer: Arc<model::Layer>,
}

pub struct Changeset {
    pub session: Arc<Session>,
    pub changeset: model::Changeset,
}

pub struct IngestRun {
    pub session: Arc<Session>,
    pub run: model::Run,
}

impl Layer {
    pub fn new(session: &Arc<Session>, layer: Arc<model::Layer>) -> Self {
        Self { session: Arc::clone(session), layer }
    }

    pub async fn by_key(session: &Arc<Session>, key: LayerKey) -> Result<Self> {
        Ok(Self::new(session, session.layer(key).await?))
    }
}

impl Changeset {
    pub fn new(session: &Arc<Session>, changeset: model::Changeset) -> Self {
        Self { session: Arc::clone(session), changeset }
    }
}

pub fn changeset_number(id: &ID) -> Result<i64> {
    id.parse().map_err(|_| no_changeset(id))
}
