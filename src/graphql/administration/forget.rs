//! The mutations that cannot be undone.

use async_graphql::{Context, ID, Object, SimpleObject};
use chrono::{DateTime, Utc};

use crate::graphql::{FieldResult, session};

#[derive(Default)]
pub struct ForgetMutation;

/// How much was pruned.
#[derive(SimpleObject)]
struct Pruned {
    /// Changesets whose changes are gone. Their time, author and counts stay.
    changesets: usize,
    /// Records of ingests and of integrations' runs.
    runs: usize,
    /// Resolved issues.
    issues: usize,
}

#[Object]
impl ForgetMutation {
    /// Deletes a layer with its history, issues and runs, for good. Gives its ID.
    async fn delete_layer(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The layer's ID.")] id: ID,
        #[graphql(desc = "Deletes it even if it is not empty. Without it, that is a `CONFLICT`.", default)]
        with_content: bool,
    ) -> FieldResult<ID> {
        Ok(session(ctx).admin()?.delete_layer(&id, with_content).await.map(|()| id)?)
    }

    /// Forgets old history, runs and resolved issues, for good. The present and later times read as before.
    async fn prune(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The earliest time that stays readable.")] before: DateTime<Utc>,
        #[graphql(desc = "Only counts.", default)] dry_run: bool,
    ) -> FieldResult<Pruned> {
        let pruned = session(ctx).admin()?.prune(before, dry_run).await?;
        Ok(Pruned { changesets: pruned.changesets, runs: pruned.runs, issues: pruned.issues })
    }
}
