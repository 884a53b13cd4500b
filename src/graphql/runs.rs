//! The record of each ingest.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object};
use chrono::{DateTime, Utc};

use super::changesets::Changeset;
use super::connection::{Connection, Paging};
use super::layers::Layer;
use super::session;
use crate::model::{Result, Run};
use crate::service::Session;

#[derive(Default)]
pub struct RunQuery;

pub struct IngestRun {
    pub session: Arc<Session>,
    pub run: Run,
}

/// How an ingest ended.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
enum RunStatus {
    /// It made a changeset.
    Changed,
    /// Nothing differed.
    Unchanged,
    /// It was refused, and changed nothing.
    Failed,
}

#[Object]
impl RunQuery {
    /// Every ingest but dry runs, newest first; failed ones and those that changed nothing too.
    async fn ingest_runs(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only those into this layer.")] layer: Option<ID>,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> Result<Connection<IngestRun>> {
        let (session, paging) = (Arc::clone(session(ctx)), Paging::new(first, after)?);
        let scope = session.scope(layer.as_ref().map(|id| id.as_str())).await?;
        let page = session.runs(&scope, paging.page()).await?;
        let nodes: Vec<_> =
            page.into_iter().map(|run| (run.key, IngestRun { session: Arc::clone(&session), run })).collect();
        Ok(paging.connection(nodes, async move { session.count_runs(&scope).await }))
    }
}

/// One ingest.
#[Object]
impl IngestRun {
    /// Its ID.
    async fn id(&self) -> ID {
        self.run.key.into()
    }

    /// Its write layer.
    async fn layer(&self) -> Result<Layer> {
        Layer::by_key(&self.session, self.run.layer).await
    }

    /// When the server began on it.
    async fn started_at(&self) -> DateTime<Utc> {
        self.run.started_at
    }

    /// How it ended.
    async fn status(&self) -> RunStatus {
        match (&self.run.error, &self.run.changeset) {
            (Some(_), _) => RunStatus::Failed,
            (None, Some(_)) => RunStatus::Changed,
            (None, None) => RunStatus::Unchanged,
        }
    }

    /// Why it failed.
    async fn error(&self) -> Option<&str> {
        self.run.error.as_deref()
    }

    /// What it changed.
    async fn changeset(&self) -> Option<Changeset> {
        self.run.changeset.clone().map(|changeset| Changeset::new(&self.session, changeset))
    }
}
