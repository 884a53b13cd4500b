//! Issues.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, Object};
use chrono::{DateTime, Utc};
use stratigraph_model::{self as model, StoredIssue};
use stratigraph_service::{IssueFilter, Viewer};

use crate::graphql::connection::{Connection, Paging};
use crate::graphql::enums::IssueKind;
use crate::graphql::objects::Layer;
use crate::graphql::{FieldResult, chosen_layers, viewer};

#[derive(Default)]
pub struct IssueQuery;

pub struct Issue {
    pub viewer: Arc<Viewer>,
    pub layer: Arc<model::Layer>,
    pub stored: StoredIssue,
}

/// Whether an issue still holds.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
enum IssueState {
    /// The last successful ingest that covered it raised it.
    #[default]
    Open,
    /// A later ingest covered it, and did not raise it.
    Resolved,
}

#[Object]
impl IssueQuery {
    /// Issues, oldest first.
    async fn issues(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only those of this layer.")] layer: Option<ID>,
        #[graphql(desc = "Only those of these layers.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Only those of this kind.")] kind: Option<IssueKind>,
        #[graphql(desc = "Only those that concern this CI.")] ci: Option<ID>,
        #[graphql(desc = "The open ones, or the resolved.", default)] state: IssueState,
        #[graphql(desc = "The size of the page.", default = 100)] first: i32,
        #[graphql(desc = "The `endCursor` of the page before.")] after: Option<String>,
    ) -> FieldResult<Connection<Issue>> {
        let viewer = viewer(ctx);
        let paging = Paging::new(first, after)?;
        let filter = IssueFilter {
            layers: viewer.scope(chosen_layers(layer, layers)?.as_deref()).await?,
            kind: kind.map(Into::into),
            ci: ci.map(|id| id.parse()).transpose()?,
            resolved: state == IssueState::Resolved,
        };
        let mut nodes = Vec::new();
        for stored in viewer.issues(&filter, paging.page()).await? {
            let layer = viewer.layer(stored.layer).await?;
            nodes.push((stored.key, Issue { viewer: Arc::clone(&viewer), layer, stored }));
        }
        Ok(paging.connection(nodes, async move { viewer.count_issues(&filter).await }))
    }
}

/// A problem that did not stop an ingest. It stays open while the layer's ingests raise it.
#[Object]
impl Issue {
    /// What kind of problem it is.
    async fn kind(&self) -> IssueKind {
        self.stored.issue.kind.into()
    }

    /// What it is about: a tempID, `tempID/attribute`, or a relation's three fields.
    async fn subject(&self) -> &str {
        &self.stored.issue.subject
    }

    /// What happened, and what to do about it.
    async fn message(&self) -> String {
        self.stored.issue.message.text()
    }

    /// The layer whose ingest raised it.
    async fn layer(&self) -> Layer {
        Layer::new(&self.viewer, Arc::clone(&self.layer))
    }

    /// The CIs concerned, at most ten.
    #[graphql(name = "ciIDs")]
    async fn ci_ids(&self) -> Vec<ID> {
        self.stored.issue.cis.iter().map(ID::from).collect()
    }

    /// When it was opened.
    async fn first_seen_at(&self) -> DateTime<Utc> {
        self.stored.first_seen_at
    }

    /// When an ingest no longer raised it; null while it is open.
    async fn resolved_at(&self) -> Option<DateTime<Utc>> {
        self.stored.resolved_at
    }
}
