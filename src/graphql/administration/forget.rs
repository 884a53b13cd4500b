//! The mutations that cannot be undone.

use async_graphql::{Context, ID, Object, SimpleObject};
use chrono::{DateTime, Utc};

use stratigraph_service::Erasure;

use crate::graphql::objects::Changeset;
use crate::graphql::{FieldResult, session, viewer};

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

/// What an erasure took out, or in a dry run would take out.
#[derive(SimpleObject)]
struct ErasureReport {
    /// The layers that had a value.
    #[graphql(name = "layerIDs")]
    layer_ids: Vec<ID>,
    /// How many CIs had one.
    ci_count: usize,
    /// How many values, present and past.
    value_count: usize,
    /// How many issues and errors of runs quoted one, or named the attribute.
    message_count: usize,
    /// The other attributes of those CIs that have or had one of the values too, and which this does not erase.
    copies: Vec<String>,
    /// Its record in each of those layers. A dry run has none.
    changesets: Vec<Changeset>,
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

    /// Takes an attribute out of the present and the history, for good.
    async fn erase(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The attribute's name.")] attribute: String,
        #[graphql(desc = "Only out of this layer.")] layer: Option<ID>,
        #[graphql(desc = "Only out of this CI.")] ci: Option<ID>,
        #[graphql(desc = "Only counts.", default)] dry_run: bool,
    ) -> FieldResult<ErasureReport> {
        let admin = session(ctx).admin()?;
        let ci = ci.map(|id| id.parse()).transpose()?;
        let erased = admin.erase(Erasure { attribute, layer: layer.map(|id| id.0), ci, dry_run }).await?;
        let viewer = viewer(ctx);
        Ok(ErasureReport {
            layer_ids: erased.layers.iter().map(|layer| ID::from(&layer.id)).collect(),
            ci_count: erased.ci_count,
            value_count: erased.value_count,
            message_count: erased.message_count,
            copies: erased.copies.into_iter().collect(),
            changesets: erased.changesets.into_iter().map(|changeset| Changeset::new(&viewer, changeset)).collect(),
        })
    }

    /// Forgets old history, runs and resolved issues, for good. The present and later times read as before, and each
    /// layer keeps its latest run and its last success. Fails with `CONFLICT` if a webhook still waits for what would go.
    async fn prune(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The earliest time that stays readable. It cannot be in the future.")] before: DateTime<Utc>,
        #[graphql(desc = "Only counts.", default)] dry_run: bool,
    ) -> FieldResult<Pruned> {
        let pruned = session(ctx).admin()?.prune(before, dry_run).await?;
        Ok(Pruned { changesets: pruned.changesets, runs: pruned.runs, issues: pruned.issues })
    }
}
