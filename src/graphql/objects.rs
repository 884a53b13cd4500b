//! Layers, changesets and runs, which lead to each other in the schema.
//!
//! They are declared here, apart from their fields, so that the files with those fields need not know each other.

use std::sync::Arc;

use async_graphql::ID;
use stratigraph_model::{self as model, LayerKey, Result};
use stratigraph_service::{Viewer, no_changeset};

pub struct Layer {
    pub viewer: Arc<Viewer>,
    pub layer: Arc<model::Layer>,
}

pub struct Changeset {
    pub viewer: Arc<Viewer>,
    pub changeset: model::Changeset,
}

pub struct IngestRun {
    pub viewer: Arc<Viewer>,
    pub run: model::Run,
}

impl Layer {
    pub fn new(viewer: &Arc<Viewer>, layer: Arc<model::Layer>) -> Self {
        Self { viewer: Arc::clone(viewer), layer }
    }

    pub async fn by_key(viewer: &Arc<Viewer>, key: LayerKey) -> Result<Self> {
        Ok(Self::new(viewer, viewer.layer(key).await?))
    }
}

impl Changeset {
    pub fn new(viewer: &Arc<Viewer>, changeset: model::Changeset) -> Self {
        Self { viewer: Arc::clone(viewer), changeset }
    }
}

pub fn changeset_number(id: &ID) -> Result<i64> {
    id.parse().map_err(|_| no_changeset(id))
}
