//! How a resolver comes by the handles of the request's caller.

use std::sync::Arc;

use async_graphql::Context;
use async_graphql::parser::types::OperationType;
use stratigraph_service::{Session, Viewer};

use super::Request;

pub struct Handles {
    session: Arc<Session>,
    pub kind: OperationType,
    /// All fields of a query share one, and so see the same moment.
    shared_viewer: Option<Arc<Viewer>>,
}

impl Handles {
    pub fn new(session: Arc<Session>, request: &Request) -> Self {
        let shared_viewer = (request.kind == OperationType::Query).then(|| session.viewer());
        Self { session, kind: request.kind, shared_viewer }
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// A mutation gets a new one each time. So it sees its own writes, and holds no snapshot while it waits for a lock.
    pub fn viewer(&self) -> Arc<Viewer> {
        self.shared_viewer.clone().unwrap_or_else(|| self.session.viewer())
    }
}

pub fn session<'a>(ctx: &Context<'a>) -> &'a Arc<Session> {
    ctx.data_unchecked::<Handles>().session()
}

pub fn viewer(ctx: &Context<'_>) -> Arc<Viewer> {
    ctx.data_unchecked::<Handles>().viewer()
}
