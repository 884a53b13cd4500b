//! Live updates.

use std::sync::Arc;

use async_graphql::{Context, ID};
use futures_util::{Stream, TryStreamExt};

use crate::graphql::objects::{Changeset, changeset_number};
use crate::graphql::{FieldResult, ids, session};

pub struct Subscription;

/// Sends events over a WebSocket at `/graphql`, by the protocol `graphql-transport-ws`.
#[async_graphql::Subscription]
impl Subscription {
    /// Each new changeset, in the order of commits, whichever server made it.
    async fn changesets(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Only those of these layers.")] layers: Option<Vec<ID>>,
        #[graphql(desc = "Starts with those after this changeset, so that a client which reconnects misses none.")]
        after: Option<ID>,
    ) -> FieldResult<impl Stream<Item = FieldResult<Changeset>> + use<>> {
        let session = Arc::clone(session(ctx));
        let changesets = session.follow(layers.map(ids), after.as_ref().map(changeset_number).transpose()?).await?;
        Ok(changesets.err_into().map_ok(move |changeset| Changeset::new(&session.viewer(), changeset)))
    }
}
