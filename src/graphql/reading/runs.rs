//! The record of each ingest.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object};
use chrono::{DateTime, Utc};
use stratigraph_model::{Extent, Message, Scope};
use stratigraph_service::RunFilter;

use crate::graphql::connection::{Connection, Paging};
use crate::graphql::objects::{Changeset, IngestRun, Layer};
use crate::graphql::writing::ingest::ScopeInput;
use crate::graphql::{FieldResult, chosen_layers, session, viewer};

#[derive(Default)]
pub struct RunQuery;

#[derive(Default)]
pub struct RunMutation;

/// How an ingest ended.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum RunStatus {
    /// It made a changeset.
    Changed,
    /// Nothing differed.
    Unchanged,
    /// Its source failed, or its ingest was refused. It changed nothing.
    Failed,
    /// What came was ingested, but its source was not read in full, and the rest was kept.
    Partial,
}

#[Object]
impl RunQuery {
    /// Every ingest but dry runs, newest first; failed ones and those that changed nothing too.
    async fn ingest_runs(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only those into this layer.")] layer: Option<ID>,
        #[graphql(desc = "Only those into these layers.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Only those that failed or were partial.", default)] only_faulty: bool,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<IngestRun>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let layers = viewer.scope(chosen_layers(layer, layers)?.as_deref()).await?;
        let filter = RunFilter { layers, only_faulty };
        let page = viewer.runs(&filter, paging.page()).await?;
        let nodes: Vec<_> =
            page.into_iter().map(|run| (run.key, IngestRun { viewer: Arc::clone(&viewer), run })).collect();
        Ok(paging.connection(nodes, async move { viewer.count_runs(&filter).await }))
    }
}

#[Object]
impl RunMutation {
    /// Records a run that failed before it had anything to ingest, as a `FAILED` run of the layer. Gives the
    /// layer's ID.
    async fn report_failed_run(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer that the run would have written.")] layer: ID,
        #[graphql(desc = "Why it failed. Whoever reads the layer sees this, so it must hold no secret.")] error: String,
        #[graphql(desc = "The part of the layer that it would have replaced, if not all.")] scope: Option<ScopeInput>,
        #[graphql(desc = "It would have been a patch.", default)] patch: bool,
    ) -> FieldResult<ID> {
        let writer = session(ctx).writer(&layer)?;
        let extent = Extent::new(scope.map(Scope::from), patch)?;
        Ok(writer.report_failure(&extent, &error).await.map(|()| layer)?)
    }
}

/// One ingest, or a run of a source that failed before its ingest.
#[Object]
impl IngestRun {
    /// Its ID.
    async fn id(&self) -> ID {
        self.run.key.into()
    }

    /// Its write layer.
    async fn layer(&self) -> FieldResult<Layer> {
        Ok(Layer::by_key(&self.viewer, self.run.layer).await?)
    }

    /// When the server began on it.
    async fn started_at(&self) -> DateTime<Utc> {
        self.run.started_at
    }

    /// How it ended.
    async fn status(&self) -> RunStatus {
        match (&self.run.error, &self.run.changeset) {
            _ if self.run.is_partial => RunStatus::Partial,
            (Some(_), _) => RunStatus::Failed,
            (None, Some(_)) => RunStatus::Changed,
            (None, None) => RunStatus::Unchanged,
        }
    }

    /// Why it failed, or was partial.
    async fn error(&self) -> Option<String> {
        self.run.error.as_ref().map(Message::text)
    }

    /// What it changed.
    async fn changeset(&self) -> Option<Changeset> {
        self.run.changeset.clone().map(|changeset| Changeset::new(&self.viewer, changeset))
    }
}
